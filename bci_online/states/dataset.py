"""Labelled recordings, from a table with the columns file, label and group."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from bci_online.errors import UserError
from bci_online.features.rejection import Fault
from bci_online.jobs import each
from bci_online.recordings import table
from bci_online.recordings.reader import ReadOptions, read
from bci_online.states.model import WRONG_UNIT_NATS
from bci_online.states.windows import Windows, all_windows

MAX_ROWS, MAX_CLASSES = 5000, 20
_COLUMNS = ("file", "label", "group", "start_s", "stop_s")


@dataclass(frozen=True)
class Example:
    """A stretch of EEG in one state. A ``group`` is what must not be split: a person, a day."""

    name: str
    label: str
    group: str
    windows: Windows


@dataclass(frozen=True)
class Row:
    """One line of a labels table. Times count from the file's first sample."""

    line: int
    file: Path
    label: str
    group: str
    start_s: float
    stop_s: float


def read_labels(path: Path) -> list[Row]:
    """The table's rows, checked. Labels or groups that differ only in case are the same."""
    found = table.records(path, _column_name, "file", MAX_ROWS)
    if absent := [name for name in _COLUMNS[:3] if name not in found.columns.values()]:
        raise UserError(
            f"{path} has no column called {absent[0]}. It needs file, label and group; the group "
            "is the person or session that a file belongs to."
        )
    spellings: dict[tuple[str, str], str] = {}
    for _, cells in found.rows:
        for key in ("label", "group"):
            text = " ".join(cells[key].split())
            cells[key] = spellings.setdefault((key, text.casefold().rstrip(".")), text)
    rows = [_row(path, line, cells) for line, cells in found.rows]
    _check(path, rows)
    return rows


def load_examples(
    path: Path, *, options: ReadOptions | None = None, notify: Callable[[str], None]
) -> list[Example]:
    """The windows of every row, on the electrodes that all the files have.

    Args:
        path: A table with the columns file, label and group.
        options: How to read the recordings.
        notify: Is told of each file as it is read, with any notes on it.
    """
    rows = read_labels(path)
    files = list(dict.fromkeys(row.file for row in rows))
    loaded = {}
    results = each(partial(_load, options=options), files)
    for file, (windows, notes) in zip(files, results, strict=True):
        loaded[file] = windows
        notify("\n  ".join([f"Read {file.name} ({len(loaded)} of {len(files)})", *notes]))
    shared = _shared_channels(loaded, notify)
    _check_levels(loaded)
    examples = []
    for row in rows:
        windows = loaded[row.file].pick(shared)
        inside = (windows.onsets_s > row.start_s - 0.05) & (windows.onsets_s + 0.95 < row.stop_s)
        if not inside.any():
            raise UserError(
                f"Line {row.line} of {path} covers no whole second of {row.file.name}, which lasts "
                f"{windows.onsets_s[-1] + 1:.0f} s. Correct its start_s and stop_s."
            )
        examples.append(Example(row.file.name, row.label, row.group, windows[inside]))
    return examples


def with_channels(examples: Sequence[Example], channels: Sequence[str]) -> list[Example]:
    """The same on a smaller cap."""
    return [replace(example, windows=example.windows.pick(channels)) for example in examples]


def unrejected(examples: Sequence[Example]) -> list[Example]:
    """The same with every window counted as clean, except those with no signal at all."""
    kept = []
    for example in examples:
        faults = np.where(example.windows.power.any(axis=(1, 2)), Fault.NONE, Fault.FLAT)
        kept.append(replace(example, windows=replace(example.windows, faults=faults)))
    return kept


def window_counts(examples: Sequence[Example]) -> dict[str, dict[str, int]]:
    """For each label: its windows, how many were rejected, and how many for each reason."""
    counts: dict[str, Counter[str]] = {}
    for example in examples:
        reasons = [Fault(fault).name.lower() for fault in example.windows.faults if fault]
        count = counts.setdefault(example.label, Counter())
        count.update({"windows": len(example.windows), "rejected": len(reasons)})
        count.update(reasons)
    return {label: dict(counts[label]) for label in sorted(counts)}


def _load(file: Path, options: ReadOptions | None) -> tuple[Windows, list[str]]:
    recording = read(file, options=options)
    notes = list(recording.notes)
    return all_windows(recording, notify=notes.append), notes


def _column_name(heading: str) -> str | None:
    name = heading.lower().replace(" ", "_")
    return name if name in _COLUMNS else None


def _row(path: Path, line: int, found: dict[str, str]) -> Row:
    for key in _COLUMNS[:3]:
        if not found.get(key):
            raise UserError(f"Line {line} of {path} has no {key}. Fill it in, or delete the line.")
    file = path.parent / Path(found["file"].replace("\\", "/")).expanduser()
    if not file.exists():
        raise UserError(
            f"Line {line} of {path} names {file}, which does not exist. "
            "Paths are relative to the table."
        )
    start_s = table.number(found.get("start_s") or "0")
    stop_s = table.number(found.get("stop_s") or "inf")
    if start_s is None or stop_s is None or not 0 <= start_s < stop_s:
        raise UserError(
            f"Line {line} of {path} has start_s {found.get('start_s') or 'empty'} and stop_s "
            f"{found.get('stop_s') or 'empty'}. Give seconds, with the stop after the start."
        )
    return Row(line, file.resolve(), found["label"], found["group"], start_s, stop_s)


def _check(path: Path, rows: list[Row]) -> None:
    labels = sorted({row.label for row in rows})
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise UserError(
            f"{path} has {len(labels)} label(s): {', '.join(labels[:MAX_CLASSES]) or 'none'}. "
            f"A state model needs 2 to {MAX_CLASSES}."
        )
    ordered = sorted(rows, key=lambda row: (row.file, row.start_s))
    for earlier, later in pairwise(ordered):
        if earlier.file == later.file and later.start_s < earlier.stop_s:
            raise UserError(
                f"Lines {earlier.line} and {later.line} of {path} use the same EEG of "
                f"{later.file.name}, which would flatter any score. Keep one, or separate them "
                "with the columns start_s and stop_s."
            )


def _shared_channels(loaded: dict[Path, Windows], notify: Callable[[str], None]) -> list[str]:
    everywhere = list(dict.fromkeys(name for w in loaded.values() for name in w.channels))
    shared = everywhere
    for file, windows in loaded.items():
        shared = [name for name in shared if name in windows.channels]
        if not shared:
            raise UserError(
                f"{file.name} has {', '.join(windows.channels[:12])}, and no electrode in common "
                "with the files before it. Use recordings from one cap."
            )
    if dropped := [name for name in everywhere if name not in shared]:
        notify(f"Left out, because not every file has them: {', '.join(dropped)}.")
    return shared


def _check_levels(loaded: dict[Path, Windows]) -> None:
    levels = {file: w.level for file, w in loaded.items() if not math.isnan(w.level)}
    ordered = sorted(levels, key=levels.__getitem__)
    if ordered and (spread := levels[ordered[-1]] - levels[ordered[0]]) > WRONG_UNIT_NATS:
        raise UserError(
            f"{ordered[-1].name} has {math.exp(spread):.0f} times the amplitude of "
            f"{ordered[0].name}, so one of them is in another unit than it states. "
            "Correct it, or leave it out."
        )
