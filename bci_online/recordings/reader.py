"""One way in for every kind of recording."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bci_online.errors import UserError
from bci_online.recordings.channels import listing
from bci_online.recordings.from_xdf import xdf_contents
from bci_online.recordings.options import ReadOptions
from bci_online.recordings.recording import Contents, Recording
from bci_online.recordings.timing import SLOWEST_RATE_HZ
from bci_online.streams.signal import Chunk

__all__ = ["Contents", "ReadOptions", "Recording", "contents", "read"]

_BIDS_SUFFIXES = (".vhdr", ".edf", ".bdf", ".set", ".fif")
_TABLES = (".csv", ".tsv", ".txt")
_HEADERS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".dat": ".vhdr", ".fdt": ".set"}
_NAMED_SCALES = (1e-3, 1.0, 1e3, 1e6)
_SHOWN = 20
_FROM_ARRAYS = """{path} holds arrays, and does not say what they mean. Convert it once in Python:
  import mne, numpy as np, scipy.io
  x = {load}  # arrange as (epochs, channels, samples), in µV
  if x.ndim == 4:  # (channels, samples, targets, blocks), as in the Tsinghua benchmark
      x = x.transpose(3, 2, 0, 1).reshape(-1, *x.shape[:2])
  codes = [1, 2, 1, 2]  # each epoch's marker
  info = mne.create_info(["O1", "Oz", "O2"], sfreq=250, ch_types="eeg")
  events = np.c_[np.arange(len(x)) * x.shape[2], np.zeros(len(x), int), codes]
  mne.EpochsArray(x * 1e-6, info, events, tmin=0).save("{stem}-epo.fif")
Use your own codes, names, rate and start. For continuous EEG, save an mne.io.RawArray instead."""


def read(
    path: Path | str, *, stream: str | None = None, options: ReadOptions | None = None
) -> Recording:
    """A file's EEG and markers.

    Args:
        path: A recording, or a folder that holds one.
        stream: The EEG stream in an XDF file, or a part of a recording's name in a BIDS folder.
        options: What the file does not say, or says wrongly. A loaded targets file will do.
    """
    found = contents(path, stream=stream, options=options)
    if found.recording is None:
        raise UserError(found.problem)
    if not found.recording.info.eeg:
        raise UserError(
            f"No channel of {path} looks like EEG: it has {listing(found.recording.info.labels)}. "
            "If some are, name them with --channels."
        )
    return found.recording


def contents(
    path: Path | str, *, stream: str | None = None, options: ReadOptions | None = None
) -> Contents:
    """What a file holds, also where it has no EEG stream or several.

    Args:
        path: A recording, or a folder that holds one.
        stream: As for ``read``.
        options: As for ``read``.
    """
    path, options = (
        Path(path),
        (options or ReadOptions()).overridden(ReadOptions(eeg=stream or None)),
    )
    if not path.exists():
        raise UserError(f"There is no file {path}. Check the path.")
    if path.is_dir() and path.suffix.lower() not in (".mff", ".ds", ".mefd"):
        path = _only_recording(path, options.eeg)
    if path.is_file() and path.stat().st_size == 0:
        raise UserError(f"{path} is empty. Look for another copy.")
    found = _by_format(path, options)
    if (recording := found.recording) is None:
        return found
    if problem := _rate_problem(recording, options):
        return replace(found, recording=None, problem=problem)
    recording = _with_marker_file(_in_unit(recording, options), options)
    return replace(found, markers=recording.markers, notes=recording.notes, recording=recording)


def check_marker_files(paths: Sequence[Path], options: ReadOptions) -> None:
    """Refuse to give several recordings the same file of markers."""
    files = {_marker_file(path, options) for path in paths}
    if options.marker_file and len(files) < len(set(paths)):
        raise UserError(
            f"{options.marker_file} cannot hold the markers of several recordings. Write {{stem}} "
            "for each one's name, as in --marker-file {stem}_events.csv."
        )


def _marker_file(path: Path, options: ReadOptions) -> Path | None:
    """The file that ``options.marker_file`` means for this recording."""
    if options.marker_file is None:
        return None
    named = Path(options.marker_file.replace("{stem}", path.stem)).expanduser()
    return path.parent / named if (path.parent / named).exists() else named


def _by_format(path: Path, options: ReadOptions) -> Contents:
    """Each format's module is imported when it is needed, because pandas and MNE are slow to."""
    suffix = path.suffix.lower()
    if suffix in _TABLES:
        from bci_online.recordings.from_csv import csv_contents

        return csv_contents(path, options)
    if suffix in (".mat", ".npy", ".npz"):
        load = f"{'scipy.io.loadmat' if suffix == '.mat' else 'np.load'}({path.as_posix()!r})"
        load += "" if suffix == ".npy" else '["data"]'
        raise UserError(_FROM_ARRAYS.format(path=path, load=load, stem=path.stem))
    if suffix in (".xlsx", ".xls", ".ods"):
        raise UserError(f"{path} is a workbook. Save the sheet with the samples as CSV UTF-8.")
    if options.time_column:
        raise UserError(f"{path} is not a table, and has its own times. Leave out --time-column.")
    if path.name.lower().endswith((".xdf", ".xdfz", ".xdf.gz")):
        return xdf_contents(path, options)
    from bci_online.recordings.from_mne import mne_contents

    header = path.with_suffix(_HEADERS.get(suffix, path.suffix))
    return mne_contents(header if header.exists() else path, options)


