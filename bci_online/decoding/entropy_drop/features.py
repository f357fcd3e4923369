"""The network's input: several views of each target's entropy drop, and their context."""

from dataclasses import dataclass

import numpy as np

from bci_online.arrays import BoolArray, FloatArray
from bci_online.decoding.entropy_drop.patterns import Patterns
from bci_online.decoding.epochs import HARMONICS, harmonics_hz, highest_hz
from bci_online.decoding.flicker import Flicker
from bci_online.features.entropy_drop import WhiteWindow

_HARMONIC_WEIGHTS = np.array([1.0, 0.8, 0.35, 0.1])
_NOTCHED_HZ = 1.5
_PATTERN_VIEWS, _TEMPLATE_VIEWS = 16, 7


@dataclass(frozen=True)
class Expected:
    """What is predicted for one window, as its whitener sees it."""

    patterns: Patterns
    cued_s: float  # zero where the patterns come from unlabelled EEG
    templates: FloatArray | None = None  # (targets, n, channels)
    template_s: float = 0.0  # of each target of this very flicker


@dataclass(frozen=True)
class DropFeatures:
    """``features`` is (targets, views). ``drop`` is a plain sum of the drops, with no network."""

    features: FloatArray
    drop: FloatArray


def in_passband(flicker: Flicker, rate_hz: float, mains_hz: float | None) -> BoolArray:
    """Which (targets, harmonics) pass the filter."""
    hz = harmonics_hz(flicker)
    notches = np.array([50.0, 60.0] if mains_hz is None else [mains_hz])
    clear = (np.abs(hz[..., None] - notches) > _NOTCHED_HZ).all(axis=-1) | (HARMONICS == 1)
    return clear & (hz < highest_hz(rate_hz))


def drop_features(
    window: WhiteWindow, flicker: Flicker, mains_hz: float | None, expected: Expected | None
) -> DropFeatures:
    """Every view of every target. DropFeatures that calibration has not given are zero."""
    hz, passed = harmonics_hz(flicker), in_passband(flicker, window.rate_hz, mains_hz)
    n, channels = window.samples.shape
    excess = (window.sinusoid_drop(hz) - channels) / channels**0.5 * passed
    free = excess @ _HARMONIC_WEIGHTS
    flanks = np.log(window.flank_power(hz[:, :2]) + 0.3) * passed[:, :2]
    columns = [*excess.T, free, _lead(free), _lead(excess[:, 0]), _lead(excess[:, 1]), *flanks.T]
    columns += [free - free.mean(), passed @ _HARMONIC_WEIGHTS]
    columns += [np.log(n / window.rate_hz), np.log(channels / 8), np.log(len(flicker) / 4)]

    drop = free
    if expected is None:
        columns += [0.0] * _PATTERN_VIEWS
    else:
        found, power = window.pattern_match(hz, expected.patterns.vectors)
        fixed = ((found * power / (1 + power) - np.log1p(power)).sum(axis=2) * passed).sum(axis=1)
        along = (found[..., 0] - 1) * passed
        loose = along @ _HARMONIC_WEIGHTS
        columns += [1.0, fixed, _lead(fixed), loose, _lead(loose), *along.T[:3]]
        columns += [*(power[..., 0] * passed).T[:3], *expected.patterns.reliability.T[:2]]
        columns += [
            expected.patterns.own_share[:, 0],
            np.log1p(expected.cued_s),
            expected.cued_s > 0,
        ]
        drop = 0.5 * free + fixed

    if expected is None or expected.templates is None:
        columns += [0.0] * _TEMPLATE_VIEWS
    else:
        product, energy = window.template_match(expected.templates)
        fixed, loose = product - energy / 2, product / np.sqrt(energy + 1e-9)
        columns += [1.0, fixed, _lead(fixed), loose, _lead(loose), energy, expected.template_s]
        drop = 0.1 * drop + fixed

    features = np.empty((len(flicker), len(columns) + 2))
    for at, column in enumerate([*columns, drop, _lead(drop)]):
        features[:, at] = column
    return DropFeatures(compressed(features), drop)


def compressed(values: FloatArray) -> FloatArray:
    """Unchanged near zero and logarithmic far from it."""
    return 2 * np.arcsinh(values / 2)


def _lead(scores: FloatArray) -> FloatArray:
    """How far each target is ahead of its best rival."""
    if len(scores) < 2:
        return np.zeros(1)
    second, first = np.sort(scores)[-2:]
    return scores - np.where(scores == first, second, first)
