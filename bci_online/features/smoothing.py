"""A linear dynamical system for each feature (Zheng and Lu 2015), fitted by EM.

    x(t) = z(t) + v,   z(t) − m = a (z(t−1) − m) + w,   v ~ N(0, r),   w ~ N(0, q)

Sequences are (windows, features), and NaN is a missing value. A sequence starts from its own
first value, never from its mean, which no live system could know.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bci_online.arrays import FloatArray

_PIECE = 256  # EM works on pieces of this many windows side by side
_DIFFUSE = 1e6
_TINY = 1e-12


@dataclass(frozen=True)
class Dynamics:
    """m, a, q and r, one of each per feature."""

    mean: FloatArray
    transition: FloatArray
    drift: FloatArray
    noise: FloatArray

    def responsive(self, memory: float) -> "Dynamics":
        """The same with enough drift that a change is followed within ``memory`` windows."""
        gain = 1 - np.exp(-1 / memory)
        return replace(self, drift=np.maximum(self.drift, self.noise * gain**2 / (1 - gain)))


class KalmanFilter:
    """The causal estimate of z, one window at a time."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._dynamics = dynamics
        self.state = dynamics.mean
        self.variance = _DIFFUSE * (dynamics.noise + dynamics.drift)

    def __call__(self, features: FloatArray) -> FloatArray:
        """Take the next window's features."""
        model = self._dynamics
        state = model.mean + model.transition * (self.state - model.mean)
        variance = model.transition**2 * self.variance + model.drift
        seen = ~np.isnan(features)
        gain = seen * variance / (variance + model.noise)
        self.state = state + gain * np.where(seen, features - state, 0)
        self.variance = (1 - gain) * variance
        return self.state


def filtered(sequence: FloatArray, dynamics: Dynamics) -> FloatArray:
    """Each window's estimate from the windows up to it."""
    step = KalmanFilter(dynamics)
    return np.reshape([step(features) for features in sequence], sequence.shape)


def smoothed(sequence: FloatArray, dynamics: Dynamics) -> FloatArray:
    """Each window's estimate from the whole sequence, which live use cannot have."""
    return _posterior(sequence, dynamics)[0]


def fit_dynamics(sequences: Sequence[FloatArray], iterations: int = 12) -> Dynamics:
    """EM over all the sequences, from a start that matches their autocovariance."""
    pieces = [s[at : at + _PIECE] for s in sequences for at in range(0, len(s), _PIECE)]
    x = np.full((max(2, *map(len, pieces)), len(pieces), pieces[0].shape[1]), np.nan)
    within = np.zeros((len(x), len(pieces), 1), bool)
    for column, piece in enumerate(pieces):
        x[: len(piece), column], within[: len(piece), column] = piece, True
    seen = ~np.isnan(x)
    # A step counts once its piece has shown a value; before that, z is unconstrained.
    steps = within[1:] & np.logical_or.accumulate(seen)[:-1]
    model = _moments(x)
    for _ in range(iterations):
        state, variance, covariance = _posterior(x, model)
        z = state - model.mean
        square = z**2 + variance
        before, after = _mean(square[:-1], steps), _mean(square[1:], steps)
        across = _mean(z[:-1] * z[1:] + covariance, steps)
        transition = np.clip(across / (before + _TINY), 0.01, 1)
        drift = after - 2 * transition * across + transition**2 * before
        noise = _mean((x - state) ** 2 + variance, seen)
        model = Dynamics(model.mean, transition, np.maximum(drift, _TINY), noise + _TINY)
    return model


def _mean(values: FloatArray, where: np.ndarray) -> FloatArray:
    return values.sum(axis=(0, 1), where=where) / np.maximum(1, where.sum(axis=(0, 1)))


def _moments(x: FloatArray) -> Dynamics:
    """For a random walk, the mean square difference at lag k is 2r + kq."""
    lag = int(np.clip(len(x) // 4, 1, 20))
    near, far = (_mean(d**2, ~np.isnan(d)) for d in (x[1:] - x[:-1], x[lag:] - x[:-lag]))
    drift = np.clip((far - near) / max(1, lag - 1), 1e-3 * near, 0.9 * near) + _TINY
    return Dynamics(_mean(x, ~np.isnan(x)), np.ones(len(drift)), drift, (near - drift) / 2 + _TINY)


def _posterior(x: FloatArray, model: Dynamics) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Rauch-Tung-Striebel: z's means, its variances, and its covariances with the next z."""
    state, variance = np.empty(x.shape), np.empty(x.shape)
    step = KalmanFilter(model)
    for t, features in enumerate(x):
        state[t], variance[t] = step(features), step.variance
    covariance = np.empty(x[1:].shape)
    for t in range(len(x) - 2, -1, -1):
        ahead = model.transition**2 * variance[t] + model.drift
        gain = model.transition * variance[t] / ahead
        state[t] += gain * (state[t + 1] - model.mean - model.transition * (state[t] - model.mean))
        variance[t] += gain**2 * (variance[t + 1] - ahead)
        covariance[t] = gain * variance[t + 1]
    return state, variance, covariance
