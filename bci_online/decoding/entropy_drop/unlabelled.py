"""Which mixtures of channels respond to flicker, judged from EEG with no labels.

It is the soft form of choosing channels. One set of real weights serves every target and
harmonic, so it says where to look and nothing about which target is there.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from bci_online.arrays import FloatArray
from bci_online.dbn.network import softmax
from bci_online.decoding.entropy_drop.patterns import Patterns, adjoint
from bci_online.decoding.epochs import highest_hz
from bci_online.features.entropy_drop import squared
from bci_online.features.whitening import ComplexArray, Whitener

PATTERN_HARMONICS = np.arange(1, 4)
_RANK = 3
_CHOICE_WEIGHTS = 0.4 * np.array([1.0, 0.8, 0.35])  # from power to the log odds of a candidate
_POOLING_WEIGHTS = np.array([1.0, 1.0, 0.3])
_USUAL_POWER = 4 * np.array([1.0, 0.7, 0.25, 0.05])  # of a response in 1 s, over the background's
_HALF_TRUST_BLOCKS = 6


@dataclass(frozen=True, eq=False)
class FlickerSpectrum:
    """A stretch's Fourier coefficients (candidates, harmonics, channels) during flicker."""

    frequencies_hz: tuple[float, ...]
    coefficients: ComplexArray


@dataclass(frozen=True, eq=False)
class UnlabelledPatterns:
    """Scalp patterns (channels, rank), each one's power above the rest, and the blocks seen."""

    vectors: FloatArray
    excess: FloatArray
    blocks: int

    @classmethod
    def fit(
        cls,
        spectra: Sequence[tuple[FlickerSpectrum, float]],
        whitener: Whitener,
        channels: tuple[int, ...],
    ) -> Self | None:
        """From stretches, each with how loud it was. None if there is nothing to tell."""
        if not spectra or len(channels) < 2:
            return None
        alike = defaultdict(list)
        for one, loudness in spectra:
            alike[one.frequencies_hz].append(one.coefficients[..., channels] / loudness**0.5)
        signal, noise = np.zeros((2, len(channels), len(channels)))
        for frequencies_hz, coefficients in alike.items():
            hz = np.outer(frequencies_hz, PATTERN_HARMONICS)
            transfer = whitener.response(hz)
            white = transfer @ np.stack(coefficients, axis=-1)
            odds = np.einsum("khb,h->bk", squared(white).sum(axis=2), _CHOICE_WEIGHTS)
            weights = softmax(odds).T[:, None] * _POOLING_WEIGHTS[:, None]
            weights *= (hz < highest_hz(whitener.rate_hz))[..., None] + 1e-9
            # In the space of the electrodes, a pattern means the same at every frequency.
            transfer /= np.exp(np.linalg.slogdet(transfer)[1] / len(channels))[..., None, None]
            back = adjoint(transfer) @ white
            signal += (back * weights[:, :, None] @ adjoint(back)).real.sum(axis=(0, 1))
            noise += np.tensordot(weights.sum(axis=2), (adjoint(transfer) @ transfer).real, 2)
        values, vectors = linalg.eigh(signal, noise, check_finite=False)
        excess = np.maximum(values / max(np.median(values), 1e-9) - 1, 1e-6)
        return cls(vectors[:, ::-1][:, :_RANK], excess[::-1][:_RANK], len(spectra))

    def patterns(self, harmonics_hz: FloatArray, whitener: Whitener) -> Patterns:
        """What a usual response in these directions looks like once whitened."""
        vectors = whitener.response(harmonics_hz) @ self.vectors
        trust = self.blocks / (self.blocks + _HALF_TRUST_BLOCKS)
        power = np.outer(_USUAL_POWER, self.excess / self.excess.sum()) * trust / whitener.rate_hz
        vectors *= np.sqrt(power / squared(vectors).sum(axis=-2))[..., None, :]
        reliability = np.full(harmonics_hz.shape, self.excess[0] * (self.blocks / 30) ** 0.5)
        return Patterns(vectors, reliability, np.zeros(harmonics_hz.shape))
