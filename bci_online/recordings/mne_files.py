"""Opening a file with MNE: the right reader for it, and a clear message where there is none."""

import atexit
import re
import shutil
import tempfile
import warnings
import weakref
from pathlib import Path
from typing import Any, TypeAlias

import mne
import numpy as np

from bci_online.errors import UserError
from bci_online.recordings import edf

Opened: TypeAlias = mne.io.BaseRaw | mne.BaseEpochs
_LARGEST_STEP_V = 2e-3  # EEG moves by far less from one sample to the next
_OPTIONAL = r"antio|curryreader|defusedxml|mffpy|neo|pymef|h5py"  # what some of MNE's readers need
_FORMATS = (
    "XDF, FIF, EDF, BDF, GDF, BrainVision, EEGLAB, BIDS or another that MNE reads. "
    "If it is a table of text, rename it to end in .csv"
)


def open_file(path: Path) -> tuple[Opened, str, list[str]]:
    """The file's raw data or epochs, the name of its format, and notes on what was amiss."""
    notes: list[str] = []
    in_bids = path.name.startswith("sub-") and path.resolve().parent.name == "eeg"
    in_bids = in_bids and any(path.parent.glob("*.tsv"))
    is_edf = path.suffix.lower() in edf.SUFFIXES
    # Latin-1 takes any bytes, so no annotation stops MNE. The texts come from ``edf.timeline``.
    options: dict[str, Any] = {"encoding": "latin1"} if is_edf else {}
    with warnings.catch_warnings(record=True) as caught, mne.utils.catch_logging("warning"):
        warnings.simplefilter("always")
        try:
            opened = _bids(path, options) if in_bids else _read(path, options, notes)
        except Exception as error:  # MNE's readers raise all kinds on a damaged file
            raise UserError(_explain(path, error)) from None
    said = [str(warning.message) for warning in caught]
    if not is_edf and any(re.search("Invalid tag|Omitted", text) for text in said):
        notes.append("The file may be truncated, with its end missing. All that is whole was read.")
    for found in filter(None, (re.match(r"MarkerFile '(.+)' not found", text) for text in said)):
        if not path.with_suffix(".vmrk").exists():
            notes.append(f"The marker file {found[1]} is missing, so its markers are too.")
    name = type(opened).__name__.removeprefix("Raw") or "FIF"
    name = f"{name.removeprefix('Epochs')} epochs" if name.startswith("Epochs") else name
    return opened, "BIDS" if in_bids else name, notes


def _bids(path: Path, options: dict[str, Any]) -> Opened:
    import mne_bids

    place = mne_bids.get_bids_path_from_fname(path.absolute(), check=False)
    return mne_bids.read_raw_bids(place, options)


def _read(path: Path, options: dict[str, Any], notes: list[str]) -> Opened:
    suffix = path.suffix.lower()
    if suffix == ".data":
        return mne.io.read_raw_nicolet(path, ch_type="eeg")
    if suffix == ".raw":
        return mne.io.read_raw_egi(path)
    if suffix == ".vhdr":
        return _brainvision(path, notes)
    if suffix == ".cnt":
        return _cnt(path, notes)
    try:
        raw = mne.io.read_raw(path, **options)
    except (ValueError, TypeError) as error:
        if suffix == ".set" and "trials" in str(error):
            return mne.read_epochs_eeglab(path)
        if suffix in (".fif", ".gz") and "No raw data" in str(error):
            return mne.read_epochs(path, proj=False)
        raise
    if suffix == ".gz":  # or MNE would unpack it from the start for every block
        weakref.finalize(raw, shutil.rmtree, scratch := tempfile.mkdtemp(), True)
        atexit.register(shutil.rmtree, scratch, True)  # Windows keeps a file while it is mapped
        raw.load_data(memmap=Path(scratch, "samples"))
    return raw


def _brainvision(path: Path, notes: list[str]) -> Opened:
    """Files that were renamed together still carry their old names in the header."""
    try:
        return mne.io.read_raw_brainvision(path)
    except FileNotFoundError as error:
        beside = [file for end in (".eeg", ".dat") if (file := path.with_suffix(end)).exists()]
        if not beside:
            raise
        named = Path(error.filename).name
        notes.append(f"The header names {named}, which is missing. {beside[0].name} was read.")
        return mne.io.read_raw_brainvision(path, overrides={"data_fname": beside[0].name})


def _cnt(path: Path, notes: list[str]) -> Opened:
    """ANT and Neuroscan share this ending, and Neuroscan may not state the size of a sample."""
    with path.open("rb") as file:
        if file.read(4) in (b"RIFF", b"RF64"):
            return mne.io.read_raw_ant(path)
    try:
        return mne.io.read_raw_cnt(path)
    except RuntimeError:
        pass
    # Two 16-bit samples that are read as one are 65,536 times too large.
    try:
        raw = mne.io.read_raw_cnt(path, data_format="int32", recompute_n_samples=True)
        steps_v = np.abs(np.diff(raw.get_data(stop=min(raw.n_times, 5000))))
        bits = 32 if np.median(steps_v) < _LARGEST_STEP_V else 16
    except (RuntimeError, ValueError):
        bits = 16
    notes.append(f"The file does not state the size of a sample. Its values fit {bits} bits.")
    return mne.io.read_raw_cnt(path, data_format=f"int{bits}", recompute_n_samples=True)


def _explain(path: Path, error: Exception) -> str:
    reason = str(error)
    package = re.search(rf"\b({_OPTIONAL})\b", reason)
    if package and (isinstance(error, ImportError) or "import" in reason or "install" in reason):
        return f"Reading {path} needs another package. Install it: pip install {package[1]}"
    if isinstance(error, PermissionError):
        return f"{path} may not be opened. Check its permissions, and close it in other programs."
    if isinstance(error, FileNotFoundError):
        named = error.filename or next(iter(re.findall(r"[^\s'\"]+\.\w{2,4}\b", reason)), "")
        which = f"{Path(named).name} is" if named else "one is"
        return f"{path} needs its companion files beside it, and {which} missing."
    if reason.startswith("Unsupported file type"):
        return f"{path} is not in a format that can be read. Use {_FORMATS}."
    if "Could not find event data" in reason or "Could not find epochs" in reason:
        return (
            f"{path} holds neither continuous EEG nor epochs. Use the recording that it came from."
        )
    return (
        f"{path} is damaged, or is not the kind of file that its ending says. Check that it is "
        f"whole, that its companion files are beside it, and that it is {_FORMATS}."
    )
