"""A screen and an amplifier with the virtual participant between them, on a virtual clock."""

import math
import time
from collections import deque

import numpy as np

from bci_online.errors import UserError
from bci_online.simulation.participant import AnyParticipant
from bci_online.streams.reader import Tap
from bci_online.streams.signal import Chunk
from stimuli import Display, Still, Trial
from stimuli.limits import Guard
from stimuli.orders import Cut, Order, Report, end_marker, phase_marker, still_marker

DISPLAY = Display(width_cm=53, height_cm=30, distance_cm=60, refresh_hz=60)
_SHORTEST_STEP_S, _LONGEST_STEP_S = 0.1, 4.0


class VirtualDevices:
    """Time passes only in ``poll``: at once, or at ``speed`` times real time if that is given.

    Trials pass the same guard and give the same markers as in a real window. The participant
    presses the ready key as soon as they are asked to.
    """

    silent = False

    def __init__(
        self, person: AnyParticipant, guard: Guard, tap: Tap, speed: float | None = None
    ) -> None:
        self._person, self._guard, self._tap, self._speed = person, guard, tap, speed
        self._rate_hz, self._refresh_hz = float(person.rate_hz), guard.display.refresh_hz
        self._count, self._channels = 0, len(person.labels)
        self._trial: Trial | None = None
        self._onset_s = self._end_s = math.inf
        self._coming: deque[Report] = deque()
        tap.clock_offset(0.0, 0.0)

    def now_s(self) -> float:
        """The virtual time."""
        return self._count / self._rate_hz

    def show(self, order: Order) -> None:
        """Show an order from the next frame, ending any trial that is under way."""
        time_s = self._frame_at(self.now_s())
        if self._trial:
            self._coming.clear()
            self._end(time_s, "halted")
        if isinstance(order, Still):
            self._coming.append(Report(time_s, still_marker(order)))
            if "space" in order.keys:
                self._coming.append(Report(time_s, {"event": "key", "key": "space"}))
        elif refusal := self._guard.refusal(order, time_s):
            self._coming.append(Report(time_s, refusal))
        else:
            phases = {"cue": order.cue_s, "baseline": order.baseline_s, "flicker": order.flicker_s}
            for event, seconds in phases.items():
                if seconds:
                    self._coming.append(
                        Report(time_s, phase_marker(event, order, self._refresh_hz))
                    )
                    self._onset_s, time_s = time_s, self._frame_at(time_s + seconds)
            self._trial, self._end_s = order, time_s

    def poll(self, due_s: float) -> Chunk | Report | None:
        """The next marker, or else the EEG up to it or to ``due_s``."""
        now_s = self.now_s()
        if self._trial and not self._coming and self._end_s <= now_s:
            self._end(self._end_s, None)
        if self._coming and self._coming[0].time_s <= now_s:
            self._person.see(*self._coming[0])
            return self._coming.popleft()
        longest_s = _SHORTEST_STEP_S if self._speed else _LONGEST_STEP_S
        until_s = min(max(due_s, now_s + _SHORTEST_STEP_S), now_s + longest_s)
        until_s = min(until_s, self._coming[0].time_s if self._coming else self._end_s)
        stop = max(self._count + 1, math.ceil(until_s * self._rate_hz))
        times_s = np.arange(self._count, stop) / self._rate_hz
        self._count = stop
        if self._speed:
            time.sleep((self.now_s() - now_s) / self._speed)
        samples, shape = np.asarray(self._person.eeg(times_s)), (len(times_s), self._channels)
        if samples.shape != shape:
            raise UserError(
                f"The participant's eeg() gave the shape {samples.shape} for {shape[0]} times and "
                f"{shape[1]} labels. It must give (samples, channels)."
            )
        chunk = Chunk(samples.astype(np.float32).astype(float), times_s)  # as it is recorded
        self._tap.samples(chunk)
        return chunk

    def _end(self, time_s: float, cut: Cut | None) -> None:
        flicker_s = max(0.0, time_s - self._onset_s)
        if self._trial and flicker_s:
            self._guard.spend(self._trial, flicker_s, time_s)
        self._coming.append(Report(time_s, end_marker(flicker_s, 0, self._guard.exposure_s, cut)))
        self._trial, self._end_s = None, math.inf

    def _frame_at(self, time_s: float) -> float:
        return math.ceil(time_s * self._refresh_hz - 1e-6) / self._refresh_hz
