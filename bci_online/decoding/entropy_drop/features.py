"""The network's input: several views of each target's entropy drop, and their context."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from bci_online.arrays import BoolArray, FloatArray
from bci_online.decoding.entropy_drop.delay import SHIFTS_S, Delay
from bci_online.decoding.entropy_drop.patterns import Patterns
from bci_online.decoding.epochs import HARMONICS, harmonics_hz, highest_hz
from bci_online.decoding.flicker import Flicker
from bci_online.features.entropy_drop import WhiteWindow, sinusoid_drop, squared, summed_power
from bci_online.features.whitening import ComplexArray

ALPHA_HZ = (7.5, 13.5)
_HARMONIC_WEIGHTS = np.array([1.0, 0.8, 0.35, 0.1])
_NOTCHED_HZ = 1.5
_TEMPLATE_TRUST = 0.6  # real responses stray from their templates, so log odds count for this much
_GAIN, _GAIN_SD = 0.9, 0.3  # of a response over its template; smaller keys evoke less
# Beside each harmonic, in units of the resolution. A steady response has equal power half a unit
# to either side and none further out, where a burst of alpha or muscle has much.
_OFFSETS = np.array([0, -0.5, 0.5, -1, 1, -2, 2, -3, 3, -4, 4])
_BESIDE = np.array(
    [_OFFSETS == -0.5, _OFFSETS == 0.5, abs(_OFFSETS) == 1, abs(_OFFSETS) > 1], float
)
_BESIDE /= _BESIDE.sum(axis=1, keepdims=True)
_PATTERN_VIEWS, _TEMPLATE_VIEWS = 31, 9
_PATTERN_SCORES, _TEMPLATE_SCORES = 3, 4


@dataclass(frozen=True, eq=False)
class Templates:
    """Whitened responses from the onset, and their spectra (targets, bins, channels)."""

    samples: FloatArray  # (targets, span, channels)
    spectra: ComplexArray
    outside_alpha: FloatArray  # each target's share of energy
    seen_s: float  # of each target of this very flicker

    @classmethod
    def of(cls, spectra: ComplexArray, rate_hz: float, seen_s: float) -> "Templates":
        """From whole spectra."""
        spectra = np.ascontiguousarray(spectra, np.complex64)
        samples = fft.irfft(spectra, axis=1)
        alpha = _steering(samples.shape[1], rate_hz)[1]
        energy = squared(spectra).sum(axis=2)
        outside = 1 - energy[:, alpha].sum(axis=1) / (energy.sum(axis=1) + 1e-20)
        return cls(samples, spectra, outside, seen_s)


@dataclass(frozen=True)
class Expected:
    """What is predicted for one window, as its whitener sees it.

    ``noise`` is (2, targets, harmonics, channels, channels), and whitens the usual and the recent
    noise around each harmonic. The window starts ``first`` samples after the onset.
    """

    noise: ComplexArray
    background_s: float
    first: int
    delay: Delay
    patterns: Patterns | None = None
    cued_s: float = 0.0  # zero where the patterns come from unlabelled EEG
    templates: Templates | None = None


@dataclass(frozen=True)
class DropFeatures:
    """``features`` is (targets, views). ``drop`` is a plain sum of the drops, with no network.

    With templates, ``by_shift`` (targets, shifts) is their log likelihood at each delay.
    """

    features: FloatArray
    drop: FloatArray
    by_shift: FloatArray | None = None


def in_passband(flicker: Flicker, rate_hz: float, mains_hz: float | None) -> BoolArray:
    """Which (targets, harmonics) pass the filter."""
    hz = harmonics_hz(flicker)
    notches = np.array([50.0, 60.0] if mains_hz is None else [mains_hz])
    clear = (np.abs(hz[..., None] - notches) > _NOTCHED_HZ).all(axis=-1) | (HARMONICS == 1)
    return clear & (hz < highest_hz(rate_hz))


def drop_features(
    window: WhiteWindow, flicker: Flicker, mains_hz: float | None, expected: Expected
) -> DropFeatures:
    """Every view of every target. Those that calibration has not given are zero.

    *Scores* are the views that rank the targets. Each also enters as its lead over the best rival.
    """
    n, channels = window.samples.shape
    around_hz, passed, context = _layout(flicker, window.rate_hz, mains_hz, n, channels)
    around = window.coefficients(around_hz) * passed[..., None, None]
    centre = around[:, :, 0]
    local = (expected.noise @ centre[..., None])[..., 0]
    drops = np.concatenate([sinusoid_drop(centre, n)[None], summed_power(local)])
    excess = (drops - channels * passed) / channels**0.5  # (plain, usual, recent)
    free = excess @ _HARMONIC_WEIGHTS
    scores = [free.T, excess[1, :, :2]]
    views = [*excess, _beside(around, centre), context]
    drop, by_shift = free[1], None

    if expected.patterns is None:
        scores.append(np.zeros((len(flicker), _PATTERN_SCORES)))
        views.append(np.zeros((len(flicker), _PATTERN_VIEWS)))
    else:
        seen = window.as_seen(expected.patterns.vectors)
        matches, others = _pattern_views(local, expected.noise @ seen * passed[..., None, None])
        scores.append(matches)
        views += [
            *others,
            _beside(around, seen[..., 0]),
            _trust(expected.patterns, expected.cued_s),
        ]
        drop = 0.5 * drop + matches[:, 0]

    if expected.templates is None:
        scores.append(np.zeros((len(flicker), _TEMPLATE_SCORES)))
        views.append(np.zeros((len(flicker), _TEMPLATE_VIEWS)))
    else:
        matches, beyond, by_shift = _template_views(window, expected, expected.templates)
        scores.append(matches)
        views.append(beyond)
        drop = 0.1 * drop + matches[:, 0]

    ranked = np.concatenate([*scores, drop[:, None]], axis=1)
    shared = np.empty((len(flicker), 4))
    shared[:] = np.log1p(expected.background_s), 0, *excess[1:, :, 0].sum(axis=1) / len(flicker)
    shared[:, 1] = free[1] - free[1].sum() / len(flicker)
    features = np.concatenate([*views, shared, _leads(ranked), ranked], axis=1)
    return DropFeatures(compressed(features), drop, by_shift)


def compressed(values: FloatArray, knee: float = 2.0) -> FloatArray:
    """Unchanged near zero and logarithmic far from it."""
    return knee * np.arcsinh(values / knee)


@lru_cache(maxsize=64)
def _layout(
    flicker: Flicker, rate_hz: float, mains_hz: float | None, n: int, channels: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """What needs no EEG: where to look, which harmonics pass, and each target's context."""
    hz, passed = harmonics_hz(flicker), in_passband(flicker, rate_hz, mains_hz).astype(float)
    in_alpha = np.exp(-(((hz[:, :2] - np.mean(ALPHA_HZ)) / (np.ptp(ALPHA_HZ) / 2)) ** 4))
    overlap = np.sinc((hz[:, None, :, None] - hz[None, :, None, :]) * n / rate_hz) ** 2
    overlap[np.diag_indices(len(flicker))] = 0  # (target, rival, own harmonic, the rival's)
    shared = overlap[..., 0, 0], overlap[..., 0, 1:].sum(-1), overlap[..., 1:, 0].sum(-1)
    sizes = np.log([n / rate_hz, channels / 8, len(flicker) / 4])
    context = np.column_stack(
        [
            in_alpha,
            *(one.max(axis=1) for one in shared),
            np.tile(sizes, (len(flicker), 1)),
        ]
    )
    return hz[..., None] + _OFFSETS * rate_hz / n, passed, context


