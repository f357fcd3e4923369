"""Fresh blocks that measure the gain, because the best score of a search is biased upwards."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from calibration.errors import CalibrationError
from calibration.values import TAIL, Estimate, finite_or_none

Arm = Literal["start", "recommended"]
Blocks = Sequence[tuple[float | None, float | None]]
# The degrees of freedom granted to the blocks' own standard errors, which miss what varies between
# blocks: beside the blocks' scatter, and where a single pair has none.
_ERROR_WEIGHT, _ERROR_WEIGHT_ALONE = 1.0, 4.0
_FREEDOM = 4  # of the t distributions that are weighed, whose tails settle a conflict
_SEARCH_DOUBT = 1.5  # the search's interval is widened, since it picked the winner and has a model


class Weighed(NamedTuple):
    """The gain on all the evidence, and how much the better-looking choice is expected to lose."""

    gain: Estimate
    regret: float


def confirmation_order(pairs: int, seed: int) -> list[Arm]:
    """Randomised ABBA or BAAB runs, in which a steady drift cancels; an odd pair comes last.

    Args:
        pairs: How many blocks each interface gets.
        seed: Decides the order.
    """
    if pairs < 0:
        raise CalibrationError(f"The number of confirmation pairs is {pairs}; use 0 or more.")
    rng, order = np.random.default_rng([seed % 2**64, pairs]), []
    arms: list[Arm] = ["start", "recommended"]
    for _ in range(0, pairs, 2):
        pair = arms if rng.random() < 0.5 else arms[::-1]
        order += pair + pair[::-1]
    return order[: 2 * pairs]


def mirrored_rounds(count: int, rounds: int, seed: int) -> list[int]:
    """Each of ``count`` interfaces once a round, in a random order that the next round reverses.

    A steady drift cancels over each two rounds.
    """
    rng, order = np.random.default_rng([seed % 2**64, count, rounds]), []
    for _ in range(0, rounds, 2):
        one = rng.permutation(count).tolist()
        order += one + one[::-1]
    return order[: count * rounds]


def mean_score(scores: Sequence[float]) -> Estimate | None:
    """The mean of independent scores with its 90% t interval; None for fewer than two."""
    if len(scores) < 2:
        return None
    mean, error = float(np.mean(scores)), np.std(scores, ddof=1) / np.sqrt(len(scores))
    margin = float(stdtrit(len(scores) - 1, 1 - TAIL) * error)
    return Estimate(mean, mean - margin, mean + margin)


def _usable(blocks: Blocks, arm: Arm) -> tuple[np.ndarray, float | None]:
    """An arm's scores, and the variance of one block by its standard errors."""
    kept = [(s, finite_or_none(e)) for s, e in blocks if finite_or_none(s) is not None]
    if not kept:
        raise CalibrationError(f"No confirmation block of the {arm} interface has a score.")
    variances = [error**2 for _, error in kept if error is not None]
    return np.array([s for s, _ in kept]), float(np.mean(variances)) if variances else None


def confirmed_gain(start: Blocks, recommended: Blocks) -> Estimate:
    """Recommended minus start, in the scores' unit, with a 90% t interval.

    The scatter between blocks sets the width, since it alone includes what changes from block to
    block. The standard errors steady it, and say how it divides between the two interfaces.

    Args:
        start: Each block's (score, standard error) at the starting interface. Either may be None.
        recommended: The same for the recommended interface.
    """
    (a, claimed_a), (b, claimed_b) = _usable(start, "start"), _usable(recommended, "recommended")
    freedom, squares, shares = len(a) + len(b) - 2.0, 0.0, np.ones(2)
    if claimed_a is not None and claimed_b is not None and claimed_a + claimed_b > 0:
        usual = (claimed_a + claimed_b) / 2
        shares = 0.3 + 0.7 * np.array([claimed_a, claimed_b]) / usual
        weight = _ERROR_WEIGHT if freedom else _ERROR_WEIGHT_ALONE
        freedom, squares = freedom + weight, weight * usual
    if not freedom:
        raise CalibrationError(
            "One block of each interface without standard errors gives no interval; run two pairs."
        )
    squares += len(a) * a.var() / shares[0] + len(b) * b.var() / shares[1]
    error = np.sqrt(squares / freedom * (shares[0] / len(a) + shares[1] / len(b)))
    gain, margin = float(b.mean() - a.mean()), float(stdtrit(freedom, 1 - TAIL) * error)
    return Estimate(gain, gain - margin, gain + margin)


def weighed_gain(searched: Estimate | None, fresh: Estimate, needed: float = 0.0) -> Weighed:
    """The search's estimate of a gain, as a prior, times the likelihood of the fresh blocks'.

    Args:
        searched: From ``Optimizer.predict_gain``, or None.
        fresh: From ``confirmed_gain``.
        needed: The mean gain, in the scores' unit, above which the recommended interface is chosen.
    """
    sources = [(fresh, 1.0)] + ([(searched, _SEARCH_DOUBT)] if searched else [])
    means = np.array([one.mean for one, _ in sources])
    scales = np.array([doubt * (one.high - one.low) for one, doubt in sources])
    if not (scales := scales / (2 * stdtrit(_FREEDOM, 1 - TAIL))).all():
        return Weighed(Estimate(*[float(means[scales.argmin()])] * 3), 0.0)
    gains = np.sort((means + np.linspace(-12, 12, 1001)[:, None] * scales).ravel())
    misfit = ((gains[:, None] - means) / scales) ** 2
    weights = ((1 + misfit / _FREEDOM) ** (-(_FREEDOM + 1) / 2)).prod(1) * np.gradient(gains)
    weights /= weights.sum()
    low, high = np.interp([TAIL, 1 - TAIL], weights.cumsum(), gains).tolist()
    regret = min(weights @ (gains - needed).clip(0), weights @ (needed - gains).clip(0))
    return Weighed(Estimate(float(weights @ gains), low, high), float(regret))
