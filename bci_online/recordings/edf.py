"""What MNE passes over in an EDF file: its units, its length and its records' times.

The format is at https://www.edfplus.info/specs/edfplus.html.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError

SUFFIXES = (".edf", ".bdf")
Event = tuple[float, float, str]  # onset and duration in seconds, and text
_EDF_UNITS = dict.fromkeys(("uV", "µV", "\x83\xcaV"), ("uV", 1e-6)) | {"mV": ("mV", 1e-3)}
_GDF_UNITS, _GDF_WITH_CODES = {4275: ("uV", 1e-6), 4274: ("mV", 1e-3)}, 1.9
_ANNOTATIONS = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\0]*)")


@dataclass(frozen=True)
class Timeline:
    """Times count from the first record. ``pauses_s`` is how late each record began, in EDF+D."""

    promised_s: float
    record_s: float
    pauses_s: FloatArray
    events: list[Event]
    has_signals: bool = True

    def sample_times(self, index: np.ndarray, rate_hz: float) -> FloatArray:
        """When these samples were taken."""
        record = index // max(1, round(self.record_s * rate_hz))
        return index / rate_hz + self.pauses_s[np.minimum(record, len(self.pauses_s) - 1)]


def timeline(path: Path) -> Timeline:
    """Read the header and the annotation channels."""
    try:
        return _timeline(path)
    except (ValueError, OverflowError, MemoryError):
        raise UserError(f"{path} has no EDF or BDF header. Check that it is whole.") from None


def _timeline(path: Path) -> Timeline:
    starts_s, events = [], []
    with path.open("rb") as file:
        head = file.read(256)
        count, record_s = int(_number(head[252:256])), _number(head[244:252]) or 1.0
        fields = file.read(256 * count)
        lengths = [_number(fields[216 * count + 8 * i :][:8]) for i in range(count)]
        edges = np.cumsum([0, *lengths]).astype(int) * (3 if path.suffix.lower() == ".bdf" else 2)
        texts = [i for i in range(count) if _is_annotations(fields, i)]
        for start in range(file.tell(), path.stat().st_size - edges[-1] + 1, edges[-1]):
            lists = []
            for channel in texts:
                file.seek(start + edges[channel])
                lists += _ANNOTATIONS.findall(file.read(edges[channel + 1] - edges[channel]))
            if lists and lists[0][2].startswith(b"\x14"):  # an empty text dates the record
                starts_s.append(float(lists[0][0]))
            for onset, duration, words in lists:
                said = words.decode("utf-8", errors="replace").split("\x14")
                events += [(float(onset), float(duration or 0), text) for text in said if text]
    zero_s = starts_s[0] if starts_s and len(texts) < count else 0.0
    pauses_s = np.zeros(1)
    if head[193:197] == b"DF+D" and starts_s:
        pauses_s = np.round(np.array(starts_s) - zero_s - record_s * np.arange(len(starts_s)), 6)
    events = [(onset_s - zero_s, duration_s, text) for onset_s, duration_s, text in events]
    return Timeline(
        _number(head[236:244]) * record_s, record_s, pauses_s, events, len(texts) < count
    )


def units(path: Path) -> list[tuple[str, float]]:
    """Each signal's unit in an EDF, BDF or GDF file, and the gain that MNE gives its values.

    MNE converts a few spellings to volts, and passes on unscaled what is in "UV" or "nV".
    """
    with path.open("rb") as file:
        head = file.read(256)
        gdf = head.startswith(b"GDF")
        count = int.from_bytes(head[252:254], "little") if gdf else int(_number(head[252:256]))
        fields = file.read(104 * count)
    if gdf and float(head[4:8]) >= _GDF_WITH_CODES:
        return [
            _GDF_UNITS.get(code, ("", 1)) for code in np.frombuffer(fields[102 * count :], "<u2")
        ]
    texts = [fields[96 * count + 8 * i :][:8].strip().decode("latin-1") for i in range(count)]
    if gdf:
        return [("uV", 1e-6) if text.startswith("uV") else ("", 1) for text in texts]
    signals = [text for i, text in enumerate(texts) if not _is_annotations(fields, i)]
    return [_EDF_UNITS.get(text, (text, 1)) for text in signals]


def _is_annotations(fields: bytes, signal: int) -> bool:
    return fields[16 * signal + 1 :].startswith(b"DF Annotations")


def _number(field: bytes) -> float:
    return float(field.split(b"\0")[0])
