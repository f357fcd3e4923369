"""Ask and tell. Every answer is a function of the arguments, the history and the seed."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from calibration.acquisition import contenders, knowledge_gradient, maximise
from calibration.belief import Belief
from calibration.comfort import LIKELY, ComfortModel, check_rating
from calibration.cube import Cube
from calibration.designs import FixedDesign, LevelEffects
from calibration.errors import CalibrationError
from calibration.gentle import gentlest
from calibration.model import TuningModel
from calibration.numerics import Array, Mask, Rng, one_thread
from calibration.population import Population
from calibration.published import RANDOM_BLOCKS, PublishedModel
from calibration.region import Region
from calibration.scores import Scores
from calibration.space import METHODS, Constraint, Point, Space
from calibration.values import Estimate, Observation

MAX_BLOCKS = 2000
_FEWEST_TO_STOP = 5  # scores; before that the posterior is mostly the prior
_SURE = 0.9  # the probability with which a target must be met
_WORTH_TRYING = 0.3  # the chance of being comfortable that a proposal needs
# Short chains and wide priors overdisperse the draws: their central 85% covers 90% of truths.
_DRAW_TAIL = 0.075
_FIT, _BEST, _ASK, _STOP, _GENTLE = range(5)  # streams of random numbers


def _estimates(draws: Array) -> list[Estimate]:
    """From (points, draws)."""
    low, high, *extremes = np.quantile(draws, [_DRAW_TAIL, 1 - _DRAW_TAIL, 0.02, 0.98], axis=1)
    mean = draws.T.clip(*extremes).mean(0).clip(low, high)
    return [Estimate(*values) for values in np.column_stack([mean, low, high]).tolist()]


class Optimizer:
    """Finds the point of ``space`` with the highest score in few noisy blocks.

    ``method`` decides what is asked and recommended; ``predict`` and ``should_stop`` use the
    default model under every method, so that a study's arms are measured alike. Every constraint
    holds for every point returned. ``budget`` and ``two_stage`` shape the fixed designs.
    ``zero_based`` assumes that a block without a response scores 0, until the scores plainly say
    otherwise; turn it off for scores in dB or with an offset.
    ``tried`` lists points outside ``space`` that will be told, from before it was narrowed.
    ``offsets_hz`` are where an interface's targets lie about its ``frequency_hz``. With them, what
    is recommended and predicted is the mean over the targets, and ``tell`` should get the trials.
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
        self.comfort_floor, self.zero_based, self._two_stage = comfort_floor, zero_based, two_stage
        self.population = population or Population(space)
        wide = space.covering({n: p[n] for n in space.names if n in p} for p in tried)
        self._cube = Cube(wide, space, offsets_hz)
        self._region = self._unvetoed = Region(self._cube, tuple(constraints))
        self._history: list[Observation] = []
        self._ratings: list[tuple[Point, float]] = []
        self._start = self._unvetoed.nearest(self._cube.prior_best)  # fails now if nothing fits

    @property
    def history(self) -> tuple[Observation, ...]:
        return tuple(replace(s, point=dict(s.point)) for s in self._history)

    def tell(
        self,
        point: Mapping[str, Any],
        score: float | None,
        standard_error: float | None = None,
        *,
        trials: Sequence[tuple[float, float]] = (),
    ) -> None:
        """Add the next block, at any point of the space. None or NaN is a missing score.

        ``trials`` are its trials' (frequency in Hz, score), if each has a score of its own. The
        default model then takes each as an observation at that frequency.
        """
        try:
            seen = Observation(self._cube.space.check(point), score, standard_error, tuple(trials))
        except TypeError:
            raise CalibrationError(
                f"The score and its error must be numbers or None: {score!r}, {standard_error!r}."
            ) from None
        if (seen.standard_error or 0) < 0:
            raise CalibrationError(
                f"The standard error is {standard_error}; it cannot be negative."
            )
        if len(self._history) >= MAX_BLOCKS:
            raise CalibrationError(f"A search holds at most {MAX_BLOCKS} blocks; start a new one.")
        self._history.append(seen)
        self._forget("_scores", "_belief", "_published", "_incumbent")

    def rate(self, point: Mapping[str, Any], comfort: float) -> None:
        """Add a comfort rating, from 1 (worst) to 7."""
        check_rating("A comfort rating", comfort)
        self._ratings.append((self._cube.space.check(point), float(comfort)))
        self._forget("_comfort", "_incumbent")

    def veto(self, point: Mapping[str, Any]) -> None:
        """Never again propose or recommend this point or its close neighbourhood."""
        self._region = self._vetoed(point)
        self._forget("_incumbent")

    def after(self, blocks: int) -> "Optimizer":
        """A copy that has been told only the first ``blocks``, with every rating and veto."""
        earlier = copy(self)
        earlier._history, earlier._ratings = self._history[:blocks], self._ratings.copy()
        earlier._forget("_scores", "_belief", "_published", "_incumbent")
        return earlier

    def start(self) -> Point:
        """The allowed point nearest to the written priors' best, whatever the method."""
        return self._cube.point(self._region.nearest(self._start))

    @one_thread()
    def ask(self) -> Point:
        """The point to try next."""
        rng = self._rng(_ASK)
        if self.method == "tuning":
            row = self._ask_tuning(rng)
        elif self.method in ("latin", "orthogonal"):
            row = self._region.nearest(self._design.row(len(self._history), self._scores))
        elif self.method == "random" or len(self._scores) < RANDOM_BLOCKS:
            draw = self._cube.random_warped if self.method == "published" else self._cube.random
            rows = draw(200, rng)
            row = self._region.nearest(rows[self._region.best(rows, np.zeros(len(rows))) or 0])
        else:
            near = self._cube.jitter(rng.choice(self._scores.rows, 300), 0.15, rng)
            rows = np.vstack([near, self._cube.random(200, rng), self._region.pool])
            for spread in (0.05, 0.02):
                row = rows[self._region.best(rows, self._published.log_improvement(rows)) or 0]
                rows = np.vstack([row, self._cube.jitter(np.tile(row, (100, 1)), spread, rng)])
        return self._cube.point(row)

    def design(self) -> list[Point]:
        """The points of a fixed design or random search; of two stages, only the first."""
        if self.method not in ("latin", "orthogonal", "random"):
            raise CalibrationError(f"The {self.method} method has no design fixed in advance.")
        plan, design = self.after(0), self._design
        for _ in range(len(design.screen) if self._two_stage else design.budget):
            plan.tell(plan.ask(), None)
        return [seen.point for seen in plan.history]

    @one_thread()
    def recommend(self) -> Point:
        """The best point so far; with a comfort floor, the best that is probably above it."""
        return self._cube.point(self._best())

    def predict(self, point: Mapping[str, Any]) -> Estimate:
        """The rested person's true score at ``point``, with a 90% interval."""
        return self.predict_many([point])[0]

    @one_thread()
    def predict_many(self, points: Sequence[Mapping[str, Any]]) -> list[Estimate]:
        return _estimates(self._responses(points))

    @one_thread()
    def predict_gain(self, point: Mapping[str, Any], over: Mapping[str, Any]) -> Estimate:
        """How much more ``point`` truly scores than another, with a 90% interval."""
        first, second = self._responses([point, over])
        return _estimates((first - second)[None])[0]

    @one_thread()
    def gentlest(self, within: float = 0.1) -> Point:
        """The dimmest, smallest, shallowest and fastest point that is probably ``within`` this
        share of the recommended one's response. It is harsher than that one in nothing."""
        best = self._best()
        if not len(self._scores) or self._belief.failed:
            return self._cube.point(best)

        def comfortable(rows: Array) -> Mask:
            return self._comfortable(rows) >= min(LIKELY, self._comfortable(best[None])[0])

        found = gentlest(self._belief, self._region, best, within, comfortable, self._rng(_GENTLE))
        return self._cube.point(found)

    def can_veto(self, point: Mapping[str, Any]) -> bool:
        """Whether any point would be left after a veto of this one."""
        try:
            return bool(len(self._vetoed(point).pool))
        except CalibrationError:
            return False

    def comfort_chance(self, point: Mapping[str, Any]) -> float | None:
        """The chance that ``point`` is above the comfort floor; None without floor or ratings."""
        if self._comfort is None:
            return None
        return float(self._comfortable(self._cube.rows([self._cube.space.check(point)]))[0])

    def interaction(self) -> float | None:
        """The orthogonal design's size × spacing interaction, in the score's units.

        It is how much more the whole range of size adds at the widest spacing than at the closest.
        None until the screen is complete, and for other methods or spaces without both factors.
        """
        effects = self._effects()
        if effects is None or effects.interaction is None:
            return None
        return effects.interaction * self._scores.unit

    @one_thread()
    def should_stop(
        self, *, target: float | None = None, min_gain: float | None = None
    ) -> str | None:
        """Why the search can end, or None.

        It can when the recommendation very probably scores ``target``, when it is expected to lie
        within a share ``min_gain`` of the best, or when the budget is spent.
        """
        if (target, min_gain) != (None, None) and len(self._scores) >= _FEWEST_TO_STOP:
            best = self._best()
            trusted = not self._belief.failed and self._comfortable(best[None])[0] >= LIKELY
            if trusted and target is not None:
                chance = (self._belief.responses(best[None]) >= target).mean()
                if chance >= _SURE:
                    return f"the target of {target:g} is met with probability {chance:.2f}"
            if trusted and min_gain is not None:
                rows = contenders(self._belief, self._region, best, self._rng(_STOP))
                shares = self._belief.shares(rows[self._comfortable(rows) >= LIKELY])
                left = 1 - (shares[0] / shares.max(0).clip(1e-6)).clip(0).mean()
                if left < min_gain:
                    return f"only about {left:.1%} of the best response is left to gain"
        if self.budget is not None and len(self._history) >= self.budget:
            return f"the budget of {self.budget} blocks is spent"
        return None

    @property
    def model(self) -> TuningModel:
        """The default model: a BoTorch GP of one target's score, whose inputs are the searched
        factors in the space's order, each scaled from its range to 0-1."""
        return self._belief.model

    @cached_property
    def _belief(self) -> Belief:
        with one_thread():
            scores = Scores.of(self._cube, self._history, self.zero_based, by_trial=True)
            return Belief(self._cube, self._libraries, scores, self._rng(_FIT))

    def _responses(self, points: Sequence[Mapping[str, Any]]) -> Array:
        if not len(self._scores):
            raise CalibrationError("No block has a score yet, so there is no scale to predict on.")
        return self._belief.responses(self._cube.rows([*map(self._cube.space.check, points)]))

    def _vetoed(self, point: Mapping[str, Any]) -> Region:
        return replace(self._region, vetoes=(*self._region.vetoes, self._cube.space.check(point)))

    def _ask_tuning(self, rng: Rng) -> Array:
        best, missing = self._best(), [s.point for s in self._history if s.score is None]
        if not len(self._scores) and len(missing) < 2:
            return best
        rows = contenders(self._belief, self._region, best, rng)
        chance = self._comfortable(rows)
        worth = chance >= min(_WORTH_TRYING, chance[0])
        # A block that gave no score may be tried again, but not for ever.
        failures = sum((self._region.near(rows, row[None]) for row in self._cube.rows(missing)), 0)
        failures = np.broadcast_to(failures, len(rows))
        worth &= failures <= max(1, failures[worth].min())
        if not len(self._scores) or self._belief.failed:
            return rng.choice(rows[worth])
        gains = knowledge_gradient(self._belief, rows, chance >= min(0.5, chance[0]))
        return rows[worth][gains[worth].argmax()]

    def _best(self) -> Array:
        if not self._region.allows(self._incumbent[None])[0]:
            self._forget("_incumbent")  # a constraint has changed its mind
        return self._incumbent

    @cached_property
    def _incumbent(self) -> Array:
        scores, rng, region = self._scores, self._rng(_BEST), self._region
        if not len(scores) and not self.population and self._comfort is None:
            return region.nearest(self._start)
        if not len(scores) or (self.method == "tuning" and not self._belief.failed):
            starts = np.vstack([self._start, scores.rows[-25:], self._belief.optima(32, rng)])
            return maximise(self._if_comfortable(self._belief.mean_share), region, starts, rng)
        if self.method in ("published", "unwarped"):
            return maximise(self._if_comfortable(self._published.mean), region, scores.rows, rng)
        if effects := self._effects():
            rows = effects.combinations()
            values = effects.predict(rows)
        else:
            rows, group = np.unique(self._cube.snap(scores.rows), axis=0, return_inverse=True)
            values = np.bincount(group, scores.values) / np.bincount(group)
        values = self._if_comfortable(lambda _: values)(rows)
        return region.nearest(rows[region.best(rows, values) or 0])

    def _effects(self) -> LevelEffects | None:
        scores = self._scores
        if self.method != "orthogonal" or not scores:
            return None
        if len(self._history) < len(self._design.screen):
            return None
        return LevelEffects(self._cube, self._design.screen, scores.rows, scores.values)

    def _comfortable(self, rows: Array) -> Array:
        if self._comfort is None or self.comfort_floor is None:
            return np.ones(len(rows))
        return self._comfort.chance_above(rows, self.comfort_floor)

    def _if_comfortable(self, value: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """``value`` where comfort is likely; elsewhere far less, and higher the likelier."""

        def ranked(rows: Array) -> Array:
            chance = self._comfortable(rows)
            return np.where(chance >= LIKELY, value(rows), -1e6 + np.log(chance + 1e-300))

        return ranked

    def _rng(self, stream: int) -> Rng:
        return np.random.default_rng([self.seed, len(self._history), stream, 1])

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    @cached_property
    def _scores(self) -> Scores:
        return Scores.of(self._cube, self._history, self.zero_based)

    @cached_property
    def _libraries(self) -> list[Array]:
        return self.population.libraries(self._cube.factors, not self.zero_based)

    @cached_property
    def _published(self) -> PublishedModel:
        return PublishedModel(self._cube, self._scores, warped=self.method == "published")

    @cached_property
    def _comfort(self) -> ComfortModel | None:
        wanted = self._ratings and self.comfort_floor is not None
        return ComfortModel(self._cube, self._ratings) if wanted else None

    @cached_property
    def _design(self) -> FixedDesign:
        return FixedDesign(
            self._unvetoed,
            self.seed,
            self.budget,
            orthogonal=self.method == "orthogonal",
            two_stage=self._two_stage,
        )
