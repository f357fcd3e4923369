"""What the console shows of a session, kept up to date from its log."""

import math
from collections import deque
from dataclasses import asdict
from typing import Any

from bci_online.results.outcome import Outcome
from bci_online.session import events
from bci_online.session.config.study import Study
from bci_online.streams.signal import Chunk
from bci_online.views.console.link import About, Batch, Outlook
from bci_online.views.console.scope import Scope
from bci_online.views.journal import Journal, Line
from bci_online.views.picture import picture_of
from bci_online.views.words import VIRTUAL, clock_text, interface_text
from stimuli import Display, Scene

_LOG_LINES = 500
_SPECTRUM_TOP_HZ = 65.0
_STALE_S = 3.0  # without news, after which what is shown no longer counts as live
_OF_THE_SIGNAL = {"silence", "fault", "back"}
_SUMMARY = {"advice", "best so far", "recommended", "chosen"}


class Board:
    """Give it every batch in order; ``view`` is then all that the page needs, even if reloaded.

    ``now_s`` is the time on any one clock of the computer's.
    """

    def __init__(self) -> None:
        self._study: Study
        self._display: Display
        self._journal: Journal | None = None
        self._scope: Scope | None = None
        self._scene: Scene | None = None
        self._next: events.Proposal | None = None  # one that has not been shown yet
        self._about = About(0, None, None)
        self._outlook, self._outlook_s = Outlook(None, None), 0.0
        self._clock_s = 0.0  # the session's, by its latest EEG
        self._heard_s = self._eeg_s = -math.inf
        self._earlier_gaps = self._flagged_in_a_row = 0
        self._log: deque[dict[str, Any]] = deque(maxlen=_LOG_LINES)
        self._state: dict[str, Any] = {
            "status": "Starting",
            "offered": [],
            "dropped_frames": 0,
            "trials": 0,
            "flagged": 0,
            "right": 0,
            "cued": 0,
        }

    def update(self, batch: Batch, now_s: float) -> None:
        """Take in what happened."""
        for item in batch.items:
            if isinstance(item, Study):
                self._study, self._journal = item, Journal(item)
            elif isinstance(item, events.Entry) and self._journal:
                self._apply(self._journal, item, earlier=item.at < batch.since)
            elif isinstance(item, Scene) and self._journal:
                self._show(item, self._journal.course.next_block)
            elif isinstance(item, Outlook):
                self._outlook, self._outlook_s = item, self._clock_s
            elif isinstance(item, Chunk) and self._scope:
                self._scope.push(item)
                self._clock_s, self._eeg_s = float(item.times_s[-1]), now_s
                self._outlook_s = self._outlook_s or float(item.times_s[0])
            elif self._scope:
                self._scope.forget()
        frequencies_hz, probabilities = ([*map(float, values)] for values in batch.evidence)
        self._about, self._heard_s = batch.about, now_s
        self._state.update(
            status=batch.status,
            paused=batch.paused,
            offered=batch.offered,
            frequencies_hz=frequencies_hz,
            probabilities=probabilities,
        )

    def view(self, page: int | None, now_s: float) -> dict[str, Any]:
        """Plain values, with one ``page`` of traces."""
        scope, journal = self._scope, self._journal
        view = self._state | {
            "log": list(self._log),
            "gaps": self._earlier_gaps + (scope.gaps if scope else 0),
            "scope": scope and scope.view(page),
            "stale": now_s - self._heard_s > _STALE_S and journal is not None,
            "stale_eeg": now_s - self._eeg_s > _STALE_S,
        }
        if journal and scope:
            view |= self._times(journal) | self._search(journal) | self._controls(journal)
        return view

    def _times(self, journal: Journal) -> dict[str, Any]:
        (left_s, rest_s), limit_s = self._outlook, self._study.limits.max_total_s
        rested_s = min(self._clock_s - self._outlook_s, rest_s or 0.0)
        exposure_s, remark = journal.course.exposure_s, ""
        if journal.use_left_s is not None and (most_s := self._study.limits.max_use_s):
            exposure_s, limit_s = most_s - journal.use_left_s, most_s
            remark = f", {clock_text(journal.use_left_s)} left today"
        over = left_s is None or journal.course.calibration
        return {
            "left": None if over else clock_text(max(0.0, (left_s or 0.0) - rested_s)),
            "rest_s": None if rest_s is None else math.ceil(rest_s - rested_s),
            "exposure": f"{clock_text(exposure_s)} of {clock_text(limit_s)}{remark}",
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
        course, (serial, block, interface) = journal.course, self._about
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
        if isinstance(event, events.Opened):
            state["participant"] = event.participant
        elif isinstance(event, events.Part):
            self._display, state["virtual"] = event.display, VIRTUAL * event.virtual
            self._earlier_gaps += self._scope.gaps if self._scope else 0
            self._scope = Scope(event.signal, self._study.amplifier, _SPECTRUM_TOP_HZ)
        elif isinstance(event, events.Proposal):
            self._next = event
        elif isinstance(event, events.Rest) and event.index is not None:
            state.update(rest_index=event.index, rest_state=event.state)
        elif isinstance(event, events.Answer):
            self._count(event)
        elif isinstance(event, events.Closed) and not earlier:
            state["reason"] = event.reason
        elif isinstance(event, events.Note) and event.kind in _OF_THE_SIGNAL and not earlier:
            state["fault"] = None if event.kind == "back" else event.text

    def _write(self, line: Line, event: events.Entry) -> None:
        """Add a line. A run of flagged trials shares one, so that it pushes no note out of view."""
        self._flagged_in_a_row = self._flagged_in_a_row + 1 if line.kind == "flagged" else 0
        if self._flagged_in_a_row > 1:
            self._log.pop()
            line = line._replace(text=f"{line.text}; {self._flagged_in_a_row - 1} more before it")
        self._log.append({"at": event.at.isoformat(), **line._asdict()})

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
