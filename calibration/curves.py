"""What a factor's response curve may look like, as a library of random curves that peak at 1.

Every family keeps a share of curves that ignore the written prior and a share of general ones, so
wrong knowledge costs blocks but not the answer.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from calibration.cube import KNOTS, knot_values, prior_cdf
from calibration.numerics import Array, Rng
from calibration.space import Choice, Continuous

CURVES = 2048
_COLUMN = (CURVES, 1)


def _uniform(rng: Rng, low: float, high: float) -> Array:
    return rng.uniform(low, high, _COLUMN)


def _log_uniform(rng: Rng, low: float, high: float) -> Array:
    return np.exp(_uniform(rng, np.log(low), np.log(high)))


def _mix(rng: Rng, *parts: tuple[float, Array | float]) -> Array:
    """Each curve from one of the parts, in the given shares."""
    shares = np.array([share for share, _ in parts])
    chosen = rng.choice(len(parts), _COLUMN, p=shares / shares.sum())
    return np.select([chosen == k for k in range(len(parts))], [part for _, part in parts])


def _optima(rng: Rng, factor: Continuous, anywhere: Array, trust: float, spill: bool) -> Array:
    """Best values: a share ``trust`` from the prior, which may ``spill`` beyond the range."""
    if factor.prior is None:
        return anywhere
    if spill:
        believed = rng.normal(factor.prior.mean, 0.75 * factor.prior.sd, _COLUMN)
    else:
        believed = np.interp(rng.random(_COLUMN), prior_cdf(factor, KNOTS), knot_values(factor))
    return _mix(rng, (trust, believed), (1 - trust, anywhere))


def _bump(rng: Rng, offset: Array, width: Array, skew: float, heavy: float = 0.0) -> Array:
    """A peak with unequal sides and this half width; a share ``heavy`` has Lorentzian tails."""
    z2 = (offset / width / np.exp(np.sign(offset) * rng.normal(0, skew, _COLUMN))) ** 2
    return _mix(rng, (heavy, 1 / (1 + z2)), (1 - heavy, 0.5**z2))


def _lift(curves: Array, floor: Array) -> Array:
    return floor + (1 - floor) * curves


def _ripple(rng: Rng, length: float) -> Array:
    """Smooth unit-variance noise along the range."""
    centres = np.arange(-2 * length, 1 + 2.5 * length, length)[:, None]
    basis = np.exp(-(((KNOTS - centres) / length) ** 2))
    return rng.standard_normal((CURVES, len(basis))) @ (basis / np.linalg.norm(basis, axis=0))


def _general(rng: Rng, factor: Continuous) -> Array:
    """One peak, two peaks, a slope, a wavy line or next to no effect."""
    span = factor.high - factor.low
    anywhere = factor.low + span * _uniform(rng, -0.1, 1.1)
    best = (_optima(rng, factor, anywhere, 0.55, False) - factor.low) / span
    peak = _bump(rng, KNOTS - best, _log_uniform(rng, 0.12, 0.8), 0.25, 0.3)
    second = _bump(rng, KNOTS - _uniform(rng, 0, 1), _log_uniform(rng, 0.07, 0.3), 0.2)
    slope = np.where(best > 0.5, KNOTS, 1 - KNOTS) ** _log_uniform(rng, 0.4, 2)
    wavy = np.exp(0.6 * _mix(rng, (2, _ripple(rng, 0.25)), (1, _ripple(rng, 0.1))))
    twin = np.maximum(peak, second * _uniform(rng, 0.4, 1))
    shape = _mix(rng, (6, peak), (1, twin), (1.5, slope), (1.5, wavy / wavy.max(1, keepdims=True)))
    return _lift(shape, _mix(rng, (1, _uniform(rng, 0, 0.2)), (1, _uniform(rng, 0.2, 1))))


def _frequency(rng: Rng, factor: Continuous) -> Array:
    """A resonance a few hertz wide, often with a lower second one, most often in the alpha band."""
    hz = knot_values(factor)
    lowest_hz = min(factor.low, 5) if factor.prior or factor.low < 15 else factor.low - 2
    anywhere = _uniform(rng, lowest_hz, max(factor.high, 25))
    best = _optima(rng, factor, anywhere, 0.35, False)
    main = _bump(rng, hz - best, _log_uniform(rng, 2.3, 7), 0.12, 0.7)
    other = _mix(rng, (1, rng.normal(10, 1.2, _COLUMN)), (1, rng.permutation(best)))
    second = _bump(rng, hz - other, _uniform(rng, 1.3, 2.6), 0) * _uniform(rng, -0.3, 0.75).clip(0)
    return _lift(1 - (1 - main) * (1 - second), _uniform(rng, 0, 0.3))


def _climb(rng: Rng, level: Array) -> Array:
    """From nothing at 0 upwards for ever: a power law or a saturating gain."""
    steep, half = _uniform(rng, 1, 2.6), _uniform(rng, 0.15, 0.8)
    return _mix(
        rng, (1, level ** _uniform(rng, 0.3, 1.3)), (1, level**steep / (level**steep + half**steep))
    )


def _rise_and_fall(rng: Rng, ratio: Array, half: Array) -> Array:
    """A Naka-Rushton gain, times a cost that puts the peak where ``ratio`` is 1."""
    steep, sharp = _uniform(rng, 1.4, 2.6), _uniform(rng, 1.2, 2.8)
    slope = steep * half**steep / (1 + half**steep)
    gain = ratio**steep / (ratio**steep + half**steep) * (1 + half**steep)
    return gain * np.exp(-slope * (ratio**sharp - 1) / sharp)


def _colour(rng: Rng, factor: Continuous) -> Array:
    """Black evokes nothing and brighter is mostly stronger, but some hue may be weak."""
    level = knot_values(factor) / 255
    best = _optima(rng, factor, _log_uniform(rng, 55, 220), 0.78, True).clip(30) / 255
    curves = _mix(
        rng,
        (0.8, _rise_and_fall(rng, level / best, _uniform(rng, 0.25, 0.7))),
        (0.12, _climb(rng, level)),
        (0.08, _bump(rng, level - best.clip(0, 1.1), _uniform(rng, 0.25, 0.7), 0.2)),
    )
    dip = _bump(rng, level - _uniform(rng, 0.2, 1.02), _log_uniform(rng, 0.04, 0.16), 0)
    return curves * (1 - dip * _mix(rng, (0.75, 0.0), (0.25, _uniform(rng, 0.2, 0.8))))


def _size(rng: Rng, factor: Continuous) -> Array:
    """A tiny target evokes nothing; a large one may or may not be past the best."""
    degrees, top = knot_values(factor), max(factor.high, 10)
    best = _optima(rng, factor, _log_uniform(rng, 1.2, 1.3 * top), 0.72, True).clip(1)
    return _mix(
        rng,
        (0.78, _rise_and_fall(rng, degrees / best, _uniform(rng, 0.4, 1))),
        (0.14, _climb(rng, degrees / top)),
        (0.08, _bump(rng, degrees - best.clip(0, top), _uniform(rng, 2, 6), 0.2)),
    )


def _spacing(rng: Rng, factor: Continuous) -> Array:
    """A broad and shallow optimum, and neighbours that interfere when close."""
    degrees = knot_values(factor)
    best = _optima(rng, factor, _uniform(rng, 0, max(factor.high, 10)), 0.7, False)
    floor = _mix(rng, (0.85, _uniform(rng, 0.6, 1)), (0.15, _uniform(rng, 0, 0.6)))
    crowding = _uniform(rng, 0, 0.3) * np.exp(-degrees / _uniform(rng, 1, 3))
    return _lift(_bump(rng, degrees - best, _uniform(rng, 3, 6.5), 0.15), floor) * (1 - crowding)


def _rising(rng: Rng, factor: Continuous) -> Array:
    level = knot_values(factor) / factor.high if factor.low >= 0 else KNOTS
    return _mix(rng, (0.85, _climb(rng, level)), (0.15, _general(rng, factor)))


def _levels(rng: Rng, factor: Choice) -> Array:
    effect = factor.effect * _mix(rng, (0.9, _log_uniform(rng, 0.4, 1.3)), (0.1, 3.0))
    edge = 0.3 * factor.effect * np.array([level == factor.preferred for level in factor.levels])
    return np.exp((edge + effect * rng.standard_normal((CURVES, len(edge)))).clip(-20, 20))


_FAMILIES: dict[str, Callable[[Rng, Continuous], Array]] = {
    "general": _general,
    "rising": _rising,
    "frequency": _frequency,
    "colour": _colour,
    "size": _size,
    "spacing": _spacing,
}


def to_peak(curves: Array) -> Array:
    """Scale to a peak of 1. The floor keeps products of many curves within single precision."""
    curves = curves + 1e-9
    return np.maximum(curves / curves.max(1, keepdims=True), 1e-3).astype(np.float32)


@lru_cache(maxsize=128)
def library(factor: Continuous | Choice, compressed: bool = False) -> Array:
    """Draws from the prior over this factor's curve, as (curves, knots or levels).

    ``compressed`` flattens half of the curves, as a logarithmic score does.
    """
    rng = np.random.default_rng(0)
    if isinstance(factor, Choice):
        return to_peak(_levels(rng, factor))
    curves = _mix(rng, (0.94, _FAMILIES[factor.curve](rng, factor)), (0.06, _general(rng, factor)))
    curves = to_peak(curves * np.exp(0.02 * _ripple(rng, 0.2)))
    return to_peak(curves ** _uniform(rng, 0.35, 1.5).clip(0, 1)) if compressed else curves


@lru_cache(maxsize=1)
def fatigue_rates() -> Array:
    """Draws of the share lost per block: mostly slight, at times steep or even a gain."""
    rng = np.random.default_rng(0)
    slight, steep = rng.normal(0.003, 0.003, _COLUMN), _uniform(rng, -0.01, 0.045)
    return _mix(rng, (0.85, slight), (0.15, steep)).astype(np.float32)
