"""A space as rows of numbers: 0 to 1 along a range, and the index of a level."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import log_ndtr

from calibration.numerics import Array, Rng
from calibration.space import Choice, Continuous, Fixed, Point, Space

KNOTS = np.linspace(0, 1, 65)  # where a continuous factor's curves are tabulated
_LENGTH_SCALES = {"frequency": 0.25, "colour": 0.5, "size": 0.35, "spacing": 0.8, "rising": 0.6}


def prior_cdf(factor: Continuous, unit: Array) -> Array:
    """The prior's CDF, renormalised to the range; the identity without a prior."""
    if factor.prior is None:
        return unit
    ends = (np.array([factor.low, factor.high]) - factor.prior.mean) / factor.prior.sd
    side = -1 if ends.sum() > 0 else 1  # the lower tail keeps its precision far from the mean
    log_ends = log_ndtr(side * ends)
    first, last = np.exp(log_ends - log_ends.max())
    inside = np.exp(log_ndtr(side * (ends[0] + unit * (ends[1] - ends[0]))) - log_ends.max())
    return (inside - first) / (last - first) if first != last else unit


def knot_values(factor: Continuous) -> Array:
    return factor.low + KNOTS * (factor.high - factor.low)


def _step(factor: Continuous) -> float:
    """A round step (1, 2 or 5 times a power of ten) near 1/200 of the range."""
    rough = (factor.high - factor.low) / 150
    power = 10.0 ** math.floor(math.log10(rough))
    return power * max(digit for digit in (1, 2, 5) if digit * power <= rough * 1.000001)


def _length_scale(factor: Continuous | Choice) -> float:
    """How far the factor can move before the response is a different one."""
    if isinstance(factor, Choice):
        return float(np.clip(0.15 / factor.effect, 0.8, 3))
    return _LENGTH_SCALES.get(factor.curve, 0.3)


def _first_guess(factor: Continuous | Choice) -> float:
    if isinstance(factor, Choice):
        return factor.levels.index(factor.preferred) if factor.preferred in factor.levels else 0
    if factor.prior is None:
        return 1.0 if factor.curve in ("rising", "colour") else 0.5
    return (factor.prior.mean - factor.low) / (factor.high - factor.low)


class Cube:
    """Converts between points and rows, which have one column per free factor."""

    def __init__(self, space: Space) -> None:
        self.space, self.factors = space, space.free
        self.ranged = np.array([isinstance(f, Continuous) for f in self.factors], bool)
        self.length_scales = np.array([_length_scale(f) for f in self.factors])
        self._low, self._high, self._step, self._top = (
            np.array(
                [
                    (f.low, f.high, _step(f), 1)
                    if isinstance(f, Continuous)
                    else (0, len(f.levels) - 1, 1, len(f.levels) - 1)
                    for f in self.factors
                ],
                float,
            )
            .reshape(-1, 4)
            .T
        )
        self._span = np.where(self.ranged, self._high - self._low, 1)
        self._blank = {f.name: f.value if isinstance(f, Fixed) else None for f in space.factors}
        self.prior_best = self.snap(np.array([[_first_guess(f) for f in self.factors]]))[0]

    def rows(self, points: Sequence[Point]) -> Array:
        values = [
            [
                f.levels.index(p[f.name]) if isinstance(f, Choice) else p[f.name]
                for f in self.factors
            ]
            for p in points
        ]
        table = np.array(values, float).reshape(len(points), len(self.factors))
        return ((table - self._low) / self._span).clip(0, self._top)

    def points(self, rows: Array) -> list[Point]:
        """Points on round steps, which a person can read and type."""
        points = [self._blank.copy() for _ in rows]
        for factor, step, column in zip(
            self.factors, self._step, self._values(rows).T, strict=True
        ):
            if isinstance(factor, Choice):
                values = [factor.levels[int(index)] for index in column]
            else:
                tidy = column.round(6 - math.floor(math.log10(step)))
                values = tidy.clip(factor.low, factor.high).tolist()
            for point, value in zip(points, values, strict=True):
                point[factor.name] = value
        return points

    def point(self, row: Array) -> Point:
        return self.points(row[None])[0]

    def snap(self, rows: Array) -> Array:
        """The nearest rows that are points."""
        return (self._values(rows) - self._low) / self._span

    def random(self, count: int, rng: Rng) -> Array:
        return self.from_quantiles(rng.random((count, len(self.factors))))

    def from_quantiles(self, quantiles: Array) -> Array:
        return self.snap(np.where(self.ranged, quantiles, np.floor(quantiles * (self._top + 1))))

    def sweep(self, row: Array, axis: int, count: int) -> Array:
        """``row`` with one factor taken across its range, or through its levels."""
        values = np.linspace(0, 1, count) if self.ranged[axis] else np.arange(self._top[axis] + 1)
        rows = np.tile(row, (len(values), 1))
        rows[:, axis] = values
        return self.snap(rows)

    def jitter(self, rows: Array, spread: float, rng: Rng) -> Array:
        return self.snap(rows + self.ranged * rng.normal(0, spread, rows.shape))

    def warp(self, rows: Array, strength: float = 1.0) -> Array:
        """Rows through their priors' CDFs, blended with the identity below a strength of 1."""
        warped = rows.copy()
        for axis, factor in enumerate(self.factors):
            if isinstance(factor, Continuous):
                warped[:, axis] += strength * (prior_cdf(factor, rows[:, axis]) - rows[:, axis])
        return warped

    def embed(self, rows: Array, scales: Array) -> Array:
        """Coordinates in which distance is Euclidean: levels lie 1 / scale from each other."""
        columns = [
            rows[:, [axis]] / scale
            if ranged
            else (rows[:, [axis]] == np.arange(top + 1)) / (scale * math.sqrt(2))
            for axis, (ranged, top, scale) in enumerate(
                zip(self.ranged, self._top, scales, strict=True)
            )
        ]
        return np.hstack([np.zeros((len(rows), 1)), *columns])

    def basis(self, rows: Array, axis: int) -> Array:
        """The (knots, rows) matrix that reads tabulated curves at these rows."""
        if self.ranged[axis]:
            knots, position = len(KNOTS), rows[:, axis] * (len(KNOTS) - 1)
        else:
            knots, position = int(self._top[axis]) + 1, rows[:, axis]
        return np.maximum(1 - abs(np.arange(knots)[:, None] - position), 0).astype(np.float32)

    def _values(self, rows: Array) -> Array:
        stepped = np.round((self._low + rows * self._span) / self._step) * self._step
        values = np.where(rows <= 0, self._low, np.where(rows >= self._top, self._high, stepped))
        return values.clip(self._low, self._high)
