"""The noise just around each target's harmonics, which a short whitening filter cannot follow.

Alpha is too narrow for that filter, and it can grow tenfold within seconds. So the whitened
background's cross-spectrum is measured near each harmonic twice: as usual, and as of late.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy import fft, signal

from bci_online.arrays import BoolArray, FloatArray
from bci_online.decoding.entropy_drop.patterns import adjoint
from bci_online.features.entropy_drop import squared
from bci_online.features.whitening import ComplexArray, Whitener

_RESOLUTION_HZ = 0.5
# The standard deviations of the kernels that pool bins. The usual noise is only a smooth level,
# because anything finer would hold the responses that were not removed.
_USUAL_WIDTH_HZ, _RECENT_WIDTH_HZ = 1.5, 0.65
_SILENT = 1e-3  # a block with less whitened power holds no EEG
_MAIN_LOBE = 1.2  # of a removed sinusoid, in units of its resolution
# How many independent coefficients each estimate's prior counts for; assumed.
_USUAL_PRIOR, _RECENT_PRIOR = 30.0, 5.0


@dataclass(frozen=True, eq=False)
class BlockSpectrum:
    """Fourier coefficients (bins, channels), and which bins no response was removed from."""

    coefficients: ComplexArray
    clear: BoolArray

    @classmethod
    def of(
        cls, samples: FloatArray, rate_hz: float, removed: Sequence[tuple[FloatArray, float]]
    ) -> Self:
        """``removed`` has each removed response's frequencies in Hz, and its length in seconds."""
        size = round(rate_hz / _RESOLUTION_HZ)
        bins_hz = fft.rfftfreq(size, 1 / rate_hz)
        clear = np.ones(len(bins_hz), bool)
        for hz, seconds in removed:
            clear &= np.abs(bins_hz[:, None] - hz).min(axis=1) > _MAIN_LOBE / max(seconds, 1.0)
        kept = samples[-size:]
        return cls(fft.rfft(kept * _taper(len(kept)), size, axis=0), clear)


def local_whitening(
    spectra: Sequence[BlockSpectrum], weights: FloatArray, whitener: Whitener,
    channels: Sequence[int], harmonics_hz: FloatArray,
) -> ComplexArray:  # fmt: skip
    """Matrices (2, targets, harmonics, channels, channels) that make that noise white.

    Args:
        spectra: The background's blocks.
        weights: (2, blocks), at most 1: each block's part in the usual and in the recent noise.
        whitener: The whitening that comes first.
        channels: The whitener's.
        harmonics_hz: (targets, harmonics).
    """
    bins_hz = fft.rfftfreq(round(whitener.rate_hz / _RESOLUTION_HZ), 1 / whitener.rate_hz)
    blocks = np.stack([one.coefficients for one in spectra], axis=-1)[:, channels]
    white = whitener.response(bins_hz) @ blocks
    power = squared(white).mean(axis=1)
    level = power.mean(axis=0) + 1e-12
    shares = weights[:, None] * np.array([one.clear for one in spectra]).T * (level > _SILENT)
    apart_hz = harmonics_hz[..., None] - bins_hz
    wide, narrow = (
        np.exp(-0.5 * (apart_hz / hz) ** 2) for hz in (_USUAL_WIDTH_HZ, _RECENT_WIDTH_HZ)
    )
    usual = wide @ (shares[0] * power / level).sum(axis=1) + _USUAL_PRIOR
    usual /= wide @ shares[0].sum(axis=1) + _USUAL_PRIOR
    even = usual[..., None, None] * np.eye(len(channels))
    near = narrow.max(axis=(0, 1)) > 0.02
    white, narrow, lately = white[near], narrow[..., near], shares[1, near]
    recent = np.tensordot(narrow, white * (lately / level)[:, None] @ adjoint(white), 1)
    terms = (narrow @ lately.sum(axis=1))[..., None, None]
    recent = (recent + _RECENT_PRIOR * even) / (terms + _RECENT_PRIOR)
    return np.array(
        [
            np.eye(len(channels)) / usual[..., None, None] ** 0.5,
            np.linalg.inv(np.linalg.cholesky(recent)),
        ]
    )


@cache
def _taper(length: int) -> FloatArray:
    return signal.windows.tukey(length + 2, 0.5)[1:-1, None]
