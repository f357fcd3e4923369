"""Whatever MNE reads, and BIDS, as a recording. Samples stay on disk until they are fed."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import mne
import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings.recording import Contents, Recording
from bci_online.recordings.triggers import merged, trigger_markers
from bci_online.streams.channels import describe, is_trigger, microvolts_per_unit
from bci_online.streams.signal import Chunk, Marker, SignalInfo

_BLOCK_VALUES = 2_000_000
_BIOSEMI_CODE_MASK = 0xFFFF  # the bits above are the amplifier's status
_EDF = (".edf", ".bdf")


def mne_contents(path: Path) -> Contents:
    """Open the file, and find its markers and how much of it is whole."""
    raw, file_format, notes = _open(path)
    rate_hz = float(raw.info["sfreq"])
    info = _info(path, raw)
    count = _readable(raw)
    if count == 0:
        raise UserError(f"{path} is cut short before its first sample. Look for another copy.")
    promised = max(raw.n_times, round(_promised_s(path) * rate_hz))
    if promised > count:
        notes = [
            f"The file is truncated: {(promised - count) / rate_hz:.1f} s of "
            f"{promised / rate_hz:.1f} s are missing. All that is whole was read."
        ]
    markers, skips = [], []
    for event in raw.annotations:
        onset_s = float(event["onset"] - raw.first_time)
        if event["description"] == "BAD_ACQ_SKIP":  # MNE fills what was not recorded with zeros
            skips.append((round(onset_s * rate_hz), round((onset_s + event["duration"]) * rate_hz)))
        else:
            markers.append(Marker(onset_s, str(event["description"])))
    if skipped := sum(min(stop, count) - min(start, count) for start, stop in skips):
        notes.append(f"The EEG has {len(skips)} gap(s), {skipped / rate_hz:.1f} s in all.")
    if raw.info["bads"]:
        notes.append(f"The file marks {', '.join(raw.info['bads'])} as bad; they are still read.")
    recording = Recording(
        path,
        info,
        merged(markers, _triggers(path, raw, count)),
        int(count - skipped),
        count / rate_hz,
        partial(_blocks, raw, count, skips),
        tuple(notes),
        raw.info["line_freq"],
    )
    return Contents.of(file_format, recording)


def _open(path: Path) -> tuple[mne.io.BaseRaw, str, list[str]]:
    in_bids = path.name.startswith("sub-") and path.resolve().parent.name == "eeg"
    in_bids = in_bids and any(path.parent.glob("*.tsv"))
    with warnings.catch_warnings(record=True) as caught, mne.utils.catch_logging("warning"):
        warnings.simplefilter("always")
        try:
            if in_bids:
                import mne_bids

                bids_path = mne_bids.get_bids_path_from_fname(path.absolute(), check=False)
                raw = mne_bids.read_raw_bids(bids_path)
            else:
                raw = mne.io.read_raw(path)
        except Exception as error:  # MNE's readers raise all kinds on a damaged file
            reason = str(error).strip().split("\n")[0][:200] or type(error).__name__
            raise UserError(
                f"{path} cannot be read as a recording ({reason}). Check that it is whole, that "
                "its companion files are beside it, and that it is XDF, FIF, EDF, BDF, GDF, "
                "BrainVision, EEGLAB, BIDS or CSV."
            ) from None
    lost = [str(w.message) for w in caught if re.search("Invalid tag|Omitted", str(w.message))]
    notes = (
        [f"The file may be truncated, with its end missing. MNE says: {lost[0]}"] if lost else []
    )
    return raw, "BIDS" if in_bids else type(raw).__name__.removeprefix("Raw") or "FIF", notes


def _info(path: Path, raw: mne.io.BaseRaw) -> SignalInfo:
    info = describe(path.name, raw.info["sfreq"], raw.ch_names, raw.get_channel_types(), [])
    # MNE gives volts, but passes an EDF channel through unscaled if its unit is not a voltage.
    stated = getattr(raw, "_orig_units", None) or {}
    units = [stated.get(raw.ch_names[column], "V") for column in info.eeg]
    unknown = path.suffix.lower() in _EDF and None in map(microvolts_per_unit, units)
    return replace(info, microvolts_per_unit=None if unknown else 1e6)


def _promised_s(path: Path) -> float:
    """The length in an EDF header, which MNE replaces with what the file's size allows."""
    if path.suffix.lower() not in _EDF:
        return 0.0
    with path.open("rb") as file:
        header = file.read(256)
    try:
        return int(header[236:244]) * float(header[244:252])
    except ValueError:
        return 0.0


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


def _triggers(path: Path, raw: mne.io.BaseRaw, count: int) -> list[Marker]:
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
    times_s = np.arange(count) / rate_hz
    return [marker for row in codes for marker in trigger_markers(row, times_s, rate_hz)]


def _blocks(raw: mne.io.BaseRaw, count: int, skips: list[tuple[int, int]]) -> Iterator[Chunk]:
    for start, stop in _spans(raw, count):
        index = np.arange(start, stop)
        recorded = np.ones(len(index), bool)
        for first, last in skips:
            recorded[max(0, first - start) : max(0, last - start)] = False
        yield Chunk(_read(raw, start, stop).T[recorded], index[recorded] / raw.info["sfreq"])
