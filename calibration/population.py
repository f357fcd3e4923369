"""What a study's earlier participants say about the next one, and about the group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.coding import Coding, knot_values
from calibration.errors import CalibrationError
from calibration.model.curves import LIBRARY_SIZE, library, to_peak
from calibration.model.posterior import TuningPosterior
from calibration.numerics import Array, one_thread
from calibration.region import Region
from calibration.scores import Scores
from calibration.space import Choice, Constraint, Continuous, Point, Space
from calibration.values import Observation

MAX_PEOPLE = 500
_ROUNDS = 3  # of expectation-maximisation: each fits everyone under the last round's prior
_DOUBT = 2.0  # the written priors count as this many people
_MOST_TRUST = 0.9  # the next person may be unlike all before
_SHIFT = 0.06  # learned curves move by about this share of the range, less with more people
FEWEST_BLOCKS = 3  # scored ones, below which a person is passed over
Free = Continuous | Choice


def _moved(curves: Array, source: Free, target: Free, shifts: Array) -> Array | None:
    """Curves of ``source`` read on ``target``'s knots, or None where it has too little to say."""
    if isinstance(source, Choice) and isinstance(target, Choice):
        if not set(target.levels) <= set(source.levels):
            return None
        return curves[:, [source.levels.index(level) for level in target.levels]]
    if isinstance(source, Choice) or isinstance(target, Choice):
        return None
    last = curves.shape[1] - 1
    unit = (knot_values(target) - source.low) / (source.high - source.low)
    position = ((unit + shifts[:, None]) * last).clip(0, last)
    left = position.astype(int).clip(0, last - 1)
    below, above = (np.take_along_axis(curves, left + step, 1) for step in (0, 1))
    return below + (position - left) * (above - below)


@dataclass(frozen=True, eq=False)
class Population:
    """Each earlier participant's posterior. Build one with ``fit``.

    The written priors keep the weight of two people, and never less than a tenth, so that someone
    unlike the others is still found.
    """

    space: Space
    _people: tuple[TuningPosterior, ...] = ()

    def __len__(self) -> int:
        """The number of people who had enough scores to learn from."""
        return len(self._people)

    @classmethod
    @one_thread()
    def fit(
        cls,
        space: Space,
        histories: Sequence[Sequence[Observation]],
        *,
        zero_based: bool = True,
        offsets_hz: Sequence[float] = (),
    ) -> "Population":
        """Learn from earlier people, who may differ in scale, ranges and factors.

        Args:
            space: The interfaces that the next person may be shown.
            histories: Each earlier person's ``Optimizer.history``; at most 500.
            zero_based: As for ``Optimizer``.
            offsets_hz: As for ``Optimizer``.
        """
        if len(histories) > MAX_PEOPLE:
            raise CalibrationError(
                f"There are {len(histories)} earlier participants; give at most {MAX_PEOPLE}."
            )
        histories = [h for h in histories if sum(s.score is not None for s in h) >= FEWEST_BLOCKS]
        wide = space.covering(seen.point for history in histories for seen in history)
        population = cls(space)
        codings = [
            Coding(Space(tuple(f for f in wide.factors if f.name in names)), None, offsets_hz)
            for names in (set.intersection(*(set(s.point) for s in own)) for own in histories)
        ]
        factors = Coding(wide, None, offsets_hz).factors
        for _ in range(min(_ROUNDS, len(histories))):
            prior = dict(zip(factors, population.libraries(factors, not zero_based), strict=True))
            people = [
                TuningPosterior(
                    coding,
                    [prior[factor] for factor in coding.factors],
                    Scores.of(coding, history, zero_based, by_trial=True),
                    np.random.default_rng(index),
                )
                for index, (coding, history) in enumerate(zip(codings, histories, strict=True))
            ]
            population = cls(space, tuple(people))
        return population

    def libraries(self, factors: Sequence[Free], compressed: bool = False) -> list[Array]:
        """The next person's (knots, curves) prior per factor: mostly earlier people's curves."""
        return [np.ascontiguousarray(self._library(factor, compressed).T) for factor in factors]

    def _library(self, factor: Free, compressed: bool) -> Array:
        curves = library(factor, compressed)
        sources = [
            (source, drawn.T)
            for person in self._people
            for source, drawn in zip(person.coding.factors, person.curves, strict=True)
            if source.name == factor.name
        ]
        if not sources:
            return curves
        rng, curves = np.random.default_rng(0), curves.copy()
        trust = min(len(sources) / (len(sources) + _DOUBT), _MOST_TRUST)
        slots = np.array_split(
            rng.permutation(LIBRARY_SIZE)[: int(trust * LIBRARY_SIZE)], len(sources)
        )
        for (source, drawn), own in zip(sources, slots, strict=True):
            shifts = rng.normal(0, _SHIFT * len(sources) ** -0.2, len(own))
            moved = _moved(drawn[rng.integers(len(drawn), size=len(own))], source, factor, shifts)
            if moved is not None:
                curves[own] = to_peak(moved)
        return curves

    def _shares(self, points: Sequence[Point]) -> Array:
        """Each person's expected share of their own best, as (people, points)."""
        if not self._people:
            raise CalibrationError(
                f"No earlier participant has {FEWEST_BLOCKS} scored blocks; run a session first."
            )
        shares = []
        for person in self._people:
            usual = person.coding.point(person.coding.prior_best)
            shares.append(person.mean_share(person.coding.rows([usual | p for p in points])))
        return np.array(shares)

    @one_thread()
    def best(self, constraints: Sequence[Constraint] = ()) -> Point:
        """The one interface that gives the group the highest mean share of each person's best.

        Args:
            constraints: Functions of a point that must all be true.
        """
        coding = Coding(self.space)
        best = Region(coding, constraints).maximise(
            lambda rows: self._shares(coding.points(rows)).mean(0),
            coding.prior_best[None],
            np.random.default_rng(0),
        )
        return coding.point(best)

    @one_thread()
    def shares(self, point: Point) -> list[float]:
        """The share of their own best response that each person is expected to get at ``point``."""
        return self._shares([self.space.check(point)])[:, 0].clip(0, 1).tolist()
