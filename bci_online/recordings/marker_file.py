"""Markers that are kept in a file of their own."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import edf, table
from bci_online.recordings.layout import TIME, key, marker_columns, name_and_unit
from bci_online.recordings.recording import Recording
from bci_online.recordings.stamps import SECONDS_PER_UNIT, stamp_values
from bci_online.recordings.targets import CHANNEL_SEPARATOR
from bci_online.recordings.triggers import code_text, merged
from bci_online.streams.signal import Marker

MAX_ROWS = 200_000
_ONSET = re.compile(r"onsets?|latency|start(time)?")
_SAMPLE = re.compile(r"samples?(index|number)?")
_TEXT = re.compile(r"codes?|values?|(trial)?type|description|name|text")
_FROM_START = "timed from the start of the EEG"
_OWN_CLOCK = "on the EEG's own clock"
_SLACK_S = 1.0
_SQUEEZED = 500  # seconds that are read as milliseconds fill a thousandth of the recording


def with_markers(recording: Recording, path: Path) -> Recording:
    """The recording with the markers of a table, or an EDF or BDF file, in place of its own."""
    if not path.is_file():
        raise UserError(f"There is no marker file {path}. Check the path.")
    if path.suffix.lower() in edf.SUFFIXES:
        markers = [Marker(onset_s, text) for onset_s, _, text in edf.timeline(path).events]
        how = _FROM_START
    else:
        markers, how = _from_table(path, recording)
    times_s = np.array([marker.time_s for marker in markers])
    inside, span_s = _inside(times_s, recording), np.ptp(times_s) if markers else 0
    problem = None
    # Only on the EEG's own clock can one file hold the markers of a whole day.
    if not inside or (how != _OWN_CLOCK and 2 * inside < len(markers)):
        problem = f"Only {inside} of the {len(markers)} markers in {path} fall within"
    elif len(set(times_s)) > 2 and span_s * _SQUEEZED < recording.duration_s:
        problem = f"The markers in {path} span only {span_s:.2g} s of"
    if problem:
        raise UserError(
            f"{problem} the {recording.duration_s:.0f} s of {recording.path.name}. Call their "
            "column time if it is on the EEG's own clock, onset if it counts from the start, or "
            "sample. Add the unit, as in onset (ms), and use no thousands separator."
        )
    note = f"The markers are from {path.name}, {how}."
    if outside := len(markers) - inside:
        note += f" {outside} of them fall outside the EEG."
    return replace(recording, markers=merged(markers, []), notes=(*recording.notes, note))


def _from_table(path: Path, recording: Recording) -> tuple[list[Marker], str]:
    found = table.records(path, _column_name, "time", MAX_ROWS)
    cells = pd.DataFrame([row for _, row in found.rows], dtype=str)
    units = {name: name_and_unit(heading)[1].lower() for heading, name in found.columns.items()}
    texts = [
        name for name in cells if name not in ("time", "onset", "sample") and cells[name].any()
    ]
    texts = [texts[column] for column in marker_columns(texts)] or texts
    usable = ["time", "onset", "sample"] if recording.times_of else ["onset", "time", "sample"]
    if not texts or not (clock := next((name for name in usable if name in cells), None)):
        raise UserError(
            f"{path} needs rows of markers, under a header with a column called time, onset or "
            "sample and one called marker."
        )
    values = stamp_values(cells[clock])
    for row in np.flatnonzero(~np.isfinite(values)):
        raise UserError(
            f'Line {found.rows[row][0]} of {path} has "{cells[clock][row][:40]}" for its {clock}. '
            "Write a plain number, or delete that line."
        )
    unit_s, how = SECONDS_PER_UNIT.get(units[clock]), _FROM_START
    times_s = values * (unit_s or 1.0)
    if clock == "sample":
        times_s, how = _sample_times(values, recording), "by sample, counted from 0"
    elif clock == "time" and recording.times_of:
        stamped_s = recording.times_of(values, unit_s)
        if _inside(stamped_s, recording) >= _inside(times_s, recording):
            times_s, how = stamped_s, _OWN_CLOCK
    rows = zip(times_s.tolist(), cells[texts].to_numpy().tolist(), strict=True)
    return [Marker(t, text) for t, row in rows if (text := _text(row))], how


def _column_name(heading: str) -> str | None:
    name = key(name_and_unit(heading)[0])
    for pattern, meaning in ((_ONSET, "onset"), (TIME, "time"), (_SAMPLE, "sample")):
        if pattern.fullmatch(name):
            return meaning
    return heading if _TEXT.fullmatch(name) or marker_columns([heading]) else None


def _text(cells: list[str]) -> str:
    present = [cell for cell in cells if cell.lower() not in ("", "n/a", "nan")]
    codes = [table.number(cell) for cell in present]
    pairs = zip(present, codes, strict=True)
    return CHANNEL_SEPARATOR.join(text if code is None else code_text(code) for text, code in pairs)


def _sample_times(numbers: FloatArray, recording: Recording) -> FloatArray:
    """Counted from 0, and across any gaps. NaN is outside the recording."""
    times_s = np.concatenate([chunk.times_s for chunk in recording.blocks()])
    return np.interp(numbers, np.arange(len(times_s)), times_s, np.nan, np.nan)


def _inside(times_s: FloatArray, recording: Recording) -> int:
    return int(((times_s > -_SLACK_S) & (times_s < recording.duration_s + _SLACK_S)).sum())
