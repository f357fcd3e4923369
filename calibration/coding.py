"""Interfaces in coded units: rows with 0 to 1 along a range, and the index of a level."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import log_ndtr

from calibration.numerics import Array, Rng
from calibration.space import FREQUENCY, Choice, Continuous, Dimension, Fixed, Point, Space

KNOTS = np.linspace(0, 1, 65)  # where a continuous factor's curves are tabulated
_MOST_OFFSETS = 6  # a larger set of targets is stood in for by this many
_FINE = np.linspace(0, 1, 2049)
# How far a factor can move before the response is another one, as a share of its range; assumed.
_LENGTH_SCALES = {"frequency": 0.25, "colour": 0.5, "size": 0.35, "spacing": 0.8, "rising": 0.6}


@lru_cache(maxsize=128)
def _cdf_table(factor: Continuous) -> Array:
    if factor.prior is None:
        return _FINE
    z = (factor.low + _FINE * (factor.high - factor.low) - factor.prior.mean) / factor.prior.sd
    log_cdf = log_ndtr(-z if z.sum() > 0 else z)  # the lower tail keeps its precision
    cdf = np.exp(log_cdf - log_cdf.max())
    return (cdf - cdf[0]) / (cdf[-1] - cdf[0]) if cdf[-1] != cdf[0] else _FINE


def prior_cdf(factor: Continuous, unit: Array) -> Array:
    """The prior's CDF, renormalised to the range; the identity without a prior."""
    return np.interp(unit, _FINE, _cdf_table(factor))


def knot_values(factor: Continuous) -> Array:
    return factor.low + KNOTS * (factor.high - factor.low)


def _step(factor: Continuous) -> float:
    """A round step (1, 2 or 5 times a power of ten) near 1/200 of the range."""
    rough = (factor.high - factor.low) / 150
    power = 10.0 ** math.floor(math.log10(rough))
    return power * max(digit for digit in (1, 2, 5) if digit * power <= rough * 1.000001)


def _length_scale(factor: Continuous | Choice) -> float:
    if isinstance(factor, Choice):
        return float(np.clip(0.15 / factor.effect, 0.8, 3))
    return _LENGTH_SCALES.get(factor.curve, 0.3)


def _first_guess(factor: Continuous | Choice) -> float:
    if isinstance(factor, Choice):
        return factor.levels.index(factor.preferred) if factor.preferred in factor.levels else 0
    if factor.prior is None:
        return 1.0 if factor.curve in ("rising", "colour") else 0.5
    return (factor.prior.mean - factor.low) / (factor.high - factor.low)


def _levels(factor: Dimension) -> tuple[object, ...]:
    return (factor.value,) if isinstance(factor, Fixed) else getattr(factor, "levels", ())


def _limits(factor: Continuous | Choice, inner: Dimension) -> tuple[float, ...]:
    """The whole range, the last row value, and the range and step of proposals."""
    if isinstance(factor, Choice):
        last = len(factor.levels) - 1
        return 0, 1, last, 0, last, 1
    if isinstance(inner, Fixed):
        return factor.low, factor.high, 1, inner.value, inner.value, _step(factor)
    assert isinstance(inner, Continuous)
    return factor.low, factor.high, 1, inner.low, inner.high, _step(inner)


def _reaching(factor: Continuous | Choice, offsets_hz: Sequence[float]) -> Continuous | Choice:
    if factor.name != FREQUENCY or not isinstance(factor, Continuous) or not len(offsets_hz):
        return factor
    low = max(factor.low + min(*offsets_hz, 0), min(factor.low, 0))
    return replace(factor, low=low, high=factor.high + max(*offsets_hz, 0))


