"""A simulated head: its resting EEG, and where and how strongly it responds to flicker.

The values were fitted to the eight people of the Kalunga set; ``benchmarks.realism`` compares them.
"""

from typing import Protocol

import numpy as np
from scipy import signal
from scipy.spatial.distance import cdist

from bci_online.arrays import FloatArray
from bci_online.features.whitening import ComplexArray

HARMONICS = np.arange(1, 4)
_FIRST = ("Fp1", "Pz", "PO3", "POz", "PO4", "O1", "Oz", "O2")
_ROWS = ("O", "PO", "P", "CP", "C", "FC", "F", "AF", "Fp")  # from the back, one step apart
_MORE = [row + site for row in _ROWS[2:7] for site in "z123456"]
_BLINK_S, _BLINK_UV, _BLINK_EVERY_S = 0.3, 120.0, 6.0  # assumed
_PINK_UV, _SENSOR_UV2_PER_HZ = 8.0, 0.02
_CORRELATION_STEPS = 4.0  # the distance over which the background's correlation falls to 1 / e
_PATTERN_STEPS = 2.5  # the width of the response on the scalp
_PATTERN_SCATTER = 0.3  # of an electrode's gain about that smooth pattern
_STRENGTH, _STRENGTH_LOG_SD = 34.0, 0.45  # the whitened response at a person's best interface
_HARMONIC_SHARES = (5.0, 3.5, 1.5)  # of a Dirichlet distribution
_ABSENT_SHARE = 0.04  # of people have no response; assumed


class Head(Protocol):
    """``patterns`` are complex, (harmonics, channels). ``strengths`` (harmonics,) are the whitened
    response per second at the person's best interface."""

    labels: tuple[str, ...]
    rate_hz: float
    patterns: ComplexArray
    strengths: FloatArray

    def draw(self, count: int, *, flickered: bool) -> FloatArray:
        """The next resting EEG (count, channels) in µV. ``flickered``: there has been a trial."""

    def density(self, frequency_hz: float) -> ComplexArray:
        """That EEG's cross-spectrum (channels, channels), which for white noise is its
        covariance."""


def cap(channels: int) -> tuple[str, ...]:
    """Labels for a cap: eight mostly over the visual cortex, then others."""
    named = list(dict.fromkeys([*_FIRST, *_MORE]))
    named += [f"E{number + 1}" for number in range(len(named), channels)]
    return tuple(named[:channels] if channels >= len(_FIRST) else _FIRST[-channels:])


def _places(labels: tuple[str, ...], rng: np.random.Generator) -> FloatArray:
    """Each electrode's steps to the right of and in front of Oz. Unknown ones lie far forward."""
    places = np.column_stack([rng.uniform(-4, 4, len(labels)), rng.uniform(5, 8, len(labels))])
    for place, label in zip(places, labels, strict=True):
        if (row := label.rstrip("0123456789z")) in _ROWS and row != label:
            site = int(label.removeprefix(row).replace("z", "0"))
            place[:] = (site + 1) // 2 * (-1) ** site * 0.7, _ROWS.index(row)
    return places


class SimulatedHead:
    """Correlated 1/f activity, alpha, blinks, hum and sensor noise.

    The samples do not depend on how many are drawn at a time.
    """

    def __init__(self, seed: int, labels: tuple[str, ...], rate_hz: float, mains_hz: float) -> None:
        person, self._noise, self._blinks, own = np.random.default_rng([seed, 7]).spawn(4)
        self.labels, self.rate_hz, self._mains_hz, self._count = labels, rate_hz, mains_hz, 0
        strength = _STRENGTH * np.exp(own.normal(0, _STRENGTH_LOG_SD))
        shares, responds = own.dirichlet(_HARMONIC_SHARES), own.random() < 1 - _ABSENT_SHARE
        self.strengths = strength * shares * responds
        places, n = _places(labels, person), len(labels)

        def blob() -> FloatArray:
            centre = person.normal([0, 0.3], 0.5)
            return np.exp(-0.5 * ((places - centre) ** 2).sum(axis=1) / _PATTERN_STEPS**2) + 0.02

        travel = np.exp(1j * person.normal(0, 0.2, (len(HARMONICS), 2)) @ places.T)
        scatter = _PATTERN_SCATTER * person.standard_normal((len(HARMONICS), n, 2)) @ [1, 1j]
        delay = np.exp(2j * np.pi * person.random((len(HARMONICS), 1)))
        self.patterns = np.array([blob() for _ in HARMONICS]) * (travel + scatter / 2**0.5) * delay
        correlation = np.exp(-cdist(places, places) / _CORRELATION_STEPS)
        self._mixings = [
            _PINK_UV * person.uniform(0.85, 1.15, (n, 1)) * np.linalg.cholesky(correlation),
            person.uniform(2, 5) * np.array([blob(), blob()]).T * person.uniform(0.7, 1.3, (n, 2)),
        ]
        self._blink = _BLINK_UV * (0.04 + np.exp((places[:, 1] - len(_ROWS) + 1) / 2))
        self._hum, self._offset = person.uniform(1, 6, n), person.normal(0, 300, n)
        self._sensor = np.sqrt(_SENSOR_UV2_PER_HZ * rate_hz / 2)

        def root(hz: list[float]) -> FloatArray:
            return np.exp(-2 * np.pi * np.array(hz) / rate_hz)

        pink = signal.zpk2sos(root([2.5, 15]), root([1, 6, 38]), 1)
        alpha = signal.tf2sos(*signal.iirpeak(person.normal(10.2, 0.7), 4, rate_hz))
        impulse = signal.unit_impulse(round(3 * rate_hz))
        for sos in (pink, alpha):
            sos[0, :3] /= np.linalg.norm(signal.sosfilt(sos, impulse))
        self._filters = [pink, alpha]
        self._states = [np.zeros((len(pink), 2, n)), np.zeros((len(alpha), 2, 2))]
        self._blink_s = self._blinks.exponential(_BLINK_EVERY_S - 1)

    def draw(self, count: int, *, flickered: bool = False) -> FloatArray:
        n = len(self.labels)
        sensor, *sources = np.hsplit(self._noise.standard_normal((count, 2 * n + 2)), [n, 2 * n])
        time_s = (self._count + np.arange(count)) / self.rate_hz
        self._count += count
        eeg = sensor * self._sensor + self._offset
        eeg += np.outer(np.sin(2 * np.pi * self._mains_hz * time_s), self._hum)
        for k, white in enumerate(sources):
            coloured, self._states[k] = signal.sosfilt(self._filters[k], white, 0, self._states[k])
            eeg += coloured @ self._mixings[k].T
        while self._blink_s < time_s[-1]:
            progress = np.clip((time_s - self._blink_s) / _BLINK_S, 0, 1) % 1
            eeg += np.outer(np.sin(np.pi * progress) ** 2, self._blink)
            if self._blink_s + _BLINK_S > time_s[-1]:
                break
            self._blink_s += 1 + self._blinks.exponential(_BLINK_EVERY_S - 1)
        return eeg

    def density(self, frequency_hz: float) -> ComplexArray:
        total = self._sensor**2 * np.eye(len(self.labels), dtype=complex)
        delays = np.exp(-2j * np.pi * frequency_hz / self.rate_hz * np.arange(3))
        for sos, mixing in zip(self._filters, self._mixings, strict=True):
            gain = np.prod(sos[:, :3] @ delays / (sos[:, 3:] @ delays))
            total += abs(gain) ** 2 * mixing @ mixing.T
        return total
