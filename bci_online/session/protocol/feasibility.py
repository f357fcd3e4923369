"""Whether a study can show anything on a display, before anyone sits in front of it."""

from collections.abc import Iterator

import numpy as np

from bci_online.session.config.study import Study
from bci_online.session.events import Point
from calibration import Choice, Continuous, Space
from stimuli import Display

_SAMPLED = 2000


def objections(study: Study, display: Display) -> Iterator[str | None]:
    """Why each condition, or each of many random interfaces, may not be shown; None if it may."""
    limits = study.stimulus_limits
    for point in study.fixed_conditions or _sample(study.factors.space):
        yield limits.objection(study.scene(point), display)


def obstacle(study: Study, display: Display) -> str | None:
    """Names a condition that cannot be shown, or a search that has nothing to show."""
    for name, own in ({None: study} | study.searches).items():
        whose, reason = f' of the arm "{name}"' if name else "", None
        for number, reason in enumerate(objections(own, display), 1):
            if reason and own.fixed_conditions:
                return f"Condition {number} cannot be shown: {reason}. {_remedy(own, reason)}"
            if not (reason or own.fixed_conditions):
                break
        if reason:
            return f"No interface{whose} can be shown. For one, {reason}. {_remedy(own, reason)}"
    return None


def _remedy(study: Study, reason: str) -> str:
    targets = study.targets
    if "Hz" in reason:
        key = "targets.frequencies_hz" if targets.frequencies_hz else "factors.frequency_hz"
        return f"Change {key}."
    if "max_" in reason:
        return "Change the factor, or that limit."
    placing = "targets.positions_deg" if targets.positions_deg else "targets.layout, spacing_deg"
    return f"Change {placing} or factors.size_deg, or sit nearer."


def _sample(space: Space) -> Iterator[Point]:
    random = np.random.default_rng(0)
    for _ in range(_SAMPLED):
        yield {
            factor.name: float(random.uniform(factor.low, factor.high))
            if isinstance(factor, Continuous)
            else factor.levels[random.integers(len(factor.levels))]
            if isinstance(factor, Choice)
            else factor.value
            for factor in space.factors
        }
