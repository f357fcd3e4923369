"""When samples were really taken, from timestamps that jitter, bunch, drift or jump.

A stamp is late by some transport delay but hardly ever early, so the sample clock is the lower
envelope of the stamps. A lasting step in that envelope is a break: lost samples or a clock reset.
A line is fitted to each unbroken stretch, and never across a break.
"""

from itertools import pairwise

import numpy as np
from scipy.ndimage import minimum_filter1d

from bci_online.arrays import FloatArray, IntArray

_SPAN_S = 0.5  # longer than an amplifier's bursts, so every span holds a prompt stamp
_SMALLEST_BREAK_S = 0.004


def find_breaks(stamps_s: FloatArray, rate_hz: float) -> IntArray:
    """The index of the first sample after each gap or backward jump."""
    delay, _, span = _delays(stamps_s, rate_hz)
    return _breaks(delay, span, rate_hz)


def sample_times(stamps_s: FloatArray, rate_hz: float) -> FloatArray:
    """Evenly spaced times within each unbroken stretch, with the breaks kept."""
    delay, line, span = _delays(stamps_s, rate_hz)
    for start, stop in pairwise([0, *_breaks(delay, span, rate_hz), len(delay)]):
        line[start:stop] += _envelope(delay[start:stop], span)
    return line


def _delays(stamps_s: FloatArray, rate_hz: float) -> tuple[FloatArray, FloatArray, int]:
    """Each stamp's distance from a line at the true rate, that line, and the span in samples."""
    span = max(4, round(_SPAN_S * rate_hz))
    index = np.arange(len(stamps_s))
    line = stamps_s[:1] + index / rate_hz
    delay = stamps_s - line
    neighbours = np.minimum(delay[:-2], delay[2:])
    lone = delay[1:-1] < neighbours - 2 / rate_hz
    delay[1:-1][lone] = neighbours[lone]
    if len(delay) >= 4 * span:
        drift = index * (np.median(np.diff(_spans(delay, span).min(axis=1))) / span)
        return delay - drift, line + drift, span
    return delay, line, span


def _spans(delay: FloatArray, span: int) -> FloatArray:
    return delay[: len(delay) // span * span].reshape(-1, span)


def _breaks(delay: FloatArray, span: int, rate_hz: float) -> IntArray:
    if len(delay) < 2:
        return np.zeros(0, np.int64)
    ahead = minimum_filter1d(delay, span, mode="nearest", origin=-(span // 2))
    behind = minimum_filter1d(delay, span, mode="nearest", origin=(span - 1) // 2)
    step = ahead[1:] - behind[:-1]
    wander = np.quantile(np.abs(step[:: max(1, span // 8)]), 0.4)
    tolerance = np.full(len(step), max(1.5 / rate_hz, _SMALLEST_BREAK_S, 10 * wander))
    # Near either end a span is cut short and may hold late stamps only.
    swing = np.quantile(np.ptp(_spans(delay, min(span, len(delay))), axis=1), 0.5, method="lower")
    tolerance[:span] += 3 * swing
    tolerance[-span:] += 3 * swing
    # A break shows in `step` for a while. It lies where the envelope moves most.
    found = [
        start + int(moved[start:stop].argmax()) + 1
        for shows, moved in (
            (step > tolerance, np.diff(ahead)),
            (step < -tolerance, -np.diff(behind)),
        )
        for start, stop in np.flatnonzero(np.diff(shows, prepend=False, append=False)).reshape(
            -1, 2
        )
    ]
    return np.array(sorted(found), np.int64)


def _envelope(delay: FloatArray, span: int) -> FloatArray:
    """A line along the promptest stamp of each span."""
    if len(delay) < 4 * span:
        return np.full(len(delay), delay.min(initial=np.inf))
    spans = _spans(delay, span)
    where = spans.argmin(axis=1) + span * np.arange(len(spans))
    low, half = delay[where], len(where) // 2
    slope = np.median((low[half:] - low[:-half]) / (where[half:] - where[:-half]))
    return np.median(low - slope * where) + slope * np.arange(len(delay))
