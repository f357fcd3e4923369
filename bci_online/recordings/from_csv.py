"""Text recordings: muse-lsl's CSV, and the OpenBCI GUI's own and BrainFlow files."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import table, timing
from bci_online.recordings.recording import Contents, Recording
from bci_online.recordings.triggers import code_text, merged
from bci_online.streams.channels import describe, is_trigger, microvolts_per_unit
from bci_online.streams.signal import Chunk, Marker

_TIME = re.compile(r"(lsl)?time(stamps?)?(s|secs?|seconds|ms)?")
_LABEL = re.compile(r"labels?|class|condition|target|annotations?", re.IGNORECASE)
_BRAINFLOW_EEG = {15: 4, 24: 8, 32: 16}  # by column count: Ganglion, Cyton, Cyton with Daisy
_MUSE = {"tp9", "af7", "af8", "tp10"}


@dataclass(frozen=True)
class _Layout:
    """Which column is what. ``names`` is empty at columns that are not read."""

    format: str
    first_line: int
    names: list[str]
    time: int | None
    rate_hz: float

    @property
    def markers(self) -> list[int]:
        return [
            i for i, name in enumerate(self.names) if is_trigger(name) or _LABEL.fullmatch(name)
        ]

    @property
    def channels(self) -> list[int]:
        skipped = (self.time, *self.markers)
        return [i for i, name in enumerate(self.names) if name and i not in skipped]


def csv_contents(path: Path) -> Contents:
    """Check every row, and keep the times and markers."""
    head = table.rows(path, 2 * table.HEAD_ROWS)
    layout, notes = _without_text(head, _layout(path, head))
    labels, units = zip(*(_label_and_unit(layout.names[i]) for i in layout.channels), strict=True)
    if layout.format != "CSV":
        units = tuple(unit or "uV" for unit in units)
    info = describe(path.name, layout.rate_hz, labels, [], units)  # checks the limits at once
    firsts, texts = [], []
    for block in _row_blocks(path, layout, notes):
        firsts.append(_numbers(path, layout, block, [layout.time or 0, *layout.channels])[:, 0] * 1)
        texts.append(block[layout.markers].map(_marker_text).to_numpy(object))
    count = sum(map(len, firsts))
    if count < 2:
        raise UserError(f"{path} has {count} row(s) of samples. Use a longer recording.")
    times_s = _times(path, layout, np.concatenate(firsts))
    rate_hz = timing.working_rate(times_s, layout.rate_hz)
    if rate_hz is None:
        raise UserError(
            f"The timestamps in {path} do not advance. A spreadsheet may have rounded them: "
            "use the file as it was recorded."
        )
    cells = np.vstack([np.full(len(layout.markers), ""), *texts])
    changes = np.argwhere((cells[1:] != cells[:-1]) & (cells[1:] != ""))
    markers = [Marker(float(times_s[row]), cells[row + 1, column]) for row, column in changes]
    recording = Recording(
        path,
        replace(info, rate_hz=rate_hz),
        merged(markers, []),
        count,
        float(times_s.max()) + 1 / rate_hz,
        partial(_blocks, path, layout, times_s),
        (*notes, *timing.timing_notes(times_s, rate_hz, layout.rate_hz)),
    )
    return Contents.of(layout.format, recording)


def _layout(path: Path, head: list[table.Row]) -> _Layout:
    comments = " ".join(",".join(cells) for _, cells in head if cells[0].startswith("%"))
    stated = re.search(r"Sample Rate *= *(\d+\.?\d*)", comments, re.IGNORECASE)
    rate_hz = float(stated[1]) if stated else 0.0
    for line, names in head:
        if table.is_comment(names[0]):
            continue
        keys = [re.sub("[^a-z0-9]", "", name.lower()) for name in names]
        time = next((i for i, key in enumerate(keys) if _TIME.fullmatch(key)), None)
        if sum(map(bool, names)) > 1 and (time is not None or (rate_hz and "sampleindex" in keys)):
            kind = "muse-lsl CSV" if _MUSE.issubset(keys) else "CSV"
            kind = "OpenBCI" if "exgchannel0" in keys or "OpenBCI" in comments else kind
            unread = ("formatted", "unnamed", "notused")
            names = [
                "" if any(u in k for u in unread) else n for n, k in zip(names, keys, strict=True)
            ]
            layout = _Layout(kind, line + 1, names, time, rate_hz)
            if layout.channels:
                return layout
        numeric = len(names) > 4 and names[1] and table.number(names[1]) is not None
        if numeric and (headless := _headless(line, names, comments, rate_hz)):
            return headless
    raise UserError(
        f"{path} has no header row with a column called timestamps and a column per channel, "
        "and is not an OpenBCI file. Use the file as muse-lsl or the OpenBCI GUI wrote it."
    )


def _without_text(head: list[table.Row], layout: _Layout) -> tuple[_Layout, list[str]]:
    """Leave out the columns that begin with no number at all, such as remarks, and say so."""
    rows = [enumerate(cells) for line, cells in head if line >= layout.first_line]
    numeric = {at for row in rows for at, cell in row if cell and table.number(cell) is not None}
    text = [column for column in layout.channels if column not in numeric]
    if len(text) in (0, len(layout.channels)):
        return layout, []
    names = ["" if column in text else name for column, name in enumerate(layout.names)]
    left_out = ", ".join(layout.names[column] for column in text)
    return replace(layout, names=names), [f"Columns without numbers were left out: {left_out}."]


def _headless(line: int, cells: list[str], comments: str, rate_hz: float) -> _Layout | None:
    """The GUI's files up to version 4, and BrainFlow's, have no row of column names."""
    numbers = [table.number(cell) for cell in cells]
    tail = ["Timestamp", "Marker"]
    if rate_hz:
        numeric = numbers.index(None) if None in numbers else len(numbers)
        stated = re.search(r"Number of channels *= *(\d+)", comments)
        count = int(stated[1]) if stated else max(n for n in (1, 4, 8, 16) if n < numeric)
        tail = ["Timestamp"] if (numbers[-1] or 0) > 1e9 else []
    elif len(cells) in _BRAINFLOW_EEG and (numbers[-2] or 0) > 1e9:
        count = _BRAINFLOW_EEG[len(cells)]
    else:
        return None
    names = ["Sample Index", *(f"EXG Channel {i}" for i in range(min(count, len(cells) - 1)))]
    names += [""] * (len(cells) - len(names) - len(tail)) + tail
    return _Layout("OpenBCI", line, names, names.index(tail[0]) if tail else None, rate_hz)


def _row_blocks(path: Path, layout: _Layout, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Rows of full width. Only the last may be short, where the recorder was stopped."""
    full, short = len(layout.names), pd.Series()
    for block, widths in table.blocks(path, layout.first_line):
        if block[0].dtype.kind == "O":
            block = block[~block[0].map(str).map(table.is_comment)]
        widths = widths[block.index]
        cut = widths <= max([layout.time or 0, *layout.channels])
        wrong = block.iloc[:, full:].notna().any(axis=1) | (cut & cut.index.isin(cut.index[:-1]))
        for line, width in [*short.items(), *widths[wrong].items()]:
            raise UserError(
                f"Line {line} of {path} has {width} values where {full} are expected. "
                "Repair or delete that line."
            )
        short = widths[cut]
        yield block[~cut].reindex(columns=range(full))
    for line in short.index:
        notes.append(f"The file is truncated: part of its last row, line {line}, is missing.")


