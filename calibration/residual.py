"""The Gaussian process that takes up what a product of curves misses."""

import numpy as np

from calibration.cube import Cube
from calibration.numerics import Array, Rng

FEATURES = 96
SPREADS = np.array([0.03, 0.07, 0.15, 0.3], np.float32)  # its sd, as a share of the response
SPREAD_ODDS = np.array([0.35, 0.27, 0.22, 0.16], np.float32)
_WARP_STRENGTH = 0.5  # the full warp would leave no resolution where a prior is wrong


class WarpedFeatures:
    """Random Fourier features of the squared-exponential kernel on the warped space."""

    def __init__(self, cube: Cube, rng: Rng) -> None:
        self._cube = cube
        self._scales = cube.length_scales * max(1, np.sqrt(len(cube.factors) / 5))
        reference = cube.random(128, rng)
        width = cube.embed(reference, self._scales).shape[1]
        self._waves = rng.standard_normal((width, FEATURES // 2), np.float32)
        self._level = self._raw(reference).mean(0)  # a constant belongs to the peak height

    def __call__(self, rows: Array) -> Array:
        """The (rows, features) design matrix."""
        return self._raw(rows) - self._level

    def _raw(self, rows: Array) -> Array:
        inputs = self._cube.embed(self._cube.warp(rows, _WARP_STRENGTH), self._scales)
        phase = inputs.astype(np.float32) @ self._waves
        return np.hstack([np.cos(phase), np.sin(phase)]) * (2 / FEATURES) ** 0.5
