"""A rig in the present: waiting, watching the amplifier and obeying the operator.

Live and simulated sessions differ only in their ``Devices``.
"""

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from bci_online.errors import UserError
from bci_online.session.config.pace import TAIL_S
from bci_online.session.events import Closed, Cut, Entry, Note, Part, Point, Rested, Shown
from bci_online.session.log.recorder import Recorder
from bci_online.session.operator import RATINGS, Action, Control, Controls, Observer
from bci_online.session.rigs.base import Break, Sink, Stopped, Watch
from bci_online.session.state.study import AnyStudy
from bci_online.streams.signal import Chunk
from stimuli import Still, Trial
from stimuli.orders import Order, Report, Stimulus

Publish = Callable[[Mapping[str, Any], bool], None]
_SETTLE_S = 2.0  # of EEG after a silence, before going on
_FAREWELL_S = 3.0
_LOOK_EVERY_S = 5.0  # at the signal, while flicker in free use waits for an answer
_PATIENCE_S = 15.0  # beyond a trial's length, for the presenter to say that it has ended


class Devices(Protocol):
    """A screen and an amplifier on one clock."""

    @property
    def silent(self) -> bool:
        """Whether the amplifier has stopped sending."""

    def now_s(self) -> float:
        """The time."""

    def show(self, order: Order | Stimulus) -> None:
        """Show an order at once, ending any trial that is under way."""

    def poll(self, due_s: float) -> Chunk | Report | None:
        """The next thing to arrive, or soon None. Nothing is urgent before ``due_s``."""


@dataclass(frozen=True)
class Wiring:
    """What a rig in the present is connected to within the session."""

    study: AnyStudy
    sink: Sink
    note: Callable[[Entry], None]
    controls: Controls
    observer: Observer


