"""What a classifier sees at each second: smoothed features, and how they fluctuate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bci_online.arrays import BoolArray, FloatArray
from bci_online.features.smoothing import Dynamics, KalmanFilter, smoothed
from bci_online.states.fluctuation import Fluctuation, RunningMean
from bci_online.states.names import Smoothing

MEMORY_S = 8  # the longest time constant of the smoothing, however steady the training data


@dataclass(frozen=True)
class Track:
    """``features`` (windows, features). A window is ``ready`` once any clean one has been seen."""

    features: FloatArray
    ready: BoolArray

    def __getitem__(self, rows: BoolArray | slice) -> "Track":
        return Track(self.features[rows], self.ready[rows])

    @classmethod
    def joined(cls, parts: Sequence["Track"]) -> "Track":
        """One after another."""
        return cls(np.vstack([p.features for p in parts]), np.concatenate([p.ready for p in parts]))


@dataclass(frozen=True)
class Adaptation:
    """Takes off a ``share`` of how far the features have lain from ``centre`` so far.

    That makes an estimate depend on what was recorded before it, so only models stored in the
    first format have it.
    """

    share: float
    centre: FloatArray


def clean_rows(vectors: FloatArray) -> BoolArray:
    """Which feature vectors were not rejected."""
    return np.asarray(~np.isnan(vectors).all(axis=1))


class Tracker:
    """Follows one recording's feature vectors. A rejected one (all NaN) changes nothing.

    With a ``fluctuation``, which needs causal smoothing, its values follow the smoothed features.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        smoothing: Smoothing,
        fluctuation: Fluctuation | None = None,
        adaptation: Adaptation | None = None,
    ) -> None:
        self._dynamics, self._smoothing = dynamics, smoothing
        self._fluctuation, self._adaptation = fluctuation, adaptation
        self._filter = KalmanFilter(dynamics)
        self._running = RunningMean(fluctuation.usual if fluctuation else np.empty(0))
        self._last = self._mean = dynamics.mean
        self._seen = np.zeros(len(dynamics.mean), bool)
        self._count = 0

    def __call__(self, vectors: FloatArray) -> Track:
        """Take the next vectors. The smoother needs a whole recording in one call."""
        track, innovations, variances = self.smooth(vectors)
        if self._fluctuation is None:
            return track
        moves = self._running(self._fluctuation.momentary(innovations, variances))
        return replace(track, features=np.hstack([track.features, moves]))

    def smooth(self, vectors: FloatArray) -> tuple[Track, FloatArray, FloatArray]:
        """The smoothed features alone, with the filter's innovations and their variances."""
        clean, model = clean_rows(vectors), self._dynamics
        if self._smoothing == Smoothing.SMOOTHER:
            vectors = smoothed(vectors, model)
        features, ready = np.empty(vectors.shape), np.empty(len(vectors), bool)
        innovations, variances = np.full(vectors.shape, np.nan), np.ones(vectors.shape)
        for row, vector in enumerate(vectors):
            if clean[row]:
                if self._smoothing == Smoothing.CAUSAL:
                    innovations[row] = np.where(self._seen, vector - self._last, np.nan)
                    variances[row] = self._filter.variance + model.drift + model.noise
                    self._seen |= ~np.isnan(vector)
                    self._last = self._filter(vector)
                else:
                    self._last = np.where(np.isnan(vector), self._last, vector)
                self._count += 1
                if self._adaptation:
                    self._mean = self._mean + (self._last - self._mean) / self._count
            features[row], ready[row] = self._last, self._count > 0
            if self._adaptation:
                features[row] -= self._adaptation.share * (self._mean - self._adaptation.centre)
        return Track(features, ready), innovations, variances


def fit_fluctuation(
    runs: Sequence[FloatArray], dynamics: Dynamics, bands: int, has_level: bool
) -> Fluctuation:
    """With the usual values of these ``runs``, each (windows, features)."""
    blank = Fluctuation(bands, has_level, np.empty(0))
    total, count = np.zeros((2, 2 * len(dynamics.mean)))
    for run in runs:
        values = blank.momentary(*Tracker(dynamics, Smoothing.CAUSAL).smooth(run)[1:])
        total += np.nansum(values, axis=0)
        count += (~np.isnan(values)).sum(axis=0)
    return replace(blank, usual=total / np.maximum(count, 1))
