"""How each band's entropy moves from second to second, beside where it lies.

Skull, cap and gain shift a person's DE by more than most states do. They leave its fluctuations
alone, so these carry over to a new person with no calibration and no earlier recording. Both
measures are running means. With e a feature's departure from its last few seconds, in units of the
training data's root mean square:

    variability = min(|e|, 2)
    coupling    = tanh e × the mean of tanh e at the other electrodes, in the same band
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bci_online.arrays import FloatArray

MEMORY_S = 16  # a spread takes longer to measure than a mean
_RECENT_S = 8
_PRIOR_S = 4  # a recording starts from the training data's values, worth this many seconds
_LARGEST = 2.0


@dataclass(frozen=True)
class Fluctuation:
    """For vectors that hold a row of bands for each electrode or pair.

    With ``has_level``, the vectors' last row is the scalp's mean, and the others depart from it.
    ``spread`` and ``usual`` (2, rows, bands) are the training data's root mean square of e, and its
    mean variability and coupling.
    """

    has_level: bool
    spread: FloatArray
    usual: FloatArray

    @classmethod
    def fit(cls, runs: Sequence[FloatArray], bands: int, has_level: bool) -> Self:
        """From recordings, each (windows, features) with NaN for what is missing."""
        moves = np.vstack([_RunningMean(np.zeros(r.shape[1]), 0, _RECENT_S)(r)[1] for r in runs])
        errors = _errors(moves, bands, has_level)
        spread = np.sqrt(_mean(errors**2, 0)[0])
        spread = np.where(spread > 0, spread, 1.0)
        usual = _mean(_momentary(errors / spread, has_level), 0)[0]
        return cls(has_level, spread, np.nan_to_num(usual))


class FluctuationTracker:
    """Follows one recording. A missing value changes nothing."""

    def __init__(self, fluctuation: Fluctuation) -> None:
        self._model, usual = fluctuation, fluctuation.usual
        self._recent = _RunningMean(np.zeros(usual[0].size), 0, _RECENT_S)
        self._running = _RunningMean(usual.ravel(), _PRIOR_S, MEMORY_S)

    def __call__(self, vectors: FloatArray) -> FloatArray:
        """Variability and then coupling, (windows, 2 × features), from (windows, features)."""
        model = self._model
        errors = _errors(self._recent(vectors)[1], model.usual.shape[2], model.has_level)
        values = _momentary(errors / model.spread, model.has_level)
        return self._running(values.reshape(len(vectors), model.usual.size))[0]


class _RunningMean:
    """The mean so far, from a ``start`` worth ``count`` rows; after ``memory``, exponential."""

    def __init__(self, start: FloatArray, count: int, memory: int) -> None:
        self._mean, self._count, self._memory = start, np.full(len(start), count), memory

    def __call__(self, rows: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean after each row, and each row's departure from the mean before it.

        A departure from a mean of few rows is scaled down, or the start would stand out.
        """
        means, departures, counts = np.empty((3, *rows.shape))
        for at, (row, seen) in enumerate(zip(rows, ~np.isnan(rows), strict=True)):
            departures[at], counts[at] = row - self._mean, self._count
            self._count = np.minimum(self._count + seen, self._memory)
            step = np.where(seen, departures[at], 0) / np.maximum(self._count, 1)
            means[at] = self._mean = self._mean + step
        return means, departures * np.sqrt(np.where(counts, counts, np.nan) / (counts + 1))


def _errors(departures: FloatArray, bands: int, has_level: bool) -> FloatArray:
    """(windows, 2, rows, bands): as they are, and for coupling with the scalp's mean put back."""
    own = departures.reshape(len(departures), departures.shape[1] // bands, bands)
    return np.stack([own, own + own[:, -1:] if has_level else own], axis=1)


def _momentary(errors: FloatArray, has_level: bool) -> FloatArray:
    moves = np.tanh(errors[:, 1, :-1] if has_level else errors[:, 1])
    others = np.maximum((~np.isnan(moves)).sum(axis=1, keepdims=True) - 1, 1)
    coupling = moves * (np.nansum(moves, axis=1, keepdims=True) - moves) / others
    if has_level:
        coupling = np.concatenate([coupling, _mean(coupling, 1)], axis=1)
    return np.stack([np.minimum(np.abs(errors[:, 0]), _LARGEST), coupling], axis=1)


def _mean(values: FloatArray, axis: int) -> FloatArray:
    """Of what is not missing, along an axis that is kept. NaN, with no warning, where all is."""
    count = (~np.isnan(values)).sum(axis=axis, keepdims=True)
    return np.nansum(values, axis=axis, keepdims=True) / np.where(count, count, np.nan)
