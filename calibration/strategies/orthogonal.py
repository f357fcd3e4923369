"""An orthogonal array, and its analysis by level."""

from itertools import combinations, product

import numpy as np

from calibration.coding import Coding
from calibration.numerics import Array, Indices, Rng
from calibration.space import Choice
from calibration.state import SearchState
from calibration.strategies.base import DEFAULT_BUDGET, best_of
from calibration.strategies.design import FixedDesign

_TWO_STAGE_BUDGET = 32  # blocks, as in the paper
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


def _interacting(coding: Coding) -> list[int]:
    """The axes of size and spacing, where the space has both."""
    curves = [getattr(factor, "curve", None) for factor in coding.factors]
    pair = ("size", "spacing")
    return [curves.index(curve) for curve in pair] if set(pair) <= set(curves) else []


class Orthogonal(FixedDesign):
    """Its second stage tries each factor's best two levels. Once the screen is complete it
    recommends the best levels, whether or not they were tried together."""

    @property
    def blocks(self) -> int:
        return self.budget or (_TWO_STAGE_BUDGET if self.two_stage else DEFAULT_BUDGET)

    def first_stage(self, blocks: int, rng: Rng) -> Array:
        return self._levels(rng.permutation(self._array(blocks, most_levels=5)))

    def second_stage(self, rows: Array, values: Array, blocks: int, rng: Rng) -> Array:
        effects = LevelEffects(self.region.coding, self.screen, rows, values)
        return np.take_along_axis(effects.best_two(), self._array(blocks, most_levels=2), 0)

    def best(self, search: SearchState, rng: Rng) -> Array:
        if (effects := self._effects(search)) is None:
            return super().best(search, rng)
        rows = effects.combinations()
        return best_of(search, rows, effects.predict(rows))

    def interaction(self, search: SearchState) -> float | None:
        effects = self._effects(search)
        if effects is None or effects.interaction is None:
            return None
        return effects.interaction * search.scores.unit

    def _effects(self, search: SearchState) -> "LevelEffects | None":
        if not search.scores or len(search.history) < len(self.screen):
            return None
        return LevelEffects(search.coding, self.screen, search.scores.rows, search.scores.values)

    def _array(self, blocks: int, most_levels: int) -> Indices:
        """The array with the most levels that fits in ``blocks``, or else the smallest there is.

        Size and spacing get its first two columns.
        """
        factors, pair = len(self.region.coding.factors), _interacting(self.region.coding)
        sizes = [
            (levels, next(p for p in range(2, 9) if (levels**p - 1) // (levels - 1) >= factors))
            for levels in range(most_levels, 1, -1)
        ]
        levels, power = next(((q, p) for q, p in sizes if q**p <= blocks), sizes[-1])
        order = pair + [axis for axis in range(factors) if axis not in pair]
        return orthogonal_array(levels, power)[:, np.argsort(order)]

    def _levels(self, array: Indices) -> Array:
        """Levels at the centres of equal slices; a choice repeats its levels to fill a column."""
        coding = self.region.coding
        rows = coding.from_quantiles((array + 0.5) / (array.max(initial=0) + 1))
        for axis, factor in enumerate(coding.factors):
            if isinstance(factor, Choice):
                count, offered = len(factor.levels), array.max() + 1
                # With more levels than the column has, each of its levels stands for several.
                turn = np.cumsum(array[:, [axis]] == np.arange(offered), 0) - 1
                extra = offered * turn[np.arange(len(array)), array[:, axis]] * (count > offered)
                rows[:, axis] = (array[:, axis] + extra) % count
        return coding.snap(rows)


class LevelEffects:
    """The analysis of an orthogonal array: an effect per level, and size × spacing."""

    def __init__(self, coding: Coding, screen: Array, rows: Array, values: Array) -> None:
        self._levels = [np.unique(column) for column in screen.T]
        self._pair = _interacting(coding)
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
