"""A recorded stream's true rate, and its stamps on the recorder's clock."""

from itertools import pairwise

import numpy as np

from bci_online.arrays import FloatArray, IntArray

_USUAL_RATES_HZ: tuple[int, ...] = (100, 125, 128, 160, 200, 220, 250, 256, 300, 500, 512, 600)
_USUAL_RATES_HZ += (1000, 1024, 1200, 2000, 2048, 2400, 2500, 4000, 4096, 4800, 5000)
_RATE_TOLERANCE = 0.01
SLOWEST_RATE_HZ = 10.0  # nothing slower is EEG
SHORTEST_GAP_S = 0.1
_LONGEST_BURST_S = 0.2
_RESET_S = 1.0
_BLOCK_S = 10.0


def measured_rate(stamps_s: FloatArray) -> float | None:
    """Samples per second, which gaps, resets and bursts do not bias. None if it cannot be told."""
    rates = _block_rates(stamps_s)
    return float(np.median(rates)) if len(rates) else None


def working_rate(stamps_s: FloatArray, nominal_hz: float) -> float | None:
    """The nominal rate, unless it is 0 or the stamps show it to be over 1% wrong."""
    rates = _block_rates(stamps_s)
    if not len(rates):
        return nominal_hz or None
    rate_hz = float(np.median(rates))
    # Bursts blur a short recording's rate, and lost packets only ever lower a block's.
    tolerance = max(_RATE_TOLERANCE, 0.5 * (rate_hz / len(stamps_s)) ** 2)
    if rate_hz * (1 - tolerance) <= nominal_hz <= np.quantile(rates, 0.8) * (1 + tolerance):
        return nominal_hz or rate_hz
    usual_hz = min(_USUAL_RATES_HZ, key=lambda usual: abs(usual - rate_hz))
    return float(usual_hz) if abs(usual_hz / rate_hz - 1) < 0.002 else float(f"{rate_hz:.5g}")


def is_usual(rate_hz: float) -> bool:
    """Whether a rate is within a few percent of one that amplifiers have."""
    return any(abs(rate_hz / usual_hz - 1) < 3 * _RATE_TOLERANCE for usual_hz in _USUAL_RATES_HZ)


def burst_pause(steps_s: FloatArray) -> float:
    """The usual time between bursts of stamps that are ``steps_s`` apart, or 0 without bursts."""
    within_s = max(0.0, float(np.median(steps_s)))
    pauses = np.flatnonzero(steps_s > 4 * within_s)
    if len(pauses) < 3 or np.median(np.diff(pauses)) * within_s > _LONGEST_BURST_S:
        return 0.0
    return float(np.quantile(steps_s[pauses], 0.75, method="lower"))


def timing_notes(stamps_s: FloatArray, rate_hz: float, nominal_hz: float) -> list[str]:
    """Sentences about a rate that is not as stated, long gaps, and backward jumps."""
    notes = []
    if nominal_hz and rate_hz != nominal_hz:
        notes.append(f"The EEG claims {nominal_hz:g} Hz but runs at {rate_hz:g} Hz, which is used.")
    steps_s = np.diff(stamps_s)
    limit_s = max(SHORTEST_GAP_S, 5 / rate_hz)
    if len(steps_s) and np.median(steps_s) < 0.5 / rate_hz:  # bursts, with pauses between them
        limit_s = max(limit_s, _RESET_S)
    if len(gaps_s := steps_s[steps_s > limit_s]):
        notes.append(
            f"The EEG has {len(gaps_s)} gap(s) over {limit_s:g} s, {gaps_s.sum():.1f} s in all."
        )
    if jumps := int((steps_s < -limit_s).sum()):
        notes.append(f"The EEG's timestamps jump backwards {jumps} time(s).")
    return notes


def synchronise(
    stamps_s: FloatArray, times_s: FloatArray, offsets_s: FloatArray, positions: IntArray
) -> tuple[FloatArray, int]:
    """Stamps moved to the recorder's clock, and how many times their own clock was reset.

    Offset ``i`` was measured at ``times_s[i]``, when ``positions[i]`` samples had been written.
    A line is fitted to the offsets between resets.
    """
    keep = np.isfinite(times_s + offsets_s)
    jumps = np.abs(np.diff(offsets_s)) > _RESET_S
    returns = np.abs(offsets_s[2:] - offsets_s[:-2]) < _RESET_S
    keep[1:-1] &= ~(jumps[:-1] & jumps[1:] & returns)  # one wild measurement is no reset
    times_s, offsets_s, positions = times_s[keep], offsets_s[keep], positions[keep]
    if not len(times_s) or not len(stamps_s):
        return stamps_s, 0
    resets = np.flatnonzero(np.abs(np.diff(offsets_s)) > _RESET_S) + 1
    interleaved = positions[0] < positions[-1]
    synced_s = stamps_s.copy()
    start = 0
    for first, stop in pairwise([0, *resets, len(times_s)]):
        end = len(stamps_s)
        if stop < len(times_s):
            low, high = (positions[stop - 1], positions[stop]) if interleaved else (start, end)
            between_s = stamps_s[max(low, start) : high]
            later = np.abs(between_s - times_s[stop]) < np.abs(between_s - times_s[stop - 1])
            end = max(low, start) + int(np.argmax(np.r_[later, True]))
        at_s, level_s, slope = _line(times_s[first:stop], offsets_s[first:stop])
        synced_s[start:end] += level_s + slope * (stamps_s[start:end] - at_s)
        start = end
    return synced_s, len(resets)


def _line(times_s: FloatArray, offsets_s: FloatArray) -> tuple[float, float, float]:
    """A time, the offset then, and the slope, all by medians so that outliers do not count."""
    half = max(1, len(times_s) // 2)
    spans_s, rises_s = times_s[half:] - times_s[:-half], offsets_s[half:] - offsets_s[:-half]
    apart = spans_s > 0.5
    slope = float(np.median(rises_s[apart] / spans_s[apart])) if apart.any() else 0.0
    return times_s[0], float(np.median(offsets_s - slope * (times_s - times_s[0]))), slope


def _block_rates(stamps_s: FloatArray) -> FloatArray:
    """The rate that a straight line gives in each ten seconds or so, with long gaps closed."""
    steps_s = np.diff(stamps_s)
    steps_s = steps_s[np.isfinite(steps_s)]
    if not (steps_s > 0).any():
        return np.zeros(0)
    usual_s = max(np.median(steps_s[steps_s > 0]), burst_pause(steps_s) / 2)
    steps_s = steps_s[np.abs(steps_s) <= max(_RESET_S, 5 * usual_s)]
    if len(steps_s) > 1 and np.median(steps_s) >= 0.5 * steps_s.mean():
        # Without bursts, a rare long step is a gap however short the recording.
        rare = steps_s > 20 * np.median(steps_s)
        steps_s = steps_s[~rare] if rare.sum() < max(3, steps_s.sum() / _BLOCK_S) else steps_s
    elapsed_s = np.r_[0, np.cumsum(steps_s)]
    if elapsed_s[-1] <= 0:
        return np.zeros(0)
    count = int(np.clip(elapsed_s[-1] // _BLOCK_S, 1, max(1, len(elapsed_s) // 10)))
    blocks = elapsed_s[: len(elapsed_s) // count * count].reshape(count, -1)
    index = np.arange(blocks.shape[1]) - (blocks.shape[1] - 1) / 2
    periods_s = (blocks - blocks[:, :1]) @ index / (index @ index)
    return 1 / periods_s[periods_s > 0]