class PresentRig:
    """``publish`` is given each answer, and whether it is a selection in free use."""

    def __init__(
        self,
        devices: Devices,
        recorder: Recorder,
        publish: Publish,
        part: Part,
        wiring: Wiring,
    ) -> None:
        self._devices, self._recorder, self._publish = devices, recorder, publish
        self._shift_s, self._exposure_s = part.shift_s, part.exposure_s
        self._wiring, self._controls, self._study = wiring, wiring.controls, wiring.study
        self._samples, self._latest_s = 0, -math.inf
        self._reports: dict[str, Report] = {}
        self._part, self._asked = part, set[Action]()
        self._stop: Cut | None = None
        self._vetoed: list[Point] = []
        self._due_s, self._prompted = 0.0, False  # of the present rest
        self._silent_since_s: float | None = None
        self._flicker_end_s = self._ready_s = self._now_s

    def close(self, reason: str) -> None:
        """Log the last controls, and the exposure with all of any trial that was under way."""
        self._controls.close()
        self.obey()
        self._wiring.note(Closed(exposure_s=self._exposure_s, reason=reason, part=self._part))

    def rest(self, pause: Break) -> Rested:
        self._asked.clear()
        start_s, self._prompted = self._now_s, False
        self._due_s = max(start_s + pause.seconds, self._flicker_end_s + pause.since_flicker_s)
        self._show(pause)
        while True:
            if self._hold(pause) and pause.unbroken:
                self._due_s = (start_s := self._now_s) + pause.seconds
            over = min(self._now_s, self._latest_s + 2) >= self._due_s
            if over and pause.ready and not self._prompted:
                self._prompted = True
                self._asked.discard("resume")
                self._show(pause)
            waiting = pause.ready and not (self._prompted and "resume" in self._asked)
            if self._answered(pause) or (over and not waiting):
                break
            self._advance(self._now_s if over else self._due_s)
        end_s = self._now_s if self._prompted else min(self._now_s, self._due_s)
        if pause.unbroken:
            self._wait(lambda: self._latest_s >= end_s + TAIL_S or self._devices.silent)
        return Rested(start_s=start_s, cut=waiting or end_s < self._due_s, **self._facts(end_s))

    def trial(self, order: Trial, watch: Watch, feedback_s: float) -> Shown:
        if self._now_s < self._ready_s:
            self.rest(Break(self._study.text.rest, self._ready_s - self._now_s))
        self._hold(None)
        self._reports.clear()
        self._exposure_s += order.flicker_s  # until the presenter says how much it was
        self._devices.show(order)
        start_s = self._now_s
        answered_s, cut = self._follow(order, watch)
        end = self._reports["end"]
        self._exposure_s, self._flicker_end_s = end.marker["exposure_s"], end.time_s
        if end.marker["cut"] == "refused":
            raise UserError(f"The presenter refused a trial: {end.marker['reason']}.")
        if end.marker["cut"] in ("escape", "limit"):
            cut = end.marker["cut"]
        if not cut:
            answered_s, cut = self._conclude(order, watch, answered_s, feedback_s)
        return Shown(
            start_s=start_s,
            baseline_s=self._time_of("baseline"),
            onset_s=self._time_of("flicker"),
            flicker_s=end.marker["flicker_s"],
            dropped_frames=end.marker["dropped_frames"],
            answered_s=answered_s,
            cut=cut,
            **self._facts(self._now_s),
        )

    def finish(self, text: str) -> None:
        """Show a last message for long enough to be read."""
        self._devices.show(Still(text))
        until_s = self._now_s + min(_FAREWELL_S, self._study.protocol.rest_s)
        self._wait(lambda: self._now_s >= until_s)

    def _follow(self, order: Trial, watch: Watch) -> tuple[float | None, Cut | None]:
        """Until the trial ends: when it was answered, and why it was cut short."""
        answered_s, cut, looks = None, None, 1
        give_up_s = self._now_s + order.cue_s + order.baseline_s + order.flicker_s + _PATIENCE_S
        while "end" not in self._reports:
            onset_s = None if answered_s or cut else self._time_of("flicker")
            late = self._now_s > give_up_s
            if not self._advance(math.inf if onset_s is None else onset_s + watch.after_s) and late:
                raise UserError("The stimulus window has stopped responding.")
            if onset_s is not None and (answered_s := self._poll(order, watch)) and order.free:
                self._devices.show(watch.feedback())
            if cut or "end" in self._reports:
                continue
            cut = self._interruption()
            about = self._controls.about
            if not (cut or order.free) and about and about.interface in self._vetoed:
                cut = "veto"
            waiting = order.free and not (cut or answered_s)
            if waiting and onset_s is not None and self._now_s > onset_s + looks * _LOOK_EVERY_S:
                cut, looks = "signal" if watch.signal_is_lost() else None, looks + 1
            if cut:
                paused = not self._stop and cut != "veto"
                self._devices.show(Still(self._study.text.paused if paused else ""))
        return answered_s, cut

    def _conclude(
        self, order: Trial, watch: Watch, answered_s: float | None, feedback_s: float
    ) -> tuple[float | None, Cut | None]:
        """Wait for the rest of a trial's EEG, and give feedback."""
        end_s, told = self._flicker_end_s, order.free and answered_s is not None
        while self._latest_s < end_s + TAIL_S or self._now_s < end_s + feedback_s:
            if self._devices.silent:
                return answered_s, "silence"
            if answered_s and not told:
                self._devices.show(watch.feedback())
                told = True
            self._advance(end_s + max(feedback_s, TAIL_S) if answered_s else end_s)
            answered_s = answered_s or self._poll(order, watch)
            self.obey()
        return answered_s, None

    def _poll(self, order: Trial, watch: Watch) -> float | None:
        """Send the answer out if it has come, and say when."""
        onset_s = self._time_of("flicker")
        if onset_s is None or not watch.poll(onset_s):
            return None
        if (message := watch.message()) is not None:
            self._publish(message, order.free)
            self._recorder.decision(message, self._devices.now_s())
        return self._now_s

    def _hold(self, pause: Break | None) -> bool:
        """Wait out a pause or a silence, and say whether there was one."""
        held = False
        while (reason := self._interruption()) and not (pause and self._answered(pause)):
            if self._stop:
                raise Stopped(
                    "Escape was pressed" if reason == "escape" else "The operator stopped it"
                )
            if not held:
                self._devices.show(Still(self._study.text.paused))
                held = True
            self._advance(math.inf)
        if held and pause:
            self._show(pause)
        return held

    def _show(self, pause: Break) -> None:
        prompt = f"\n\n{self._study.text.ready}" * self._prompted
        still = Still(
            pause.text + prompt,
            fixation=pause.fixation,
            countdown_s=self._due_s - self._now_s if pause.countdown else None,
            progress=pause.progress,
            keys=RATINGS * pause.rating + ("space",) * self._prompted,
        )
        self._devices.show(still)

    def _hear(self, key: str) -> None:
        """The ready key counts as the operator's Resume does, and a digit as their rating."""
        if key == "space":
            self._asked.add("resume")
            return
        with contextlib.suppress(UserError):  # the rest has just ended
            self._controls.submit("comfort", key)

    def _interruption(self) -> Cut | None:
        """Why there should be no flicker just now."""
        self.obey()
        if self._devices.silent:
            if self._silent_since_s is None:
                self._silent_since_s = self._now_s
                self._tell(
                    "silence", "The amplifier has gone silent. Waiting for it; Ctrl-C stops."
                )
            elif self._now_s - self._silent_since_s > (wait_s := self._study.amplifier.wait_s):
                raise UserError(f"The amplifier has been silent for {wait_s:g} s. Reconnect it.")
            self._ready_s = max(self._ready_s, self._now_s + _SETTLE_S)
        elif self._silent_since_s is not None and self._now_s >= self._ready_s:
            self._silent_since_s = None
            self._tell("back", "The amplifier is back.")
        silence: Cut | None = None if self._silent_since_s is None else "silence"
        return self._stop or ("pause" if self._controls.paused else silence)

    def obey(self) -> None:
        """Log the controls that have been accepted, and act on those that are for the rig."""
        while control := self._controls.take():
            self._tell(*control)
            self._act(control)

    def _act(self, control: Control) -> None:
        self._asked.add(control.action)
        if control.action in ("pause", "resume"):
            self._controls.paused = control.action == "pause"
        elif control.action == "stop":
            self._stop = "stop"
        elif control.interface:
            self._vetoed.append(control.interface)

    def _answered(self, pause: Break) -> bool:
        return not self._stop and any(action in self._asked for action in pause.offered)

    def _wait(self, done: Callable[[], bool]) -> None:
        while not done():
            self._advance(self._now_s)
            self.obey()

    def _advance(self, due_s: float) -> bool:
        """Take in the next marker or chunk, and say whether it was a marker."""
        item = self._devices.poll(due_s - self._shift_s)
        if isinstance(item, Chunk):
            chunk = Chunk(item.samples, item.times_s + self._shift_s)
            self._samples += len(chunk.times_s)
            self._latest_s = float(chunk.times_s[-1])
            self._wiring.sink(chunk)
            self._wiring.observer.chunk(chunk)
        elif item:
            self._recorder.marker(item)
            if item.marker["event"] == "key":
                self._hear(item.marker["key"])
            self._reports[item.marker["event"]] = Report(item.time_s + self._shift_s, item.marker)
            if (
                "escape" in (item.marker["event"], item.marker.get("cut"))
                and self._stop != "escape"
            ):
                self._stop = "escape"
                self._tell("escape", "")
        return isinstance(item, Report)

    def _facts(self, end_s: float) -> dict[str, Any]:
        self.obey()
        self._recorder.sync()
        return {"end_s": end_s, "samples": self._samples, "exposure_s": self._exposure_s}

    def _time_of(self, event: str) -> float | None:
        return self._reports[event].time_s if event in self._reports else None

    def _tell(
        self, kind: str, text: str, block: int | None = None, interface: Point | None = None
    ) -> None:
        note = Note(kind=kind, text=text, time_s=self._now_s, block=block, interface=interface)
        self._wiring.note(note)

    @property
    def _now_s(self) -> float:
        return self._devices.now_s() + self._shift_s
