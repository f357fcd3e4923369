"""What the designs that are fixed in advance have in common."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from calibration.numerics import Array, Rng
from calibration.state import SearchState
from calibration.strategies.base import DEFAULT_BUDGET, Strategy

_SCREEN_SHARE = 0.8  # of a two-stage budget; the paper's are 20 of 25 and 26 of 32


def screen_blocks(budget: int, two_stage: bool) -> int:
    """The most blocks that the first stage may take."""
    return max(1, round(budget * _SCREEN_SHARE)) if two_stage else budget


class FixedDesign(Strategy):
    """A screen of the whole space and, with ``two_stage``, a second look at its best levels.

    Past its end, a stage is run again.
    """

    @abstractmethod
    def first_stage(self, blocks: int, rng: Rng) -> Array:
        """The screen, as (about ``blocks``, factors)."""

    @abstractmethod
    def second_stage(self, rows: Array, values: Array, blocks: int, rng: Rng) -> Array:
        """About ``blocks`` more rows, given the screen's scored ``rows`` and their ``values``."""

    @property
    def blocks(self) -> int:
        """Of both stages."""
        return self.budget or DEFAULT_BUDGET

    @cached_property
    def screen(self) -> Array:
        rng = np.random.default_rng([self.seed, 0])
        return self.first_stage(screen_blocks(self.blocks, self.two_stage), rng)

    def planned_blocks(self) -> int:
        return len(self.screen) if self.two_stage else self.blocks

    def propose(self, search: SearchState, rng: Rng) -> Array:
        stage, block, scores = self.screen, len(search.history), search.scores
        screened = scores.blocks < len(stage)
        if self.two_stage and block >= len(stage) and screened.any():
            block, left = block - len(stage), max(1, self.blocks - len(stage))
            rng = np.random.default_rng([self.seed, 1])  # the same for the whole stage
            stage = self.second_stage(scores.rows[screened], scores.values[screened], left, rng)
        return search.region.nearest(stage[block % len(stage)])
