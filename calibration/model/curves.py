"""What a factor's response curve may look like, as a library of random curves that peak at 1.

Every family keeps a share of curves that ignore the written prior and a share of general ones, so
wrong knowledge costs blocks but not the answer. The numbers are in ``curves.toml``. All curves come
from one seeded generator, so the order of the draws is part of what a session replays.
"""

import tomllib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from calibration.coding import KNOTS, knot_values, prior_cdf
from calibration.numerics import Array, Rng
from calibration.space import Choice, Continuous

LIBRARY_SIZE = 2048
TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_COLUMN = (LIBRARY_SIZE, 1)
_WHITE = 255  # as a grey level


class _Prior:
    """A section of the table. Looking up a distribution draws a new number for every curve."""

    def __init__(self, rng: Rng, section: str) -> None:
        self._rng, self._entries = rng, TABLE[section]

    def __getitem__(self, name: str) -> Any:
        match self._entries[name]:
            case {"uniform": [low, high]}:
                return self._rng.uniform(low, high, _COLUMN)
            case {"log_uniform": [low, high]}:
                return _log_uniform(self._rng, low, high)
            case {"normal": [mean, sd]}:
                return self._rng.normal(mean, sd, _COLUMN)
        return self._entries[name]["value"]

    def mix(self, name: str, *parts: Array | float) -> Array:
        return _mix(self._rng, self._entries[name]["odds"], *parts)

    def peak(self, name: str, offset: Array) -> Array:
        """A Gaussian or Lorentzian peak with unequal sides, at ``offset`` from its top."""
        skew, heavy = (self._entries[name].get(key, 0) for key in ("skew", "lorentzian"))
        z = offset / self[name] / np.exp(np.sign(offset) * self._rng.normal(0, skew, _COLUMN))
        return _mix(self._rng, (heavy, 1 - heavy), 1 / (1 + z**2), 0.5 ** (z**2))

    def optima(self, factor: Continuous, anywhere: Array, *, spill: bool = False) -> Array:
        """Best values, some from the written prior. Those may ``spill`` beyond the range."""
        if factor.prior is None:
            return anywhere
        if spill:
            sd = _Prior(self._rng, "all")["prior_sd_share"] * factor.prior.sd
            written = self._rng.normal(factor.prior.mean, sd, _COLUMN)
        else:
            quantiles = self._rng.random(_COLUMN)
            written = np.interp(quantiles, prior_cdf(factor, KNOTS), knot_values(factor))
        return _mix(self._rng, (self["trust"], 1 - self["trust"]), written, anywhere)


def _log_uniform(rng: Rng, low: float, high: float) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), _COLUMN))


def _mix(rng: Rng, odds: Sequence[float], *parts: Array | float) -> Array:
    """Each curve from one of the parts."""
    chosen = rng.choice(len(parts), _COLUMN, p=np.divide(odds, sum(odds)))
    return np.select([chosen == k for k in range(len(parts))], parts)


def _lift(curves: Array, floor: Array) -> Array:
    return floor + (1 - floor) * curves


def _ripple(rng: Rng, length: float) -> Array:
    """Smooth unit-variance noise along the range."""
    centres = np.arange(-2 * length, 1 + 2.5 * length, length)[:, None]
    basis = np.exp(-(((KNOTS - centres) / length) ** 2))
    return rng.standard_normal((LIBRARY_SIZE, len(basis))) @ (basis / np.linalg.norm(basis, axis=0))


def _general(rng: Rng, factor: Continuous) -> Array:
    """One peak, two peaks, a slope, a wavy line or next to no effect."""
    prior, span = _Prior(rng, "general"), factor.high - factor.low
    best = (prior.optima(factor, factor.low + span * prior["best"]) - factor.low) / span
    peak = prior.peak("peak", KNOTS - best)
    second = prior.peak("second_peak", KNOTS - prior["second_at"])
    slope = np.where(best > 0.5, KNOTS, 1 - KNOTS) ** prior["slope_exponent"]
    ripples = [_ripple(rng, length) for length in prior["wave_lengths"]]
    waves = np.exp(prior["wave_log_sd"] * prior.mix("long_or_short_waves", *ripples))
    waves /= waves.max(1, keepdims=True)
    twin = np.maximum(peak, second * prior["second_height"])
    shape = prior.mix("peak_twin_slope_or_waves", peak, twin, slope, waves)
    return _lift(shape, prior.mix("low_or_high_floor", prior["low_floor"], prior["high_floor"]))


def _frequency(rng: Rng, factor: Continuous) -> Array:
    """A resonance a few hertz wide, often with a lower second one, most often in the alpha band."""
    prior, hz = _Prior(rng, "frequency"), knot_values(factor)
    low_hz, high_hz = prior["best_spans_hz"]
    high_range = factor.prior is None and factor.low >= prior["high_range_hz"]
    low_hz = factor.low - prior["below_range_hz"] if high_range else min(factor.low, low_hz)
    best = prior.optima(factor, rng.uniform(low_hz, max(factor.high, high_hz), _COLUMN))
    main = prior.peak("peak_hz", hz - best)
    other = prior.mix("second_in_alpha_or_anywhere", prior["alpha_hz"], rng.permutation(best))
    second = prior.peak("second_peak_hz", hz - other) * prior["second_height"].clip(0)
    return _lift(1 - (1 - main) * (1 - second), prior["floor"])


