"""What a classifier sees at each second: smoothed features, and their mean so far."""

from dataclasses import dataclass

import numpy as np

from bci_online.arrays import BoolArray, FloatArray
from bci_online.features.smoothing import Dynamics, KalmanFilter, smoothed
from bci_online.states.names import Smoothing

MEMORY_S = 8  # the longest time constant of the smoothing, however steady the training data


@dataclass(frozen=True)
class Track:
    """(windows, features) arrays. A window is ``ready`` once any clean one has been seen."""

    features: FloatArray
    running_mean: FloatArray
    ready: BoolArray

    def __getitem__(self, rows: BoolArray) -> "Track":
        return Track(self.features[rows], self.running_mean[rows], self.ready[rows])

    def adapted(self, share: float, centre: FloatArray) -> FloatArray:
        """The features less a share of how far this person has lain from the training centre.

        No label is used. With a share below 1, a state that lasts is still recognised.
        """
        return self.features - share * (self.running_mean - centre)


def clean_rows(vectors: FloatArray) -> BoolArray:
    """Which feature vectors were not rejected."""
    return np.asarray(~np.isnan(vectors).all(axis=1))


class Tracker:
    """Follows one person's feature vectors. A rejected one (all NaN) changes nothing."""

    def __init__(self, dynamics: Dynamics, smoothing: Smoothing) -> None:
        self._dynamics, self._smoothing = dynamics, smoothing
        self._filter = KalmanFilter(dynamics)
        self._last = self._mean = dynamics.mean
        self._count = 0

    def __call__(self, vectors: FloatArray) -> Track:
        """Take the next vectors. The smoother needs a whole recording in one call."""
        clean = clean_rows(vectors)
        if self._smoothing == Smoothing.SMOOTHER:
            vectors = smoothed(vectors, self._dynamics)
        features, means = np.empty(vectors.shape), np.empty(vectors.shape)
        ready = np.empty(len(vectors), bool)
        for row, vector in enumerate(vectors):
            if clean[row]:
                if self._smoothing == Smoothing.CAUSAL:
                    self._last = self._filter(vector)
                else:
                    self._last = np.where(np.isnan(vector), self._last, vector)
                self._count += 1
                self._mean = self._mean + (self._last - self._mean) / self._count
            features[row], means[row], ready[row] = self._last, self._mean, self._count > 0
        return Track(features, means, ready)
