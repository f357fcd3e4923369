"""What a study's earlier participants say about the next one, and about the group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.acquisition import maximise
from calibration.belief import Belief
from calibration.cube import Cube, knot_values
from calibration.curves import CURVES, library, to_peak
from calibration.errors import CalibrationError
from calibration.numerics import Array, one_thread
from calibration.region import Region
from calibration.scores import Scores
from calibration.space import Choice, Constraint, Continuous, Point, Space
from calibration.values import TAIL, Estimate, Observation

MAX_PEOPLE = 500
_ROUNDS = 3  # of expectation-maximisation: each fits everyone under the last round's prior
_DOUBT = 2.0  # the written priors count as this many people
_MOST_TRUST = 0.9  # the next person may be unlike all before
_SHIFT = 0.06  # learned curves move by about this share of the range, less with more people
_FEWEST_BLOCKS = 3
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
    """Each earlier participant's posterior. Build one with ``fit``."""

    space: Space
    _people: tuple[Belief, ...] = ()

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
        """A function of the histories alone. People may differ in scale, ranges and factors.

        ``zero_based`` and ``offsets_hz`` are as for ``Optimizer``.
        """
        if len(histories) > MAX_PEOPLE:
            raise CalibrationError(
                f"There are {len(histories)} earlier participants; give at most {MAX_PEOPLE}."
            )
        histories = [h for h in histories if sum(s.score is not None for s in h) >= _FEWEST_BLOCKS]
        wide = space.covering(seen.point for history in histories for seen in history)
        population = cls(space)
        cubes = [
            Cube(Space(tuple(f for f in wide.factors if f.name in names)), None, offsets_hz)
            for names in (set.intersection(*(set(s.point) for s in own)) for own in histories)
        ]
        factors = Cube(wide, None, offsets_hz).factors
        for _ in range(min(_ROUNDS, len(histories))):
            prior = dict(zip(factors, population.libraries(factors, not zero_based), strict=True))
            people = [
                Belief(
                    cube,
                    [prior[factor] for factor in cube.factors],
                    Scores.of(cube, history, zero_based, by_trial=True),
                    np.random.default_rng(index),
                )
                for index, (cube, history) in enumerate(zip(cubes, histories, strict=True))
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
            for source, drawn in zip(person.cube.factors, person.curves, strict=True)
            if source.name == factor.name
        ]
        if not sources:
            return curves
        rng, curves = np.random.default_rng(0), curves.copy()
        trust = min(len(sources) / (len(sources) + _DOUBT), _MOST_TRUST)
        slots = np.array_split(rng.permutation(CURVES)[: int(trust * CURVES)], len(sources))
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
                f"No earlier participant has {_FEWEST_BLOCKS} scored blocks; run a session first."
            )
        shares = []
        for person in self._people:
            usual = person.cube.point(person.cube.prior_best)
            shares.append(person.mean_share(person.cube.rows([usual | p for p in points])))
        return np.array(shares)

    def _maximise(self, constraints: Sequence[Constraint]) -> Point:
        cube = Cube(self.space)
        best = maximise(
            lambda rows: self._shares(cube.points(rows)).mean(0),
            Region(cube, constraints),
            cube.prior_best[None],
            np.random.default_rng(0),
        )
        return cube.point(best)

    @one_thread()
    def best(self, constraints: Sequence[Constraint] = ()) -> Point:
        """The one interface that gives the group the highest mean share of each person's best."""
        return self._maximise(constraints)

    @one_thread()
    def optima(self, constraints: Sequence[Constraint] = ()) -> list[Point]:
        """Each person's own best interface, judged with the help of the others."""
        return [Population(self.space, (one,))._maximise(constraints) for one in self._people]

    def spread(self, constraints: Sequence[Constraint] = ()) -> dict[str, Estimate]:
        """Per continuous factor, the mean of people's optima and the range of 90% of them."""
        optima, spread = self.optima(constraints), {}
        for factor in self.space.free if optima else ():
            if isinstance(factor, Continuous):
                values = [point[factor.name] for point in optima]
                low, high = np.quantile(values, [TAIL, 1 - TAIL]).tolist()
                spread[factor.name] = Estimate(float(np.mean(values)), low, high)
        return spread

    @one_thread()
    def shares(self, point: Point) -> list[float]:
        """The share of their own best response that each person is expected to get at ``point``."""
        return self._shares([self.space.check(point)])[:, 0].clip(0, 1).tolist()
