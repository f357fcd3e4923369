"""Following the delay from a marker to the response, relative to the calibration's.

Another amplifier, driver or display moves it, and 20 ms is a quarter of a cycle at 12.5 Hz. The
belief about it is a hidden Markov model on a grid: the delay mostly stays, and now and then jumps.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from bci_online.arrays import FloatArray

SHIFTS_S = np.arange(-40, 41) * 0.002
# All assumed. The standard deviations from trial to trial, of a slow drift, and of a jump.
_JITTER_S, _DRIFT_S, _JUMP_S = 0.002, 0.0007, 0.03
_JUMP_SHARE = 0.01
_WARY_SHARE = 0.004  # chosen on simulated spelling: more is safer at a jump, and slower otherwise
_NEGLIGIBLE = 0.01  # of the likeliest shift's probability
_NEAR_S, _SETTLED = 0.009, 0.9
_LEAST_LIKELIHOOD = 0.005  # of the greatest, so that no single trial moves the delay far


def _spread(sd_s: float) -> FloatArray:
    """(to, from), with columns that sum to 1."""
    kernel = np.exp(-0.5 * ((SHIFTS_S[:, None] - SHIFTS_S) / sd_s) ** 2)
    return kernel / kernel.sum(axis=0)


_JITTER, _DRIFT, _JUMP = map(_spread, (_JITTER_S, _DRIFT_S, _JUMP_S))


def _at_start() -> FloatArray:
    return _moved((SHIFTS_S == 0).astype(float))


def _moved(belief: FloatArray) -> FloatArray:
    return (1 - _JUMP_SHARE) * _DRIFT @ belief + _JUMP_SHARE * _JUMP @ belief


@dataclass(frozen=True, eq=False)
class Delay:
    """The probability of each of ``SHIFTS_S``, by which responses now come later."""

    belief: FloatArray = field(default_factory=_at_start)
    unheralded: float = 0.0  # the chance granted to a jump that no trial has suggested

    @cached_property
    def shift_s(self) -> float:
        """The likeliest shift."""
        return float(SHIFTS_S[self.belief.argmax()])

    @property
    def is_settled(self) -> bool:
        """Whether there is little doubt of that shift."""
        return bool(self.belief[np.abs(SHIFTS_S - self.shift_s) < _NEAR_S].sum() > _SETTLED)

    @cached_property
    def next_trial(self) -> FloatArray:
        """(shifts, 2): the probabilities for the next trial, and those if the delay has jumped.

        Unless ``wary``, the first leave out unheralded jumps, since any phase would fit one.
        """
        likely = self.belief * (self.belief > _NEGLIGIBLE * self.belief.max())
        jumped = _JUMP @ self.belief
        return np.column_stack([_JITTER @ likely / likely.sum() + self.unheralded * jumped, jumped])

    @cached_property
    def wary(self) -> Self:
        """The same, but a target that fits far better after a jump can hold up its neighbour."""
        return replace(self, unheralded=_WARY_SHARE)

    def after(self, log_likelihood: FloatArray) -> Self:
        """The belief after a trial, given its log likelihood (shifts,) against no response."""
        peak = max(float(log_likelihood.max()), 0.0)
        likelihood = np.exp(log_likelihood - peak) @ _JITTER + np.exp(-peak)
        belief = self.belief * (likelihood / likelihood.max() + _LEAST_LIKELIHOOD)
        return type(self)(_moved(belief / belief.sum()))


CALIBRATED = Delay()
