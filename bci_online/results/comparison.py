"""Variants compared within each of several people, as a paper reports them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.results.statistics import Contrast, contrasts, friedman_p, mean_interval
from bci_online.results.variants import CRITERION, Variants
from calibration import Estimate

MOST_PAIRED = 7  # variants; of more, only whether they differ at all is tested
_MINUTE_POINTS = 61


class Measure(NamedTuple):
    """Each variant's value in each person, and the tests between variants."""

    title: str
    values: dict[str, list[float]]
    bounds: tuple[float, float] = (-np.inf, np.inf)

    @property
    def means(self) -> dict[str, Estimate]:
        """With 95% intervals between people."""
        return {
            name: Estimate(*mean_interval(own).clip(*self.bounds).tolist())
            for name, own in self.values.items()
        }

    @property
    def tested(self) -> dict[str, list[float]]:
        """Where there are arms, the start is only a reference."""
        return {n: v for n, v in self.values.items() if n != "start" or len(self.values) == 2}

    @property
    def contrasts(self) -> list[Contrast]:
        """Every pair."""
        return contrasts(self.tested) if len(self.tested) <= MOST_PAIRED else []

    @property
    def friedman_p(self) -> float | None:
        """Whether three or more differ at all."""
        return friedman_p(self.tested)


@dataclass(frozen=True)
class Comparison:
    """``people`` have the same variants, and a score for each."""

    people: dict[str, Variants]
    criterion: float = CRITERION

    @property
    def names(self) -> list[str]:
        """The variants."""
        return list(next(iter(self.people.values())).blocks)

    @property
    def arms(self) -> list[str]:
        """Those of them that searched."""
        return list(next(iter(self.people.values())).steps)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """The score, the accuracy and, for arms, the time to the criterion."""
        objective = next(iter(self.people.values())).session.study.objective
        title = objective.title + " over the person's mean" * objective.zero_based
        found = {
            "score": self._measure(title, lambda own: own.relative_scores),
            "accuracy": self._measure(
                "Accuracy of live decisions", lambda own: own.accuracy, (0, 1)
            ),
        }
        for unit in ("minutes", "blocks") if self.arms else ():
            title = f"{unit.capitalize()} to {self.criterion:.0%} of the best"
            found[unit] = self._measure(title, partial(self._time_to, unit=unit), (0, np.inf))
        return found

    def reached(self, arm: str) -> int:
        """How many people an arm brought to the criterion."""
        return sum(own.reached(arm, self.criterion) is not None for own in self.people.values())

    def convergence(self, arm: str, unit: str) -> tuple[FloatArray, FloatArray]:
        """Along "blocks" or "minutes", the mean share with its 95% interval, (3, points).

        A search that ended early keeps its last recommendation.
        """
        each = [own.steps[arm] for own in self.people.values()]
        end = max(getattr(steps[-1], unit) for steps in each)
        along = np.arange(end + 1.0) if unit == "blocks" else np.linspace(0, end, _MINUTE_POINTS)
        shares = []
        for steps in each:
            latest = np.searchsorted([getattr(step, unit) for step in steps], along + 1e-9) - 1
            shares.append([steps[max(0, index)].share for index in latest])
        return along, mean_interval(shares)

    def _measure(
        self,
        title: str,
        of: Callable[[Variants], dict[str, float]],
        bounds: tuple[float, float] = (-np.inf, np.inf),
    ) -> Measure:
        each = [of(own) for own in self.people.values()]
        return Measure(title, {name: [own[name] for own in each] for name in each[0]}, bounds)

    def _time_to(self, person: Variants, unit: str) -> dict[str, float]:
        """An arm that never got there counts as the length of the longest search."""
        longest = max(getattr(steps[-1], unit) for steps in person.steps.values())
        return {a: getattr(person.reached(a, self.criterion), unit, longest) for a in self.arms}
