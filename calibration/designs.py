"""Designs that are fixed in advance: Latin hypercubes and orthogonal arrays."""

from itertools import combinations, product

import numpy as np

from calibration.cube import Cube
from calibration.numerics import Array, Indices, Rng
from calibration.region import Region
from calibration.scores import Scores
from calibration.space import Choice

_SCREEN_SHARE = 0.8  # of a two-stage budget; the paper's are 20 of 25 and 26 of 32
_GF4_PRODUCTS = np.array([[0, 0, 0, 0], [0, 1, 2, 3], [0, 2, 3, 1], [0, 3, 1, 2]])


def orthogonal_array(levels: int, power: int) -> Indices:
    """The Rao-Hamming array of ``levels ** power`` runs, for 4 or a prime number of levels.

    Every two columns hold every pair of levels equally often. The first two columns' interaction
    lies in the last ``levels - 1``, so it is clear of main effects if those stay unused.
    """
    runs = np.array(list(product(range(levels), repeat=power)))
    lines = [run for run in runs[1:] if run[np.flatnonzero(run)[0]] == 1]
    lines.sort(key=lambda line: 1 if line[2:].any() else 2 * (np.count_nonzero(line) - 1))
    if levels == 4:
        return np.bitwise_xor.reduce(_GF4_PRODUCTS[runs[:, None], np.array(lines)], axis=-1)
    return runs @ np.array(lines).T % levels


