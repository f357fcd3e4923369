"""Simulated EEG without any response: 1/f activity, alpha, blinks, hum and sensor noise."""

import numpy as np
from scipy import signal

from bci_online.arrays import FloatArray
from bci_online.features.response import WINDOW_S, probes

_FIRST = ("Fp1", "Pz", "PO3", "POz", "PO4", "O1", "Oz", "O2")
_MORE = [row + site for row in ("P", "CP", "C", "FC", "F") for site in "z123456"]
_VISUAL_GAIN = {"O": 1.0, "PO": 0.9, "P": 0.55, "CP": 0.25, "C": 0.1}
_BLINK_GAIN = {"Fp": 1.0, "F": 0.4, "FC": 0.2}
_BLINK_S, _BLINK_UV, _SENSOR_UV2_PER_HZ = 0.3, 120.0, 0.02


def cap(channels: int) -> tuple[str, ...]:
    """Labels for a cap: eight mostly over the visual cortex, then others."""
    named = list(dict.fromkeys([*_FIRST, *_MORE]))
    named += [f"E{number + 1}" for number in range(len(named), channels)]
    return tuple(named[:channels] if channels >= len(_FIRST) else _FIRST[-channels:])


class Background:
    """One person's resting EEG in µV. The samples do not depend on how many are drawn at a time.

    Much of it comes from where the SSVEP does, so a spatial filter cannot simply cancel it.
    """

    def __init__(self, seed: int, labels: tuple[str, ...], rate_hz: float, mains_hz: float) -> None:
        person, self._noise, self._blinks = np.random.default_rng([seed, 7]).spawn(3)
        self.rate_hz, self.mains_hz, self.count = rate_hz, mains_hz, 0
        rows, n = [label.rstrip("0123456789z") for label in labels], len(labels)
        self.pattern = np.array([_VISUAL_GAIN.get(row, 0.03) for row in rows])
        self.pattern *= person.uniform(0.75, 1.15, n)
        self._blink = np.array([_BLINK_GAIN.get(row, 0.05) for row in rows]) * _BLINK_UV
        self._shared = np.array([5 * self.pattern, person.normal(1.5, 1, n)])
        self._local = person.uniform(3.5, 5, n)
        self._alpha = person.uniform(2.5, 6) * (self.pattern * person.uniform(0.7, 1.3, n) + 0.15)
        self._hum = person.uniform(1, 6, n)
        self._offset = person.normal(0, 300, n)
        self._sensor = np.sqrt(_SENSOR_UV2_PER_HZ * rate_hz / 2)

        def root(hz: list[float]) -> FloatArray:
            return np.exp(-2 * np.pi * np.array(hz) / rate_hz)

        pink = signal.zpk2sos(root([2.5, 15]), root([1, 6, 38]), 1)
        alpha = signal.tf2sos(*signal.iirpeak(person.normal(10.2, 0.7), 4, rate_hz))
        impulse = signal.unit_impulse(round(3 * rate_hz))
        for sos in (pink, alpha):
            sos[0, :3] /= np.linalg.norm(signal.sosfilt(sos, impulse))
        self._filters = [pink, alpha]
        self._impulses = [signal.sosfilt(sos, impulse) for sos in self._filters]
        self._states = [np.zeros((len(pink), 2, n + 2)), np.zeros((len(alpha), 2, 1))]
        self._blink_s = self._blinks.exponential(5)

    def draw(self, count: int) -> FloatArray:
        """The next samples, (count, channels)."""
        n = len(self.pattern)
        white = self._noise.standard_normal((count, 2 * n + 3))
        pink, alpha = self._filtered(0, white[:, : n + 2]), self._filtered(1, white[:, -1:])
        time_s = (self.count + np.arange(count)) / self.rate_hz
        self.count += count
        eeg = pink[:, :n] * self._local + white[:, n + 2 : -1] * self._sensor + self._offset
        eeg += pink[:, n, None] * self._shared[0] + pink[:, n + 1, None] * self._shared[1]
        eeg += alpha * self._alpha + np.outer(np.sin(2 * np.pi * self.mains_hz * time_s), self._hum)
        while self._blink_s < time_s[-1]:
            progress = np.clip((time_s - self._blink_s) / _BLINK_S, 0, 1) % 1
            eeg += np.outer(np.sin(np.pi * progress) ** 2, self._blink)
            if self._blink_s + _BLINK_S > time_s[-1]:
                break
            self._blink_s += 1 + self._blinks.exponential(5)
        return eeg

    def power(self, frequencies_hz: tuple[float, ...]) -> FloatArray:
        """Each channel's expected baseline power, summed over frequencies, as ERSP measures it."""
        kernel = probes(frequencies_hz, round(WINDOW_S * self.rate_hz), self.rate_hz, self.mains_hz)
        pink, alpha = (np.sum(signal.fftconvolve(kernel, h[None]) ** 2) for h in self._impulses)
        return (
            pink * (self._local**2 + (self._shared**2).sum(axis=0))
            + alpha * self._alpha**2
            + np.sum(kernel**2) * self._sensor**2
        )

    def _filtered(self, which: int, white: FloatArray) -> FloatArray:
        out, self._states[which] = signal.sosfilt(
            self._filters[which], white, 0, self._states[which]
        )
        return np.asarray(out)
