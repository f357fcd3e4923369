"""When light really reached a photodiode."""

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.streams.ring import RingBuffer

_BEFORE_S, _AFTER_S = 0.1, 0.2  # the stretch around a marker that is searched
_CLEAR = 8.0  # standard deviations of the dark signal


def light_is_in(ring: RingBuffer, marker_s: float) -> bool:
    """Whether the samples that ``light_delay_s`` needs have arrived."""
    return _around(ring, marker_s) is not None


def light_delay_s(ring: RingBuffer, column: int, marker_s: float) -> float | None:
    """How long after a marker the signal, of either polarity, is half-way from dark to its extreme.

    None if it does not clearly move.
    """
    window, first = _around(ring, marker_s), ring.locate(marker_s - _BEFORE_S)
    if window is None or first is None:
        return None
    dark = window[: round(_BEFORE_S / 2 * ring.rate_hz), column]
    change = np.abs(window[:, column] - np.median(dark))
    half = change.max() / 2
    at = int(np.argmax(change >= half))
    if at == 0 or not change.max() > _CLEAR * dark.std():
        return None
    crossing = at - (change[at] - half) / (change[at] - change[at - 1])
    return first[1] + float(crossing) / ring.rate_hz - marker_s


def _around(ring: RingBuffer, marker_s: float) -> FloatArray | None:
    return ring.window(marker_s - _BEFORE_S, round((_BEFORE_S + _AFTER_S) * ring.rate_hz))