def _array_for(factors: int, blocks: int, most_levels: int = 5) -> Indices:
    """The array with the most levels that fits in ``blocks``, or else the smallest there is."""
    sizes = [
        (levels, next(p for p in range(2, 9) if (levels**p - 1) // (levels - 1) >= factors))
        for levels in range(most_levels, 1, -1)
    ]
    levels, power = next(((q, p) for q, p in sizes if q**p <= blocks), sizes[-1])
    return orthogonal_array(levels, power)[:, :factors]


def _interacting(cube: Cube) -> list[int]:
    """The axes of size and spacing, where the space has both."""
    curves = [getattr(factor, "curve", None) for factor in cube.factors]
    pair = ("size", "spacing")
    return [curves.index(curve) for curve in pair] if set(pair) <= set(curves) else []


def latin_hypercube(region: Region, blocks: int, rng: Rng, box: Array | None = None) -> Array:
    """One row in each of ``blocks`` slices of every range, or of the (low, high) ``box``.

    A forbidden row trades values with other rows, which keeps every slice filled.
    """
    cube = region.cube
    slices = rng.permuted(np.tile(np.arange(blocks), (len(cube.factors), 1)), axis=1).T
    rows = cube.from_quantiles((slices + rng.random(slices.shape)) / blocks)
    if box is not None:
        levels = box[rng.integers(len(box), size=blocks)]
        rows = cube.snap(np.where(cube.ranged, box.min(0) + rows * np.ptp(box, axis=0), levels))
    for stray in np.flatnonzero(~region.allows(rows)) if cube.factors else ():
        for _ in range(40):
            pair, axis = [stray, rng.integers(blocks)], rng.integers(len(cube.factors))
            traded = rows[pair]
            traded[:, axis] = traded[::-1, axis]
            if region.allows(traded).all():
                rows[pair] = traded
                break
    return rows


class FixedDesign:
    """A screen of the whole space and, with ``two_stage``, a second look at its best levels."""

    def __init__(
        self, region: Region, seed: int, budget: int | None, *, orthogonal: bool, two_stage: bool
    ) -> None:
        self._region, self._seed, self._orthogonal = region, seed, orthogonal
        self._two_stage, self._cube = two_stage, region.cube
        self.budget = budget or (32 if orthogonal and two_stage else 25)
        blocks = max(1, round(self.budget * _SCREEN_SHARE)) if two_stage else self.budget
        rng = np.random.default_rng([seed, 0])
        if orthogonal:
            array = self._assign(_array_for(len(self._cube.factors), blocks))
            self.screen = self._levels(rng.permutation(array))
        else:
            self.screen = latin_hypercube(region, blocks, rng)

    def _assign(self, array: Indices) -> Indices:
        """Give size and spacing the first two columns."""
        pair = _interacting(self._cube)
        return array[:, np.argsort(pair + [a for a in range(array.shape[1]) if a not in pair])]

    def _levels(self, array: Indices) -> Array:
        """Levels at the centres of equal slices; a choice repeats its levels to fill a column."""
        rows = self._cube.from_quantiles((array + 0.5) / (array.max(initial=0) + 1))
        for axis, factor in enumerate(self._cube.factors):
            if isinstance(factor, Choice):
                count, offered = len(factor.levels), array.max() + 1
                # With more levels than the column has, each of its levels stands for several.
                turn = np.cumsum(array[:, [axis]] == np.arange(offered), 0) - 1
                extra = offered * turn[np.arange(len(array)), array[:, axis]] * (count > offered)
                rows[:, axis] = (array[:, axis] + extra) % count
        return self._cube.snap(rows)

    def row(self, block: int, scores: Scores) -> Array:
        """The row for a 0-based block. Past its end, a stage is run again."""
        screened = scores.blocks < len(self.screen)
        if block < len(self.screen) or not self._two_stage or not screened.any():
            return self.screen[block % len(self.screen)]
        rows, values = scores.rows[screened], scores.values[screened]
        blocks = max(1, self.budget - len(self.screen))
        rng = np.random.default_rng([self._seed, 1])
        if self._orthogonal:
            effects = LevelEffects(self._cube, self.screen, rows, values)
            array = self._assign(_array_for(len(self._cube.factors), blocks, most_levels=2))
            second = np.take_along_axis(effects.best_two(), array, 0)
        else:
            second = latin_hypercube(self._region, blocks, rng, rows[np.argsort(-values)[:3]])
        return second[(block - len(self.screen)) % len(second)]


class LevelEffects:
    """The analysis of an orthogonal array: an effect per level, and size × spacing."""

    def __init__(self, cube: Cube, screen: Array, rows: Array, values: Array) -> None:
        self._levels = [np.unique(column) for column in screen.T]
        self._pair = _interacting(cube)
        terms = self._terms(rows)
        self._centre = terms.mean(0)
        terms -= self._centre
        ridge = 1e-3 * np.eye(terms.shape[1])  # levels not yet seen get no effect
        self._effects = np.linalg.solve(terms.T @ terms + ridge, terms.T @ (values - values.mean()))

    @property
    def interaction(self) -> float | None:
        """How much more the whole range of size adds at the widest spacing than at the closest."""
        return float(self._effects[-1]) if self._pair else None

    def _terms(self, rows: Array) -> Array:
        terms = [
            np.eye(len(levels))[abs(column[:, None] - levels).argmin(1)]
            for column, levels in zip(rows.T, self._levels, strict=True)
        ]
        cross = (rows[:, self._pair] - 0.5).prod(1) * bool(self._pair)
        return np.column_stack([*terms, cross])

    def predict(self, rows: Array) -> Array:
        return (self._terms(rows) - self._centre) @ self._effects

    def best_two(self) -> Array:
        """The (2, factors) best and second best level of each factor."""
        ends = np.cumsum([len(levels) for levels in self._levels], dtype=int)
        ranked = [
            np.resize(levels[np.argsort(-effects)], 2)
            for levels, effects in zip(self._levels, np.split(self._effects, ends), strict=False)
        ]
        return np.array(ranked).reshape(-1, 2).T

    def combinations(self) -> Array:
        """The best levels, with every two factors taken through all of theirs."""
        best, rows = self.best_two()[0], []
        for pair in combinations(range(len(best)), 2):
            for values in product(*(self._levels[axis] for axis in pair)):
                rows.append(best.copy())
                rows[-1][list(pair)] = values
        return np.vstack([best, *rows])
