"""What a search knows at one moment, and the models that are fitted to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.coding import Coding
from calibration.comfort import LIKELY, ComfortModel
from calibration.model.posterior import TuningPosterior
from calibration.numerics import Array, Rng, one_thread
from calibration.population import Population
from calibration.region import Region
from calibration.scores import Scores
from calibration.space import Point
from calibration.values import Observation

# Each purpose has random numbers of its own, so that the order of the questions does not matter.
FIT, RECOMMEND, PROPOSE, STOP, GENTLEST = range(5)


@dataclass(frozen=True, eq=False)
class SearchState:
    """A new block, rating or veto makes a new state. Each model is fitted when first needed.

    ``start`` is the starting interface as a coded row. The rest is as given to ``Optimizer``.
    """

    coding: Coding
    region: Region
    start: Array
    seed: int
    population: Population
    zero_based: bool
    comfort_floor: float | None
    history: tuple[Observation, ...] = ()
    ratings: tuple[tuple[Point, float], ...] = ()

    def rng(self, purpose: int) -> Rng:
        """Random numbers that depend only on the seed, the number of blocks and the purpose."""
        return np.random.default_rng([self.seed, len(self.history), purpose, 1])

    @cached_property
    def scores(self) -> Scores:
        """One for each block that has a score."""
        return Scores.of(self.coding, self.history, self.zero_based)

    @cached_property
    @one_thread()
    def posterior(self) -> TuningPosterior:
        """The default model, which takes single trials where there are any."""
        scores = Scores.of(self.coding, self.history, self.zero_based, by_trial=True)
        libraries = self.population.libraries(self.coding.factors, not self.zero_based)
        return TuningPosterior(self.coding, libraries, scores, self.rng(FIT))

    @cached_property
    def comfort(self) -> ComfortModel | None:
        """None without both a floor and ratings."""
        if not self.ratings or self.comfort_floor is None:
            return None
        return ComfortModel(self.coding, self.ratings, self.comfort_floor)

    def comfort_chance(self, rows: Array) -> Array:
        """Each row's probability of being above the comfort floor; 1 if comfort is not modelled."""
        return self.comfort.chance_above_floor(rows) if self.comfort else np.ones(len(rows))

    def penalised(self, rows: Array, values: Array) -> Array:
        """``values`` where comfort is likely; elsewhere far less, and higher the likelier."""
        chance = self.comfort_chance(rows)
        return np.where(chance >= LIKELY, values, -1e6 + np.log(chance + 1e-300))

    def maximise(self, value: Callable[[Array], Array], starts: Array, rng: Rng) -> Array:
        """The allowed and probably comfortable row of highest ``value``."""
        return self.region.maximise(lambda rows: self.penalised(rows, value(rows)), starts, rng)