def _beside(around: ComplexArray, directions: ComplexArray) -> FloatArray:
    """(targets, views): the power beside two harmonics, in these spatial directions."""
    along = abs(np.vecdot(directions[:, :2, None], around[:, :2])) ** 2
    power = along @ _BESIDE.T / (summed_power(directions[:, :2, None]) + 1e-20)
    lower, upper = power[..., 0], power[..., 1]
    power[..., 0], power[..., 1] = lower + upper, 4 * abs(lower - upper) / (lower + upper + 1)
    return 2 * power.reshape(len(power), -1)


def _pattern_views(
    local: ComplexArray, vectors: ComplexArray
) -> tuple[FloatArray, list[FloatArray]]:
    """The scores and the other views along the expected patterns, in the usual and recent noise."""
    power, product = summed_power(vectors.mT), abs(np.vecdot(vectors.mT, local[..., None, :])) ** 2
    scores = np.empty((3, local.shape[1]))
    scores[:2] = (product / (1 + power) - np.log1p(power)).sum(axis=(2, 3))
    along = (product[..., 0] - power[..., 0]) / (first := power[..., 0] + 1e-20)
    scores[2] = along[0] @ _HARMONIC_WEIGHTS
    risen = 3 * np.log(first[0, :, :2] / first[1, :, :2])
    return scores.T, [*along, first[0], power[0, :, :3, -1], risen]


