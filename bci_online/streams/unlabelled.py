"""Telling EEG from counters, motion sensors and open inputs, where the labels do not."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

import numpy as np

from bci_online.arrays import BoolArray, FloatArray
from bci_online.features.electrodes import canonical_labels
from bci_online.features.missing import bridged
from bci_online.streams import quality
from bci_online.streams.signal import SignalInfo

_ALIKE, _UNLIKE = 3.0, 5.0  # ratios of one channel's spread to another's
_FEWEST_CHANGES = 0.25  # share of samples; a code or a slow sensor is held for longer
_REGULAR = 0.9  # share of a counter's steps that are the same, since it wraps round
_RISING = 0.98  # share of a clock's steps that go up
_AXES = 3  # of a motion sensor


def left_out(
    info: SignalInfo, samples: FloatArray, mains_hz: float, wanted: Collection[int] = ()
) -> dict[str, str]:
    """The labels of what ``info`` calls EEG but is not, with why. ``wanted`` columns are EEG."""
    labels = [info.labels[column] for column in info.eeg]
    sites = zip(info.eeg, canonical_labels(labels), strict=True)
    placed = [bool(site) or column in wanted for column, site in sites]
    others = not_eeg(samples[:, info.eeg], info.rate_hz, mains_hz, placed)
    return {labels[index]: others[index] for index in sorted(others)}


def with_reasons(others: Mapping[str, str]) -> str:
    """What ``left_out`` gave, for a message."""
    return ", ".join(f"{label} ({why})" for label, why in others.items())


def not_eeg(
    samples: FloatArray, rate_hz: float, mains_hz: float, placed: Sequence[bool]
) -> dict[int, str]:
    """Why each such column of a few seconds of ``samples`` (n, channels) is no electrode.

    A column that its label has ``placed`` on the scalp is always one. Amplifiers send their EEG
    side by side, so an odd column between electrodes is a bad electrode and is kept too.
    """
    steps = np.diff(np.nan_to_num(bridged(samples)), axis=0)
    named, columns = np.array(placed, bool), range(samples.shape[1])
    changes = (steps != 0).mean(axis=0)
    counters = np.array([_counts(steps[:, c]) for c in columns]) & ~named
    codes = (changes > 0) & (changes < _FEWEST_CHANGES) & ~counters & ~named
    alive = (changes > 0) & ~counters & ~codes
    if not alive.any():
        return {}
    reasons = _unlike(samples, rate_hz, mains_hz, alive, alive & named)
    reasons |= {c: "constant" for c in columns if not changes[c]}
    reasons |= {c: "empty" for c in columns if np.isnan(samples[:, c]).all()}
    certain = {c: "a counter" if counters[c] else "codes" for c in columns if (counters | codes)[c]}
    reasons = {c: why for c, why in (reasons | certain).items() if not named[c]}
    mixed = bool(counters.any())  # which shows that the stream is more than EEG
    block = _longest_run(reasons, counters) if mixed else columns
    kept = [c for c in columns if named[c] or (c in block and c not in reasons)]
    if not kept or (not mixed and 2 * len(kept) < len(columns) - len(certain)):
        return certain  # most electrodes are bad, which is for the check of electrodes to say
    inside = range(kept[0], kept[-1] + 1)
    return certain | {c: reasons.get(c, "apart from the EEG") for c in columns if c not in inside}


def _counts(steps: FloatArray) -> bool:
    """Whether a column with these steps counts samples or time."""
    moves = steps[steps != 0]
    if len(moves) < 2:
        return False
    regular = (moves == np.median(moves)).mean() > _REGULAR
    return bool(regular or (moves > 0).mean() > _RISING)


def _unlike(
    samples: FloatArray, rate_hz: float, mains_hz: float, alive: BoolArray, known: BoolArray
) -> dict[int, str]:
    """The living columns that differ from the ``known`` electrodes, or from the largest group."""
    judged = quality.electrodes(samples[:, alive], rate_hz, mains_hz)
    level = np.log(np.maximum([electrode.spread for electrode in judged], np.finfo(float).tiny))
    falls = quality.falling(bridged(samples[:, alive]), rate_hz, mains_hz)
    group = known[alive]
    if not group.any():
        alike = np.abs(level[:, None] - level) < np.log(_ALIKE)
        group = alike[np.argmax(alike.sum(axis=1) * (1 + falls))]
    excess = (level - np.median(level[group])) / np.log(_UNLIKE)
    tests = {
        "white noise": ~falls & (falls[group].mean() > 0.5),
        "too faint": excess < -1,
        "too loud": excess > 1,
        "saturated": np.array([electrode.fault == "saturated" for electrode in judged]),
    }
    return {int(c): why for why, found in tests.items() for c in np.flatnonzero(alive)[found]}


def _longest_run(odd: dict[int, str], counters: BoolArray) -> range:
    """The stretch with most EEG that no counter, and no sensor's axes, interrupt."""
    walls = set(np.flatnonzero(counters).tolist())
    for is_odd, run in groupby(range(len(counters)), odd.__contains__):
        if is_odd and len(together := list(run)) >= _AXES:
            walls.update(together)
    runs = [
        list(run) for wall, run in groupby(range(len(counters)), walls.__contains__) if not wall
    ]
    best = max(runs, key=lambda run: sum(c not in odd for c in run), default=[])
    return range(best[0], best[-1] + 1) if best else range(0)