def _numbers(path: Path, layout: _Layout, block: pd.DataFrame, columns: list[int]) -> FloatArray:
    for column in (column for column in columns if block[column].dtype.kind == "O"):
        numbers = [table.number(str(cell)) for cell in block[column]]
        if None in numbers:
            line = block.index[numbers.index(None)]
            raise UserError(
                f'Line {line} of {path} has "{block[column][line][:40]}" under '
                f"{layout.names[column]}, which is not a plain number. Repair or delete that line."
            )
        block[column] = numbers
    return block[columns].to_numpy(float)


def _marker_text(cell: object) -> str:
    text = str(cell).strip(" []'")
    if (code := table.number(text)) is None:
        return text
    return code_text(code) if code and math.isfinite(code) else ""


def _label_and_unit(name: str) -> tuple[str, str]:
    found = re.fullmatch(r"(.+?) *[(\[](\w+)[)\]]", name)
    return (found[1], found[2]) if found and microvolts_per_unit(found[2]) else (name, "")


def _times(path: Path, layout: _Layout, first: FloatArray) -> FloatArray:
    """Times from the stamps or, without any, from a sample counter that wraps round."""
    if not np.isfinite(first).all():
        raise UserError(
            f"Sample {np.argmin(np.isfinite(first)) + 1} of {path} has no time. "
            "Repair or delete that row."
        )
    if layout.time is None:
        steps = np.diff(first) % (2 ** math.ceil(math.log2(max(2, first.max() + 1))))
        usual = np.median(steps)
        whole_byte = first.max() >= 254 and usual > 0
        steps = np.maximum(1, np.round(steps / usual)) if whole_byte else np.ones(len(steps))
        return np.r_[0, np.cumsum(steps)] / layout.rate_hz
    in_ms = first[0] > 1e11 or re.search(r"[\W_]ms\b", layout.names[layout.time].lower())
    return (first - first[0]) / (1000 if in_ms else 1)


def _blocks(path: Path, layout: _Layout, times_s: FloatArray) -> Iterator[Chunk]:
    start = 0
    for block in _row_blocks(path, layout, []):
        if len(block := block[: len(times_s) - start]):
            samples = _numbers(path, layout, block, layout.channels)
            yield Chunk(samples, times_s[start : start + len(block)].copy())
            start += len(block)
