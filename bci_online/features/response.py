"""How strongly the EEG follows a flicker. Samples are (n, channels), unfiltered, in any unit."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bci_online.arrays import FloatArray

WINDOW_S = 1.0
SETTLE_S = 0.5  # the response builds up over this much of the flicker
_HOP_S = 0.25
_NEIGHBOUR_BINS = np.array([-8, -7, -6, -5, -4, -3, -2, 2, 3, 4, 5, 6, 7, 8])


def harmonics_hz(frequency_hz: float, rate_hz: float, mains_hz: float) -> tuple[float, ...]:
    """The frequency, and its double unless that is within 1 Hz of the mains or past Nyquist."""
    double_hz = 2 * frequency_hz
    usable = abs(double_hz - mains_hz) > 1 and double_hz < rate_hz / 2 - 1
    return (frequency_hz, double_hz) if usable else (frequency_hz,)


@lru_cache(maxsize=64)
def probes(
    frequencies_hz: tuple[float, ...], length: int, rate_hz: float, mains_hz: float | None
) -> FloatArray:
    """Hann-weighted cosines then sines, (2 × frequencies, length), blind to offset, drift and hum.

    A sinusoid of amplitude A gives projections whose squares sum to A² / 2.
    """
    time_s, hann = np.arange(length) / rate_hz, np.hanning(length + 1)[:-1]
    angles = 2 * np.pi * np.outer(frequencies_hz, time_s)
    waves = np.vstack([np.cos(angles), np.sin(angles)])
    unwanted = [np.ones(length), time_s]
    if mains_hz and mains_hz < rate_hz / 2:
        unwanted += [np.cos(2 * np.pi * mains_hz * time_s), np.sin(2 * np.pi * mains_hz * time_s)]
    basis = np.array(unwanted)
    waves -= np.linalg.solve((basis * hann) @ basis.T, (basis * hann) @ waves.T).T @ basis
    return waves * hann * np.sqrt(2) / hann.sum()


def power_at(
    samples: FloatArray,
    rate_hz: float,
    frequencies_hz: Sequence[float],
    mains_hz: float | None,
    window_s: float = WINDOW_S,
) -> FloatArray:
    """Mean power over overlapping Hann windows, (frequencies, channels)."""
    length = min(round(window_s * rate_hz), len(samples))
    kernel = probes(tuple(frequencies_hz), length, rate_hz, mains_hz)
    starts = range(0, len(samples) - length + 1, max(1, int(_HOP_S * rate_hz)))
    power = sum((kernel @ samples[start : start + length]) ** 2 for start in starts) / len(starts)
    return np.reshape(power, (2, len(frequencies_hz), -1)).sum(axis=0)


def harmonic_power(
    samples: FloatArray, rate_hz: float, frequencies_hz: Sequence[float], mains_hz: float
) -> FloatArray:
    """Power at each frequency plus its second harmonic, (frequencies, channels)."""
    groups = [harmonics_hz(frequency, rate_hz, mains_hz) for frequency in frequencies_hz]
    power = power_at(samples, rate_hz, [hz for group in groups for hz in group], mains_hz)
    return np.add.reduceat(power, np.cumsum([0, *map(len, groups[:-1])]))


def ersp(flicker: FloatArray, baseline: FloatArray, cues: Sequence[int]) -> FloatArray:
    """(P₊ − P₋) / P₋ for each trial and channel, with P₋ pooled over the trials.

    ``flicker`` (trials, channels) is the power at each trial's cued target, and ``baseline``
    (trials, targets, channels) that at every target. NaN marks a channel spoilt in a trial.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        change = flicker / finite_mean(baseline, axis=0)[list(cues)] - 1
    return np.where(np.isfinite(change), change, np.nan)


def signal_and_noise(
    samples: FloatArray, rate_hz: float, frequency_hz: float, mains_hz: float
) -> FloatArray:
    """Power at a frequency and the mean power beside it, (2, channels), from one long window."""
    seconds = len(samples) / rate_hz
    beside_hz = frequency_hz + _NEIGHBOUR_BINS / seconds
    beside_hz = beside_hz[np.abs(beside_hz - frequency_hz) < frequency_hz - 1]
    power = power_at(samples, rate_hz, [frequency_hz, *beside_hz], mains_hz, seconds)
    return np.array([power[0], finite_mean(power[1:], axis=0)])


def finite_mean(values: FloatArray, axis: int | None = None) -> FloatArray:
    """The mean of what is finite; NaN, without a warning, where nothing is."""
    finite = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(finite, values, 0.0).sum(axis) / finite.sum(axis)
