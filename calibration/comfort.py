"""How comfortable an interface is likely to be, from a few ratings."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from calibration.cube import Cube
from calibration.errors import CalibrationError
from calibration.numerics import Array
from calibration.space import Point

LOWEST, HIGHEST = 1.0, 7.0
LIKELY = 0.75  # the chance of being above the floor that a recommendation needs
_LEVEL_SD, _SLOPE_SD = 1.5, 2.0  # in rating points; a slope spans a factor's whole range
_NOISE_SDS, _BEND_SDS = (0.35, 0.6, 1.0), (0.3, 0.7, 1.5)
_RELEVANCE = (0.15, 1.0)


def check_rating(what: str, rating: float) -> None:
    if not LOWEST <= rating <= HIGHEST:
        raise CalibrationError(f"{what} is {rating}; use a number from {LOWEST:g} to {HIGHEST:g}.")


class ComfortModel:
    """A GP with a level, a slope and a bend per factor, and a smooth remainder.

    The noise, the bends' size and which factors matter are chosen by marginal likelihood.
    """

    def __init__(self, cube: Cube, ratings: Sequence[tuple[Point, float]]) -> None:
        self._cube, self._rows = cube, cube.rows([point for point, _ in ratings])
        self._y = np.array([rating for _, rating in ratings]) - (LOWEST + HIGHEST) / 2
        everything = np.ones(len(cube.factors))
        self._relevance: Array = everything
        self._noise, self._bend = max(
            product(_NOISE_SDS, _BEND_SDS), key=lambda pair: self._evidence(everything, *pair)
        )
        for axis in range(len(everything)):
            doubted = self._relevance.copy()
            doubted[axis] = _RELEVANCE[0]
            with_it, without = (
                self._evidence(relevance, self._noise, self._bend)
                for relevance in (self._relevance, doubted)
            )
            if without > with_it + 0.5:
                self._relevance = doubted
        self._factor = self._cholesky(self._relevance, self._noise, self._bend)

    def _kernel(self, a: Array, b: Array, relevance: Array, bend: float) -> Array:
        weight = relevance * np.where(self._cube.ranged, 1, 0.3)
        centre = self._cube.embed(self._rows, 1 / weight).mean(0)
        a, b = (self._cube.embed(rows, 1 / weight) - centre for rows in (a, b))
        smooth = np.exp(-cdist(a, b, "sqeuclidean") / (2 * 0.45**2))
        return _LEVEL_SD**2 + _SLOPE_SD**2 * a @ b.T + bend**2 * smooth

    def _cholesky(self, relevance: Array, noise: float, bend: float) -> tuple[Array, bool]:
        kernel = self._kernel(self._rows, self._rows, relevance, bend)
        return cho_factor(kernel + noise**2 * np.eye(len(kernel)))

    def _evidence(self, relevance: Array, noise: float, bend: float) -> float:
        factor = self._cholesky(relevance, noise, bend)
        return -0.5 * self._y @ cho_solve(factor, self._y) - np.log(np.diag(factor[0])).sum()

    def predict(self, rows: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of the true comfort."""
        cross = self._kernel(self._rows, rows, self._relevance, self._bend)
        prior = np.diag(self._kernel(rows, rows, self._relevance, self._bend))
        solved = cho_solve(self._factor, cross)
        variance = (prior - (cross * solved).sum(0)).clip(1e-6)
        return (LOWEST + HIGHEST) / 2 + self._y @ solved, np.sqrt(variance)

    def chance_above(self, rows: Array, floor: float) -> Array:
        """For someone who never rates above the floor, a rating at the floor has to be enough."""
        mean, sd = self.predict(rows)
        room = 0.3 if self._y.max() + (LOWEST + HIGHEST) / 2 <= floor else 0
        return ndtr((mean - floor + room) / sd)
