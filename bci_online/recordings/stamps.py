"""When a table's samples were taken.

Its stamps are usually the computer's, given as each packet arrived. So the count of samples is the
clock, and the stamps only show the rate and the real gaps.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from bci_online.arrays import FloatArray, IntArray
from bci_online.errors import UserError
from bci_online.recordings import table, timing
from bci_online.streams.clock import sample_times
from bci_online.streams.signal import MAX_RATE_HZ

SECONDS_PER_UNIT = dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0)
SECONDS_PER_UNIT |= dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3)
SECONDS_PER_UNIT |= dict.fromkeys(("us", "μs", "microseconds"), 1e-6) | {"ns": 1e-9}
SECONDS_PER_UNIT |= dict.fromkeys(("min", "minutes"), 60.0)
UNIX_TIME_S = 1e9  # every recording since 2001 is later
_UNITS = {1.0: "seconds", 1e-3: "milliseconds", 1e-6: "microseconds", 1e-9: "nanoseconds"}
_TIME_OF_DAY = r"(?:(\d\d?):)?(\d\d?):(\d\d)(?:[.,:](\d+))?"
_DAY_S = 86_400
_LIKELY_HZ = (50, MAX_RATE_HZ)  # times without a unit that give such a rate are in seconds
_SURE_GAP_S = 0.5
_GAP_PERIODS = 2.5  # a longer step is a gap, and no rounding
_RATE_SPAN_S = 5.0
_SPAN_S = 1.0  # the least stretch in which some stamp is taken to be prompt
_CLOCKS_SPAN_S = 0.5  # the same for ``sample_times``
_LONGEST_COUNTED_LOSS = 256  # samples


@dataclass(frozen=True)
class Clock:
    """Each sample's time from the first, which never runs backwards.

    ``joins`` are the samples at which the stamps did. ``stamps_s`` are the samples' times on the
    file's own clock, whose unit is ``unit_s`` seconds.
    """

    rate_hz: float
    times_s: FloatArray
    notes: list[str]
    joins: IntArray
    stamps_s: FloatArray | None = None
    unit_s: float = 1.0

    def times_of(self, stamps: FloatArray, unit_s: float | None) -> FloatArray:
        """The times of events on the file's clock, in ``unit_s`` or else in the file's unit."""
        assert self.stamps_s is not None
        events_s, order = stamps * (unit_s or self.unit_s), np.argsort(self.stamps_s)
        before = np.searchsorted(self.stamps_s[order], events_s + 0.5 / self.rate_hz)
        near = order[np.maximum(before - 1, 0)]
        return self.times_s[near] + events_s - self.stamps_s[near]


def stamp_values(cells: pd.Series) -> FloatArray:
    """Numbers as they are, and dates as seconds since midnight. Anything else is NaN."""
    if cells.dtype.kind != "O" or not cells[:10].astype(str).str.contains(r"\d:\d").any():
        return table.numbers(cells)
    parts = cells.astype(str).str.extract(_TIME_OF_DAY)
    hours, minutes, seconds = (parts[i].astype(float).to_numpy() for i in range(3))
    fraction = ("0." + parts[3]).astype(float).to_numpy()
    whole_s = 3600 * np.nan_to_num(hours) + 60 * minutes + seconds + np.nan_to_num(fraction)
    return np.where(np.isnan(hours) & np.isnan(fraction), np.nan, whole_s)  # 12:30 could be either


def clock_of(
    path: Path,
    stamps: FloatArray | None,
    counter: FloatArray,
    *,
    unit_s: float | None,
    stated_hz: float | None,
    given_hz: float | None,
) -> Clock:
    """Place a table's rows in time.

    Args:
        path: What messages call the table.
        stamps: Its time column, if it has one.
        counter: The amplifier's count of samples, which may wrap round, or NaN for each row.
        unit_s: The stamps' unit, where the table states it.
        stated_hz: The rate that the table states. Stamps that disagree overrule it.
        given_hz: The rate that the user gives, which overrules everything.
    """
    known_hz, index = given_hz or stated_hz, _counted(counter)
    period = _period(path, stamps, unit_s, known_hz)
    if stamps is None or period is None:
        assert known_hz
        times_s = index / known_hz
        return Clock(known_hz, times_s, timing.timing_notes(times_s, known_hz, 0), index[:0])
    guessed = unit_s is None
    unit_s = unit_s or _unit_s(stamps, period, known_hz)
    stamps_s = _without_strays(stamps * unit_s, period * unit_s)
    if 0 <= stamps_s.min() < _DAY_S:  # times of day may pass midnight
        stamps_s[:] = np.unwrap(stamps_s, period=_DAY_S)
    index = index if index[-1] < 2 * len(index) else np.arange(len(index))
    every_s = np.interp(np.arange(index[-1] + 1), index, stamps_s)  # with the lost samples too
    rate_hz = _burst_rate(every_s) or timing.measured_rate(every_s) or 1 / (period * unit_s)
    every_s = _evened(every_s, rate_hz)
    steps_s = np.diff(every_s)
    unbroken_s = np.cumsum(np.r_[0, steps_s[np.abs(steps_s) < _GAP_PERIODS * np.median(steps_s)]])
    rate_hz = timing.working_rate(unbroken_s, known_hz or 0) or rate_hz
    notes = []
    in_seconds = unit_s == 1 and _LIKELY_HZ[0] <= rate_hz <= _LIKELY_HZ[1]
    if guessed and not known_hz and not in_seconds:
        if not timing.is_usual(rate_hz):
            raise UserError(
                f"The times in {path} advance by {period:.4g} a row, which is no usual EEG rate in "
                "seconds, milliseconds or microseconds. If it is raw EEG, give its rate: --rate HZ."
            )
        notes.append(
            f"The times have no unit. They were read as {_UNITS[unit_s]}, which gives "
            f"{rate_hz:g} Hz. --rate gives another rate."
        )
    if given_hz and rate_hz != given_hz:
        notes.append(
            f"The times suggest {rate_hz:g} Hz, but {given_hz:g} Hz was given and is used."
        )
        every_s, unit_s, rate_hz = (
            every_s * rate_hz / given_hz,
            unit_s * rate_hz / given_hz,
            given_hz,
        )
    stamps_s = every_s[index]
    steps_s = np.diff(stamps_s)
    shifts_s = np.cumsum(np.where(steps_s <= 0, 1 / rate_hz - steps_s, 0))
    times_s = stamps_s - stamps_s[0] + np.r_[0, shifts_s]
    if len(joins := np.flatnonzero(steps_s < -timing.SHORTEST_GAP_S) + 1):
        notes.append(
            f"The timestamps jump backwards {len(joins)} time(s); times run on across that."
        )
    notes += timing.timing_notes(times_s, rate_hz, 0 if given_hz else stated_hz or 0)
    return Clock(rate_hz, times_s, notes, joins, stamps_s, unit_s)


def _counted(counter: FloatArray) -> IntArray:
    """Each row's place among the samples, with room for those that the counter shows were lost."""
    steps = np.diff(counter)
    usual = np.median(steps)
    if not (usual >= 1 and np.mean(steps == usual) > 0.9 and np.isfinite(counter).all()):
        return np.arange(len(counter))
    steps = np.round(steps % (np.ptp(counter) + usual) / usual)
    wraps = np.log2(np.ptp(counter) + usual) % 1 == 0  # or else it restarts, as with each trial
    trusted = (steps <= _LONGEST_COUNTED_LOSS) & (wraps | (np.diff(counter) > 0))
    return np.r_[0, np.cumsum(np.where(trusted, np.maximum(steps, 1), 1))].astype(np.int64)


