"""Ask and tell. Every answer is a function of the arguments, the history and the seed."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from calibration.coding import Coding
from calibration.comfort import LIKELY, check_rating
from calibration.errors import CalibrationError
from calibration.model.acquisition import candidate_rows, gentlest
from calibration.model.gp import TuningModel
from calibration.numerics import Array, Mask, one_thread
from calibration.population import Population
from calibration.region import Region
from calibration.space import METHODS, Constraint, Point, Space
from calibration.state import GENTLEST, PROPOSE, STOP, SearchState
from calibration.strategies import STRATEGIES
from calibration.values import Estimate, Observation

MAX_BLOCKS = 2000
_FEWEST_TO_STOP = 5  # scores; before that the posterior is mostly the prior
_SURE = 0.9  # the probability with which a target must be met
# Short chains and wide priors overdisperse the draws: their central 85% covers 90% of truths.
_DRAW_TAIL = 0.075


def _estimates(draws: Array) -> list[Estimate]:
    """From (points, draws)."""
    low, high, *extremes = np.quantile(draws, [_DRAW_TAIL, 1 - _DRAW_TAIL, 0.02, 0.98], axis=1)
    mean = draws.T.clip(*extremes).mean(0).clip(low, high)
    return [Estimate(*values) for values in np.column_stack([mean, low, high]).tolist()]


class Optimizer:
    """Finds the point of ``space`` with the highest score in few noisy blocks.

    A point is a dict from each factor's name to its value. ``predict`` and ``should_stop`` use the
    default model under every method, so that a study's arms are measured alike.

    Args:
        space: The factors and their ranges.
        seed: With the history, it decides every answer.
        method: One of ``METHODS``. It decides what is asked and recommended.
        constraints: Functions of a point, which are all true of every point returned. If no point
            meets them, the constructor raises ``CalibrationError``.
        budget: The blocks after which ``should_stop`` says so, and the size of a fixed design.
        two_stage: Whether a fixed design takes a second look at its best levels.
        comfort_floor: The rating from 1 to 7 that the recommendation should meet with a chance of
            75%. If no point does, the likeliest is recommended.
        population: Earlier participants to learn from.
        zero_based: Assume that a block without a response scores 0, until the scores plainly say
            otherwise, as for ERSP, ITR or accuracy minus chance. Turn it off for dB or any offset,
            since noticing one costs blocks and can miss a moderate one.
        tried: Points outside ``space`` that will be told, from before it was narrowed.
        offsets_hz: Where an interface's targets lie about its ``frequency_hz``. Recommendations and
            predictions are then for the mean over the targets, and ``tell`` should get the trials.
    """

    def __init__(
        self,
        space: Space,
        *,
        seed: int = 0,
        method: str = "tuning",
        constraints: Sequence[Constraint] = (),
        budget: int | None = None,
        two_stage: bool = False,
        comfort_floor: float | None = None,
        population: Population | None = None,
        zero_based: bool = True,
        tried: Sequence[Point] = (),
        offsets_hz: Sequence[float] = (),
    ) -> None:
        if method not in METHODS:
            raise CalibrationError(f"There is no method {method!r}; use {', '.join(METHODS)}.")
        if budget is not None and not 1 <= budget <= MAX_BLOCKS:
            raise CalibrationError(f"The budget is {budget}; use 1 to {MAX_BLOCKS} blocks.")
        if comfort_floor is not None:
            check_rating("The comfort floor", comfort_floor)
        self.space, self.seed, self.method, self.budget = space, int(seed) % 2**64, method, budget
        self.population = population or Population(space)
        wide = space.covering({n: p[n] for n in space.names if n in p} for p in tried)
        self._coding = coding = Coding(wide, space, offsets_hz)
        region = Region(coding, tuple(constraints))
        start = region.nearest(coding.prior_best)  # fails now if nothing fits
        self._strategy = STRATEGIES[method](region, budget, two_stage, self.seed)
        self._search = SearchState(
            coding, region, start, self.seed, self.population, zero_based, comfort_floor
        )

    @property
    def history(self) -> tuple[Observation, ...]:
        """The blocks that were told, in order."""
        return tuple(replace(s, point=dict(s.point)) for s in self._search.history)

    def tell(
        self,
        point: Mapping[str, Any],
        score: float | None,
        standard_error: float | None = None,
        *,
        trials: Sequence[tuple[float, float]] = (),
    ) -> None:
        """Add the next block.

        Args:
            point: What was shown: any point of the space.
            score: Higher is better, on any scale. None or NaN is a missing score.
            standard_error: Of the score, in its unit. Noisier blocks count for less.
            trials: Each trial's (frequency in Hz, score), if trials are scored one by one. The
                default model then takes each as an observation at that frequency.
        """
        try:
            seen = Observation(
                self._coding.space.check(point), score, standard_error, tuple(trials)
            )
        except TypeError:
            raise CalibrationError(
                f"The score and its error must be numbers or None: {score!r}, {standard_error!r}."
            ) from None
        if (seen.standard_error or 0) < 0:
            raise CalibrationError(
                f"The standard error is {standard_error}; it cannot be negative."
            )
        if len(self._search.history) >= MAX_BLOCKS:
            raise CalibrationError(f"A search holds at most {MAX_BLOCKS} blocks; start a new one.")
        self._search = replace(self._search, history=(*self._search.history, seen))

    def rate(self, point: Mapping[str, Any], comfort: float) -> None:
        """Add a rating of ``point``: its ``comfort`` from 1 (worst) to 7."""
        check_rating("A comfort rating", comfort)
        rating = self._coding.space.check(point), float(comfort)
        self._search = replace(self._search, ratings=(*self._search.ratings, rating))

    def veto(self, point: Mapping[str, Any]) -> None:
        """Never again propose or recommend ``point`` or its neighbourhood: about 2 Hz, 51 grey
        levels, 1.3° of size or 3.2° of spacing."""
        self._search = replace(self._search, region=self._vetoed(point))

    def after(self, blocks: int) -> "Optimizer":
        """A copy that has been told only the first ``blocks``, with every rating and veto."""
        earlier = copy(self)
        earlier._search = replace(self._search, history=self._search.history[:blocks])
        return earlier

    def start(self) -> Point:
        """The allowed point nearest to the written priors' best, whatever the method."""
        return self._coding.point(self._search.region.nearest(self._search.start))

    @one_thread()
    def ask(self) -> Point:
        """The point to try next. It changes only when the optimiser is told something."""
        return self._coding.point(self._strategy.propose(self._search, self._search.rng(PROPOSE)))

    def design(self) -> list[Point]:
        """The points of a fixed design or random search; of two stages, only the first."""
        if (blocks := self._strategy.planned_blocks()) is None:
            raise CalibrationError(f"The {self.method} method has no design fixed in advance.")
        plan = self.after(0)
        for _ in range(blocks):
            plan.tell(plan.ask(), None)
        return [seen.point for seen in plan.history]

    @one_thread()
    def recommend(self) -> Point:
        """The best point so far; with a comfort floor, the best that is probably above it."""
        return self._coding.point(self._strategy.recommend(self._search))

    def predict(self, point: Mapping[str, Any]) -> Estimate:
        """The rested person's true score at ``point``, with a 90% interval."""
        return self.predict_many([point])[0]

    @one_thread()
    def predict_many(self, points: Sequence[Mapping[str, Any]]) -> list[Estimate]:
        """``predict`` for each of ``points``."""
        return _estimates(self._responses(points))

    @one_thread()
    def predict_gain(self, point: Mapping[str, Any], over: Mapping[str, Any]) -> Estimate:
        """How much more ``point`` truly scores than ``over``, with a 90% interval."""
        first, second = self._responses([point, over])
        return _estimates((first - second)[None])[0]

    @one_thread()
    def gentlest(self, within: float = 0.1) -> Point:
        """The dimmest, smallest, shallowest and fastest point that is probably ``within`` this
        share of the recommended one's response. It is harsher than that one in nothing."""
        search, best = self._search, self._strategy.recommend(self._search)
        if not len(search.scores) or search.posterior.failed:
            return self._coding.point(best)

        def comfortable(rows: Array) -> Mask:
            return search.comfort_chance(rows) >= min(LIKELY, search.comfort_chance(best[None])[0])

        rng = search.rng(GENTLEST)
        found = gentlest(search.posterior, search.region, best, within, comfortable, rng)
        return self._coding.point(found)

    def can_veto(self, point: Mapping[str, Any]) -> bool:
        """Whether any point would be left after a veto of this one."""
        try:
            return bool(len(self._vetoed(point).pool))
        except CalibrationError:
            return False

    def comfort_chance(self, point: Mapping[str, Any]) -> float | None:
        """The chance that ``point`` is above the comfort floor; None without floor or ratings."""
        if self._search.comfort is None:
            return None
        return float(self._search.comfort_chance(self._rows([point]))[0])

    def interaction(self) -> float | None:
        """The orthogonal design's size × spacing interaction, in the score's units.

        It is how much more the whole range of size adds at the widest spacing than at the closest.
        None until the screen is complete, and for other methods or spaces without both factors.
        """
        return self._strategy.interaction(self._search)

    @one_thread()
    def should_stop(
        self, *, target: float | None = None, min_gain: float | None = None
    ) -> str | None:
        """Why the search can end, or None. It can always end once the budget is spent.

        Args:
            target: End when the recommendation has this score with probability 0.9.
            min_gain: End when less than this share of the best response is expected to be left.
        """
        search = self._search
        if (target, min_gain) != (None, None) and len(search.scores) >= _FEWEST_TO_STOP:
            best, posterior = self._strategy.recommend(search), search.posterior
            trusted = not posterior.failed and search.comfort_chance(best[None])[0] >= LIKELY
            if trusted and target is not None:
                chance = (posterior.responses(best[None]) >= target).mean()
                if chance >= _SURE:
                    return f"the target of {target:g} is met with probability {chance:.2f}"
            if trusted and min_gain is not None:
                rows = candidate_rows(posterior, search.region, best, search.rng(STOP))
                shares = posterior.shares(rows[search.comfort_chance(rows) >= LIKELY])
                left = 1 - (shares[0] / shares.max(0).clip(1e-6)).clip(0).mean()
                if left < min_gain:
                    return f"only about {left:.1%} of the best response is left to gain"
        if self.budget is not None and len(search.history) >= self.budget:
            return f"the budget of {self.budget} blocks is spent"
        return None

    @property
    def model(self) -> TuningModel:
        """The default model: a BoTorch GP of one target's score, whose inputs are the searched
        factors in the space's order, each scaled from its range to 0-1."""
        return self._search.posterior.model

    def _rows(self, points: Sequence[Mapping[str, Any]]) -> Array:
        return self._coding.rows([*map(self._coding.space.check, points)])

    def _responses(self, points: Sequence[Mapping[str, Any]]) -> Array:
        if not len(self._search.scores):
            raise CalibrationError("No block has a score yet, so there is no scale to predict on.")
        return self._search.posterior.responses(self._rows(points))

    def _vetoed(self, point: Mapping[str, Any]) -> Region:
        region = self._search.region
        return replace(region, vetoes=(*region.vetoes, self._coding.space.check(point)))
