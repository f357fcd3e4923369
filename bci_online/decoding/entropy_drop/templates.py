"""Each target's phase-locked response, by Bayesian ridge regression on the shared bases.

Every group of basis functions has its own prior variance, fitted by maximising the evidence
(MacKay 1992), so a part that a person does not show is shrunk away. What the shared parts miss is
added as harmonics per frequency and per target.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg

from bci_online.arrays import FloatArray, IntArray
from bci_online.decoding.entropy_drop.bases import GROUPS, Group, basis, drives
from bci_online.decoding.epochs import harmonics_hz, highest_hz
from bci_online.decoding.flicker import Flicker
from bci_online.features.whitening import ComplexArray, Whitener

LOCKED_S = 8.0  # later, a dropped frame or a slightly wrong refresh rate has moved the phase
_TIERS = (0, 1, 2, 4, 8)  # spatial components that share their prior variances
_STARTING_POWER = 0.002
_MARGIN_S = 0.25  # for a change of whitener to ring out
_SPAN_STEP = 128


@dataclass(frozen=True)
class Stretch:
    """The weighted sum of whitened trials (n, channels) of one target at the same latency."""

    flicker: Flicker
    target: int
    first: int
    total: FloatArray
    weight: float


@dataclass
class _Harmonics:
    """One flicker's data and bases, projected on each target's harmonics."""

    data: ComplexArray
    bases: ComplexArray
    samples: FloatArray


class TemplateModel:
    """Add stretches, ``solve``, then ``predict``."""

    def __init__(self, whitener: Whitener, flickers: Sequence[Flicker]) -> None:
        self._whitener, self._rate_hz = whitener, whitener.rate_hz
        names = {name for flicker in flickers for name in drives(flicker, self._rate_hz, 16)}
        self._groups = [group for group in GROUPS if group.drive in names]
        sizes = [basis(group, self._rate_hz).shape[1] for group in self._groups]
        self._group_of = np.repeat(np.arange(len(sizes)), sizes)
        self._gram = np.zeros((sum(sizes), sum(sizes)))
        self._moments = np.zeros((sum(sizes), whitener.taps.shape[1]))
        self._weights = np.zeros_like(self._moments)
        self._rotation = np.eye(self._moments.shape[1])
        self._samples = 0.0
        self._variances: list[FloatArray] = []
        self._harmonics: dict[Flicker, _Harmonics] = {}
        self._spectra: dict[tuple[Flicker, int], ComplexArray] = {}

    def covers(self, flicker: Flicker) -> bool:
        """Whether the model has a group for each of this flicker's drives."""
        return set(drives(flicker, self._rate_hz, 16)) <= {group.drive for group in self._groups}

    def add(self, stretch: Stretch) -> None:
        """Add to the normal equations."""
        flicker, target, n = stretch.flicker, stretch.target, len(stretch.total)
        trains = drives(flicker, self._rate_hz, stretch.first + n)
        design = np.hstack([self._design(group, trains, stretch) for group in self._groups])
        self._gram += stretch.weight * (design.T @ design)
        self._moments += design.T @ stretch.total
        self._samples += stretch.weight * n
        if flicker not in self._harmonics:
            shape = harmonics_hz(flicker).shape
            data, bases = (np.zeros((*shape, size), complex) for size in self._moments.shape[::-1])
            self._harmonics[flicker] = _Harmonics(data, bases, np.zeros(len(flicker)))
        sums = self._harmonics[flicker]
        waves = self._waves(flicker, stretch.first + np.arange(n), [target])[0].conj()
        sums.data[target] += waves @ stretch.total
        sums.bases[target] += stretch.weight * (waves.real @ design + 1j * (waves.imag @ design))
        sums.samples[target] += stretch.weight * n

    def solve(self, rounds: int) -> None:
        """Update the prior variances this many times, and find the posterior mean."""
        tiers = [slice(a, b) for a, b in pairwise(_TIERS) if a < self._moments.shape[1]]
        if not self._variances:
            power = np.bincount(self._group_of, np.diag(self._gram)) / self._samples
            self._variances = [_STARTING_POWER / np.maximum(power, 1e-6) for _ in tiers]
            self._weights = self._posterior(self._variances[0], self._moments)[0]
        explained = self._moments.T @ self._weights
        self._rotation = np.linalg.eigh(explained + explained.T)[1][:, ::-1]
        moments = self._moments @ self._rotation
        weights = np.zeros_like(moments)
        for tier, variances in zip(tiers, self._variances, strict=True):
            weights[:, tier], determined = self._posterior(variances, moments[:, tier])
            for _ in range(rounds):
                size = np.bincount(self._group_of, (weights[:, tier] ** 2).mean(axis=1))
                count = np.maximum(np.bincount(self._group_of, determined), 1e-9)
                variances[:] = np.maximum(size / count, 1e-9)
                weights[:, tier], determined = self._posterior(variances, moments[:, tier])
        self._weights = weights @ self._rotation.T
        self._spectra.clear()

    def seconds_of(self, flicker: Flicker) -> float:
        """How much has been seen of each of this flicker's targets, on average."""
        sums = self._harmonics.get(flicker)
        return float(sums.samples.mean()) / self._rate_hz if sums else 0.0

    def span(self, stop: int) -> int:
        """The length of templates that reach sample ``stop``."""
        return _SPAN_STEP * int(np.ceil((stop + _MARGIN_S * self._rate_hz) / _SPAN_STEP))

    def predict(
        self, flicker: Flicker, span: int, whitener: Whitener, rows: list[int]
    ) -> ComplexArray:
        """Templates' spectra (targets, bins, outputs) through a whitener of channels ``rows``."""
        if (flicker, span) not in self._spectra:
            if len(self._spectra) >= 32:
                self._spectra.clear()
            spectra = fft.rfft(self._whitened(flicker, span), axis=1).transpose(1, 2, 0)
            transfer = fft.rfft(self._whitener.taps, span, axis=0)
            self._spectra[flicker, span] = np.linalg.solve(transfer, spectra)
        seen = fft.rfft(whitener.taps, span, axis=0) @ self._spectra[flicker, span][:, rows]
        return seen.transpose(2, 0, 1)

    def _whitened(self, flicker: Flicker, span: int) -> FloatArray:
        trains = drives(flicker, self._rate_hz, span)
        size = fft.next_fast_len(span + round(1.2 * self._rate_hz), True)
        used = [i for i, group in enumerate(self._groups) if group.drive in trains]
        inputs = [fft.rfft(trains[self._groups[i].drive], size).T for i in used]
        kernels = [
            fft.rfft(
                basis(self._groups[i], self._rate_hz) @ self._weights[self._group_of == i],
                size,
                axis=0,
            )
            for i in used
        ]
        shared = fft.irfft(np.stack(inputs, axis=2) @ np.stack(kernels, axis=1), size, axis=0)
        templates = shared[:span].transpose(1, 0, 2)
        if flicker in self._harmonics:
            waves = self._waves(flicker, np.arange(span), list(range(len(flicker))))
            templates = templates + 2 * (waves.transpose(0, 2, 1) @ self._missed(flicker)).real
        return templates

    def _missed(self, flicker: Flicker) -> ComplexArray:
        """The amplitudes (targets, harmonics, channels) left by the shared parts, shrunk."""
        sums = self._harmonics[flicker]
        left = (sums.data - sums.bases @ self._weights) @ self._rotation
        hz = np.array(flicker.frequencies_hz)
        amplitudes = np.zeros_like(left)
        for together in (hz == hz[:, None], np.eye(len(hz))):
            samples = (together @ sums.samples)[:, None, None]
            total = np.tensordot(together, left - sums.samples[:, None, None] * amplitudes, 1)
            independent = ((samples.ravel() > 0) / together.sum(axis=1)).sum()
            excess = (np.abs(total) ** 2).sum(axis=0) - (1 + independent**-0.5) * samples.sum()
            variance = np.maximum(excess, 0) / (samples**2).sum()
            amplitudes += total * variance / (1 + samples * variance)
        return amplitudes @ self._rotation.T

    def _waves(self, flicker: Flicker, samples: IntArray, targets: list[int]) -> ComplexArray:
        """(targets, harmonics, samples), and zero beyond the band."""
        hz = harmonics_hz(flicker)[targets, :, None]
        phases = np.radians(flicker.phases_deg)[targets, None, None]
        first = np.exp(1j * (2 * np.pi * hz[:, :1] * samples / self._rate_hz + phases))
        return (hz < highest_hz(self._rate_hz)) * first.repeat(hz.shape[1], axis=1).cumprod(axis=1)

    def _design(self, group: Group, trains: dict[str, FloatArray], stretch: Stretch) -> FloatArray:
        functions = basis(group, self._rate_hz)
        if group.drive not in trains:
            return np.zeros((len(stretch.total), functions.shape[1]))
        train = np.concatenate([np.zeros(len(functions) - 1), trains[group.drive][stretch.target]])
        lagged = sliding_window_view(train[stretch.first :], len(functions))
        return np.ascontiguousarray(lagged) @ functions[::-1].copy()

    def _posterior(
        self, variances: FloatArray, moments: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The mean weights, and how well the data determine each, from 0 to 1."""
        spread = np.sqrt(variances[self._group_of])[:, None]
        precision = spread * self._gram * spread.T + np.eye(len(spread))
        root = linalg.lapack.dtrtri(linalg.cholesky(precision, check_finite=False))[0]
        return spread * (root @ (root.T @ (spread * moments))), 1 - (root**2).sum(axis=1)
