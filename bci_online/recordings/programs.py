"""What recording programs leave unsaid in their tables: the unit, the rate, the columns' names."""

import re
from dataclasses import dataclass

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.recordings.channels import is_counter
from bci_online.recordings.stamps import UNIX_TIME_S


@dataclass(frozen=True)
class Program:
    """A program's format, and the unit and rate that it always has."""

    name: str
    unit: str = ""
    rate_hz: float | None = None


PLAIN = Program("CSV")
_OPENBCI = Program("OpenBCI", "uV")
_ANY_BOARD = Program("BrainFlow", "uV")
_BY_NAMES = (  # some column names that only this program writes
    ({"exgchannel0"}, _OPENBCI),
    ({"timestamps", "tp9", "af7", "af8", "tp10"}, Program("muse-lsl CSV", "uV")),
    ({"rawtp9", "rawaf7"}, Program("Mind Monitor CSV", "uV")),
    ({"eegcounter", "eeginterpolated"}, Program("EmotivPRO CSV", "uV")),
    ({"eeg8", "validationindicator"}, Program("Unicorn Recorder CSV", "uV", 250.0)),
)
# BrainFlow writes no header. By the number of columns: the program, and where the EEG is.
_BRAINFLOW = {
    8: (_ANY_BOARD, range(1, 5)),  # Muse
    15: (_OPENBCI, range(1, 5)),  # Ganglion
    19: (_ANY_BOARD, range(8)),  # Unicorn
    24: (_OPENBCI, range(1, 9)),  # Cyton
    32: (_OPENBCI, range(1, 17)),  # Cyton with Daisy
}
_NEUROSITY_COLUMNS = 11  # a counter, eight electrodes, a marker, and Unix time in ms
_OPENBCI_CHANNELS = (1, 4, 8, 16)


def by_names(keys: list[str], above: str) -> Program:
    """The program that wrote a header, whose names are in lower case and without punctuation."""
    if "OpenBCI" in above:
        return _OPENBCI
    return next((program for names, program in _BY_NAMES if names.issubset(keys)), PLAIN)


def by_shape(head: FloatArray, above: str) -> tuple[Program, list[str]]:
    """The program that wrote these rows without a header, and the columns' names where known."""
    width = head.shape[1]
    stamped = np.flatnonzero(head[0] > UNIX_TIME_S).tolist()
    names, program, eeg = [""] * width, PLAIN, range(0)
    if "OpenBCI" in above and width > 1:  # the GUI, up to version 5
        stated = re.search(r"Number of channels *= *(\d+)", above)
        numeric = np.isfinite(np.r_[head[0], np.nan]).argmin()
        count = int(stated[1]) if stated else max(n for n in (0, *_OPENBCI_CHANNELS) if n < numeric)
        program, eeg = _OPENBCI, range(1, 1 + min(count, width - 1))
    elif stamped[-1:] == [width - 2] and np.mean(head[:, -1] == 0) > 0.5:
        names[-1] = "Marker"
        program, eeg = _BRAINFLOW.get(width, (_ANY_BOARD if is_counter(head[:, 0]) else PLAIN, eeg))
    elif stamped == [width - 1] and width == _NEUROSITY_COLUMNS and np.isnan(head[:, -2]).any():
        names[-2] = "Marker"
        program, eeg = Program("Neurosity CSV", "uV"), range(1, 9)
    if eeg:
        names = [name or "Not used" for name in names]
        names[0] = "Sample Index"
        for number, column in enumerate(eeg):
            names[column] = f"EXG Channel {number}" if program is _OPENBCI else f"EEG {number + 1}"
        for column in stamped[-1:]:
            names[column] = "Timestamp"
    return program, names
