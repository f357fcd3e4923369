"""How each band's entropy moves from second to second, beside where it lies.

Skull, cap and gain shift a person's DE by more than most states do. They leave its fluctuations
alone, so these carry over to a new person with no calibration and no earlier recording. Both
measures are running means of the Kalman filter's innovations, e = x(t) − z(t−1), in units of their
expected size s:

    variability = min(|e / s|, 2)
    coupling    = tanh(e / s) × the mean of tanh(e / s) at the other electrodes, in the same band
"""

from dataclasses import dataclass

import numpy as np

from bci_online.arrays import FloatArray

MEMORY_S = 16  # a spread takes longer to measure than a mean
_PRIOR_S = 4  # a recording starts from the training data's values, worth this many seconds
_LARGEST = 2.0


@dataclass(frozen=True)
class Fluctuation:
    """Variability and coupling of vectors that hold ``bands`` values for each electrode or pair.

    With ``has_level``, the vectors' last row is the scalp's mean, and the others depart from it.
    ``usual`` is the training data's mean of ``momentary``.
    """

    bands: int
    has_level: bool
    usual: FloatArray

    def momentary(self, innovations: FloatArray, variances: FloatArray) -> FloatArray:
        """(windows, 2 × features) from two arrays (windows, features). NaN gives NaN."""
        shape = len(innovations), innovations.shape[1] // self.bands, self.bands
        errors, spreads = innovations.reshape(shape), variances.reshape(shape)
        variability = np.minimum(np.abs(errors) / np.sqrt(spreads), _LARGEST)
        if self.has_level:
            errors, spreads = errors[:, :-1] + errors[:, -1:], spreads[:, :-1] + spreads[:, -1:]
        moves = np.tanh(errors / np.sqrt(spreads))
        count = (~np.isnan(moves)).sum(axis=1, keepdims=True)
        coupling = moves * (np.nansum(moves, axis=1, keepdims=True) - moves)
        coupling /= np.maximum(count - 1, 1)
        if self.has_level:
            overall = np.nansum(coupling, axis=1, keepdims=True) / np.where(count, count, np.nan)
            coupling = np.concatenate([coupling, overall], axis=1)
        return np.hstack([part.reshape(innovations.shape) for part in (variability, coupling)])


class RunningMean:
    """The mean so far, and from ``MEMORY_S`` on an exponential one. NaN changes nothing."""

    def __init__(self, start: FloatArray) -> None:
        self._mean, self._count = start, np.full(len(start), _PRIOR_S)

    def __call__(self, rows: FloatArray) -> FloatArray:
        """The mean after each of the next ``rows`` (windows, values)."""
        means = np.empty(rows.shape)
        for at, (row, seen) in enumerate(zip(rows, ~np.isnan(rows), strict=True)):
            self._count = np.minimum(self._count + seen, MEMORY_S)
            means[at] = self._mean = self._mean + np.where(seen, row - self._mean, 0) / self._count
        return means
