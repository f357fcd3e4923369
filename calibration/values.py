"""What goes into the optimiser and what comes out."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from calibration.space import Point

TAIL = 0.05  # the probability beyond each end of an interval


class Estimate(NamedTuple):
    """A value and its 90% interval."""

    mean: float
    low: float
    high: float


def finite_or_none(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


@dataclass(frozen=True)
class Observation:
    """One block. A score or standard error that is not a finite number is stored as None.

    ``trials`` are its trials' own (frequency in Hz, score), where they were scored one by one.
    """

    point: Point
    score: float | None
    standard_error: float | None = None
    trials: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "score", finite_or_none(self.score))
        object.__setattr__(self, "standard_error", finite_or_none(self.standard_error))
        scored = ((float(hz), float(s)) for hz, s in self.trials if finite_or_none(s) is not None)
        object.__setattr__(self, "trials", tuple(scored))
