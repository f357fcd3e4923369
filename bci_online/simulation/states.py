"""A virtual participant for state experiments, and a screen that shows them its stimuli.

Every effect here is assumed, and far tidier than a person's. They exercise the path from a study to
a live model, and say nothing of how well real states can be told apart.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import signal

from bci_online.arrays import FloatArray
from bci_online.features.electrodes import scalp_positions
from bci_online.simulation.devices import VirtualDevices
from bci_online.simulation.head import SimulatedHead
from bci_online.simulation.participant import NAME
from bci_online.simulation.person import VirtualPerson
from stimuli import Still
from stimuli.orders import Order, Report, Stimulus, stimulus_end_marker, stimulus_marker

CAP = ("F3", "Fz", "F4", "T7", "T8", "Pz", "O1", "O2")
_BANDS_HZ = ((4, 7), (8, 13), (14, 30), (31, 45))
_RHYTHM_UV = np.array([4.0, 5.0, 3.0, 1.5])
# For each band, the change in log amplitude at the back and at the front of the head
_TASKS: dict[str, list[tuple[float, float]]] = {
    "rest": [(0, 0), (0, 0), (0, 0), (0, 0)],
    "eyes closed": [(0.1, 0), (1.0, 0.4), (0, -0.1), (-0.1, -0.1)],
    "arithmetic": [(0, 0.6), (-0.5, -0.2), (0.1, 0.4), (0.1, 0.3)],
}
_OTHER_SD = 0.35  # of any other label's effect on a band at an electrode
_PERSON_SD, _TRIAL_SD, _DRIFT_SD = 0.1, 0.08, 0.1  # the drift is per ten minutes
_SETTLING_S, _ANSWER_S = 1.5, 2.0


class StatePerson(VirtualPerson):
    """Their rhythms follow the label of each stimulus, and drift slowly whatever is shown.

    A label has the same effect on everyone, but for each person's own departure from it.
    ``day`` gives the same person other noise.
    """

    def __init__(
        self,
        seed: int,
        *,
        day: int = 1,
        labels: Sequence[str] = CAP,
        rate_hz: float = 250.0,
        mains_hz: float = 50.0,
        name: str = NAME,
    ) -> None:
        head = SimulatedHead(seed, tuple(labels), rate_hz, mains_hz)
        for _ in range(day - 1):
            head.draw(round(rate_hz) + 1)  # which shifts all the noise that follows
        super().__init__(seed, name=name, head=head)
        self._seed, self._label, self._shape = seed, "", (len(_BANDS_HZ), len(labels))
        self._noise, self._chance = np.random.default_rng([seed, day, 12]).spawn(2)
        self._drift = self._chance.normal(0, _DRIFT_SD / 600, self._shape)
        self._filters = [signal.butter(2, hz, "band", fs=rate_hz, output="sos") for hz in _BANDS_HZ]
        self._memories = [np.zeros((len(sos), 2, len(labels))) for sos in self._filters]
        self._scales = _RHYTHM_UV * np.sqrt(rate_hz / 2 / np.ptp(_BANDS_HZ, axis=1))
        self._from = self._to = np.zeros(self._shape)
        self._changed_s, self._drawn = 0.0, 0

    def see(self, time_s: float, marker: Mapping[str, Any]) -> None:
        """Take in a marker, before the EEG that it affects is drawn."""
        super().see(time_s, marker)
        if marker.get("event") in ("stimulus", "stimulus_end"):
            self._from, self._changed_s = self._levels(np.array([time_s]))[0], time_s
            self._to = np.zeros(self._shape)
        if marker.get("event") == "stimulus":
            self._label = marker["label"]
            self._to = self._effect() + self._chance.normal(0, _TRIAL_SD, self._shape)

    def eeg(self, times_s: FloatArray) -> FloatArray:
        """The next samples in µV."""
        white = self._noise.standard_normal((len(times_s), *self._shape))
        since_s = (self._drawn + np.arange(len(times_s))) / self.rate_hz
        self._drawn += len(times_s)
        gains = np.exp(self._levels(times_s) + since_s[:, None, None] * self._drift)
        eeg = super().eeg(times_s)
        for band, sos in enumerate(self._filters):
            rhythm, self._memories[band] = signal.sosfilt(
                sos, white[:, band], 0, self._memories[band]
            )
            eeg += self._scales[band] * gains[:, band] * rhythm
        return eeg

    def rate(self, question: str, keys: Sequence[str]) -> str:
        """One of the ``keys``: about the same for the same question on the same label."""
        usual = zlib.crc32(f"{question} {self._label}".encode()) % len(keys)
        return keys[int(np.clip(round(self._chance.normal(usual, 0.7)), 0, len(keys) - 1))]

    def _effect(self) -> FloatArray:
        label = self._label.casefold()
        code = zlib.crc32(label.encode())
        own = np.random.default_rng([self._seed, code, 13]).normal(0, _PERSON_SD, self._shape)
        if label not in _TASKS:
            return own + np.random.default_rng(code).normal(0, _OTHER_SD, self._shape)
        forward = np.nan_to_num(scalp_positions(self.labels)[:, 1])
        return own + np.array([np.interp(forward, (-0.5, 0.5), ends) for ends in _TASKS[label]])

    def _levels(self, times_s: FloatArray) -> FloatArray:
        left = np.exp(-np.maximum(times_s - self._changed_s, 0) / _SETTLING_S)[:, None, None]
        return np.asarray(self._to + left * (self._from - self._to))


class StimulusDevices(VirtualDevices):
    """Also gives a stimulus's markers. A participant who can ``rate`` answers each question."""

    def show(self, order: Order | Stimulus) -> None:
        """Show an order from the next frame, ending whatever is under way."""
        time_s = self._frame_at(self.now_s())
        events = [report.marker["event"] for report in self._coming]
        if "stimulus_end" in events or "key" in events:
            self._coming.clear()
        if "stimulus_end" in events:
            self._coming.append(Report(time_s, stimulus_end_marker("halted")))
        if isinstance(order, Stimulus):
            onset_s = self._frame_at(time_s + order.hint_s)
            self._coming += [
                Report(time_s, stimulus_marker("hint", order)),
                Report(onset_s, stimulus_marker("stimulus", order)),
                Report(self._frame_at(onset_s + order.seconds), stimulus_end_marker(None)),
            ]
            return
        super().show(order)
        asks = isinstance(order, Still) and "space" in order.keys and order.keys[:-1]
        if asks and isinstance(order, Still) and (rate := getattr(self._person, "rate", None)):
            key = rate(order.text.partition("\n")[0], order.keys[:-1])
            self._coming.append(Report(time_s + _ANSWER_S, {"event": "key", "key": key}))