def _period(
    path: Path, stamps: FloatArray | None, unit_s: float | None, known_hz: float | None
) -> float | None:
    """Roughly how far the stamps advance in a row, or None if the rate must serve instead."""
    problem = f"{path} has no time column and states no sampling rate"
    remedy = ", or name the column with --time-column"
    if stamps is not None:
        steps = np.diff(stamps)
        if _disordered(steps):
            raise UserError(f"The rows of {path} are not in time order. Sort them, earliest first.")
        lags = [lag for lag in 4 ** np.arange(7) if lag == 1 or 4 * lag < len(stamps)]
        period = max(float(np.median(stamps[lag:] - stamps[:-lag])) / lag for lag in lags)
        if period <= 0:
            problem = (
                f"The timestamps in {path} do not advance; a spreadsheet may have rounded them"
            )
            remedy = ", or use the file as it was recorded"
        elif unit_s is None and np.mean(steps == 1) > 0.9 and stamps[0] < UNIX_TIME_S:
            problem = f"The times in {path} advance by 1, so they may count samples or milliseconds"
            remedy = " (1000 for milliseconds)"
        else:
            return period
    if not known_hz:
        raise UserError(f"{problem}. Give the rate with --rate HZ{remedy}.")
    return None


def _disordered(steps: FloatArray) -> bool:
    """Whether rows run backwards or are shuffled, which no jitter or join explains."""
    return bool(np.mean(steps < 0) > 0.3 and steps.sum() < 0.02 * np.abs(steps).sum())


