"""What a classifier sees at each second: smoothed features, and how they fluctuate."""

from dataclasses import dataclass

import numpy as np

from bci_online.arrays import BoolArray, FloatArray
from bci_online.features.smoothing import Dynamics, KalmanFilter, smoothed
from bci_online.states.fluctuation import Fluctuation, FluctuationTracker
from bci_online.states.names import Smoothing

MEMORY_S = 8  # the longest time constant of the smoothing, however steady the training data


@dataclass(frozen=True)
class Track:
    """``features`` (windows, features). A window is ``ready`` once any clean one has been seen."""

    features: FloatArray
    ready: BoolArray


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

    With a ``fluctuation``, its values follow the smoothed features.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        smoothing: Smoothing,
        fluctuation: Fluctuation | None = None,
        adaptation: Adaptation | None = None,
    ) -> None:
        self._dynamics, self._smoothing = dynamics, smoothing
        self._filter, self._adaptation = KalmanFilter(dynamics), adaptation
        self._fluctuation = fluctuation and FluctuationTracker(fluctuation)
        self._last = self._mean = dynamics.mean
        self._count = 0

    def __call__(self, vectors: FloatArray) -> Track:
        """Take the next vectors. The smoother needs a whole recording in one call."""
        clean = clean_rows(vectors)
        moves = [self._fluctuation(vectors)] if self._fluctuation else []
        if self._smoothing == Smoothing.SMOOTHER:
            vectors = smoothed(vectors, self._dynamics)
        features, ready = np.empty(vectors.shape), np.empty(len(vectors), bool)
        for row, vector in enumerate(vectors):
            if clean[row]:
                if self._smoothing == Smoothing.CAUSAL:
                    self._last = self._filter(vector)
                else:
                    self._last = np.where(np.isnan(vector), self._last, vector)
                self._count += 1
                self._mean = self._mean + (self._last - self._mean) / self._count
            features[row], ready[row] = self._last, self._count > 0
            if self._adaptation:
                features[row] -= self._adaptation.share * (self._mean - self._adaptation.centre)
        return Track(np.hstack([features, *moves]), ready)
