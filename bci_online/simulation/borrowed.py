"""A head borrowed from a recording: a real person's resting EEG, scalp patterns and strength."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import linalg, signal

from bci_online.arrays import FloatArray
from bci_online.decoding.online.front_end import band_filter, decoded_columns
from bci_online.errors import UserError
from bci_online.features.filters import CausalFilter, decimation
from bci_online.features.whitening import ComplexArray
from bci_online.recordings.reader import read
from bci_online.recordings.recording import Recording
from bci_online.recordings.targets import TargetsFile, load_targets
from bci_online.simulation.head import HARMONICS
from bci_online.streams.signal import Chunk

BEST_OVER_RECORDED = 2.0  # the best interface over the recording's best target; assumed
LEAST_REST_S, _MOST_S = 12.0, 3600.0
_EARLY_SHARE = 1 / 3  # of the rest is played only before the first trial, and the remainder after
_PIECE_S, _FADE_S = 2.0, 0.25
_AFTERMATH_S = 1.0  # after flicker, the EEG is not yet at rest
_SEGMENT_S = 4.0  # longer trials are measured in parts
_SMOOTHING_HZ = 1.5
_RMS_UV = 10.0  # published units cannot be trusted, and no measure here depends on them


@dataclass(frozen=True, eq=False)
class Donor:
    """What one recording lends. ``rest`` holds pieces (pieces, samples, channels) in time order."""

    labels: tuple[str, ...]
    rate_hz: float
    rest: FloatArray
    densities: ComplexArray  # (frequencies 1 Hz apart, channels, channels)
    patterns: ComplexArray
    strengths: FloatArray

    @classmethod
    def of(cls, path: Path | str, targets: TargetsFile | Path | str) -> Self:
        """Read a recording of cued SSVEP trials, whose markers the targets file explains."""
        targets = targets if isinstance(targets, TargetsFile) else load_targets(targets)
        recording = read(path, options=targets)
        eeg, times_s, columns, rate_hz = _samples(recording)
        cues = [(m.time_s, known) for m in recording.markers if (known := targets.match(m.text))]

        def cut(spans_s: Sequence[tuple[float, float]], seconds: float) -> FloatArray:
            n = round(seconds * rate_hz)
            starts = (np.searchsorted(times_s, span_s) for span_s in spans_s)
            pieces = [eeg[at : at + n] for a, b in starts for at in range(a, b - n + 2, n)]
            return np.array([p for p in pieces if len(p) == n]).reshape(-1, n, len(columns))

        if not any(marker != targets.rest_marker for _, marker in cues):
            raise UserError(f"{path}: {targets.no_match_error(m.text for m in recording.markers)}")
        resting_s = _resting(cues, targets, times_s[-1])
        rest = cut(resting_s, _PIECE_S)
        if len(rest) * _PIECE_S < LEAST_REST_S:
            raise UserError(
                f"{path} has {len(rest) * _PIECE_S:g} s of EEG without flicker, and a borrowed "
                f"participant needs {LEAST_REST_S:g} s. Use a recording with rest trials or pauses."
            )
        densities = cross_spectra(rest, rate_hz, targets.mains_hz)
        seconds, found = min(_SEGMENT_S, targets.stop_s - targets.start_s), []
        for target in targets.targets:
            own = [(s + targets.start_s, s + targets.stop_s) for s, m in cues if m == target.marker]
            if len(segments := cut(own, seconds)) > 1:
                found.append(_response(segments, rate_hz, target.frequency_hz, densities))
        if not found:
            raise UserError(f"{path} has no target with two whole trials. Check the targets file.")
        patterns, strengths = max(found, key=lambda response: response[1].sum())
        gain = _RMS_UV / np.median(rest.std(axis=(0, 1)))
        labels = tuple(recording.info.labels[column] for column in columns)
        strengths = BEST_OVER_RECORDED * strengths
        return cls(labels, rate_hz, gain * rest, gain**2 * densities, patterns, strengths)


class BorrowedHead:
    """Plays a donor's resting EEG in pieces, in a random order and with cross-fades."""

    def __init__(self, donor: Donor, seed: int) -> None:
        self.labels, self.rate_hz = donor.labels, donor.rate_hz
        self.patterns, self.strengths = donor.patterns, donor.strengths
        self._densities, self._random = donor.densities, np.random.default_rng([seed, 9])
        self._pools = np.split(donor.rest, [round(_EARLY_SHARE * len(donor.rest))])
        self._unplayed: list[list[int]] = [[], []]
        quarter = np.linspace(0, np.pi / 2, round(_FADE_S * self.rate_hz))[:, None]
        self._rise, self._fall = np.sin(quarter), np.cos(quarter)  # so that the power stays even
        self._ready = np.zeros((len(quarter), len(self.labels)))

    def draw(self, count: int, *, flickered: bool) -> FloatArray:
        pool, unplayed, fade = self._pools[flickered], self._unplayed[flickered], len(self._rise)
        while len(self._ready) < count + fade:
            unplayed += [] if unplayed else self._random.permutation(len(pool)).tolist()
            piece = pool[unplayed.pop()] * self._random.choice([-1, 1])
            joint = self._ready[-fade:] * self._fall + piece[:fade] * self._rise
            self._ready = np.vstack([self._ready[:-fade], joint, piece[fade:]])
        drawn, self._ready = self._ready[:count].copy(), self._ready[count:]
        return drawn

    def density(self, frequency_hz: float) -> ComplexArray:
        return spectrum_at(self._densities, frequency_hz)


