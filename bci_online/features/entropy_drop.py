"""How far a window's differential entropy falls when a predicted response is removed.

The entropy of n Gaussian samples is (n/2) log det Σ plus a constant, so a drop in nats is also a
log-likelihood ratio against "background alone".
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy import fft, signal

from bci_online.arrays import FloatArray, IntArray
from bci_online.features.whitening import ComplexArray, inverse_root

_LOUDNESS_S = 0.03  # the standard deviation of the kernel that follows bursts of noise
_LEAST_SHRINKAGE, _PRIOR_SAMPLES_PER_CHANNEL = 0.1, 3  # of a window's own covariance; assumed
_FLOOR_OF_MEDIAN, _FLOOR_OF_MEAN = 0.3, 0.01  # added to the loudness; assumed
_PADDING = 8  # so that the nearest bin is within a sixteenth of the resolution


@dataclass(frozen=True, eq=False)
class WhiteWindow:
    """A whitened window, with loud moments weighted down and its own covariance removed."""

    samples: FloatArray  # (n, channels): the input, times ``weights``, times ``mixing``
    weights: FloatArray
    mixing: FloatArray
    rate_hz: float

    @classmethod
    def of(cls, whitened: FloatArray, rate_hz: float) -> Self:
        """Normalise the output (n, channels) of a whitener."""
        n, channels = whitened.shape
        weights = quiet_weights(whitened, rate_hz)
        levelled = whitened * weights[:, None]
        covariance = levelled.T @ levelled / n
        per_channel, free = _PRIOR_SAMPLES_PER_CHANNEL, 1 - _LEAST_SHRINKAGE
        shrinkage = _LEAST_SHRINKAGE + free * per_channel * channels / (per_channel * channels + n)
        shrunk = (1 - shrinkage) * covariance
        shrunk.flat[:: channels + 1] += shrinkage * covariance.trace() / channels
        mixing = inverse_root(shrunk)
        return cls(levelled @ mixing, weights, mixing, rate_hz)

    @cached_property
    def _spectrum(self) -> ComplexArray:
        n = len(self.samples)
        padded = np.zeros(
            (self.samples.shape[1], 2 * fft.next_fast_len(_PADDING * n // 2, True)), np.float32
        )
        padded[:, :n] = self.samples.T / n**0.5
        return fft.rfft(padded).T

    def coefficients(self, frequencies_hz: FloatArray) -> ComplexArray:
        """Fourier coefficients (..., channels), of unit variance for background EEG."""
        last = len(self._spectrum) - 1
        bins = (np.abs(frequencies_hz) * (2 * last / self.rate_hz) + 0.5).astype(int)
        return self._spectrum[np.minimum(bins, last)]

    def as_seen(self, patterns: ComplexArray) -> ComplexArray:
        """The coefficients that sinusoids in whitened ``patterns`` (..., channels, r) give."""
        return self.mixing * (self.weights.sum() / len(self.weights) ** 0.5) @ patterns

    def template_energy(self, templates: FloatArray) -> FloatArray:
        """The energy of whitened ``templates`` (targets, n, channels), weighted like the window."""
        seen = templates @ self.mixing.astype(templates.dtype)
        return np.einsum("knc,knc->kn", seen, seen) @ self.weights**2

    def cross_spectra(self, spectra: ComplexArray, first: int, span: int) -> ComplexArray:
        """(targets, bins), which sum to span / 2 times the window's product with each template.

        ``spectra`` (targets, bins, channels) are the lowest bins of whitened templates of ``span``
        samples, in which the window starts at sample ``first``.
        """
        placed = np.zeros((span, self.samples.shape[1]), np.float32)
        placed[first : first + len(self.samples)] = (
            self.samples @ self.mixing * self.weights[:, None]
        )
        own = fft.rfft(placed, axis=0)[: spectra.shape[1]]
        return np.einsum("kfc,fc->kf", spectra, own.conj())


def sinusoid_drop(coefficients: ComplexArray, n: int) -> FloatArray:
    """−(n/2) log of Wilks' lambda for a sine and a cosine, with any gain on each channel.

    ``coefficients`` (..., channels) are those of a ``WhiteWindow`` of ``n`` samples.
    """
    power, square = summed_power(coefficients), np.vecdot(coefficients.conj(), coefficients)
    return -n / 2 * np.log(np.maximum((1 - power / n) ** 2 - squared(square / n), 1e-3))


def quiet_weights(whitened: FloatArray, rate_hz: float) -> FloatArray:
    """A weight (n,) for each whitened sample (n, channels), which is low in a burst of noise."""
    n, channels = whitened.shape
    mirrored, kernel = _smoothing(n, rate_hz)
    power = np.correlate(np.vecdot(whitened, whitened)[mirrored], kernel) / channels
    ranked = np.sort(power)
    median = (ranked[n // 2] + ranked[(n - 1) // 2]) / 2
    # The median term keeps a silent stretch from being blown up.
    return 1 / np.sqrt(power + (_FLOOR_OF_MEDIAN * median + _FLOOR_OF_MEAN * power.sum() / n))


@lru_cache(maxsize=64)
def _smoothing(n: int, rate_hz: float) -> tuple[IntArray, FloatArray]:
    """The rows of n samples with both ends mirrored, and a Gaussian kernel."""
    reach = round(4 * _LOUDNESS_S * rate_hz)
    kernel = signal.windows.gaussian(2 * reach + 1, _LOUDNESS_S * rate_hz)
    return np.pad(np.arange(n), reach, "symmetric"), kernel / kernel.sum()


def summed_power(values: ComplexArray) -> FloatArray:
    """The sum of |values|² along the last axis."""
    return np.vecdot(values, values).real


def squared(values: ComplexArray) -> FloatArray:
    """|values|²."""
    return values.real**2 + values.imag**2
