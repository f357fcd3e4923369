"""The model of the unlabelled EEG before a trial: its noise, and which channels are worth using."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import signal

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop.noise import BlockSpectrum, local_whitening
from bci_online.decoding.entropy_drop.unlabelled import (
    FlickerSpectrum,
    UnlabelledPatterns,
)
from bci_online.decoding.epochs import (
    HARMONICS,
    difference_power,
    harmonics_hz,
    highest_hz,
    lead_samples,
)
from bci_online.decoding.flicker import Flicker
from bci_online.features.entropy_drop import squared
from bci_online.features.whitening import ComplexArray, Whitener, autocovariance, inverse_root

Channels = tuple[int, ...]

SEGMENT_S = 2.0
MOST_CHANNELS = 16
_MOST_WEIGHTS = 200  # per output of the whitener
_SHORTEST_SPELL_S = 0.25
_RECENT_S = 5.0  # the time constant of the recent noise
_NOISE_BLOCKS = 40  # the latest, from which the noise around the targets is measured
_PRIOR_BLOCKS = 10.0  # what a calibration's background counts for
_SAME_UNIT = 6.0  # a ratio of amplitudes
# Ratios of power. A channel is left out if it is this far from the others, or from its own past.
_FLAT, _LOUD = 1e-8, 1e3
_FELL, _ROSE = 1e-2, 15.0


@dataclass(frozen=True, eq=False)
class Flickering:
    """Samples in which one of ``candidates_hz`` (candidates, harmonics) may have been attended."""

    candidates_hz: FloatArray
    start: int = 0
    stop: int | None = None


class Segment:
    """A stretch of EEG less its responses to flicker, which would otherwise be whitened away.

    In each spell of ``flickering`` the strongest candidate is removed, so no label is needed.
    """

    def __init__(
        self, samples: FloatArray, rate_hz: float, flickering: Sequence[Flickering] = ()
    ) -> None:
        self.samples = samples = np.array(samples, float)
        self.response, self._rate_hz = np.zeros(samples.shape[1]), rate_hz
        self.spectra: list[FlickerSpectrum] = []
        self._removed: list[tuple[FloatArray, float]] = []
        for spell in flickering:
            if len(part := samples[spell.start : spell.stop]) >= _SHORTEST_SPELL_S * rate_hz:
                spectrum, hz, response = _remove_strongest(part, spell.candidates_hz, rate_hz)
                self.spectra.append(spectrum)
                self._removed.append((hz * HARMONICS, spectrum.seconds))
                self.response = np.maximum(self.response, response)
        self.difference_power = difference_power(samples)
        self.power = (samples**2).mean(axis=0)
        self._kept: tuple[Channels, FloatArray] = ((), np.empty((0, 0, 0)))

    @cached_property
    def spectrum(self) -> BlockSpectrum:
        """The spectrum of what is left."""
        return BlockSpectrum.of(self.samples, self._rate_hz, self._removed)

    def autocovariance(self, channels: Channels, order: int) -> FloatArray:
        """The autocovariance of some channels. The widest recent set is remembered."""
        known, lagged = self._kept
        if channels == known:
            return lagged
        if order < len(lagged) and set(channels) <= set(known):
            rows = [known.index(channel) for channel in channels]
            return lagged[: order + 1, rows][:, :, rows]
        self._kept = channels, autocovariance(self.samples[:, channels], order)
        return self._kept[1]


class Background:
    """Weighted blocks of EEG, and optionally an earlier calibration's as a prior.

    Blocks with ``weights`` are in time order, and end just before the EEG that is decoded.
    """

    def __init__(
        self,
        blocks: Sequence[Segment],
        rate_hz: float,
        weights: FloatArray | None = None,
        prior: "Background | None" = None,
    ) -> None:
        self.blocks, self.rate_hz, self.prior = blocks, rate_hz, prior
        lengths = np.array([len(block.samples) for block in blocks], float)
        self._weights = lengths if weights is None else lengths * weights
        self._leads_up = weights is not None
        self.seconds = float(lengths.sum() / rate_hz)
        self.difference_power = np.median([block.difference_power for block in blocks], axis=0)
        self.level = (
            float(np.median(self.difference_power[self.difference_power > 0]))
            if self.difference_power.any()
            else 0.0
        )
        self._whiteners: dict[Channels, Whitener] = {}
        self._directions: dict[Channels, UnlabelledPatterns | None] = {}
        self._noise: dict[tuple[Channels, Flicker], ComplexArray] = {}
        self._lagged: dict[Channels, FloatArray] = {}

    @cached_property
    def healthy(self) -> Channels:
        """The channels that are neither flat nor far louder than the rest."""
        good = (self.difference_power > _FLAT * self.level) & (
            self.difference_power < _LOUD * self.level
        )
        return tuple(np.flatnonzero(good).tolist())

    @cached_property
    def useful(self) -> Channels:
        """The healthy channels or, of many, those with most response to flicker so far.

        Before any flicker, channels that follow another closely come before unconnected ones.
        """
        healthy = np.array(self.healthy, int)
        if len(healthy) <= MOST_CHANNELS:
            return self.healthy
        responses = np.array([block.response[healthy] for block in self.blocks])
        evidence = responses.sum(axis=0) / max(1, responses.any(axis=1).sum()) ** 0.5
        steps = np.vstack(
            [np.diff(block.samples[:, healthy], axis=0) for block in self.blocks[-4:]]
        )
        steps /= np.linalg.norm(steps, axis=0) + 1e-300
        likeness = np.sort(np.abs(steps.T @ steps), axis=1)[:, -2]
        best = np.argsort(-(evidence + 4 * likeness), kind="stable")[:MOST_CHANNELS]
        return tuple(np.sort(healthy[best]).tolist())

    def working(self, channels: Channels, window_power: FloatArray) -> Channels:
        """Those of ``channels`` that are healthy, and have not gone flat or wild in a window."""
        healthy = sorted(set(channels).intersection(self.healthy))
        now, usual = window_power.tolist(), self.difference_power.tolist()
        ratios = {channel: now[channel] / usual[channel] for channel in healthy}
        least = _FELL * min(1.0, max(ratios.values(), default=0.0)) + _FLAT
        if not (alive := sorted(ratio for ratio in ratios.values() if ratio > least)):
            return ()
        most = _ROSE * alive[(len(alive) - 1) // 2]
        return tuple(channel for channel, ratio in ratios.items() if least < ratio < most)

    def gain_from(self, level: float) -> float:
        """The change of unit that brings EEG of that level to this one.

        It is a power of 1,000 wherever ordinary changes in the EEG could explain the rest.
        """
        if not level or not self.level:
            return 1.0
        measured = (self.level / level) ** 0.5
        unit = 1000.0 ** round(np.log10(measured) / 3)
        return unit if 1 / _SAME_UNIT < measured / unit < _SAME_UNIT else measured

    def whitener(self, channels: Channels) -> Whitener:
        """The whitener for some healthy channels."""
        if channels not in self._whiteners:
            lagged, samples = self._autocovariance(channels), self._weights.sum()
            if self.prior and set(channels) <= set(self.prior.healthy):
                share = min(self.prior._weights.sum(), _PRIOR_BLOCKS * SEGMENT_S * self.rate_hz)
                earlier = self.gain_from(self.prior.level) ** 2 * self.prior._autocovariance(
                    channels
                )
                samples += share
                lagged = lagged + share / samples * (earlier - lagged)
            self._whiteners[channels] = Whitener.fit(lagged, samples, self.rate_hz)
        return self._whiteners[channels]

    def directions(self, channels: Channels) -> UnlabelledPatterns | None:
        """The mixtures of these channels in which flicker has shown, if there has been any."""
        if channels not in self._directions:
            spectra = [
                (spectrum, loudness)
                for block, loudness in zip(self.blocks, self._loudness(channels), strict=True)
                for spectrum in block.spectra
            ]
            self._directions[channels] = UnlabelledPatterns.fit(
                spectra, self.whitener(channels), channels
            )
        return self._directions[channels]

    def noise(self, channels: Channels, flicker: Flicker) -> ComplexArray:
        """What whitens the usual and the recent noise around each harmonic, after the whitener.

        A single block may be the window itself, so it says nothing.
        """
        if (channels, flicker) not in self._noise:
            blocks = self.blocks[-_NOISE_BLOCKS:]
            ages_s = SEGMENT_S * np.arange(len(blocks))[::-1]
            shares = np.minimum([len(b.samples) / self.rate_hz / SEGMENT_S for b in blocks], 1)
            weights = np.array([shares, self._leads_up * np.exp(-ages_s / _RECENT_S)])
            self._noise[channels, flicker] = local_whitening(
                [block.spectrum for block in blocks],
                weights * (len(blocks) > 1),
                self.whitener(channels),
                channels,
                harmonics_hz(flicker),
            )
        return self._noise[channels, flicker]

    def _loudness(self, channels: Channels) -> FloatArray:
        """How much louder than usual each block is, and at least 1."""
        loudness = np.array([(b.difference_power, b.power) for b in self.blocks])[:, :, channels]
        return np.maximum((loudness / np.median(loudness, axis=0)).mean(axis=2).max(axis=1), 1)

    def _autocovariance(self, channels: Channels) -> FloatArray:
        """The blocks' mean, each weighted down by how much louder than usual it is."""
        if channels not in self._lagged:
            order = min(lead_samples(self.rate_hz), _MOST_WEIGHTS // len(channels))
            weights = self._weights / self._loudness(channels)
            each = [block.autocovariance(channels, order) for block in self.blocks]
            self._lagged[channels] = np.tensordot(weights / weights.sum(), each, 1)
        return self._lagged[channels]


def _remove_strongest(
    samples: FloatArray, candidates_hz: FloatArray, rate_hz: float
) -> tuple[FlickerSpectrum, float, FloatArray]:
    """Subtract one candidate's sinusoids in place.

    Returns every candidate's coefficients, the strongest one's frequency, and how far it stood
    out on each channel.
    """
    frequencies_hz = tuple(sorted(set(candidates_hz[:, 0].tolist())))
    n, channels = samples.shape
    waves, taper = _waves(frequencies_hz, n, rate_hz)
    steps = np.diff(samples, axis=0, prepend=samples[:1])
    steps /= np.linalg.norm(steps, axis=0) + 1e-300
    both = waves @ np.hstack([steps * n**0.5, samples * taper]).astype(complex)
    found = strength = both[..., :channels]
    if len(found) > 1 and channels <= 2 * MOST_CHANNELS:
        strength = found @ inverse_root(steps.T @ steps + 1e-3 * np.eye(channels))
    best = int(squared(strength).sum(axis=(1, 2)).argmax())
    samples -= 2 * (waves[best].conj().T @ (waves[best] @ samples)).real
    spectra = FlickerSpectrum(frequencies_hz, both[..., channels:].copy(), n / rate_hz)
    return spectra, frequencies_hz[best], np.minimum(squared(found[best]).sum(axis=0), 50.0)


@lru_cache(maxsize=16)
def _waves(
    frequencies_hz: tuple[float, ...], n: int, rate_hz: float
) -> tuple[ComplexArray, FloatArray]:
    """Sinusoids (frequencies, harmonics, n) of unit norm, zero beyond the band; and a taper."""
    hz = np.outer(frequencies_hz, HARMONICS)[..., None]
    first = np.exp(-2j * np.pi * hz[:, :1] * np.arange(n) / rate_hz)
    waves = first.repeat(hz.shape[1], axis=1).cumprod(axis=1) * (hz < highest_hz(rate_hz))
    taper = signal.windows.tukey(n, 0.2)[:, None]
    return waves / n**0.5, taper / np.sqrt((taper**2).mean())
