"""What the console shows of a session, kept up to date from its log."""

from collections import deque
from dataclasses import asdict
from typing import Any

from bci_online.session import events
from bci_online.session.study import Study
from bci_online.streams.signal import Chunk
from bci_online.views.console.link import Batch
from bci_online.views.console.scope import Scope
from bci_online.views.picture import picture_of
from bci_online.views.words import OBJECTIVES, VIRTUAL, estimate_text, interface_text, percent_text
from stimuli import Display, Scene

_LOG_LINES = 60
_SPECTRUM_TOP_HZ = 65.0


class Board:
    """Give it every batch in order; ``view`` is then all that the page needs, even if reloaded."""

    def __init__(self) -> None:
        self._study: Study
        self._display: Display
        self._scope: Scope | None = None
        self._scene: Scene | None = None
        self._earlier_gaps = 0
        self._log: deque[dict[str, str]] = deque(maxlen=_LOG_LINES)
        self._state: dict[str, Any] = {
            "status": "Starting",
            "offered": [],
            "blocks": [],
            "exposure_s": 0.0,
            "dropped_frames": 0,
            "trials": 0,
            "flagged": 0,
            "right": 0,
            "cued": 0,
        }

    def update(self, batch: Batch) -> None:
        """Take in what happened."""
        for item in batch.items:
            if isinstance(item, Study):
                self._begin(item)
            elif isinstance(item, events.Entry):
                self._apply(item)
            elif isinstance(item, Scene):
                self._show(item)
            elif self._scope:
                self._scope.push(item) if isinstance(item, Chunk) else self._scope.forget()
        frequencies_hz, probabilities = ([*map(float, values)] for values in batch.evidence)
        self._state.update(
            status=batch.status,
            paused=batch.paused,
            offered=batch.offered,
            frequencies_hz=frequencies_hz,
            probabilities=probabilities,
        )

    def view(self, page: int | None) -> dict[str, Any]:
        """Plain values, with one ``page`` of traces."""
        scope = self._scope
        return self._state | {
            "log": list(self._log),
            "gaps": self._earlier_gaps + (scope.gaps if scope else 0),
            "scope": scope and scope.view(page),
        }

    def _begin(self, study: Study) -> None:
        self._study = study
        self._state.update(
            objective=OBJECTIVES[study.search.objective],
            budget=study.pace.search_blocks,
            exposure_limit_s=study.limits.max_total_s,
        )

    def _show(self, scene: Scene) -> None:
        if scene != self._scene:
            self._scene, self._state["current"] = scene, self._drawn(scene)
        self._state["next"] = None

    def _drawn(self, scene: Scene) -> dict[str, Any]:
        picture = picture_of(scene, self._display, self._study.limits.max_red_share)
        text = interface_text(asdict(scene.interface)).removesuffix(", depth 1.00")
        return asdict(picture) | {"text": text}

    def _apply(self, event: events.Entry) -> None:
        state = self._state
        if done := events.facts(event) or (event if isinstance(event, events.Part) else None):
            state["exposure_s"] = done.exposure_s
        if isinstance(event, events.Opened):
            state["participant"] = event.participant
        elif isinstance(event, events.Part):
            self._display = event.display
            state.update(virtual=VIRTUAL * event.virtual, silent=False)
            self._earlier_gaps += self._scope.gaps if self._scope else 0
            self._scope = Scope(event.signal, self._study.amplifier, _SPECTRUM_TOP_HZ)
        elif isinstance(event, events.Proposal):
            state.update(next=self._drawn(self._study.scene(event.interface)), over=event.stop)
            state["best"] = interface_text(event.best)
            if state["blocks"]:
                state["blocks"][-1]["estimate"] = event.estimate
        elif isinstance(event, events.Block) and event.phase == "search":
            state["blocks"].append({"score": event.score, "error": event.standard_error})
        elif isinstance(event, events.Rest):
            if event.index is not None:
                state.update(rest_index=event.index, rest_state=event.state)
        elif isinstance(event, events.Answer):
            self._count(event)
        elif isinstance(event, events.Note) and event.kind in ("silence", "back"):
            state["silent"] = event.kind == "silence"
        if line := _line(event, state.get("objective", "")):
            self._log.append({"at": event.at.isoformat(), "kind": line[0], "text": line[1]})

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


def _line(event: events.Entry, objective: str) -> tuple[str, str] | None:
    """A kind and a text, for an entry that the operator should hear of."""
    if isinstance(event, events.Note):
        return event.kind, event.text
    if isinstance(event, events.Trial) and event.flags:
        return "flagged", f"A trial in block {event.block + 1}: {', '.join(event.flags)}"
    if isinstance(event, events.Block):
        score = "no score" if event.score is None else f"{objective} {event.score:.2f}"
        right = percent_text(event.accuracy)
        return f"block {event.block + 1}", f"{event.arm or event.phase}: {score}, {right} right"
    if isinstance(event, events.Proposal) and event.stop:
        return "search", f"Over: {event.stop}"
    if isinstance(event, events.Confirmation) and event.gain:
        return "gain", f"{objective} {estimate_text(event.gain)}"
    if isinstance(event, events.Calibration):
        right = percent_text(event.accuracy.mean if event.accuracy else None)
        return "decoder", f"{right} right when cross-validated: {'go' if event.go else 'no-go'}"
    if isinstance(event, events.Rest) and event.purpose == "longer":
        return "rest", "Lengthened: the participant seemed tired"
    if isinstance(event, events.Use):
        return "free use", "; ".join([f"{len(event.labels)} targets", *event.changes])
    return None
