"""One way in for every kind of recording."""

from pathlib import Path

from bci_online.errors import UserError
from bci_online.recordings.from_xdf import xdf_contents
from bci_online.recordings.recording import Contents, Recording

__all__ = ["Contents", "Recording", "contents", "read"]

_BIDS_SUFFIXES = (".vhdr", ".edf", ".bdf", ".set", ".fif")
_SHOWN = 20


def read(path: Path | str, *, stream: str | None = None) -> Recording:
    """A file's EEG and markers.

    Args:
        path: A recording, or a folder that holds one.
        stream: The EEG stream in an XDF file, or a part of a recording's name in a BIDS folder.
    """
    found = contents(path, stream=stream)
    if found.recording is None:
        raise UserError(found.problem)
    if not found.recording.info.eeg:
        labels = ", ".join(found.recording.info.labels[:_SHOWN])
        raise UserError(f"No channel of {path} is EEG: it has {labels}. Use another recording.")
    return found.recording


def contents(path: Path | str, *, stream: str | None = None) -> Contents:
    """What a file holds, also where it has no EEG stream or several."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"There is no file {path}. Check the path.")
    if path.is_dir() and path.suffix.lower() not in (".mff", ".ds", ".mefd"):
        path = _only_recording(path, stream)
    if path.is_file() and path.stat().st_size == 0:
        raise UserError(f"{path} is empty. Look for another copy.")
    name = path.name.lower()
    if name.endswith((".xdf", ".xdfz", ".xdf.gz")):
        return xdf_contents(path, stream)
    if name.endswith((".csv", ".tsv", ".txt")):
        from bci_online.recordings.from_csv import csv_contents

        return csv_contents(path)
    if name.endswith((".eeg", ".vmrk")) and path.with_suffix(".vhdr").exists():
        path = path.with_suffix(".vhdr")
    if name.endswith(".fdt") and path.with_suffix(".set").exists():
        path = path.with_suffix(".set")
    from bci_online.recordings.from_mne import mne_contents

    return mne_contents(path)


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
        listing = "".join(f"\n  {file}" for file in chosen[:_SHOWN])
        raise UserError(
            f"{folder} holds {len(chosen)} recordings:{listing}\n"
            "Name one of them, or give a part of its name with --eeg."
        )
    return chosen[0]
