"""The usual SSVEP decoders, for comparison. Trials are (n, channels); scores are per target.

CCA: Lin et al. 2007. Filter-bank CCA: Chen et al. 2015. Ensemble TRCA: Nakanishi et al. 2018.
TDCA: Liu et al. 2021. Sub-bands are combined as a weighted sum of correlations, which is what
SSVEPAnalysisToolbox does.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import linalg, signal

from bci_online.arrays import FloatArray, IntArray
from bci_online.decoding.epochs import highest_hz

_HARMONICS = 5
_BANDS = 5
_LOADING = 1e-9
TDCA_DELAYS = 5
TDCA_COMPONENTS = 8


def sub_bands(padded: FloatArray, lead: int, rate_hz: float, lowest_hz: float) -> FloatArray:
    """(bands, ..., n, channels). Band m starts just below m times the lowest flicker frequency."""
    padlen = min(padded.shape[-2] - 1, round(0.2 * rate_hz))
    bands = [
        signal.sosfiltfilt(s, padded, axis=-2, padlen=padlen) for s in _bank(rate_hz, lowest_hz)
    ]
    return np.array(bands)[..., lead:, :]


def band_weights(count: int) -> FloatArray:
    """m^−1.25 + 0.25 for band m."""
    return np.arange(1, count + 1) ** -1.25 + 0.25


def references(
    frequencies_hz: tuple[float, ...], n: int, rate_hz: float, harmonics: int = _HARMONICS
) -> FloatArray:
    """(targets, n, 2 × harmonics): sines and cosines, and zeros for those above half the rate."""
    hz = np.outer(frequencies_hz, np.arange(1, harmonics + 1))[:, None]
    waves = np.exp(2j * np.pi * hz * np.arange(n)[:, None] / rate_hz) * (hz < rate_hz / 2)
    return np.concatenate([waves.imag, waves.real], axis=2)


def orthonormal(columns: FloatArray) -> FloatArray:
    """A basis of the centred columns' span, padded with zeros."""
    centred = columns - columns.mean(axis=-2, keepdims=True)
    vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    return vectors * (sizes > 1e-7 * sizes[..., :1])[..., None, :]


def cca(trial: FloatArray, bases: FloatArray) -> FloatArray:
    """The first canonical correlation with each target's ``orthonormal`` references."""
    return np.asarray(np.linalg.svdvals(orthonormal(trial).T @ bases)[:, 0], float)


def class_means(trials: FloatArray, labels: IntArray) -> FloatArray:
    """(targets, ...); every target must have a trial."""
    return np.array([trials[labels == target].mean(axis=0) for target in range(labels.max() + 1)])


def trca_filters(trials: FloatArray, labels: IntArray) -> FloatArray:
    """(channels, targets): for each target, the filter whose output repeats best across trials."""
    filters = []
    for target in range(labels.max() + 1):
        own = trials[labels == target]
        total, rows = own.sum(axis=0), own.reshape(-1, own.shape[2])
        centred = rows - rows.mean(axis=0)
        filters.append(_leading(total.T @ total - rows.T @ rows, centred.T @ centred, 1)[:, 0])
    return np.array(filters).T


def etrca(trial: FloatArray, means: FloatArray, filters: FloatArray) -> FloatArray:
    """The correlation with each target's mean trial, through every target's filter."""
    return _correlations((trial @ filters)[None], means @ filters)


def tdca_filters(trials: FloatArray, labels: IntArray, bases: FloatArray) -> FloatArray:
    """(delays × channels, components): Fisher's discriminant of the augmented trials."""
    means, within = [], np.zeros((trials.shape[2] * TDCA_DELAYS,) * 2)
    for target, basis in enumerate(bases):
        own = _augmented(_delayed(trials[labels == target]), basis)
        means.append(own.mean(axis=0))
        # With one trial per target there is no spread to measure, so the trial itself stands in.
        rows = (own - means[-1] if len(own) > 1 else own).reshape(-1, own.shape[2])
        within += rows.T @ rows / len(trials)
    rows = (means - np.mean(means, axis=0)).reshape(-1, len(within))
    return _leading(rows.T @ rows / len(means), within, TDCA_COMPONENTS)


def tdca(
    trial: FloatArray, means: FloatArray, filters: FloatArray, bases: FloatArray
) -> FloatArray:
    """The correlation with each target's mean trial, both delayed, filtered and augmented."""
    seen = _augmented(_delayed(trial) @ filters, bases)
    return _correlations(seen, _augmented(_delayed(means) @ filters, bases))


def combine(correlations: Sequence[FloatArray]) -> FloatArray:
    """One score per target from each sub-band's correlations."""
    return band_weights(len(correlations)) @ np.array(correlations)


@cache
def _bank(rate_hz: float, lowest_hz: float) -> list[FloatArray]:
    edges_hz = [0.9 * min(lowest_hz, 9.0) * m for m in range(1, _BANDS + 1)]
    usable = [hz for hz in edges_hz if hz < 0.7 * highest_hz(rate_hz)]
    return [signal.cheby1(4, 0.5, hz, "high", fs=rate_hz, output="sos") for hz in usable]


def _delayed(trials: FloatArray) -> FloatArray:
    """Copies advanced by 0 to 4 samples side by side, ending in zeros so as not to look ahead."""
    padded = np.concatenate([trials, np.zeros_like(trials[..., :TDCA_DELAYS, :])], axis=-2)
    n = trials.shape[-2]
    return np.concatenate([padded[..., d : d + n, :] for d in range(TDCA_DELAYS)], axis=-1)


def _augmented(trials: FloatArray, bases: FloatArray) -> FloatArray:
    """Each trial followed by its projection on the references."""
    projected = bases @ (bases.swapaxes(-1, -2) @ trials)
    return np.concatenate([np.broadcast_to(trials, projected.shape), projected], axis=-2)


def _leading(wanted: FloatArray, noise: FloatArray, count: int) -> FloatArray:
    """Generalised eigenvectors, each giving unit ``noise``."""
    loaded = noise + (_LOADING * np.trace(noise) / len(noise) + 1e-100) * np.eye(len(noise))
    return linalg.eigh(wanted, loaded)[1][:, ::-1][:, :count]


def _correlations(these: FloatArray, those: FloatArray) -> FloatArray:
    a, b = (x.reshape(len(x), -1) - x.mean(axis=(1, 2))[:, None] for x in (these, those))
    return (a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1) + 1e-300)
