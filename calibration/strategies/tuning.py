"""The default method: the knowledge gradient on the tuning-curve model."""

from calibration.model.acquisition import candidate_rows, knowledge_gradient
from calibration.numerics import Array, Rng
from calibration.state import SearchState
from calibration.strategies.base import Strategy, best_by_model

# The chance of being comfortable that a proposal needs, and that a rival to the best needs.
_WORTH_TRYING, _WORTH_CHOOSING = 0.3, 0.5


class Tuning(Strategy):
    """If the model's fit fails, it tries a plausible row and recommends its best block."""

    def propose(self, search: SearchState, rng: Rng) -> Array:
        best, missing = self.recommend(search), [s.point for s in search.history if s.score is None]
        if not len(search.scores) and len(missing) < 2:
            return best
        rows = candidate_rows(search.posterior, search.region, best, rng)
        chance = search.comfort_chance(rows)
        worth = chance >= min(_WORTH_TRYING, chance[0])
        # A block that gave no score may be tried again, but not for ever.
        failures = search.region.near(rows, search.coding.rows(missing)).sum(1)
        worth &= failures <= max(1, failures[worth].min())
        if not len(search.scores) or search.posterior.failed:
            return rng.choice(rows[worth])
        choices = chance >= min(_WORTH_CHOOSING, chance[0])
        return rows[worth][knowledge_gradient(search.posterior, rows, choices)[worth].argmax()]

    def best(self, search: SearchState, rng: Rng) -> Array:
        return super().best(search, rng) if search.posterior.failed else best_by_model(search, rng)
