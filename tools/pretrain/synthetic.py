"""Synthetic backgrounds and responses for training the network.

Each has their own channels, rate, rhythms, artefacts and response. The ranges are wide on purpose,
so that the network learns how far to trust each view and nothing about one laboratory.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft, signal

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop.features import ALPHA_HZ
from bci_online.decoding.epochs import HARMONICS, harmonics_hz
from bci_online.decoding.flicker import Flicker
from bci_online.features.whitening import ComplexArray, Whitener, autocovariance

Random = np.random.Generator
_MOST_AT_REST = 0.3  # the power of a leak at rest; with more, the network learns to be deaf
_TUNING_HZ = np.arange(3.0, 50, 4)
_HARMONIC_POWER = np.array([1.0, 0.65, 0.16, 0.05])


def log_uniform(rng: Random, low: float, high: float) -> float:
    """A number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_flicker(rng: Random, targets: int, locked: bool, highest_hz: float) -> Flicker:
    """A comb, a set that shares frequencies between phases, or frequencies far apart."""
    index, kind = np.arange(targets), rng.random()
    low = log_uniform(rng, 5, 30)
    if rng.random() < 0.45:  # most studies work in and around the alpha band
        low = rng.uniform(5.5, 12)
    if targets <= 8 and kind > 0.85:  # divisors of the refresh rate, which share harmonics
        hz = np.sort(60 / rng.choice(np.arange(2, 11), targets, replace=False))
    elif targets <= 4 and kind < 0.4:
        hz = low + np.cumsum(np.r_[0, rng.integers(2, 8, targets - 1)])
        hz = np.minimum(np.round(hz), highest_hz - 2.0 * index[::-1])
    else:
        repeats = 4 if locked and targets >= 8 and kind > 0.75 else 1
        step = (
            1.0
            if repeats > 1 or (targets <= 6 and kind < 0.65)
            else rng.uniform(0.2, min(1.5, max(0.2, 10 / targets)))
        )
        hz = min(low, highest_hz - step * targets / repeats) + step * (index // repeats)
    return Flicker(tuple(hz.tolist()), tuple((90.0 * index % 360).tolist()), "sine", 120.0, locked)


def _wander(rng: Random, n: int, step: float, columns: int = 1) -> FloatArray:
    """(n, columns) of unit variance, changing over about ``step`` samples."""
    at = np.arange(n) / step + rng.random()
    knots = rng.normal(size=(int(at[-1]) + 2, columns)) * 1.22
    return knots[at.astype(int)] + (at % 1)[:, None] * np.diff(knots, axis=0)[at.astype(int)]


def _complex(rng: Random, *shape: int) -> ComplexArray:
    return np.asarray(rng.normal(size=shape) + 1j * rng.normal(size=shape), complex) / 2**0.5


def background_eeg(rng: Random, n: int, channels: int, rate_hz: float) -> FloatArray:
    """(n, channels) of 1/f sources, waxing rhythms, sensor noise, muscle, blinks and pops."""
    size = fft.next_fast_len(n, True)
    hz = np.maximum(fft.rfftfreq(size, 1 / rate_hz), 1.0)
    slope, alpha_hz = rng.uniform(0.5, 1.0), rng.uniform(8.5, 12)
    restless = rng.uniform(0.4, 1.4)

    def source(spectrum: FloatArray, swing: float, step_s: float) -> FloatArray:
        wave = fft.irfft(spectrum * np.exp(2j * np.pi * rng.random(len(hz))), size)[:n] * size**0.5
        slow = _wander(rng, n, step_s * rate_hz) + 0.7 * _wander(rng, n, 15 * rate_hz)
        return wave * np.exp(restless * swing * slow[:, 0])

    def peak(centre_hz: float, width_hz: float) -> FloatArray:
        return (centre_hz / 10) ** -slope / (1 + ((hz - centre_hz) / width_hz) ** 2)

    waves = [source((hz / 10) ** -slope / (1 + 0.4 * i), 0.12, 1.5) for i in range(channels + 1)]
    alpha = log_uniform(rng, 0.4, 5)
    for strength in (1.0, 0.6, 0.3):
        shape = peak(alpha_hz + rng.normal(0, 0.4), rng.uniform(0.5, 1.5))
        shape += rng.uniform(0, 0.4) * peak(2 * alpha_hz, 2.0)
        waves.append(alpha * strength * source(shape, 0.45, 2.0))
    waves.append(source(log_uniform(rng, 0.1, 1.2) * peak(rng.uniform(15, 26), 3), 0.4, 0.7))
    waves += [source(log_uniform(rng, 0.02, 0.25) * hz / (hz + 20), 0.7, 1.0) for _ in range(2)]
    mixing = rng.normal(size=(len(waves), channels)) + rng.normal(0, 1.5, (len(waves), 1))
    eeg = np.array(waves).T @ mixing
    eeg += (
        rng.normal(size=eeg.shape) * log_uniform(rng, 0.08, 0.6) * rng.lognormal(0, 0.3, channels)
    )
    blink = np.outer(np.hanning(round(0.3 * rate_hz)), rng.normal(1, 0.4, channels))
    for at in rng.integers(0, n - len(blink), rng.poisson(n / rate_hz / 6)):
        if rng.random() < 0.9:
            eeg[at : at + len(blink)] += log_uniform(rng, 1, 15) * blink
        else:
            eeg[at : at + 5, rng.integers(channels)] += rng.normal(0, 10)
    return eeg


def alpha_mixing(eeg: FloatArray, rate_hz: float) -> FloatArray:
    """(channels, channels), which gives independent sources the covariance of this EEG's alpha."""
    band = signal.butter(2, ALPHA_HZ, "band", fs=rate_hz, output="sos")
    alpha = signal.sosfilt(band, eeg[: round(40 * rate_hz)], axis=0)
    return np.linalg.cholesky(alpha.T @ alpha / len(alpha))


@dataclass(frozen=True)
class Responder:
    """A person's response: harmonics with a delay, a scalp pattern, and unreliability."""

    whitener: Whitener  # of their background, to set the strength against
    strength: float  # the fundamental's power in one second, in units of the background's
    harmonic_power: FloatArray
    patterns: FloatArray  # (harmonics, channels, sources)
    delays_s: FloatArray  # (harmonics, sources)
    irregular: float  # how much each frequency and target departs from the shared response
    unsteady: float
    leak: float  # the share of amplitude that unattended targets evoke
    tuning: FloatArray  # the log of the power at each of _TUNING_HZ
    detuning_hz: float  # the standard deviation of free-running flicker about its stated frequency

    @classmethod
    def draw(cls, rng: Random, eeg: FloatArray, rate_hz: float) -> Self:
        """A random person with this background."""
        sample = np.diff(eeg[: round(60 * rate_hz)], axis=0)
        lagged = autocovariance(sample, 16)
        taps = Whitener.fit(lagged, len(sample), rate_hz).taps
        whitener = Whitener(np.diff(taps, axis=0, prepend=0, append=0), rate_hz)
        shape = (len(HARMONICS), eeg.shape[1], 2)
        patterns = rng.normal(size=shape[1:]) + log_uniform(rng, 0.1, 1.2) * rng.normal(size=shape)
        if rng.random() < 0.5:  # the response comes from where the alpha rhythm does
            patterns[:] = np.linalg.solve(
                np.linalg.cholesky(lagged[0]), alpha_mixing(eeg, rate_hz) @ patterns
            )
        harmonic_power = _HARMONIC_POWER * rng.lognormal(-0.1, 0.7, len(HARMONICS))
        harmonic_power[1:] *= log_uniform(rng, 0.01, 0.5) if rng.random() < 0.15 else 1
        usual = 5.5 * min(1, eeg.shape[1] / 8) ** 0.45
        return cls(
            whitener,
            rng.lognormal(np.log(usual), 0.8) if rng.random() < 0.8 else log_uniform(rng, 1, 1000),
            harmonic_power,
            np.linalg.cholesky(lagged[0]) @ patterns * [1, rng.uniform(0.1, 0.9)],
            rng.uniform(0.07, 0.16, 2) + rng.normal(0, 0.01, (len(HARMONICS), 2)),
            log_uniform(rng, 0.07, 0.8),
            rng.uniform(0.1, 1.6),
            rng.uniform(0, 0.3) * (rng.random() < 0.65),
            rng.normal(0, rng.uniform(0, 0.5), len(_TUNING_HZ)),
            log_uniform(rng, 0.03, 0.5) * (rng.random() < 0.15),
        )

    def later(self, rng: Random) -> Self:
        """The same person after the cap has moved a little, or the display's lag has changed."""
        change = log_uniform(rng, 0.03, 0.6)
        moved = (
            self.patterns + change * self.patterns.std() * rng.normal(size=self.patterns.shape) / 2
        )
        lag_s = rng.normal(0, 0.02 if rng.random() < 0.15 else 0.004 * change)
        return replace(self, patterns=moved, delays_s=self.delays_s + lag_s)

    def amplitudes(self, seed: int, flicker: Flicker) -> ComplexArray:
        """(targets, harmonics, channels). The same seed and flicker give the same quirks."""
        rng, hz = np.random.default_rng(seed), harmonics_hz(flicker)
        _, group = np.unique(flicker.frequencies_hz, return_inverse=True)
        quirks = _complex(rng, *hz.shape, 2)[group] + 0.4 * _complex(rng, *hz.shape, 2)
        sources = np.exp(-2j * np.pi * hz[..., None] * self.delays_s) + self.irregular * quirks
        scalp = np.einsum("hcs,khs->khc", self.patterns, sources)
        seen = np.linalg.norm(self.whitener.response(hz) @ scalp[..., None], axis=(2, 3))
        spread = 0.15 + 0.6 * self.irregular
        power = self.strength * self.harmonic_power * rng.lognormal(0, spread, hz.shape)[group]
        power *= np.exp(np.interp(hz[:, :1], _TUNING_HZ, self.tuning))
        power *= 1.3 / (1 + (hz / 50) ** 4) * (hz < 0.48 * self.whitener.rate_hz)
        power *= np.clip(10 / hz[:, :1], 1, 2) ** (
            0.8 * HARMONICS - 1.6
        )  # slow flicker's are richer
        return scalp * (np.sqrt(power / self.whitener.rate_hz) / seen)[..., None]

    def respond(
        self, rng: Random, flicker: Flicker, amplitudes: ComplexArray, cued: int | None, n: int
    ) -> FloatArray:
        """One trial's response (n, channels), from its onset."""
        rate_hz = self.whitener.rate_hz
        time_s = np.arange(n) / rate_hz
        gain, lag = _wander(rng, n, 1.2 * rate_hz, 2).T * self.unsteady
        clock_s = time_s + 0.0015 * lag + rng.normal(0, 0.002)
        if not flicker.phase_locked:
            detuned = rng.normal(0, self.detuning_hz) / np.mean(flicker.frequencies_hz)
            clock_s += rng.random() + detuned * time_s
        gaze_s = 0.08 + rng.exponential(0.3) * (rng.random() < 0.15)
        gain = np.exp(0.25 * gain + rng.normal(0, 0.15)) * np.clip((time_s - gaze_s) / 0.12, 0, 1)
        others = rng.permutation(len(flicker))[:2]
        leak = (
            self.leak
            if cued is not None
            else min(self.leak / 2, (_MOST_AT_REST / self.strength) ** 0.5)
        )
        shares = {int(target): leak * rng.uniform(0.4, 1.2) for target in others}
        if cued is not None:
            shares[cued] = 1.0 if rng.random() > 0.02 * self.unsteady else 0.2
        total = np.zeros((n, amplitudes.shape[2]))
        for target, share in shares.items():
            angle = 2 * np.pi * flicker.frequencies_hz[target] * clock_s
            waves = np.exp(1j * np.outer(angle + np.radians(flicker.phases_deg[target]), HARMONICS))
            total += 2 * share * (waves @ amplitudes[target]).real
        return total * gain[:, None]
