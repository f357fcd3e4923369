"""Samples that are missing, and stretches in which nothing changes. Samples are (n, channels)."""

import numpy as np

from bci_online.arrays import BoolArray, FloatArray

_LARGEST = 1e30  # beyond this a sample is garbage in any unit, and its square could overflow
_FEW = 0.05  # of a channel's samples


def present(samples: FloatArray) -> BoolArray:
    """Which samples hold a value."""
    return np.abs(samples) < _LARGEST


def held(samples: FloatArray, known: BoolArray, before: FloatArray) -> FloatArray:
    """Each sample that is not ``known`` repeats the last that was, or else the row ``before``."""
    if known.all():
        return samples
    rows = np.where(known, np.arange(1, len(samples) + 1)[:, None], 0)
    latest = np.maximum.accumulate(rows, axis=0)
    return np.take_along_axis(np.vstack([before, samples]), latest, axis=0)


def bridged(samples: FloatArray) -> FloatArray:
    """A copy with lines drawn across the missing samples of each channel that lacks only a few.

    In a channel that lacks more than 5%, they are NaN.
    """
    known, index = present(samples), np.arange(len(samples))
    filled, missing = np.where(known, samples, np.nan), (~known).sum(axis=0)
    for channel in np.flatnonzero((missing > 0) & (missing <= _FEW * len(samples))):
        rows = known[:, channel]
        filled[:, channel] = np.interp(index, index[rows], samples[rows, channel])
    return filled


def changes(samples: FloatArray, before: FloatArray) -> tuple[BoolArray, FloatArray]:
    """Whether any channel takes a new value at each sample, and the next chunk's ``before``."""
    rows = np.vstack([before, held(samples, present(samples), before)])
    return (rows[1:] != rows[:-1]).any(axis=1), rows[-1]


def mostly_flat(changed: BoolArray) -> bool:
    """Whether no channel changes for over half of a stretch, at one go."""
    return bool(2 * np.diff(np.flatnonzero(np.r_[True, changed, True])).max() > len(changed) + 2)
