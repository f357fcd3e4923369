"""Random search."""

from calibration.numerics import Array, Rng
from calibration.state import SearchState
from calibration.strategies.base import DEFAULT_BUDGET, Strategy
from calibration.strategies.design import screen_blocks

DRAWS = 200  # random rows, of which the first that is allowed is taken


class Random(Strategy):
    """Proposes uniform rows and recommends the best block."""

    def propose(self, search: SearchState, rng: Rng) -> Array:
        return search.region.first(search.coding.random(DRAWS, rng))

    def planned_blocks(self) -> int:
        return screen_blocks(self.budget or DEFAULT_BUDGET, self.two_stage)
