"""How far a window's differential entropy falls when a predicted response is removed.

The entropy of n Gaussian samples is (n/2) log det Σ plus a constant, so a drop in nats is also a
log-likelihood ratio against "background alone".
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from bci_online.arrays import FloatArray
from bci_online.features.whitening import ComplexArray, inverse_root

_LOUDNESS_S = 0.03  # the standard deviation of the kernel that follows bursts of noise
_LEAST_SHRINKAGE, _PRIOR_SAMPLES_PER_CHANNEL = 0.1, 3  # of a window's own covariance; assumed
_FLOOR_OF_MEDIAN, _FLOOR_OF_MEAN = 0.3, 0.01  # added to the loudness; assumed
_PADDING = 8  # so that the nearest bin is within a sixteenth of the resolution
_FLANKS = np.array([-4.0, -3, -2, 2, 3, 4])  # in units of the resolution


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
        level = np.trace(covariance) / channels * np.eye(channels)
        mixing = inverse_root(covariance + shrinkage * (level - covariance))
        return cls(levelled @ mixing, weights, mixing, rate_hz)

    @cached_property
    def _spectrum(self) -> ComplexArray:
        n = len(self.samples)
        return (
            fft.rfft(self.samples, 2 * fft.next_fast_len(_PADDING * n // 2, True), axis=0) / n**0.5
        )

    def coefficients(self, frequencies_hz: FloatArray) -> ComplexArray:
        """Fourier coefficients (..., channels), of unit variance for background EEG."""
        last = len(self._spectrum) - 1
        bins = np.rint(np.abs(frequencies_hz) * 2 * last / self.rate_hz).astype(int)
        return self._spectrum[np.minimum(bins, last)]

    def sinusoid_drop(self, frequencies_hz: FloatArray) -> FloatArray:
        """−(n/2) log of Wilks' lambda for a sine and a cosine, with any gain on each channel."""
        n, z = len(self.samples), self.coefficients(frequencies_hz)
        wilks = (1 - squared(z).sum(axis=-1) / n) ** 2 - squared((z * z).sum(axis=-1) / n)
        return -n / 2 * np.log(np.maximum(wilks, 1e-3))

    def flank_power(self, frequencies_hz: FloatArray) -> FloatArray:
        """The power just beside each frequency, in the same spatial direction.

        It is about 1 beside a steady response, and higher in a burst of alpha or muscle.
        """
        beside = frequencies_hz[..., None] + _FLANKS * self.rate_hz / len(self.samples)
        centre = self.coefficients(frequencies_hz)
        along = self.coefficients(beside) @ centre.conj()[..., None]
        return squared(along).mean(axis=(-1, -2)) / (squared(centre).sum(axis=-1) + 1e-12)

    def pattern_match(
        self, frequencies_hz: FloatArray, patterns: ComplexArray
    ) -> tuple[FloatArray, FloatArray]:
        """The power found along whitened ``patterns`` (..., channels, r), and the power expected.

        Both are (..., r), in units of the background's.
        """
        seen = self.mixing @ patterns * (self.weights.sum() / len(self.weights) ** 0.5)
        expected = squared(seen).sum(axis=-2)
        along = (self.coefficients(frequencies_hz)[..., None, :] @ seen.conj())[..., 0, :]
        return squared(along) / (expected + 1e-12), expected

    def template_match(self, templates: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The product with whitened ``templates`` (targets, n, channels), and their energy.

        With its gain fixed a template's drop is product − energy / 2; with a free gain it is
        product² / (2 energy).
        """
        seen = (templates @ self.mixing * self.weights[:, None]).reshape(len(templates), -1)
        return seen @ self.samples.ravel(), np.einsum("ki,ki->k", seen, seen)


def quiet_weights(whitened: FloatArray, rate_hz: float) -> FloatArray:
    """A weight (n,) for each whitened sample (n, channels), which is low in a burst of noise."""
    power = gaussian_filter1d((whitened**2).mean(axis=1), _LOUDNESS_S * rate_hz)
    # The median term keeps a silent stretch from being blown up.
    floored = power + _FLOOR_OF_MEDIAN * np.median(power) + _FLOOR_OF_MEAN * power.mean()
    return np.asarray(floored**-0.5)


def squared(values: ComplexArray) -> FloatArray:
    """|values|²."""
    return values.real**2 + values.imag**2