def _rate_problem(recording: Recording, options: ReadOptions) -> str | None:
    rate_hz, given_hz = recording.info.rate_hz, options.rate_hz
    if given_hz and abs(rate_hz / given_hz - 1) > 0.01:
        return (
            f"{recording.path} runs at {rate_hz:g} Hz, not at {given_hz:g} Hz. "
            "Leave out --rate (rate_hz in a targets file), which is for tables."
        )
    if rate_hz < SLOWEST_RATE_HZ:
        return (
            f"{recording.path} has {rate_hz:.3g} samples a second, so it is not raw EEG, or its "
            "times are not in seconds. Export the raw EEG, or give a table's rate with --rate HZ."
        )
    return None


def _in_unit(recording: Recording, options: ReadOptions) -> Recording:
    """With the unit that the user gives. Counts become microvolts."""
    if (scale := options.microvolts_per_unit) is None:
        return recording
    if scale not in _NAMED_SCALES:
        recording, scale = replace(recording, blocks=partial(_scaled, recording.blocks, scale)), 1.0
    return replace(recording, info=replace(recording.info, microvolts_per_unit=scale))


def _scaled(blocks: Callable[[], Iterator[Chunk]], factor: float) -> Iterator[Chunk]:
    return (Chunk(chunk.samples * factor, chunk.times_s) for chunk in blocks())


def _with_marker_file(recording: Recording, options: ReadOptions) -> Recording:
    """With the markers of the file that the user names, or of one beside it if it has none."""
    named = _marker_file(recording.path, options)
    if not (file := named or (None if recording.markers else _companion(recording.path))):
        return recording
    from bci_online.recordings.marker_file import with_markers

    try:
        return with_markers(recording, file)
    except UserError as error:
        if named:
            raise
        note = f"{file.name} may hold the markers, but was not used. {error}"
    return replace(recording, notes=(*recording.notes, note))


def _companion(path: Path) -> Path | None:
    """Neuracle's evt.bdf for data.bdf, or a table such as run1_markers.csv for run1_eeg.csv."""
    stem = re.escape(re.sub(r"(?i)[-_. ](eeg|exg|raw|data)$", "", path.stem))
    pattern = rf"{stem}[-_. ](interval)?(markers?|events?|triggers?)\.(csv|tsv|txt)"
    pattern = r"evt\.bdf" if path.name.lower() == "data.bdf" else pattern
    found = [file for file in path.parent.iterdir() if re.fullmatch(pattern, file.name, re.I)]
    return min(found, default=None)


def _only_recording(folder: Path, wanted: str | None) -> Path:
    """The recording in a BIDS dataset, in one of its subfolders, or in a folder of XDF files."""
    places = ("", "eeg/", "ses-*/eeg/", "sub-*/eeg/", "sub-*/ses-*/eeg/")
    files = [file for place in places for file in folder.glob(f"{place}sub-*_eeg.*")]
    files = sorted([f for f in files if f.suffix in _BIDS_SUFFIXES] or folder.glob("*.xdf"))
    if not files:
        raise UserError(
            f"{folder} is a folder with no BIDS EEG or XDF in it. Name the file itself."
        )
    chosen = [file for file in files if wanted and wanted in file.name] or files
    if len(chosen) > 1:
        names = "".join(f"\n  {file}" for file in chosen[:_SHOWN])
        raise UserError(
            f"{folder} holds {len(chosen)} recordings:{names}\n"
            "Name one of them, or give a part of its name with --eeg."
        )
    return chosen[0]
