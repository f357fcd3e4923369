"""Whatever MNE reads, and BIDS, as a recording. Samples stay on disk until they are fed."""

import statistics
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import mne
import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import channels, edf, table
from bci_online.recordings.mne_files import open_file
from bci_online.recordings.options import ReadOptions
from bci_online.recordings.recording import CHUNK_S, Contents, Recording
from bci_online.recordings.triggers import merged, trigger_markers
from bci_online.streams.channels import describe, is_trigger, microvolts_per_unit
from bci_online.streams.signal import Chunk, Marker, SignalInfo

_JOINS = ("New Segment/", "boundary", "EDGE boundary")  # BrainVision's, EEGLAB's and MNE's
_UNITS = {1: "V", 1e-3: "mV", 1e-6: "uV", 1e-9: "nV"}
_IN_MICROVOLTS = (".set", ".cnt", ".raw", ".mff")
_BLOCK_VALUES = 2_000_000
_EPOCH_GAP_S = 1.0  # between epochs, so that no window reaches from one into the next
_TYPED = ("FIF", "FIF epochs", "BIDS")  # in other formats, MNE calls most channels EEG
_CODE_TOLERANCE = 0.2
_BIOSEMI_HIGH_BYTE = 0xFF00
_BIOSEMI_CODE_MASK = 0xFFFF  # the bits above are the amplifier's status


def mne_contents(path: Path, options: ReadOptions) -> Contents:
    """Open the file, and find its markers and how much of it is whole."""
    line = edf.timeline(path) if path.suffix.lower() in edf.SUFFIXES else None
    if line and not line.has_signals:
        events = merged((Marker(onset_s, text) for onset_s, _, text in line.events), [])
        problem = (
            f"{path} holds markers and no EEG. Give the EEG's file, and this as --marker-file."
        )
        return Contents(path.suffix[1:].upper(), (), events, (), None, problem)
    raw, file_format, notes = open_file(path)
    if is_epochs := isinstance(raw, mne.BaseEpochs):
        notes.append(f"The file holds {len(raw)} epochs. They are read {_EPOCH_GAP_S:g} s apart.")
        raw, line = _end_to_end(raw)
    else:
        line = _timeline(raw, line, file_format)
    rate_hz = float(raw.info["sfreq"])
    count = _readable(raw)
    if count == 0:
        raise UserError(f"{path} is cut short before its first sample. Look for another copy.")
    info, factors, decided = _info(path, raw, file_format, options, count)
    if (missing_s := line.promised_s - count / rate_hz) > 0.5 / rate_hz:
        notes = [
            f"The file is truncated: {missing_s:.1f} s of {line.promised_s:.1f} s are missing. "
            "All that is whole was read."
        ]
    notes += decided
    markers, skips = [], []
    for onset_s, duration_s, text in line.events:
        if text == "BAD_ACQ_SKIP":  # MNE fills in what was not recorded
            skips.append((round(onset_s * rate_hz), round((onset_s + duration_s) * rate_hz)))
        else:
            markers.append(Marker(onset_s, text))
    skipped = sum(min(stop, count) - min(start, count) for start, stop in skips)
    gaps = len(skips) * bool(skipped) + np.count_nonzero(np.diff(line.pauses_s))
    if gaps and not is_epochs:
        lost_s = skipped / rate_hz + line.pauses_s[-1]
        notes.append(f"The EEG has {gaps} gap(s), {lost_s:.1f} s in all.")
    if joins := sum(marker.text in _JOINS and marker.time_s > 0 for marker in markers):
        notes.append(
            f"The EEG has {joins} join(s) of separate stretches; times run on across them."
        )
    marked = map(raw.ch_names.index, raw.info["bads"])
    if bad := sorted(column for column in marked if info.kinds[column] != "other"):
        names = ", ".join(info.labels[column] for column in bad)
        notes.append(f"The file marks {names} as bad. Bad channels are read as 0 and not decoded.")
    picks = _trigger_channels(raw, file_format, options)
    triggers = _triggers(path, raw, picks, factors, count, line)
    recording = Recording(
        path,
        info,
        merged([] if options.marker_column else markers, triggers),
        int(count - skipped),
        count / rate_hz + float(line.pauses_s[-1]),
        partial(_blocks, raw, count, skips, line, factors, bad),
        tuple(notes),
        raw.info["line_freq"],
    )
    return Contents.of(file_format, recording)


