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
from bci_online.decoding.epochs import HARMONICS, highest_hz
from bci_online.features.entropy_drop import squared
from bci_online.features.whitening import ComplexArray, Whitener

_RANK = 3
_CHOICE_WEIGHTS = 0.4 * np.array([1.0, 0.8, 0.35, 0.1])  # from power to the log odds of a candidate
_POOLING_WEIGHTS = np.array([1.0, 1.0, 0.3, 0.1])
_USUAL_POWER = 4 * np.array([1.0, 0.7, 0.25, 0.05])  # of a response in 1 s, over the background's
_HALF_TRUST_BLOCKS = 6
_PRIOR_S, _LEAST_POWER, _ROUNDS = 25.0, 0.03, 3  # for a person's own power at each harmonic


@dataclass(frozen=True, eq=False)
class FlickerSpectrum:
    """A stretch's Fourier coefficients (candidates, harmonics, channels) during flicker."""

    frequencies_hz: tuple[float, ...]
    coefficients: ComplexArray
    seconds: float


@dataclass(frozen=True, eq=False)
class UnlabelledPatterns:
    """Scalp patterns (channels, rank), each one's power above the rest, and the blocks seen.

    ``power`` is each harmonic's in 1 s along the first pattern, over the background's.
    """

    vectors: FloatArray
    excess: FloatArray
    blocks: int
    power: FloatArray

    @classmethod
    def fit(
        cls,
        spectra: Sequence[tuple[FlickerSpectrum, float]],
        whitener: Whitener,
        channels: tuple[int, ...],
    ) -> Self | None:
        """From stretches, each with how loud it was. None if there is nothing to tell."""
        if not spectra:
            return None
        alike, lengths_s, groups = defaultdict(list), defaultdict(list), []
        for one, loudness in spectra:
            alike[one.frequencies_hz].append(one.coefficients[..., channels] / loudness**0.5)
            lengths_s[one.frequencies_hz].append(one.seconds)
        signal, noise = np.zeros((2, len(channels), len(channels)))
        for frequencies_hz, coefficients in alike.items():
            hz = np.outer(frequencies_hz, HARMONICS)
            transfer = whitener.response(hz)
            white = transfer @ np.stack(coefficients, axis=-1)
            odds = np.einsum("khb,h->bk", squared(white).sum(axis=2), _CHOICE_WEIGHTS)
            weights = softmax(odds).T[:, None] * _POOLING_WEIGHTS[:, None]
            weights *= (hz < highest_hz(whitener.rate_hz))[..., None] + 1e-9
            groups.append((transfer, white, np.array(lengths_s[frequencies_hz])))
            # In the space of the electrodes, a pattern means the same at every frequency.
            transfer /= np.exp(np.linalg.slogdet(transfer)[1] / len(channels))[..., None, None]
            back = adjoint(transfer) @ white
            signal += (back * weights[:, :, None] @ adjoint(back)).real.sum(axis=(0, 1))
            noise += np.tensordot(weights.sum(axis=2), (adjoint(transfer) @ transfer).real, 2)
        values, vectors = linalg.eigh(signal, noise, check_finite=False)
        excess = np.maximum(values / max(np.median(values), 1e-9) - 1, 1e-6)
        power = _harmonic_power(groups, vectors[:, -1])
        return cls(vectors[:, ::-1][:, :_RANK], excess[::-1][:_RANK], len(spectra), power)

    def patterns(self, harmonics_hz: FloatArray, whitener: Whitener) -> Patterns:
        """What this person's response in these directions looks like once whitened."""
        vectors = whitener.response(harmonics_hz) @ self.vectors
        trust = self.blocks / (self.blocks + _HALF_TRUST_BLOCKS)
        power = np.outer(self.power, self.excess / self.excess[0]) * trust / whitener.rate_hz
        vectors *= np.sqrt(power / squared(vectors).sum(axis=-2))[..., None, :]
        reliability = np.full(harmonics_hz.shape, self.excess[0] * (self.blocks / 30) ** 0.5)
        return Patterns(vectors, reliability, np.zeros(harmonics_hz.shape))


def _harmonic_power(
    groups: Sequence[tuple[ComplexArray, ComplexArray, FloatArray]], pattern: FloatArray
) -> FloatArray:
    """Each harmonic's power along a pattern, by expectation-maximisation over the candidates.

    A group is one flicker's transfer matrices, whitened coefficients (candidates, harmonics,
    channels, stretches), and the stretches' lengths in seconds.
    """
    found = []
    for transfer, white, seconds in groups:
        seen = (transfer @ pattern)[:, :, None].conj()
        found.append((squared(seen @ white)[:, :, 0] / squared(seen).sum(axis=-1), seconds))
    power = _USUAL_POWER
    for _ in range(_ROUNDS):
        excess, total_s = _PRIOR_S * _USUAL_POWER, _PRIOR_S
        for along, seconds in found:
            expected = np.outer(power, seconds)
            shares = softmax(np.einsum("khb,hb->bk", along, expected / (1 + expected)))
            excess = excess + np.einsum("bk,khb->h", shares, along - 1)
            total_s += seconds.sum()
        power = np.maximum(excess / total_s, _LEAST_POWER)
    return power