class Coding:
    """Converts between points and rows, which have one column per free factor of ``space``.

    Any point of ``space`` can be read, but new rows and points lie in the narrower ``within``.
    ``offsets_hz`` are where an interface's targets lie about its frequency, and rows reach them
    all.
    """

    def __init__(
        self, space: Space, within: Space | None = None, offsets_hz: Sequence[float] = ()
    ) -> None:
        within = within or space
        self.space, self._within = space, within
        self.factors = tuple(_reaching(factor, offsets_hz) for factor in space.free)
        self.ranged = np.array([isinstance(f, Continuous) for f in self.factors], bool)
        self.length_scales = np.array([_length_scale(f) for f in self.factors])
        limits = np.array([_limits(f, within[f.name]) for f in self.factors], float).reshape(-1, 6)
        self._low, high, self._top, self._least, self._most, self._step = limits.T
        self._span = high - self._low
        self._dropped = [
            (axis, index, factor.levels.index(_levels(within[factor.name])[0]))
            for axis, factor in enumerate(self.factors)
            if isinstance(factor, Choice)
            for index, level in enumerate(factor.levels)
            if level not in _levels(within[factor.name])
        ]
        self._blank = {f.name: f.value if isinstance(f, Fixed) else None for f in space.factors}
        self.along_frequency = self.ranged & np.array(
            [f.name == FREQUENCY for f in self.factors], bool
        )
        offsets = np.array(offsets_hz if len(offsets_hz) and self.along_frequency.any() else [0.0])
        if len(offsets) > _MOST_OFFSETS:
            offsets = np.quantile(offsets, (np.arange(_MOST_OFFSETS) + 0.5) / _MOST_OFFSETS)
        self._offsets = np.outer(offsets, self.along_frequency / self._span)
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

    def targets(self, rows: Array) -> Array:
        """Each interface's targets, as (rows, targets, factors)."""
        return rows[:, None] + self._offsets

    @cached_property
    def unit_ranges(self) -> tuple[Array, Array]:
        """The row at the start of every searched range, and each one's (searched, factors) span."""
        first, searched = self.point(np.zeros(len(self.factors))), self._within.free
        ends = [(f.low, f.high) if isinstance(f, Continuous) else f.levels for f in searched]
        first |= {f.name: values[0] for f, values in zip(searched, ends, strict=True)}
        last = [first | {f.name: values[-1]} for f, values in zip(searched, ends, strict=True)]
        return self.rows([first])[0], self.rows(last) - self.rows([first])

    def points(self, rows: Array) -> list[Point]:
        """Points on round steps, which a person can read and type."""
        points = [self._blank.copy() for _ in rows]
        for axis, column in enumerate(self._values(rows).T):
            factor = self.factors[axis]
            if isinstance(factor, Choice):
                values = [factor.levels[int(index)] for index in column]
            else:
                tidy = column.round(6 - math.floor(math.log10(self._step[axis])))
                values = tidy.clip(self._least[axis], self._most[axis]).tolist()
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

    def random_warped(self, count: int, rng: Rng) -> Array:
        """Rows that are uniform on the warped space, which is to say drawn from the priors."""
        rows, ends = self.random(count, rng), self.warp(self.from_quantiles(np.array([[0], [1]])))
        for axis, factor in enumerate(self.factors):
            if isinstance(factor, Continuous):
                warped = rng.uniform(ends[0, axis], ends[1, axis], count)
                rows[:, axis] = np.interp(warped, _cdf_table(factor), _FINE)
        return self.snap(rows)

    def from_quantiles(self, quantiles: Array) -> Array:
        """Rows at these shares of the way through each factor's range or levels."""
        along = (self._least + quantiles * (self._most - self._least) - self._low) / self._span
        return self.snap(np.where(self.ranged, along, np.floor(quantiles * (self._top + 1))))

    def sweep(self, row: Array, axis: int, count: int) -> Array:
        """``row`` with one factor taken across its range, or through its levels."""
        count = count if self.ranged[axis] else int(self._top[axis]) + 1
        swept = self.from_quantiles(np.linspace(0, 1, count)[:, None])
        return np.where(np.arange(len(row)) == axis, swept, row)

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

    def read(self, curves: Array, rows: Array, axis: int) -> Array:
        """(knots, count) tabulated curves at these rows, as (rows, count)."""
        position = rows[:, axis] * (len(KNOTS) - 1 if self.ranged[axis] else 1)
        near = np.maximum(1 - abs(np.arange(len(curves)) - position[:, None]), 0)
        used = np.flatnonzero(near.any(0))
        weights = near[:, used].astype(np.float32)
        return weights @ curves[used] if len(used) != 1 else curves[used.repeat(len(rows))]

    def _values(self, rows: Array) -> Array:
        exact = self._low + rows * self._span
        values = np.round(exact / self._step) * self._step
        values = np.where(exact <= self._least + self._step / 1e6, self._least, values)
        values = np.where(exact >= self._most - self._step / 1e6, self._most, values)
        for axis, level, instead in self._dropped:
            values[values[:, axis] == level, axis] = instead
        return values.clip(self._least, self._most)
