"""Ratings as positions on a scale. A model learns them as shares of "high" and "low"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError

HIGH, LOW = CLASSES = ("high", "low")
_LEAST_SHARE = 0.2  # of the ratings, on each side of the scale's middle


@dataclass(frozen=True)
class Scale:
    """The range of the rating ``name``. What lies above ``middle`` is "high"."""

    name: str
    low: float
    middle: float
    high: float

    @classmethod
    def of(cls, name: str, ratings: Sequence[float], ends: Sequence[float] = ()) -> Self:
        """From the ratings, and the scale's ``ends`` where they are known.

        The middle is halfway, unless few ratings lie on one side of that: then it is their mean.
        """
        if min(ratings) == max(ratings):
            raise UserError(
                f"Every {name} rating is {ratings[0]:g}, so there is nothing to learn. "
                "Use another rating, or more trials."
            )
        low, high = min((*ratings, *ends)), max((*ratings, *ends))
        middle = (low + high) / 2
        if not _LEAST_SHARE <= np.mean(np.greater(ratings, middle)) <= 1 - _LEAST_SHARE:
            middle = float(np.mean(ratings))
        return cls(name, float(low), middle, float(high))

    def label(self, rating: float) -> str:
        """The side of the middle."""
        return HIGH if rating > self.middle else LOW

    def shares(self, rating: float) -> FloatArray:
        """How much of each of ``CLASSES`` a rating is: half and half at the middle."""
        high = np.interp(rating, (self.low, self.middle, self.high), (0, 0.5, 1))
        return np.array([high, 1 - high])

    def rating(self, shares: FloatArray) -> FloatArray:
        """The inverse of ``shares``, for an array (..., 2)."""
        return np.interp(shares[..., 0], (0, 0.5, 1), (self.low, self.middle, self.high))


@dataclass(frozen=True)
class Rating:
    """One trial's rating."""

    value: float
    scale: Scale