def _samples(recording: Recording) -> tuple[FloatArray, FloatArray, list[int], float]:
    """The working channels over the visual cortex without drift, their times, columns and rate."""
    info = recording.info
    if recording.duration_s > _MOST_S:
        raise UserError(f"{recording.path} is over an hour long. Borrow from a part of it.")
    band_filter(info.rate_hz, None)  # refuses a rate that is too low
    columns, factor = decoded_columns(info), decimation(info.rate_hz)
    steady = CausalFilter(info.rate_hz, mains_hz=0, band_hz=(1.0, np.inf), factor=factor)
    chunks = (item for item in recording.feed() if isinstance(item, Chunk))
    parts = [(steady(chunk.samples[:, columns]), chunk.times_s) for chunk in chunks]
    eeg, times_s = (np.concatenate(part) for part in zip(*parts, strict=True))
    if not (alive := eeg.std(axis=0) > 1e-4 * np.median(eeg.std(axis=0))).any():
        raise UserError(f"Every channel of {recording.path} is flat. Use another recording.")
    return eeg[:, alive], times_s[::factor], np.array(columns)[alive].tolist(), steady.rate_hz


def _resting(
    cues: list[tuple[float, str]], targets: TargetsFile, end_s: float
) -> list[tuple[float, float]]:
    """The rest trials, with the pauses between those in a row; without any, all the pauses."""
    following = [*cues[1:], (end_s, "")]
    rests = [
        (start_s, next_s if later == marker else start_s + targets.stop_s)
        for (start_s, marker), (next_s, later) in zip(cues, following, strict=True)
        if marker == targets.rest_marker
    ]
    ends_s = [0.0] + [start_s + targets.stop_s for start_s, _ in cues]
    starts_s = [start_s for start_s, _ in cues] + [end_s]
    joined = rests[:1]
    for start_s, stop_s in rests[1:]:
        joined += [(joined.pop()[0] if joined[-1][1] == start_s else start_s, stop_s)]
    return joined or [(a + _AFTERMATH_S, b) for a, b in zip(ends_s, starts_s, strict=True)]


def cross_spectra(pieces: FloatArray, rate_hz: float, mains_hz: float | None) -> ComplexArray:
    """Cross-spectra at every whole hertz, smoothed over frequency and blind to the mains."""
    taper = signal.windows.tukey(pieces.shape[1], 0.5)
    spectra = np.fft.rfft(pieces * taper[:, None], axis=1) / np.linalg.norm(taper)
    cross = np.einsum("pfa,pfb->fab", spectra, spectra.conj(), optimize=True) / len(pieces)
    bins_hz = np.fft.rfftfreq(pieces.shape[1], 1 / rate_hz)
    weights = np.exp(-0.5 * ((np.arange(rate_hz / 2 + 1)[:, None] - bins_hz) / _SMOOTHING_HZ) ** 2)
    for hum_hz in (mains_hz,) if mains_hz else (50, 60):
        weights *= abs(bins_hz - hum_hz) > 1.2
    smooth = np.tensordot(weights / weights.sum(axis=1, keepdims=True), cross, 1)
    loading = 1e-4 * np.einsum("faa->f", smooth) / cross.shape[1]  # for an average reference
    return np.asarray(smooth + loading[:, None, None] * np.eye(cross.shape[1]))


def spectrum_at(densities: ComplexArray, frequency_hz: float) -> ComplexArray:
    below = min(int(frequency_hz), len(densities) - 2)
    share = min(1.0, frequency_hz - below)
    return np.asarray((1 - share) * densities[below] + share * densities[below + 1])


def _response(
    segments: FloatArray, rate_hz: float, frequency_hz: float, densities: ComplexArray
) -> tuple[ComplexArray, FloatArray]:
    """Each harmonic's pattern, the top generalised eigenvector against the rest, and strength.

    The eigenvalue would flatter, so each segment is measured with a filter from the others.
    """
    count, n, _ = segments.shape
    taper = signal.windows.tukey(n, 0.2)
    patterns, strengths = [], []
    for hz in HARMONICS * frequency_hz:
        wave = np.exp(-2j * np.pi * hz * np.arange(n) / rate_hz) * taper / np.linalg.norm(taper)
        found, noise = wave @ segments, spectrum_at(densities, hz)
        whole, *filters = (
            linalg.eigh(some.T @ some.conj(), noise)[1][:, -1]
            for some in (found, *(np.delete(found, k, axis=0) for k in range(count)))
        )
        patterns.append(noise @ whole)
        excess = np.mean(abs((np.conj(filters) * found).sum(axis=1)) ** 2) - 1
        strengths.append(max(excess, 0) * rate_hz / n * (hz < rate_hz / 2))
    return np.array(patterns), np.array(strengths)
