"""Markers from channels that hold event codes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.streams.signal import Marker

_SAME_EVENT_S = 0.1
MAX_EVENTS_PER_S = 50


def code_text(value: float) -> str:
    """A numeric marker as text: ``3`` for 3.0."""
    return str(int(value)) if float(value).is_integer() else f"{value:.7g}"


def trigger_markers(codes: FloatArray, times_s: FloatArray, rate_hz: float) -> list[Marker]:
    """A marker wherever the channel moves to a code other than its resting one.

    A channel of fractions, or one that changes all the time, is analogue and gives none.
    """
    codes = np.nan_to_num(codes, posinf=0, neginf=0)
    if not len(codes) or (codes != np.round(codes)).any():
        return []
    changes = np.flatnonzero(np.diff(codes, prepend=0))
    if len(changes) > MAX_EVENTS_PER_S * max(1, len(codes) / rate_hz):
        return []
    # A port may idle at a code other than 0. One that holds each code has no resting code.
    idles = codes[0] != 0 and (codes[changes[::2]] == codes[0]).all()
    idles = idles and np.mean(codes == codes[0]) > 0.8
    changes = changes[codes[changes] != (codes[0] if idles else 0)]
    return [Marker(float(times_s[at]), code_text(codes[at])) for at in changes]


def merged(markers: Iterable[Marker], triggers: Iterable[Marker]) -> tuple[Marker, ...]:
    """Both in time order, without the triggers that repeat a marker."""
    ordered = sorted((m for m in markers if np.isfinite(m.time_s)), key=lambda m: m.time_s)
    known = defaultdict(list)
    for marker in ordered:
        known[marker.text.rpartition("/")[2].lstrip("S ")].append(marker.time_s)
    for trigger in triggers:
        times_s = known[trigger.text]
        at = bisect_left(times_s, trigger.time_s - _SAME_EVENT_S)
        if at == len(times_s) or times_s[at] > trigger.time_s + _SAME_EVENT_S:
            ordered.append(trigger)
    return tuple(sorted(ordered, key=lambda marker: marker.time_s))
