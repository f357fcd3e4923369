"""What every search method provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from calibration.numerics import Array, Rng
from calibration.region import Region
from calibration.state import RECOMMEND, SearchState

DEFAULT_BUDGET = 25  # blocks, as in the paper's Latin hypercube
_STARTS_TRIED, _STARTS_DRAWN = 25, 32  # the latest rows and the draws' optima to maximise from


@dataclass(eq=False)
class Strategy(ABC):
    """Chooses coded rows that ``search.region`` allows, from nothing but the ``SearchState``.

    Args:
        region: What the constraints allow before any veto. A fixed design is laid out in it.
        budget: The number of blocks to plan for, or None for the method's own.
        two_stage: Whether a fixed design takes a second look at its best levels.
        seed: Randomises a fixed design.
    """

    region: Region
    budget: int | None
    two_stage: bool
    seed: int

    def __post_init__(self) -> None:
        self._latest: tuple[SearchState | None, Array] = None, np.empty(0)

    @abstractmethod
    def propose(self, search: SearchState, rng: Rng) -> Array:
        """The row to try next."""

    def best(self, search: SearchState, rng: Rng) -> Array:
        """The best row, given at least one score. By default it is the best that was tried."""
        scores = search.scores
        rows, group = np.unique(search.coding.snap(scores.rows), axis=0, return_inverse=True)
        return best_of(search, rows, np.bincount(group, scores.values) / np.bincount(group))

    def planned_blocks(self) -> int | None:
        """How many proposals are fixed before any score; None if the method has no design."""
        return None

    def interaction(self, search: SearchState) -> float | None:
        """The size × spacing interaction in the score's units, if the method measures it."""
        return None

    def recommend(self, search: SearchState) -> Array:
        """``best``, or the priors' best before any score. It is worked out once for each state,
        and again if a constraint no longer allows it."""
        state, row = self._latest
        if state is search and search.region.allows(row[None])[0]:
            return row
        if len(search.scores):
            row = self.best(search, search.rng(RECOMMEND))
        elif search.population or search.comfort:
            row = best_by_model(search, search.rng(RECOMMEND))
        else:
            row = search.region.nearest(search.start)
        self._latest = search, row
        return row


def best_of(search: SearchState, rows: Array, values: Array) -> Array:
    """Of (rows, factors), the allowed and probably comfortable one with the highest value."""
    return search.region.nearest(search.region.best_row(rows, search.penalised(rows, values)))


def best_by_model(search: SearchState, rng: Rng) -> Array:
    """Where the default model's posterior mean is highest."""
    drawn = search.posterior.optima(_STARTS_DRAWN, rng)
    starts = np.vstack([search.start, search.scores.rows[-_STARTS_TRIED:], drawn])
    return search.maximise(search.posterior.mean_share, starts, rng)