def _trust(patterns: Patterns, cued_s: float) -> FloatArray:
    """(targets, views): what the patterns rest on."""
    views = np.empty((len(patterns.vectors), 6))
    views[:, :3] = 1.0, math.log1p(cued_s), cued_s > 0
    views[:, 3], views[:, 4:] = patterns.own_share[:, 0], patterns.reliability[:, :2]
    return views


def _template_views(
    window: WhiteWindow, expected: Expected, templates: Templates
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The scores, the other views, and the log likelihood at each shift.

    A template's drop is averaged over the gains and delays that are likely. It is taken
    for the whole band, and for all but the alpha band.
    """
    span, n = templates.samples.shape[1], len(window.samples)
    first = min(max(0, expected.first - round(expected.delay.shift_s * window.rate_hz)), span - n)
    energy = window.template_energy(templates.samples[:, first : first + n])
    steering, alpha = _steering(span, window.rate_hz)
    cross = window.cross_spectra(templates.spectra[:, : len(steering)], expected.first, span)
    whole = (cross @ steering).real
    products = np.array([whole, whole - (cross[:, alpha] @ steering[alpha]).real], float)
    energies = np.array([energy, energy * templates.outside_alpha])
    by_shift = _TEMPLATE_TRUST * _with_loose_gain(products, energies[..., None])
    peak = by_shift.max(axis=2, keepdims=True)
    odds = np.exp(by_shift - peak) @ expected.delay.next_trial
    fixed = (np.log(odds + 1e-300) + peak) / _TEMPLATE_TRUST  # (band, targets, as followed or not)
    likely = np.exp(by_shift - peak) * expected.delay.next_trial[:, 0]
    matched = (likely * products).sum(axis=2) / (odds[..., 0] + 1e-300)
    loose, gain = matched / np.sqrt(energies + 1e-9), matched / (energies + 1)
    constant = np.empty((len(energy), 3))
    constant[:] = 1.0, templates.seen_s, 4 * expected.delay.next_trial[:, 0].max()
    scores = np.column_stack([*fixed[..., 0], fixed[0, :, 1], loose[0]])
    others = np.column_stack([constant, *energies, *2 * gain, loose[1], fixed[1, :, 1]])
    return scores, others, by_shift[0]


def _with_loose_gain(product: FloatArray, energy: FloatArray) -> FloatArray:
    """A template's log likelihood where its gain is about normal, but never negative."""
    positive, doubt = np.maximum(product, 0), 1 + _GAIN_SD**2 * energy
    exponent = _GAIN * (product - _GAIN * energy / 2) + (_GAIN_SD * positive) ** 2 / 2
    return exponent / doubt - np.log(doubt) / 2


@lru_cache(maxsize=32)
def _steering(span: int, rate_hz: float) -> tuple[ComplexArray, slice]:
    """(bins, shifts), from a cross-spectrum to the product at each shift; and alpha's bins."""
    bins_hz = fft.rfftfreq(span, 1 / rate_hz)
    bins_hz = bins_hz[bins_hz < highest_hz(rate_hz)]
    steering = 2 / span * np.exp(-2j * np.pi * np.outer(bins_hz, SHIFTS_S))
    return steering.astype(np.complex64), slice(*np.searchsorted(bins_hz, ALPHA_HZ))


def _leads(scores: FloatArray) -> FloatArray:
    """How far each target (rows) is ahead of its best rival."""
    if len(scores) < 2:
        return np.zeros_like(scores)
    second, first = np.sort(scores, axis=0)[-2:]
    return scores - np.where(scores == first, second, first)
