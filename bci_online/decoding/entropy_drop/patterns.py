"""Where on the scalp a person responds, learnt from cued trials whatever their phase.

At each harmonic the patterns are the leading generalised eigenvectors of attended Fourier
coefficients against the background. Trials at other frequencies count too, for less.
"""

from dataclasses import dataclass

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.epochs import HARMONICS, harmonics_hz, highest_hz
from bci_online.decoding.flicker import Flicker
from bci_online.features.entropy_drop import squared
from bci_online.features.whitening import ComplexArray, Whitener

_RANK = 2
_SEGMENT_S = 2.0  # a response keeps its phase for about this long
_SAME_HZ = 0.6
_NEAR_RATIO, _NEAR_WEIGHT, _FAR_WEIGHT = 0.35, 0.15, 0.04


@dataclass(frozen=True)
class Patterns:
    """What is expected of each target and harmonic."""

    vectors: ComplexArray  # (targets, harmonics, channels, rank), with the expected amplitude
    reliability: FloatArray  # how far the first stands above what noise would give
    own_share: FloatArray  # the share of the evidence that came from this very frequency


@dataclass
class _Sums:
    scatter: ComplexArray  # (harmonics, channels, channels)
    samples: float = 0.0
    squares: float = 0.0


class PatternModel:
    """Sums over the trials at each frequency."""

    def __init__(self, whitener: Whitener) -> None:
        self._whitener = whitener
        self._sums: dict[float, _Sums] = {}
        self._known: dict[tuple[float, ...], Patterns] = {}

    def add(self, whitened: FloatArray, frequency_hz: float, weight: float) -> None:
        """Learn from a trial (n, channels) of unit power."""
        rate_hz, channels = self._whitener.rate_hz, whitened.shape[1]
        empty = _Sums(np.zeros((len(HARMONICS), channels, channels), complex))
        sums = self._sums.setdefault(frequency_hz, empty)
        count = max(1, round(len(whitened) / rate_hz / _SEGMENT_S))
        n = len(whitened) // count
        waves = np.exp(-2j * np.pi * np.outer(HARMONICS, np.arange(n)) * frequency_hz / rate_hz)
        z = (waves @ whitened[: count * n].reshape(count, n, channels)).transpose(1, 2, 0)
        sums.scatter += weight * z @ adjoint(z)
        sums.samples += weight * count * n
        sums.squares += weight * count * n**2
        self._known.clear()

    def predict(self, flicker: Flicker) -> Patterns | None:
        """The patterns for a flicker, which need not have been seen."""
        if self._sums and flicker.frequencies_hz not in self._known:
            self._known[flicker.frequencies_hz] = self._solve(harmonics_hz(flicker))
        return self._known.get(flicker.frequencies_hz)

    def _solve(self, wanted_hz: FloatArray) -> Patterns:
        seen_hz = np.outer(list(self._sums), HARMONICS).ravel()
        order = np.tile(HARMONICS, len(self._sums))
        scatter = np.concatenate([sums.scatter for sums in self._sums.values()])
        samples = np.repeat([sums.samples for sums in self._sums.values()], len(HARMONICS))
        squares = np.repeat([sums.squares for sums in self._sums.values()], len(HARMONICS))
        channels = scatter.shape[1]
        excess = np.einsum("saa->s", scatter).real / samples / channels - 1

        # Sums in the space of the electrodes, where a pattern means the same at every frequency.
        transfer = self._whitener.response(seen_hz)
        transfer /= np.abs(np.linalg.det(transfer))[:, None, None] ** (1 / channels)
        signal = adjoint(transfer) @ scatter @ transfer
        noise = adjoint(transfer) @ transfer * samples[:, None, None]

        own = np.exp(-0.5 * ((wanted_hz[..., None] - seen_hz) / order / _SAME_HZ) ** 2)
        own *= HARMONICS[:, None] == order
        near = np.exp(-0.5 * (np.log(wanted_hz[..., None] / seen_hz) / _NEAR_RATIO) ** 2)
        pooled = own + (_NEAR_WEIGHT * near + _FAR_WEIGHT) * np.clip(excess, 0.1, 2.0)
        pooled *= (seen_hz < highest_hz(self._whitener.rate_hz)) + 1e-9
        lower = np.linalg.cholesky(np.tensordot(pooled, noise, 1))
        root = adjoint(np.asarray(np.linalg.inv(lower), complex))
        values, vectors = np.linalg.eigh(adjoint(root) @ np.tensordot(pooled, signal, 1) @ root)
        vectors = root @ vectors[..., ::-1][..., :_RANK]
        ratio = channels * (pooled**2 @ squares) / (pooled @ samples) ** 2
        reliability = (values[..., -1] - 1) / (2 * ratio**0.5 + ratio)

        # The amplitude along each pattern, from this frequency and, failing that, from others.
        local = own + 0.02 * (near + 0.1) * (HARMONICS[:, None] == order)
        found, chance = (
            (vectors.conj() * (np.tensordot(local, sums, 1) @ vectors)).sum(axis=-2).real
            for sums in (signal, noise)
        )
        overfit = ratio[..., None] ** 0.5 * (pooled * local @ squares / (pooled**2 @ squares))[
            ..., None
        ].clip(0, 1)
        power = np.maximum(found / chance - 1 - overfit, 0.02)
        power *= (local @ samples / (local @ squares))[..., None]
        norms = squared(self._whitener.response(wanted_hz) @ vectors).sum(axis=-2)
        share = own @ samples / (local @ samples)
        return Patterns(vectors * np.sqrt(power / norms)[..., None, :], reliability, share)


def adjoint(matrices: ComplexArray) -> ComplexArray:
    """The conjugate transpose of each matrix."""
    return matrices.conj().swapaxes(-1, -2)
