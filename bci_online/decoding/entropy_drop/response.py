"""The whitened response: how much decodable signal one trial holds at each target's frequency.

It is the power of three harmonics over that of the background, per second of EEG, once the
background has been whitened in time and space. It has no unit, and is zero without a response.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop.background import Background, Channels
from bci_online.decoding.entropy_drop.features import in_passband
from bci_online.decoding.entropy_drop.patterns import adjoint
from bci_online.decoding.epochs import Window, harmonics_hz, highest_hz
from bci_online.decoding.flicker import Flicker
from bci_online.features.entropy_drop import quiet_weights, squared
from bci_online.features.whitening import ComplexArray, Whitener

# These were chosen on the first four people of the Kalunga set.
_HARMONICS = 3
_NOISE_BINS = 32  # the nearest that are clear of every target
_LOWEST_HZ, _MAINS_GAP_HZ = 4.0, 3.0  # where the filter leaves the background alone
_KEPT_TRIALS = 100
_OTHER_HARMONICS = 0.3  # their weight in one harmonic's directions
_DOUBT = 1.0  # the power granted to every direction after one trial; it falls as 1 / √trials
_FOCUS = 0.5  # 0 weighs all directions alike, and 1 weighs each by its expected power


@dataclass(frozen=True)
class _Cued:
    """A cued target's Fourier coefficients (harmonics, channels), as the electrodes had them."""

    channels: Channels
    harmonics_hz: FloatArray
    coefficients: ComplexArray


class ResponseMeter:
    """Measures trials in order. Earlier ones say in which directions the response lies."""

    def __init__(self, mains_hz: float | None) -> None:
        self._mains_hz = mains_hz
        self._lessons: deque[_Cued] = deque(maxlen=_KEPT_TRIALS)

    def measure(
        self, window: Window, background: Background, flicker: Flicker, cued: int
    ) -> FloatArray | None:
        """Each target's response (targets,), or None where no channel works."""
        if not (channels := background.working(background.useful, window.difference_power)):
            return None
        whitener, hz = background.whitener(channels), harmonics_hz(flicker)[:, :_HARMONICS]
        white = whitener(window.padded[:, channels], window.lead)
        found = _over_noise(white, window.rate_hz, hz, self._mains_hz)
        passed = in_passband(flicker, window.rate_hz, self._mains_hz)[:, :_HARMONICS]
        vectors, weights = self._directions(whitener, channels, hz)
        excess = squared(adjoint(vectors) @ found[..., None])[..., 0] - 1
        unwhitened = np.linalg.solve(whitener.response(hz[cued]), found[cued, ..., None])[..., 0]
        self._lessons.append(_Cued(channels, hz[cued], unwhitened * passed[cued, :, None]))
        return np.einsum("khc,khc,kh->k", excess, weights, passed) / window.seconds

    def _directions(
        self, whitener: Whitener, channels: Channels, hz: FloatArray
    ) -> tuple[ComplexArray, FloatArray]:
        """Orthonormal directions (targets, harmonics, channels, channels) and their weights.

        The weights are scaled so that the response that is expected counts in full, which keeps
        early and late trials comparable.
        """
        count = len(channels)
        lessons = [one for one in self._lessons if set(channels) <= set(one.channels)]
        expected = np.eye(count, dtype=complex) * _DOUBT / max(1, len(lessons)) ** 0.5
        expected = np.tile(expected, (*hz.shape, 1, 1))
        if lessons:
            patterns, powers = _patterns(whitener, channels, lessons)
            seen = whitener.response(hz) @ patterns
            seen /= np.linalg.norm(seen, axis=-2, keepdims=True)
            expected += seen * powers[:, None] @ adjoint(seen)
        power, vectors = np.linalg.eigh(expected)
        weights = power**_FOCUS
        return vectors, weights * (power.sum(-1) / (weights * power).sum(-1))[..., None]


def _patterns(
    whitener: Whitener, channels: Channels, lessons: list[_Cued]
) -> tuple[ComplexArray, FloatArray]:
    """Each harmonic's scalp patterns (harmonics, channels, patterns) and their excess power."""
    coefficients = [one.coefficients[:, [*map(one.channels.index, channels)]] for one in lessons]
    transfer = whitener.response(np.array([one.harmonics_hz for one in lessons]))
    white = transfer @ np.array(coefficients)[..., None]
    # In the space of the electrodes, a pattern means the same at every frequency.
    transfer /= np.exp(np.linalg.slogdet(transfer)[1] / len(channels))[..., None, None]
    transfer *= white.any(axis=-2, keepdims=True) + 1e-6
    back = adjoint(transfer) @ white
    signal, noise = (
        own + _OTHER_HARMONICS * own.sum(0)
        for own in ((back @ adjoint(back)).sum(0), (adjoint(transfer) @ transfer).sum(0))
    )
    root = adjoint(np.asarray(np.linalg.inv(np.linalg.cholesky(noise)), complex))
    values, vectors = np.linalg.eigh(adjoint(root) @ signal @ root)
    return root @ vectors, np.maximum(values - 1, 0)


def _over_noise(
    white: FloatArray, rate_hz: float, hz: FloatArray, mains_hz: float | None
) -> ComplexArray:
    """Fourier coefficients (..., channels) at ``hz``, scaled so that the noise beside each is 1."""
    n = len(white)
    levelled = white * quiet_weights(white, rate_hz)[:, None]
    bins_hz = np.fft.rfftfreq(n, 1 / rate_hz)
    power = squared(np.fft.rfft(levelled, axis=0)).mean(axis=1)
    notches_hz = np.array([mains_hz] if mains_hz else [50.0, 60.0])
    outside = (bins_hz < _LOWEST_HZ) | (bins_hz > highest_hz(rate_hz))
    outside |= abs(bins_hz[:, None] - notches_hz).min(axis=1) < _MAINS_GAP_HZ
    on_target = abs(bins_hz[:, None] - hz.ravel()).min(axis=1) < 1.5 * rate_hz / n
    clear = ~outside & ~on_target
    usable = np.flatnonzero(clear if clear.sum() >= _NOISE_BINS / 4 else ~outside)
    nearest = np.argsort(abs(bins_hz[usable] - hz[..., None]), kind="stable")[..., :_NOISE_BINS]
    terms = nearest.shape[-1] * white.shape[1]
    noise = power[usable[nearest]].mean(axis=-1) * terms / max(1, terms - 1)  # unbiased inverse
    found = np.exp(-2j * np.pi * hz[..., None] * np.arange(n) / rate_hz) @ levelled
    return np.asarray(found / np.sqrt(noise)[..., None])