def _unit_s(stamps: FloatArray, period: float, known_hz: float | None) -> float:
    """The unit that gives the known rate, or Unix time's, or the largest that could be EEG."""
    if known_hz:
        exact_s = 1 / (period * known_hz)  # for another unit, such as a spreadsheet's days
        return next((unit_s for unit_s in _UNITS if 0.2 < unit_s / exact_s < 5), exact_s)
    for unit_s in (1.0, 1e-3):
        if UNIX_TIME_S < np.median(stamps) * unit_s < 3 * UNIX_TIME_S and period * unit_s < 2:
            return unit_s
    return next((u for u in _UNITS if period * u * timing.SLOWEST_RATE_HZ <= 1), min(_UNITS))


def _without_strays(stamps_s: FloatArray, period_s: float) -> FloatArray:
    """Put back a lone stamp that is far from both of its neighbours."""
    before_s, own_s, after_s = stamps_s[:-2], stamps_s[1:-1], stamps_s[2:]
    stray = np.minimum(abs(own_s - before_s), abs(own_s - after_s)) > (
        abs(after_s - before_s) + _SURE_GAP_S + period_s
    )
    own_s[stray] = (before_s[stray] + after_s[stray]) / 2
    return stamps_s


def _burst_rate(stamps_s: FloatArray) -> float | None:
    """The rate from the last stamp of each burst, which is the promptest. None without bursts."""
    steps_s = np.diff(stamps_s)
    if not (pause_s := timing.burst_pause(steps_s)):
        return None
    ends = np.flatnonzero(np.abs(steps_s) > pause_s / 4)
    gaps = np.abs(steps_s[ends]) > max(_SURE_GAP_S, _GAP_PERIODS * pause_s)
    periods_s: list[float] = []
    for run in np.split(ends, np.flatnonzero(gaps) + 1):
        lag = max(1, min(len(run) // 2, round(_RATE_SPAN_S / pause_s)))
        first, last = run[:-lag], run[lag:]
        periods_s += ((stamps_s[last] - stamps_s[first]) / (last - first)).tolist()
    period_s = float(np.median(periods_s)) if periods_s else 0.0
    return 1 / period_s if period_s > 0 else None


def _evened(stamps_s: FloatArray, rate_hz: float) -> FloatArray:
    """Evenly spaced times between the real gaps, if any stamps are bunched."""
    steps_s = np.diff(stamps_s)
    if not ((steps_s < 0.5 / rate_hz) & (steps_s > -timing.SHORTEST_GAP_S)).any():
        return stamps_s
    pause_s = timing.burst_pause(steps_s)
    span_s = max(_SPAN_S, _GAP_PERIODS * pause_s)
    late_s = stamps_s - np.arange(len(stamps_s)) / rate_hz
    # A pause is no gap if the stamps catch up after it, which means that samples were only held up.
    breaks = [
        at
        for at in np.flatnonzero(np.abs(steps_s) > max(_SURE_GAP_S, _GAP_PERIODS * pause_s)) + 1
        if steps_s[at - 1] < 0
        or late_s[at : at + round(rate_hz * 2 * steps_s[at - 1])][: round(60 * rate_hz)].min()
        > late_s[at - 1] + steps_s[at - 1] / 2
    ]
    span_s = max(span_s, 1.5 * np.delete(steps_s, np.array(breaks, int) - 1).max(initial=0))
    scale = _CLOCKS_SPAN_S / span_s  # time is compressed, so that the span outlasts every burst
    even_s = stamps_s.copy()
    for start, stop in pairwise([0, *breaks, len(stamps_s)]):
        elapsed_s = stamps_s[start:stop] - stamps_s[start]
        even_s[start:stop] = (
            stamps_s[start] + sample_times(elapsed_s * scale, rate_hz / scale) / scale
        )
    # The stamps cannot show a loss of much less than a burst: that is their own jitter.
    extra_s = np.diff(even_s) - np.median(np.diff(even_s))
    jitter = (np.abs(extra_s) > 0.5 / rate_hz) & (np.abs(extra_s) < pause_s / 2)
    return even_s - np.r_[0, np.cumsum(extra_s * jitter)]
