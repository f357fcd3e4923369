"""A log as the lines that an operator reads, in the terminal and in the console."""

from statistics import fmean
from typing import NamedTuple

from bci_online.results.outcome import Outcome
from bci_online.session import events
from bci_online.session.config.study import Study
from bci_online.session.log.course import Course
from bci_online.views.words import (
    blocks_text,
    estimate_text,
    interface_text,
    number_text,
    percent_text,
)
from calibration import Estimate

BLOCKS_A_LINE = 10  # of one trial each
WARNINGS = {"silence", "fault", "missing", "escape", "stop", "limit"}


class Line(NamedTuple):
    kind: str
    text: str
    warn: bool = False


class Journal:
    """Give ``read`` each entry in order.

    ``estimates`` holds the best interface's estimate after each search block that has one.
    """

    def __init__(self, study: Study) -> None:
        self.course = Course()
        self._study = study
        self.use_left_s: float | None = None  # of today's allowance, in free use that has one
        self.estimates: dict[int, Estimate] = {}
        self._untold: list[int] = []  # blocks of one trial, which share a line
        self._electrodes: dict[str, str] = {}

    @property
    def objective(self) -> str:
        """The name of the score in the present arm's search."""
        return self._study.arm(self.course.arm).objective.title

    def read(self, event: events.Entry) -> list[Line]:
        """What there is to say after this entry."""
        course = self.course
        lines = [line] if (line := self._line(event)) else []  # a correction needs the old rating
        if isinstance(event, events.Proposal) and event.arm and event.arm != course.arm:
            lines.insert(0, Line("arm", event.arm))
        course.apply(event)
        if isinstance(event, events.Use | events.Part):
            self.use_left_s = getattr(event, "allowance_s", None)
        elif isinstance(event, events.Selection) and self.use_left_s is not None:
            self.use_left_s = max(0.0, self.use_left_s - event.shown.flicker_s)
        if isinstance(event, events.Block):
            lines += self._after_block(event)
        elif isinstance(event, events.Proposal):
            counting = course.phase("search")
            if event.estimate and 0 < event.known <= len(counting):
                self.estimates[counting[event.known - 1].block] = event.estimate
            lines = self._short_blocks() + lines if event.stop else lines
        elif isinstance(event, events.Confirmation):
            lines = self._short_blocks() + self.verdict()
        elif isinstance(event, events.Calibration | events.Closed | events.Part):
            lines = self._short_blocks() + lines
        return lines

    def verdict(self) -> list[Line]:
        """The result so far. A gain always names the interface that it is of."""
        outcome = Outcome.of(self.course)
        lines = [Line("advice", outcome.advice, warn=True)] if outcome.advice else []
        if outcome.recommended:
            kind = "recommended" if outcome.response else "best so far"
            lines.append(Line(kind, interface_text(outcome.recommended)))
        if outcome.gentlest and outcome.response:
            same = outcome.gentlest == outcome.recommended
            text = "the recommended one" if same else interface_text(outcome.gentlest)
            lines.append(Line("gentlest", text))
        for arm, mean in found.arms.items() if (found := self.course.confirmation) else ():
            text = f"{self._study.objective.title} {estimate_text(mean, '.3g')} on fresh trials"
            lines.append(Line("arm", f"{arm}, {text}{', the best' * (arm == self.course.arm)}"))
        lines += self._comparison(outcome)
        if outcome.chosen:
            name = _name(outcome, outcome.chosen)
            name = "best" if self._study.fixed_conditions else name if outcome.start else "known"
            which = f"the {name} interface"
            lines.append(Line("chosen", f"{which}, {interface_text(outcome.chosen)}"))
        return lines

    def _comparison(self, outcome: Outcome) -> list[Line]:
        found = self.course.confirmation
        if not (found and found.gain and outcome.confirmed and outcome.response == "shown"):
            return []
        if outcome.confirmed == outcome.start:
            return []
        text = (
            f"the {_name(outcome, outcome.confirmed)} interface minus the starting one, with 90% "
            f"intervals. {self._study.objective.title} {estimate_text(found.gain)} on fresh trials"
        )
        if found.weighed_gain:
            text += f" and {estimate_text(found.weighed_gain)} with the search's evidence"
        if found.accuracy_gain:
            text += f"; accuracy {estimate_text(found.accuracy_gain, '+.0%')}"
        return [Line("rejected" if outcome.kept_start else "compared", text, outcome.kept_start)]

    def _line(self, event: events.Entry) -> Line | None:
        if isinstance(event, events.Note):
            return Line(event.kind, self._note_text(event), event.kind in WARNINGS)
        if isinstance(event, events.Answer) and event.shown.cut == "limit":
            return Line("limit", "The limit on flicker in one sitting has been reached", warn=True)
        if isinstance(event, events.Trial) and event.flags:
            flags = f"cut short ({event.shown.cut})" if event.shown.cut else ", ".join(event.flags)
            return Line("flagged", f"A trial in block {event.block + 1}: {flags}", warn=True)
        if isinstance(event, events.Proposal) and event.stop:
            return Line("search", f"Over, as {event.stop}")
        if isinstance(event, events.Calibration):
            return decoder_line(event)
        if isinstance(event, events.Rest) and event.purpose == "longer":
            return Line("rest", "Lengthened: the participant seemed tired")
        if isinstance(event, events.Use):
            changes = f"; to fit them, changed: {'; '.join(event.changes)}" * bool(event.changes)
            return Line("free use", f"{len(event.labels)} targets{changes}")
        if isinstance(event, events.Closed) and event.reason:
            return Line("end", event.reason)
        return None

    def _note_text(self, note: events.Note) -> str:
        if note.kind == "veto" and note.interface:
            return f"Ruled out, with its close neighbours: {interface_text(note.interface)}"
        if note.block is None:
            return note.text
        text = note.text
        if note.kind == "repeat":
            text = "dropped, and its interface will be shown again"
        elif note.kind == "comfort" and note.block in self.course.comfort:
            text += f", in place of {self.course.comfort[note.block]:g}"
        return f"Block {note.block + 1}" + (f": {text}" if text else "")

    def _after_block(self, block: events.Block) -> list[Line]:
        trials = self.course.trials.get(block.block)
        if trials and trials[0].planned == 1:
            self._untold.append(block.block)
            lines = self._short_blocks() if len(self._untold) == BLOCKS_A_LINE else []
        else:
            lines = [*self._short_blocks(), self._long_block(self.course.blocks[block.block])]
        if block.electrode_faults != self._electrodes:
            self._electrodes = block.electrode_faults
            faults = ", ".join(f"{name} {fault}" for name, fault in self._electrodes.items())
            lines.append(Line("electrodes", faults or "All are usable again", bool(faults)))
        return lines

    def _long_block(self, block: events.Block) -> Line:
        score = (
            "no score" if block.score is None else f"{self.objective} {number_text(block.score)}"
        )
        score += "" if block.standard_error is None else f" ± {number_text(block.standard_error)}"
        phase = f"{block.phase} of the {block.arm}" if block.arm else block.phase
        return Line(
            f"block {block.block + 1}",
            f"{phase}{', dropped' * block.discarded}, {score}, "
            f"{percent_text(block.accuracy)} right; {interface_text(block.interface)}",
        )

    def _short_blocks(self) -> list[Line]:
        blocks, self._untold = [self.course.blocks[number] for number in self._untold], []
        if not blocks:
            return []
        scored = [block for block in blocks if block.score is not None and not block.discarded]
        text = "no score"
        if scored:
            right = round(sum(block.accuracy or 0 for block in scored))
            mean = fmean(block.score or 0 for block in scored)
            text = (
                f"{self.objective} {number_text(mean)} on average, {right} of {len(scored)} right"
            )
        kind = f"block{'s' * (len(blocks) > 1)} {blocks_text(blocks[0].block, blocks[-1].block)}"
        return [Line(kind, f"{blocks[0].phase}, {text}")]


def decoder_line(calibration: events.Calibration) -> Line | None:
    """The go or no-go, if an interface was chosen."""
    if calibration.interface is None:
        return None
    if calibration.accuracy is None:
        return Line("decoder", "no-go, as it was not tested on the chosen interface", warn=True)
    mean, low, high = map(percent_text, calibration.accuracy)
    return Line(
        "decoder",
        f"{'go' if calibration.go else 'no-go'}, with {mean} right in {calibration.trials} trials "
        f"on the chosen interface (95% interval {low} to {high})",
        not calibration.go,
    )


def _name(outcome: Outcome, interface: events.Point) -> str:
    if interface == outcome.start:
        return "starting"
    return "gentlest" if outcome.recommended != interface == outcome.gentlest else "recommended"
