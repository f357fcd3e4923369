"""Whitening EEG in time and space with a vector autoregression of its background."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import linalg, signal

from bci_online.arrays import FloatArray

ComplexArray = NDArray[np.complex128]

_PRIOR_SAMPLES_PER_WEIGHT = 8.0
_TAPERED_SHARE = 0.3  # of a Tukey window; assumed
_LOADING = 1e-5  # keeps duplicated channels and empty bands solvable


def autocovariance(samples: FloatArray, order: int) -> FloatArray:
    """E[x(t) x(t − lag)ᵀ] for lags 0 to ``order``, from tapered ``samples`` (n, channels)."""
    padded = np.zeros((len(samples) + order, samples.shape[1]))
    padded[order:] = samples * _taper(len(samples))
    past = sliding_window_view(padded, len(samples), axis=0)[::-1]
    return (past @ padded[order:]).transpose(0, 2, 1)


@dataclass(frozen=True, eq=False)
class Whitener:
    """y(t) = Σ taps[lag] x(t − lag), which for background EEG is white with unit covariance."""

    taps: FloatArray  # (order + 1, outputs, channels)
    rate_hz: float

    @classmethod
    def fit(cls, lagged: FloatArray, samples: float, rate_hz: float) -> Self:
        """Solve the Yule-Walker equations for an ``autocovariance`` measured on ``samples``.

        Short data are shrunk toward one spectrum that all channels share.
        """
        lags, channels, _ = lagged.shape
        scale = np.sqrt(np.diag(lagged[0]))
        lagged = lagged / np.outer(scale, scale)
        lagged[0] += _LOADING * np.eye(channels)
        shared = np.einsum("lab,ab->l", lagged, np.linalg.inv(lagged[0])) / channels
        prior = _PRIOR_SAMPLES_PER_WEIGHT * lags * channels
        lagged += prior / (prior + samples) * (shared[:, None, None] * lagged[0] - lagged)
        both = np.concatenate([lagged[:0:-1].transpose(0, 2, 1), lagged])
        index = np.arange(lags) - np.arange(lags)[:, None] + lags - 1
        gram = both[index].transpose(0, 2, 1, 3).reshape(lags * channels, -1)
        factor = linalg.cho_factor(gram, check_finite=False)
        columns = linalg.cho_solve(factor, np.eye(len(gram), channels), check_finite=False)
        taps = (columns @ inverse_root(columns[:channels])).reshape(lags, channels, channels)
        return cls(taps.transpose(0, 2, 1) / scale, rate_hz)

    def __call__(self, samples: FloatArray, lead: int) -> FloatArray:
        """Whiten ``samples`` (lead + n, channels). The lead is only the filter's state."""
        lags, _, channels = self.taps.shape
        flat = np.ascontiguousarray(samples[lead + 1 - lags :], float)
        pasts = np.ndarray(
            (len(samples) - lead, lags * channels),
            float,
            flat,
            0,
            (channels * flat.itemsize, flat.itemsize),
        )
        return pasts.copy() @ self._stacked

    @cached_property
    def _stacked(self) -> FloatArray:
        """(lags × channels, outputs), from the oldest sample to the newest."""
        return np.concatenate(self.taps[::-1], axis=1).T.copy()

    def response(self, frequencies_hz: FloatArray) -> ComplexArray:
        """The transfer matrices (..., outputs, channels) at these frequencies."""
        cycles = frequencies_hz[..., None] * np.arange(len(self.taps)) / self.rate_hz
        return np.tensordot(np.exp(-2j * np.pi * cycles), self.taps, 1)


def inverse_root(covariance: FloatArray) -> FloatArray:
    """The symmetric matrix whose square is the inverse of ``covariance``."""
    values, vectors, _ = linalg.lapack.dsyev(covariance)
    return vectors / np.sqrt(values) @ vectors.T


@cache
def _taper(length: int) -> FloatArray:
    taper = signal.windows.tukey(length + 2, _TAPERED_SHARE)[1:-1, None]
    return taper / np.linalg.norm(taper)
