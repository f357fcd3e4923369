"""What the console shows of an SSVEP session, kept up to date from its log."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from bci_online.results.outcome import Outcome
from bci_online.session import events
from bci_online.session.config.study import Study
from bci_online.views.console.base_board import BaseBoard
from bci_online.views.console.link import Batch
from bci_online.views.journal import Journal, Line
from bci_online.views.picture import picture_of
from bci_online.views.words import clock_text, interface_text
from stimuli import Display, Scene

_SUMMARY = {"advice", "best so far", "recommended", "chosen"}


class Board(BaseBoard):
    """The search, the decoder's evidence and the interfaces."""

    MODE = "ssvep"

    def __init__(self) -> None:
        super().__init__()
        self._study: Study
        self._display: Display
        self._journal: Journal
        self._scene: Scene | None = None
        self._next: events.Proposal | None = None  # one that has not been shown yet
        self._flagged_in_a_row = 0
        self._state.update(dropped_frames=0, trials=0, flagged=0, right=0, cued=0)

    def update(self, batch: Batch, now_s: float) -> None:
        super().update(batch, now_s)
        frequencies_hz, probabilities = ([*map(float, values)] for values in batch.evidence)
        self._state.update(frequencies_hz=frequencies_hz, probabilities=probabilities)

    def _take(self, item: object, since: datetime) -> None:
        if isinstance(item, Study):
            self._study, self._journal = item, Journal(item)
        elif isinstance(item, events.Entry):
            self._apply(self._journal, item, earlier=item.at < since)
        elif isinstance(item, Scene):
            self._show(item, self._journal.course.next_block)

    def _own_view(self) -> dict[str, Any]:
        journal = self._journal
        return self._times(journal) | self._search(journal) | self._controls(journal)

    def _times(self, journal: Journal) -> dict[str, Any]:
        limit_s = self._study.limits.max_total_s
        exposure_s = journal.course.exposure_s
        text = f"{clock_text(exposure_s)} of {clock_text(limit_s)}"
        if journal.use_left_s is not None and (most_s := self._study.limits.max_use_s):
            exposure_s, limit_s = most_s - journal.use_left_s, most_s
            text = f"{clock_text(journal.use_left_s)} left today"
        return self._countdown(over=bool(journal.course.calibration)) | {
            "exposure": text,
            "exposure_share": exposure_s / limit_s,
        }

    def _search(self, journal: Journal) -> dict[str, Any]:
        course = journal.course
        blocks = [
            block
            for block in course.blocks.values()
            if (block.phase, block.arm) == ("search", course.arm)
        ]
        done = len(course.phase("search"))
        budget = (
            done
            if Outcome.of(course).over
            else max(done, self._study.arm(course.arm).pace.search_blocks)
        )
        return {
            "objective": journal.objective,
            "progress": f"{course.arm}: " * bool(course.arm) + f"{done} of {budget} blocks",
            "last_block": max(1, budget - done + (blocks[-1].block + 1 if blocks else 0)),
            "blocks": [
                {
                    "number": block.block + 1,
                    "score": block.score,
                    "error": block.standard_error if block.trials_used > 1 else None,
                    "discarded": block.discarded,
                    "estimate": None if block.discarded else journal.estimates.get(block.block),
                }
                for block in blocks
            ],
            "verdict": [line._asdict() for line in journal.verdict() if line.kind in _SUMMARY],
        }

    def _controls(self, journal: Journal) -> dict[str, Any]:
        """What comes next, and the controls that can be used, each with what it is about."""
        course, (serial, block, interface, _) = journal.course, self._about
        coming = self._next if self._next is course.unanswered and not course.confirmation else None
        title, pending = "Next", "Not chosen yet"
        if coming:
            title = "To confirm" if coming.stop else f"Next: block {course.next_block + 1}"
            title += "" if coming.repeats is None else f", as {coming.repeats + 1}"
        elif owed := course.owed:
            pending = f"The interface of block {owed.block + 1} again"
        elif course.next_block in course.discarded:
            pending = "This interface again"
        elif Outcome.of(course).over:
            pending = "The search is over"
        veto = None  # only an interface that is on the page can be ruled out
        if interface and interface not in course.vetoes:
            if coming and coming.interface == interface:
                veto = "next"
            elif self._scene and self._is_shown(
                self._study.arm(course.arm).scene(interface), self._scene
            ):
                veto = "current"
        spent = {"veto": veto is None, "repeat": block in course.discarded}
        return {
            "next": coming and self._drawn(self._study.arm(coming.arm).scene(coming.interface)),
            "next_title": title,
            "pending": pending,
            "offered": [action for action in self._state["offered"] if not spent.get(action)],
            "about": serial,
            "block": None if block is None else block + 1,
            "rating": None if block is None else course.comfort.get(block),
            "veto": veto,
        }

    @staticmethod
    def _is_shown(scene: Scene, shown: Scene) -> bool:
        """A lab's own factors are not drawn here, so then their values stand for the scene."""
        return scene.own_factors == shown.own_factors if scene.own_factors else scene == shown

    def _show(self, scene: Scene, block: int) -> None:
        if scene != self._scene:
            self._scene, self._state["current"] = scene, self._drawn(scene)
        self._state["current_title"] = "Free use" if scene.labels else f"Block {block + 1}"
        self._next = None

    def _drawn(self, scene: Scene) -> dict[str, Any]:
        picture = picture_of(scene, self._display, self._study.limits.max_red_share)
        values = scene.interface.stated | dict(scene.own_factors)
        spaced = "spacing_deg" in self._study.factors.used or scene.labels
        text = interface_text({k: v for k, v in values.items() if spaced or k != "spacing_deg"})
        return asdict(picture) | {"text": text}

    def _apply(self, journal: Journal, event: events.Entry, *, earlier: bool) -> None:
        state = self._state
        for line in journal.read(event):
            self._write(line, event)
        self._follow(event, self._study.amplifier, earlier=earlier)
        if isinstance(event, events.Part):
            self._display = event.display
        elif isinstance(event, events.Proposal):
            self._next = event
        elif isinstance(event, events.Rest) and event.index is not None:
            state.update(rest_index=event.index, rest_state=event.state)
        elif isinstance(event, events.Answer):
            self._count(event)

    def _write(self, line: Line, event: events.Entry) -> None:
        """Add a line. A run of flagged trials shares one, so that it pushes no note out of view."""
        self._flagged_in_a_row = self._flagged_in_a_row + 1 if line.kind == "flagged" else 0
        if self._flagged_in_a_row > 1:
            self._log.pop()
            line = line._replace(text=f"{line.text}; {self._flagged_in_a_row - 1} more before it")
        self._add_line(line, event.at)

    def _count(self, answer: events.Answer) -> None:
        state = self._state
        state["dropped_frames"] += answer.shown.dropped_frames
        if isinstance(answer, events.Trial):
            state["trials"] += 1
            state["flagged"] += bool(answer.flags)
        elif isinstance(answer, events.Selection):
            state["text"] = answer.text
        if answer.cue is not None and answer.decision is not None:
            state["cued"] += 1
            state["right"] += answer.decision == answer.cue
