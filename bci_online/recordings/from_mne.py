"""Whatever MNE reads, and BIDS, as a recording. Samples stay on disk until they are fed."""

import re
import shutil
import statistics
import tempfile
import warnings
import weakref
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import mne
import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import edf
from bci_online.recordings.recording import Contents, Recording
from bci_online.recordings.triggers import merged, trigger_markers
from bci_online.streams.channels import describe, is_trigger, microvolts_per_unit
from bci_online.streams.signal import Chunk, Marker, SignalInfo

_JOINS = ("New Segment/", "boundary", "EDGE boundary")  # BrainVision's, EEGLAB's and MNE's
_UNITS = {1: "V", 1e-3: "mV", 1e-6: "uV", 1e-9: "nV"}
_BLOCK_VALUES = 2_000_000
_BIOSEMI_CODE_MASK = 0xFFFF  # the bits above are the amplifier's status


def mne_contents(path: Path) -> Contents:
    """Open the file, and find its markers and how much of it is whole."""
    raw, file_format, notes = _open(path)
    rate_hz = float(raw.info["sfreq"])
    info, factors = _info(path, raw)
    count = _readable(raw)
    if count == 0:
        raise UserError(f"{path} is cut short before its first sample. Look for another copy.")
    line = _timeline(path, raw, file_format)
    if (missing_s := line.promised_s - count / rate_hz) > 0.5 / rate_hz:
        notes = [
            f"The file is truncated: {missing_s:.1f} s of {line.promised_s:.1f} s are missing. "
            "All that is whole was read."
        ]
    markers, skips = [], []
    for onset_s, duration_s, text in line.events:
        if text == "BAD_ACQ_SKIP":  # MNE fills in what was not recorded
            skips.append((round(onset_s * rate_hz), round((onset_s + duration_s) * rate_hz)))
        else:
            markers.append(Marker(onset_s, text))
    skipped = sum(min(stop, count) - min(start, count) for start, stop in skips)
    if gaps := len(skips) * bool(skipped) + np.count_nonzero(np.diff(line.pauses_s)):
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
    recording = Recording(
        path,
        info,
        merged(markers, _triggers(path, raw, count, line)),
        int(count - skipped),
        count / rate_hz + float(line.pauses_s[-1]),
        partial(_blocks, raw, count, skips, line, factors, bad),
        tuple(notes),
        raw.info["line_freq"],
    )
    return Contents.of(file_format, recording)


def _open(path: Path) -> tuple[mne.io.BaseRaw, str, list[str]]:
    in_bids = path.name.startswith("sub-") and path.resolve().parent.name == "eeg"
    in_bids = in_bids and any(path.parent.glob("*.tsv"))
    # Latin-1 takes any bytes, so no annotation stops MNE. The texts come from ``edf.timeline``.
    is_edf = path.suffix.lower() in edf.SUFFIXES
    options = {"encoding": "latin1"} if is_edf else {}
    with warnings.catch_warnings(record=True) as caught, mne.utils.catch_logging("warning"):
        warnings.simplefilter("always")
        try:
            if in_bids:
                import mne_bids

                bids_path = mne_bids.get_bids_path_from_fname(path.absolute(), check=False)
                raw = mne_bids.read_raw_bids(bids_path, options)
            else:
                raw = mne.io.read_raw(path, **options)
            if path.suffix == ".gz":  # or MNE would unpack it from the start for every block
                weakref.finalize(raw, shutil.rmtree, scratch := tempfile.mkdtemp(), True)
                raw.load_data(memmap=Path(scratch, "samples"))
        except Exception as error:  # MNE's readers raise all kinds on a damaged file
            reason = str(error).strip().split("\n")[0][:200] or type(error).__name__
            raise UserError(
                f"{path} cannot be read as a recording ({reason}). Check that it is whole, that "
                "its companion files are beside it, and that it is XDF, FIF, EDF, BDF, GDF, "
                "BrainVision, EEGLAB, BIDS or CSV."
            ) from None
    lost = [str(w.message) for w in caught if re.search("Invalid tag|Omitted", str(w.message))]
    notes = [f"The file may be truncated, with its end missing. MNE says: {m}" for m in lost[:1]]
    notes = [] if is_edf else notes  # its header says exactly what is missing
    return raw, "BIDS" if in_bids else type(raw).__name__.removeprefix("Raw") or "FIF", notes


def _info(path: Path, raw: mne.io.BaseRaw) -> tuple[SignalInfo, FloatArray]:
    """The channels, and the factors that take MNE's values back to the file's own unit."""
    suffix, names = path.suffix.lower(), raw.ch_names
    if suffix in (*edf.SUFFIXES, ".gdf"):
        units, gains = zip(*edf.units(path), strict=True)
    else:
        ranges = [channel["range"] for channel in raw.info["chs"]]  # BrainVision's unit, in volts
        gains = tuple(
            ranges if suffix == ".vhdr" else [1e-6 if suffix == ".set" else 1] * len(names)
        )
        units = tuple(_UNITS[gain] for gain in gains)
    info = describe(path.name, raw.info["sfreq"], names, raw.get_channel_types(), units)
    scales = [microvolts_per_unit(unit) for unit in units]
    usual = statistics.mode([scales[column] for column in info.eeg if scales[column]] or [None])
    to_usual = [scale / usual if scale and usual else 1.0 for scale in scales]
    return replace(info, microvolts_per_unit=usual), np.divide(to_usual, gains)


def _timeline(path: Path, raw: mne.io.BaseRaw, file_format: str) -> edf.Timeline:
    events = [
        (float(event["onset"] - raw.first_time), float(event["duration"]), event["description"])
        for event in raw.annotations
    ]
    if path.suffix.lower() not in edf.SUFFIXES:
        return edf.Timeline(raw.n_times / raw.info["sfreq"], 1.0, np.zeros(1), events)
    line = edf.timeline(path)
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
    except Exception as error:
        raise UserError(
            f"{raw.filenames[0]} is damaged after {start / raw.info['sfreq']:.1f} s ({error}). "
            "Look for another copy."
        ) from None


def _spans(raw: mne.io.BaseRaw, count: int) -> list[tuple[int, int]]:
    size = _BLOCK_VALUES // len(raw.ch_names)
    return [(start, min(count, start + size)) for start in range(0, count, size)]


def _triggers(path: Path, raw: mne.io.BaseRaw, count: int, line: edf.Timeline) -> list[Marker]:
    types = raw.get_channel_types()
    picks = [i for i, label in enumerate(raw.ch_names) if is_trigger(label, types[i])]
    # Neuromag's STI 001 to 016 are the single bits of its summed channel.
    picks = [i for i in picks if raw.ch_names[i] in ("STI 014", "STI101")] or picks
    if not picks:
        return []
    codes = np.hstack([_read(raw, start, stop, picks) for start, stop in _spans(raw, count)])
    if path.suffix.lower() == ".bdf":
        codes = (codes.astype(np.int64) & _BIOSEMI_CODE_MASK).astype(float)
    rate_hz = raw.info["sfreq"]
    times_s = line.sample_times(np.arange(count), rate_hz)
    return [marker for row in codes for marker in trigger_markers(row, times_s, rate_hz)]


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
