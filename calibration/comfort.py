"""How comfortable an interface is likely to be, from a few ratings."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from calibration.coding import Coding
from calibration.errors import CalibrationError
from calibration.numerics import Array
from calibration.space import Point

LOWEST, HIGHEST = 1.0, 7.0
LIKELY = 0.75  # the chance of being above the floor that a recommendation needs
_MIDDLE = (LOWEST + HIGHEST) / 2
# The GP's priors, all assumed. Sizes are in rating points, and a slope spans a factor's range.
_LEVEL_SD, _SLOPE_SD = 1.5, 2.0
_NOISE_SDS, _BEND_SDS = (0.35, 0.6, 1.0), (0.3, 0.7, 1.5)
_BEND_LENGTH = 0.45  # as a share of a range
_CHOICE_WEIGHT, _DOUBTED_WEIGHT = 0.3, 0.15  # of a factor with levels, and of an irrelevant one
_DOUBT_NATS = 0.5  # the evidence that it takes to call a factor irrelevant
_ROOM = 0.3  # by which the floor is lowered for someone who never rates above it


def check_rating(what: str, rating: float) -> None:
    if not LOWEST <= rating <= HIGHEST:
        raise CalibrationError(f"{what} is {rating}; use a number from {LOWEST:g} to {HIGHEST:g}.")


class ComfortModel:
    """A GP with a level, a slope and a bend per factor, and a smooth remainder.

    The noise, the bends' size and which factors matter are chosen by marginal likelihood.
    """

    def __init__(
        self, coding: Coding, ratings: Sequence[tuple[Point, float]], floor: float
    ) -> None:
        self._coding, self._rows = coding, coding.rows([point for point, _ in ratings])
        self._y, self._floor = np.array([rating for _, rating in ratings]) - _MIDDLE, floor
        everything = np.ones(len(coding.factors))
        self._relevance: Array = everything
        self._noise, self._bend = max(
            product(_NOISE_SDS, _BEND_SDS), key=lambda pair: self._evidence(everything, *pair)
        )
        for axis in range(len(everything)):
            doubted = self._relevance.copy()
            doubted[axis] = _DOUBTED_WEIGHT
            with_it, without = (
                self._evidence(relevance, self._noise, self._bend)
                for relevance in (self._relevance, doubted)
            )
            if without > with_it + _DOUBT_NATS:
                self._relevance = doubted
        self._factor = self._cholesky(self._relevance, self._noise, self._bend)

    def _kernel(self, a: Array, b: Array, relevance: Array, bend: float) -> Array:
        weight = relevance * np.where(self._coding.ranged, 1, _CHOICE_WEIGHT)
        centre = self._coding.embed(self._rows, 1 / weight).mean(0)
        a, b = (self._coding.embed(rows, 1 / weight) - centre for rows in (a, b))
        smooth = np.exp(-cdist(a, b, "sqeuclidean") / (2 * _BEND_LENGTH**2))
        return _LEVEL_SD**2 + _SLOPE_SD**2 * a @ b.T + bend**2 * smooth

    def _cholesky(self, relevance: Array, noise: float, bend: float) -> tuple[Array, bool]:
        kernel = self._kernel(self._rows, self._rows, relevance, bend)
        return cho_factor(kernel + noise**2 * np.eye(len(kernel)))

    def _evidence(self, relevance: Array, noise: float, bend: float) -> float:
        factor = self._cholesky(relevance, noise, bend)
        return -0.5 * self._y @ cho_solve(factor, self._y) - np.log(np.diag(factor[0])).sum()

    def chance_above_floor(self, rows: Array) -> Array:
        """The probability for each row that its true comfort is above the floor."""
        cross = self._kernel(self._rows, rows, self._relevance, self._bend)
        prior = np.diag(self._kernel(rows, rows, self._relevance, self._bend))
        solved = cho_solve(self._factor, cross)
        variance = (prior - (cross * solved).sum(0)).clip(1e-6)
        room = _ROOM if self._y.max() + _MIDDLE <= self._floor else 0
        return ndtr((_MIDDLE + self._y @ solved - self._floor + room) / np.sqrt(variance))
