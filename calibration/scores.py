"""A history's scores, freed of their unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from calibration.coding import Coding
from calibration.numerics import Array
from calibration.space import FREQUENCY
from calibration.values import Observation

_UNSEEN_NOISE = 0.5  # the share of a block's usual noise that its standard error may miss
_BELOW = 0.7  # of the highest score: noise seldom takes two scores this far below 0
_CLOSE = 0.07  # of the median score: a block's noise alone usually scatters the scores more
_TRIALS_A_BLOCK = 12  # single trials that tire a person as much as one long block; assumed
_LIMIT = 1e4  # in units: anything further out is equally wild


@dataclass(frozen=True)
class Scores:
    """The scored blocks or, ``by_trial``, each block's targets. A score is ``origin + unit *
    value``.

    A value's variance is ``known_variance + noise_share * (the noise that the model learns)²``.
    ``blocks`` says in which block each was seen, and ``effort`` after how many blocks' work.
    """

    rows: Array
    blocks: Array
    effort: Array
    values: Array
    known_variance: Array
    noise_share: Array
    origin: float
    unit: float
    zero_based: bool
    by_trial: bool

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def blank(cls, coding: Coding) -> "Scores":
        """One row with a score of 0, for a model that is to give it no weight."""
        return cls.of(coding, [Observation(coding.point(coding.prior_best), 0.0)], True)

    @classmethod
    def of(
        cls,
        coding: Coding,
        history: Sequence[Observation],
        zero_based: bool,
        *,
        by_trial: bool = False,
    ) -> "Scores":
        """With ``by_trial``, trials that have scores stand in for their block."""
        by_trial = by_trial and any(seen.trials for seen in history)
        done = np.cumsum([0, *(len(seen.trials) / _TRIALS_A_BLOCK or 1 for seen in history)])
        found = [
            (block, *part)
            for block, seen in enumerate(history)
            for part in _parts(seen, by_trial, bool(coding.along_frequency.any()))
            if part[0].score is not None
        ]
        blocks, scored = [block for block, _, _ in found], [seen for _, seen, _ in found]
        raw = np.array([seen.score for seen in scored], float).clip(-1e300, 1e300)
        zero_based = zero_based and (by_trial or not _offset_shows(raw))
        origin = 0.0 if zero_based or not scored else float(np.median(raw))
        sizes = np.sort(abs(raw - origin)[raw != origin])
        unit = float(sizes[3 * (len(sizes) - 1) // 4]) if len(sizes) else abs(origin) or 1.0
        errors = np.array([seen.standard_error or 0 for seen in scored], float)
        with np.errstate(over="ignore"):
            # Rounding gives the same bits, and so the same search, whatever the score's scale.
            values, errors = (
                (np.array([raw - origin, errors]) / unit).clip(-_LIMIT, _LIMIT).round(4)
            )
        shares = np.where(errors > 0, _UNSEEN_NOISE**2, [1 / count for _, _, count in found])
        return cls(
            rows=coding.rows([seen.point for seen in scored]),
            blocks=np.array(blocks, float),
            effort=done[blocks],
            values=values.astype(np.float32),
            known_variance=_steadied(values, errors).astype(np.float32),
            noise_share=shares.astype(np.float32),
            origin=origin,
            unit=unit,
            zero_based=zero_based,
            by_trial=by_trial,
        )


def _parts(seen: Observation, by_trial: bool, at_own: bool) -> list[tuple[Observation, int]]:
    """A block whole, or the mean at each of its targets, with the number of values behind each."""
    if not (by_trial and seen.trials):
        return [(seen, 1)]
    targets = {hz: [score for own, score in seen.trials if own == hz] for hz, _ in seen.trials}
    return [
        (Observation(seen.point | {FREQUENCY: hz} if at_own else seen.point, fmean(own)), len(own))
        for hz, own in targets.items()
    ]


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
