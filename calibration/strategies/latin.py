"""A Latin hypercube. SciPy's draws other numbers from a seed, so logged ones would not replay."""

import numpy as np

from calibration.numerics import Array, Rng
from calibration.strategies.design import FixedDesign

_BEST_BLOCKS = 3  # whose levels bound the second stage
_TRADES = 40  # tries to make a forbidden row allowed


class Latin(FixedDesign):
    """One row in each slice of every range. The second stage is a smaller hypercube within the
    best three blocks' levels. It recommends the best block."""

    def first_stage(self, blocks: int, rng: Rng) -> Array:
        return self._repaired(self._hypercube(blocks, rng), rng)

    def second_stage(self, rows: Array, values: Array, blocks: int, rng: Rng) -> Array:
        coding, box = self.region.coding, rows[np.argsort(-values)[:_BEST_BLOCKS]]
        inside = box.min(0) + self._hypercube(blocks, rng) * np.ptp(box, axis=0)
        levels = box[rng.integers(len(box), size=blocks)]
        return self._repaired(coding.snap(np.where(coding.ranged, inside, levels)), rng)

    def _hypercube(self, blocks: int, rng: Rng) -> Array:
        coding = self.region.coding
        slices = rng.permuted(np.tile(np.arange(blocks), (len(coding.factors), 1)), axis=1).T
        return coding.from_quantiles((slices + rng.random(slices.shape)) / blocks)

    def _repaired(self, rows: Array, rng: Rng) -> Array:
        """A forbidden row trades values with other rows, which keeps every slice filled."""
        blocks, factors = rows.shape
        for stray in np.flatnonzero(~self.region.allows(rows)) if factors else ():
            for _ in range(_TRADES):
                pair, axis = [stray, rng.integers(blocks)], rng.integers(factors)
                traded = rows[pair]
                traded[:, axis] = traded[::-1, axis]
                if self.region.allows(traded).all():
                    rows[pair] = traded
                    break
        return rows