def _climb(rng: Rng, level: Array) -> Array:
    """From nothing at 0 upwards for ever: a power law or a saturating gain."""
    prior = _Prior(rng, "gain")
    steep, half = prior["steepness"], prior["half_saturation"]
    saturating = level**steep / (level**steep + half**steep)
    return prior.mix("power_law_or_saturating", level ** prior["exponent"], saturating)


def _rise_and_fall(rng: Rng, ratio: Array, half: Array) -> Array:
    """A Naka-Rushton gain, times a cost that puts the peak where ``ratio`` is 1."""
    prior = _Prior(rng, "gain")
    steep, sharp = prior["rise_steepness"], prior["fall_steepness"]
    slope = steep * half**steep / (1 + half**steep)
    gain = ratio**steep / (ratio**steep + half**steep) * (1 + half**steep)
    return gain * np.exp(-slope * (ratio**sharp - 1) / sharp)


def _colour(rng: Rng, factor: Continuous) -> Array:
    """Black evokes nothing and brighter is mostly stronger, but some hue may be weak."""
    prior, level = _Prior(rng, "colour"), knot_values(factor) / _WHITE
    best = prior.optima(factor, prior["best_grey"], spill=True)
    best = best.clip(prior["lowest_best_grey"]) / _WHITE
    falls, climbs = _rise_and_fall(rng, level / best, prior["half_saturation"]), _climb(rng, level)
    peaks = prior.peak("peak", level - best.clip(0, prior["highest_peak"]))
    curves = prior.mix("falls_climbs_or_peaks", falls, climbs, peaks)
    dip = prior.peak("dip", level - prior["dip_at"])
    return curves * (1 - dip * prior.mix("smooth_or_dips", 0.0, prior["dip_depth"]))


def _size(rng: Rng, factor: Continuous) -> Array:
    """A tiny target evokes nothing; a large one may or may not be past the best."""
    prior, degrees = _Prior(rng, "size"), knot_values(factor)
    top = max(factor.high, prior["largest_deg"])
    anywhere = _log_uniform(rng, prior["best_from_deg"], prior["best_up_to"] * top)
    best = prior.optima(factor, anywhere, spill=True).clip(prior["lowest_best_deg"])
    falls = _rise_and_fall(rng, degrees / best, prior["half_saturation"])
    climbs, peaks = _climb(rng, degrees / top), prior.peak("peak_deg", degrees - best.clip(0, top))
    return prior.mix("falls_climbs_or_peaks", falls, climbs, peaks)


def _spacing(rng: Rng, factor: Continuous) -> Array:
    """A broad and shallow optimum, and neighbours that interfere when close."""
    prior, degrees = _Prior(rng, "spacing"), knot_values(factor)
    best = prior.optima(factor, rng.uniform(0, max(factor.high, prior["widest_deg"]), _COLUMN))
    floor = prior.mix("high_or_low_floor", prior["high_floor"], prior["low_floor"])
    crowding = prior["crowding"] * np.exp(-degrees / prior["crowding_deg"])
    return _lift(prior.peak("peak_deg", degrees - best), floor) * (1 - crowding)


def _rising(rng: Rng, factor: Continuous) -> Array:
    level = knot_values(factor) / factor.high if factor.low >= 0 else KNOTS
    return _Prior(rng, "rising").mix("climbs_or_general", _climb(rng, level), _general(rng, factor))


def _levels(rng: Rng, factor: Choice) -> Array:
    prior, preferred = _Prior(rng, "levels"), [level == factor.preferred for level in factor.levels]
    sd = factor.effect * prior.mix("usual_or_large", prior["usual_effect"], prior["large_effect"])
    edge = prior["preference"] * factor.effect * np.array(preferred)
    return np.exp((edge + sd * rng.standard_normal((LIBRARY_SIZE, len(edge)))).clip(-20, 20))


_FAMILIES = {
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
    prior = _Prior(rng := np.random.default_rng(0), "all")
    if isinstance(factor, Choice):
        return to_peak(_levels(rng, factor))
    own = _FAMILIES[factor.curve](rng, factor)
    curves = prior.mix("own_or_general", own, _general(rng, factor))
    curves = to_peak(curves * np.exp(prior["ripple_log_sd"] * _ripple(rng, prior["ripple_length"])))
    return to_peak(curves ** prior["compression"].clip(0, 1)) if compressed else curves


@lru_cache(maxsize=1)
def fatigue_rates() -> Array:
    """Draws of the share lost per block: mostly slight, at times steep or even a gain."""
    prior = _Prior(np.random.default_rng(0), "fatigue")
    return prior.mix("slight_or_steep", prior["slight"], prior["steep"]).astype(np.float32)
