"""A history's scores, freed of their unit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.cube import Cube
from calibration.numerics import Array
from calibration.values import Observation

_UNSEEN_NOISE = 0.5  # the share of a block's usual noise that its standard error may miss
_BELOW = 0.7  # of the highest score: noise seldom takes two scores this far below 0
_CLOSE = 0.07  # of the median score: a block's noise alone usually scatters the scores more
_LIMIT = 1e4  # in units: anything further out is equally wild


@dataclass(frozen=True)
class Scores:
    """The scored blocks. A score is ``origin + unit * value``.

    A block's variance is ``known_variance + noise_share * (the noise that the model learns)²``.
    """

    rows: Array
    blocks: Array
    values: Array
    known_variance: Array
    noise_share: Array
    origin: float
    unit: float
    zero_based: bool

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def of(cls, cube: Cube, history: Sequence[Observation], zero_based: bool) -> "Scores":
        blocks = [block for block, seen in enumerate(history) if seen.score is not None]
        scored = [history[block] for block in blocks]
        raw = np.array([seen.score for seen in scored], float).clip(-1e300, 1e300)
        zero_based = zero_based and not _offset_shows(raw)
        origin = 0.0 if zero_based or not scored else float(np.median(raw))
        sizes = np.sort(abs(raw - origin)[raw != origin])
        unit = float(sizes[3 * (len(sizes) - 1) // 4]) if len(sizes) else abs(origin) or 1.0
        errors = np.array([seen.standard_error or 0 for seen in scored], float)
        with np.errstate(over="ignore"):
            # Rounding gives the same bits, and so the same search, whatever the score's scale.
            values, errors = (
                (np.array([raw - origin, errors]) / unit).clip(-_LIMIT, _LIMIT).round(4)
            )
        return cls(
            rows=cube.rows([seen.point for seen in scored]),
            blocks=np.array(blocks, float),
            values=values.astype(np.float32),
            known_variance=_steadied(values, errors).astype(np.float32),
            noise_share=np.where(errors > 0, _UNSEEN_NOISE**2, 1).astype(np.float32),
            origin=origin,
            unit=unit,
            zero_based=zero_based,
        )


def _offset_shows(scores: Array) -> bool:
    """Whether scores lie too far below 0, or too close together, to be 0 without a response.

    No single score decides it, and a false alarm costs little: the model then fits an offset.
    """
    if len(scores) < 3:
        return False
    if np.sort(scores)[1] < min(0, -_BELOW * scores.max()):
        return True
    middle = np.median(scores)
    apart = np.sort(abs(scores - middle))[:-1]
    return bool(len(scores) > 3 and 0 < apart.mean() < _CLOSE * middle)


def _steadied(values: Array, errors: Array) -> Array:
    """Variances from standard errors, each drawn towards those of the blocks nearest in score.

    An error from a handful of trials is itself noisy, but seldom off by more than a half. One of 0
    says only that the trials were too few to differ, so it counts as unknown.
    """
    variance = np.zeros(len(values))
    order = np.array([k for k in np.argsort(values, kind="stable") if errors[k] > 0], int)
    if len(order):
        own = errors[order] ** 2
        window = np.lib.stride_tricks.sliding_window_view(np.pad(own, 2, "edge"), 5)
        variance[order] = window.clip(own[:, None] / 3, own[:, None] * 3).mean(1)
    return variance