def _end_to_end(epochs: mne.BaseEpochs) -> tuple[mne.io.BaseRaw, edf.Timeline]:
    """Epochs one after another, each with a marker at its time 0."""
    raw = mne.io.RawArray(np.hstack(epochs.get_data(copy=False)), epochs.info, verbose="error")
    length_s = len(epochs.times) / epochs.info["sfreq"]
    names = {code: name for name, code in epochs.event_id.items()}
    events = [
        (number * (length_s + _EPOCH_GAP_S) - float(epochs.tmin), 0.0, str(names[code]))
        for number, code in enumerate(epochs.events[:, 2])
    ]
    pauses_s = _EPOCH_GAP_S * np.arange(len(events), dtype=float)
    return raw, edf.Timeline(length_s * len(events), length_s, pauses_s, events)


def _info(
    path: Path, raw: mne.io.BaseRaw, file_format: str, options: ReadOptions, count: int
) -> tuple[SignalInfo, FloatArray, list[str]]:
    """The channels, the factors that take MNE's values back to the file's unit, and notes."""
    names, (units, gains) = raw.ch_names, _units(path, raw, file_format, options)
    types = list(map(channels.channel_type, names, raw.get_channel_types()))
    if options.marker_column:
        types[channels.position(options.marker_column, names, "--marker-column")] = "stim"
    info = describe(path.name, raw.info["sfreq"], names, types, units)
    scales = [microvolts_per_unit(unit) for unit in units]
    notes: list[str] = []
    if options.channels:
        info = info.with_eeg(channels.positions(options.channels, info.labels))
    else:
        stop = min(count, round(CHUNK_S * info.rate_hz))
        info, notes = channels.sorted_out(
            info, lambda: _read(raw, 0, stop).T / gains, typed=file_format in _TYPED
        )
    usual = statistics.mode([scales[column] for column in info.eeg if scales[column]] or [None])
    to_usual = [
        scale / usual if scale and usual and kind != "other" else 1.0
        for scale, kind in zip(scales, info.kinds, strict=True)
    ]
    return replace(info, microvolts_per_unit=usual), to_usual / gains, notes


def _units(
    path: Path, raw: mne.io.BaseRaw, file_format: str, options: ReadOptions
) -> tuple[list[str], FloatArray]:
    """Each channel's unit in the file, and what MNE multiplies its values by."""
    suffix = path.suffix.lower()
    if suffix in (*edf.SUFFIXES, ".gdf"):
        stated = edf.units(path)
    elif suffix in (".vhdr", ".ahdr"):
        stated = [(_UNITS[channel["range"]], channel["range"]) for channel in raw.info["chs"]]
    else:
        in_microvolts = suffix in _IN_MICROVOLTS or (
            file_format == "FIF epochs" and not options.unit
        )
        stated = [("uV", 1e-6) if in_microvolts else ("V", 1.0)] * len(raw.ch_names)
    sidecar = path.with_name(f"{path.name.rpartition('_')[0]}_channels.tsv")
    listed = {}
    if file_format == "BIDS" and sidecar.is_file():
        rows = table.records(sidecar, str.lower, "name", table.HEAD_ROWS + len(stated)).rows
        listed = {cells.get("name"): cells.get("units", "") for _, cells in rows}
    units, gains = [], []
    for name, kind, (unit, gain) in zip(raw.ch_names, raw.get_channel_types(), stated, strict=True):
        units.append(unit or listed.get(name, ""))
        gains.append(1.0 if kind == "stim" else gain)
    return units, np.array(gains, float)


def _timeline(raw: mne.io.BaseRaw, line: edf.Timeline | None, file_format: str) -> edf.Timeline:
    events = [
        (float(event["onset"] - raw.first_time), float(event["duration"]), event["description"])
        for event in raw.annotations
    ]
    if line is None:
        return edf.Timeline(raw.n_times / raw.info["sfreq"], 1.0, np.zeros(1), events)
    return replace(line, events=events) if file_format == "BIDS" and events else line


