"""From any source to one-second windows of band power, each judged for artefacts."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import tee

import numpy as np

from bci_online.arrays import BoolArray, FloatArray, IntArray
from bci_online.errors import UserError
from bci_online.features.bands import BandPower, differential_entropy
from bci_online.features.electrodes import canonical_labels, frontal_pole
from bci_online.features.rejection import Fault, Rejector
from bci_online.states.units import Notify, apparent_scale, stated_scale
from bci_online.streams.signal import Chunk, SignalInfo, Source

LOWEST_RATE_HZ = 90
_GAP_S, _BURST_GAP_S = 0.1, 1.0
_PLAUSIBLE_DE = (-1.0, 7.0)  # band amplitudes of 0.1 to 250 µV


@dataclass(frozen=True)
class Windows:
    """``power`` (windows, channels, 5) in µV², which is 0 where a channel is flat."""

    channels: tuple[str, ...]
    onsets_s: FloatArray
    power: FloatArray
    faults: IntArray

    @classmethod
    def from_entropy(cls, labels: Sequence[str], entropy: FloatArray) -> "Windows":
        """Clean windows with this DE (windows, channels, 5), computed elsewhere."""
        power = np.exp(2 * entropy.astype(float)) / (2 * np.pi * np.e)
        seconds = np.arange(len(power))
        return cls(channel_names(labels), seconds.astype(float), power, np.zeros_like(seconds))

    def __len__(self) -> int:
        return len(self.power)

    def __getitem__(self, rows: slice | BoolArray) -> "Windows":
        return Windows(self.channels, self.onsets_s[rows], self.power[rows], self.faults[rows])

    @property
    def clean(self) -> BoolArray:
        """Which windows were not rejected."""
        return self.faults == Fault.NONE

    @property
    def level(self) -> float:
        """The median DE, which a wrong unit shifts by ln 1000 or more. NaN if all is flat."""
        alive = self.power[self.power > 0]
        return float(np.median(differential_entropy(alive))) if len(alive) else np.nan

    def pick(self, channels: Sequence[str]) -> "Windows":
        """Only these channels, in this order."""
        columns = [self.channels.index(channel) for channel in channels]
        return replace(self, channels=tuple(channels), power=self.power[:, columns])


def channel_names(labels: Sequence[str]) -> tuple[str, ...]:
    """Standard electrode names where the labels have one, so that recordings can be matched."""
    names = canonical_labels(labels)
    pairs = zip(names, labels, strict=True)
    return tuple(name if name and names.count(name) == 1 else label for name, label in pairs)


def eeg_names(info: SignalInfo) -> tuple[str, ...]:
    """The names of a source's EEG channels."""
    return channel_names([info.labels[column] for column in info.eeg])


def layout(info: SignalInfo, in_microvolts: bool) -> tuple[list[int], Rejector]:
    """The columns to analyse, EEG before EOG, and a rejector for them."""
    if info.rate_hz < LOWEST_RATE_HZ:
        raise UserError(
            f'"{info.name}" is sampled at {info.rate_hz:g} Hz, too slowly for the gamma band. '
            f"State recognition needs at least {LOWEST_RATE_HZ} Hz."
        )
    if not info.eeg:
        raise UserError(f'"{info.name}" has no EEG channel. Check its channel labels and types.')
    columns = info.eeg + [column for column, kind in enumerate(info.kinds) if kind == "eog"]
    eyes = [*range(len(info.eeg), len(columns)), *frontal_pole(eeg_names(info))]
    return columns, Rejector(len(columns), len(info.eeg), eyes, in_microvolts)


def stream_windows(
    source: Source, unit: str | None = None, notify: Notify = warnings.warn
) -> Iterator[Windows]:
    """The windows as soon as they are whole. How the samples were chunked makes no difference.

    ``unit`` replaces the source's own. With neither, the first seconds are held back until their
    amplitude has shown the unit, and ``notify`` is told which.
    """
    info = source.info
    scale = stated_scale(info, unit)
    columns, rejector = layout(info, in_microvolts=True)
    names, band_power = eeg_names(info), BandPower(info.rate_hz)
    chunks = (item for item in source.feed() if isinstance(item, Chunk))
    batches: Iterator[tuple[FloatArray, FloatArray]] = (
        (band_power(samples)[:, columns], times_s)
        for samples, times_s in _seconds(chunks, round(info.rate_hz))
    )
    if scale is None:
        batches, ahead = tee(batches)
        seconds = (second[: len(names)] for power, _ in ahead for second in power)
        scale = apparent_scale(info.name, seconds, notify)
        del ahead, seconds  # or the tee would keep every batch for them
    for power, times_s in batches:
        power, faults = rejector(power * scale**2)
        faults[_has_gap(times_s, info.rate_hz)] = Fault.GAP
        yield Windows(names, times_s[:, 0].copy(), power, faults)


def all_windows(source: Source, unit: str | None = None, notify: Notify = warnings.warn) -> Windows:
    """The windows of a whole source."""
    parts = list(stream_windows(source, unit, notify))
    if not parts:
        raise UserError(f'"{source.info.name}" holds under a second of EEG. Use a longer one.')
    windows = joined(parts)
    if windows.level < _PLAUSIBLE_DE[0] or windows.level > _PLAUSIBLE_DE[1]:
        notify(
            f'The amplitude of "{source.info.name}" is implausible for EEG. '
            "If its unit is wrong, give --unit."
        )
    return windows


def joined(parts: Sequence[Windows]) -> Windows:
    """One after another."""
    return Windows(
        parts[0].channels,
        np.concatenate([part.onsets_s for part in parts]),
        np.concatenate([part.power for part in parts]),
        np.concatenate([part.faults for part in parts]),
    )


def _seconds(chunks: Iterable[Chunk], length: int) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Samples (windows, length, channels) and their stamps (windows, length)."""
    held: list[Chunk] = []
    count = 0
    for chunk in chunks:
        held.append(chunk)
        count += len(chunk.times_s)
        if count < length:
            continue
        samples = np.ascontiguousarray(np.concatenate([part.samples for part in held]), float)
        times_s = np.concatenate([part.times_s for part in held])
        whole, count = count - count % length, count % length
        held = [Chunk(samples[whole:], times_s[whole:])]
        times_s = times_s[:whole].reshape(-1, length)
        yield samples[:whole].reshape(*times_s.shape, -1), times_s


def _has_gap(times_s: FloatArray, rate_hz: float) -> BoolArray:
    """Where stamps come in bursts, a short pause between them is no gap."""
    steps_s = np.abs(np.diff(times_s))
    bursts = (steps_s < 0.5 / rate_hz).mean(axis=1) > 0.5
    return steps_s.max(axis=1) > np.where(bursts, _BURST_GAP_S, _GAP_S)
