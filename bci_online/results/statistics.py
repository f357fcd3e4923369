"""Paired tests between people's values, and the number of people that one needs."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bci_online.arrays import FloatArray
from calibration import Estimate

ALPHA, POWER = 0.05, 0.8
MOST_PEOPLE = 1000


class Contrast(NamedTuple):
    """``first`` minus ``second``, within each of so many ``people``, with 95% intervals.

    ``effect_size`` is Cohen's d_z, the mean difference over its standard deviation. ``p`` is the
    paired t test's, ``p_holm`` allows for the other pairs, and ``p_wilcoxon`` is by signed ranks.
    """

    first: str
    second: str
    people: int
    difference: Estimate
    effect_size: Estimate
    p: float
    p_holm: float
    p_wilcoxon: float


def mean_interval(values: ArrayLike) -> FloatArray:
    """The mean over people, who are the first axis, and its 95% t interval: (3, ...)."""
    each = np.asarray(values, float)
    mean = each.mean(axis=0)
    if len(each) < 2:
        return np.array([mean, mean * np.nan, mean * np.nan])
    margin = stats.t.isf(ALPHA / 2, len(each) - 1) * each.std(axis=0, ddof=1) / len(each) ** 0.5
    return np.array([mean, mean - margin, mean + margin])


def contrasts(values: Mapping[str, Sequence[float]]) -> list[Contrast]:
    """Every pair of the named series, which have one value for each person in the same order."""
    found = []
    for first, second in combinations(values, 2):
        apart = np.subtract(values[first], values[second])
        if (people := len(apart)) < 2:
            return []
        mean = Estimate(*mean_interval(apart).tolist())
        if not np.ptp(apart):  # no spread, so nothing to test against
            found.append(Contrast(first, second, people, mean, Estimate(*[np.nan] * 3), 1, 1, 1))
            continue
        size = float(apart.mean() / apart.std(ddof=1))
        margin = stats.norm.isf(ALPHA / 2) * np.sqrt((1 + size**2 / 2) / people)
        p, by_ranks = stats.ttest_1samp(apart, 0).pvalue, stats.wilcoxon(apart).pvalue
        effect = Estimate(size, size - margin, size + margin)
        found.append(Contrast(first, second, people, mean, effect, float(p), 1, float(by_ranks)))
    ranked = np.argsort([contrast.p for contrast in found])
    stepped = np.maximum.accumulate(
        [found[k].p * (len(found) - n) for n, k in enumerate(ranked)] or [0]
    )
    for index, p_holm in zip(ranked, stepped, strict=False):
        found[index] = found[index]._replace(p_holm=min(1.0, float(p_holm)))
    return found


def friedman_p(values: Mapping[str, Sequence[float]]) -> float | None:
    """Whether three or more such series differ at all; None if there is nothing to rank."""
    table = np.array(list(values.values()))
    if len(table) < 3 or table.shape[1] < 2 or not np.ptp(table, axis=0).any():
        return None
    return float(stats.friedmanchisquare(*table).pvalue)


def people_needed(effect_size: float, pairs: int = 1) -> int | None:
    """For 80% power in a two-sided paired t test at 5% over ``pairs``; None if over 1000."""
    people = np.arange(3, MOST_PEOPLE + 1)
    critical = stats.t.isf(ALPHA / 2 / pairs, people - 1)
    enough = stats.nct.sf(critical, people - 1, min(abs(effect_size), 10) * people**0.5) >= POWER
    return int(people[enough.argmax()]) if enough.any() else None
