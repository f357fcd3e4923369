"""A study with no search: every condition once in each round, in a random order."""

from collections.abc import Sequence

import numpy as np

from bci_online.session.config.study import Study
from bci_online.session.events import Point, Proposal
from calibration import Observation
from calibration.confirmation import mean_score


def next_condition(
    study: Study,
    seed: int,
    seen: Sequence[Observation],
    vetoes: Sequence[Point],
    must_stop: str | None,
) -> Proposal:
    """The one that has been shown least or, in the end, the one with the highest mean score."""
    allowed = [point for point in study.fixed_conditions if point not in vetoes] or vetoes[-1:]
    scores = [[block.score for block in seen if block.point == point] for point in allowed]
    fewest = min(map(len, scores))
    order = np.random.default_rng([seed, 3, fewest]).permutation(len(allowed)).tolist()
    coming = next(allowed[index] for index in order if len(scores[index]) == fewest)
    means = [mean_score([score for score in own if score is not None]) for own in scores]
    best = max(range(len(allowed)), key=lambda k: mean.mean if (mean := means[k]) else -np.inf)
    stop = "every condition has been shown" if fewest >= study.search.repeats else must_stop
    return Proposal(
        interface=allowed[best] if stop else coming,
        stop=stop,
        best=allowed[best],
        estimate=means[best],
        start=allowed[best],
        known=len(seen),
    )