def _readable(raw: mne.io.BaseRaw) -> int:
    """How many samples can be read: fewer than ``n_times`` if the file is cut."""

    def fails(index: int) -> bool:
        try:
            _read(raw, index, index + 1)
        except UserError:
            return True
        return False

    count = int(raw.n_times)
    return bisect_left(range(count), True, key=fails) if count and fails(count - 1) else count


def _read(raw: mne.io.BaseRaw, start: int, stop: int, picks: list[int] | None = None) -> FloatArray:
    try:
        return raw.get_data(picks, start, stop, verbose="error")
    except Exception:
        raise UserError(
            f"{raw.filenames[0]} is damaged after {start / raw.info['sfreq']:.1f} s. "
            "Look for another copy."
        ) from None


def _spans(raw: mne.io.BaseRaw, count: int) -> list[tuple[int, int]]:
    size = _BLOCK_VALUES // len(raw.ch_names)
    return [(start, min(count, start + size)) for start in range(0, count, size)]


def _trigger_channels(raw: mne.io.BaseRaw, file_format: str, options: ReadOptions) -> list[int]:
    names = raw.ch_names
    if options.marker_column:
        return [channels.position(options.marker_column, names, "--marker-column")]
    if file_format.startswith(("EGI", "Mff")) or file_format.endswith("epochs"):
        return []  # MNE has made events of them already
    types = map(channels.channel_type, names, raw.get_channel_types())
    picks = [i for i, kind in enumerate(types) if is_trigger(names[i], kind)]
    # Neuromag's STI 001 to 016 are the single bits of its summed channel.
    return [i for i in picks if names[i] in ("STI 014", "STI101")] or picks


def _triggers(
    path: Path,
    raw: mne.io.BaseRaw,
    picks: list[int],
    factors: FloatArray,
    count: int,
    line: edf.Timeline,
) -> list[Marker]:
    if not picks:
        return []
    codes = np.hstack([_read(raw, start, stop, picks) for start, stop in _spans(raw, count)])
    codes *= factors[picks, None]
    if path.suffix.lower() in edf.SUFFIXES:  # whole codes come back a little off from its scaling
        near = (np.abs(codes - np.round(codes)) < _CODE_TOLERANCE).all(axis=1)
        codes[near] = np.round(codes[near])
    else:
        codes = np.round(codes, 4)
    if path.suffix.lower() == ".bdf":
        codes = np.array([_biosemi_codes(row) for row in codes])
    rate_hz = raw.info["sfreq"]
    times_s = line.sample_times(np.arange(count), rate_hz)
    return [marker for row in codes for marker in trigger_markers(row, times_s, rate_hz)]


def _biosemi_codes(status: FloatArray) -> FloatArray:
    """Without the amplifier's own bits, and without inputs 9 to 16 where they idle high."""
    codes = status.astype(np.int64) & _BIOSEMI_CODE_MASK
    without = codes & ~(np.bitwise_and.reduce(codes) & _BIOSEMI_HIGH_BYTE)
    all_high = (codes & _BIOSEMI_HIGH_BYTE == _BIOSEMI_HIGH_BYTE).all()
    return (without if all_high or np.mean(without == 0) > 0.5 else codes).astype(float)


def _blocks(
    raw: mne.io.BaseRaw,
    count: int,
    skips: list[tuple[int, int]],
    line: edf.Timeline,
    factors: FloatArray,
    bad: list[int],
) -> Iterator[Chunk]:
    for start, stop in _spans(raw, count):
        index = np.arange(start, stop)
        recorded = np.ones(len(index), bool)
        for first, last in skips:
            recorded[max(0, first - start) : max(0, last - start)] = False
        samples = _read(raw, start, stop).T[recorded]
        samples *= factors
        samples[:, bad] = 0  # flat, and so left out, but still in place for a model that has them
        yield Chunk(samples, line.sample_times(index[recorded], raw.info["sfreq"]))
