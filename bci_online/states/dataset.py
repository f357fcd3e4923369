"""Labelled trials as windows of EEG."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from bci_online.errors import UserError
from bci_online.features.rejection import Fault
from bci_online.jobs import each
from bci_online.recordings.reader import ReadOptions, read
from bci_online.states.labels import Row, read_labels
from bci_online.states.model import WRONG_UNIT_NATS
from bci_online.states.scale import Rating
from bci_online.states.windows import Windows, all_windows


@dataclass(frozen=True)
class Example:
    """A trial: a stretch of EEG in one state. A ``group`` is what a test keeps whole: a person.

    Trials of one ``file`` run as one stream, and ``lead`` is the unlabelled EEG since the trial
    before. A trial with no file is a recording by itself.
    """

    name: str
    label: str
    group: str
    windows: Windows
    file: Path | str | None = None
    lead: Windows | None = None
    rating: Rating | None = None

    def changed(self, change: Callable[[Windows], Windows]) -> "Example":
        """With the same change to its windows and to its lead."""
        return replace(self, windows=change(self.windows), lead=self.lead and change(self.lead))


def load_examples(
    path: Path, *, options: ReadOptions | None = None, notify: Callable[[str], None]
) -> list[Example]:
    """``examples_of`` the rows of a table with the columns file, label and group."""
    return examples_of(read_labels(path, options, notify), options=options, notify=notify)


def examples_of(
    rows: Sequence[Row], *, options: ReadOptions | None = None, notify: Callable[[str], None]
) -> list[Example]:
    """The windows of every row, on the electrodes that all the files have.

    Args:
        rows: From ``labels.settled``.
        options: How to read the recordings.
        notify: Is told of each file as it is read, with any notes on it.
    """
    files = list(dict.fromkeys(row.file for row in rows))
    loaded = {}
    results = each(partial(_load, options=options), files)
    for file, (windows, notes) in zip(files, results, strict=True):
        loaded[file] = windows
        notify("\n  ".join([f"Read {file.name} ({len(loaded)} of {len(files)})", *notes]))
    shared = _shared_channels(loaded, notify)
    _check_levels(loaded)
    loaded = {file: windows.pick(shared) for file, windows in loaded.items()}
    examples, used = {}, dict.fromkeys(files, 0)
    for row in sorted(rows, key=lambda row: row.start_s):
        windows = loaded[row.file]
        inside = (windows.onsets_s > row.start_s - 0.05) & (windows.onsets_s + 0.95 < row.stop_s)
        if not inside.any():
            raise UserError(
                f"{row.where} covers no whole second of {row.file.name}, which lasts "
                f"{windows.onsets_s[-1] + 1:.0f} s. Correct its start_s and stop_s."
            )
        first, last = np.flatnonzero(inside)[[0, -1]]
        lead, used[row.file] = windows[used[row.file] : first], last + 1
        examples[row] = Example(
            row.file.name, row.label, row.group, windows[inside], row.file, lead, row.rating
        )
    return [examples[row] for row in rows]


def recordings(examples: Sequence[Example]) -> list[list[Example]]:
    """Each recording's trials in the order of time. The order of ``examples`` does not matter."""
    runs: dict[Path | str | int, list[Example]] = {}
    for number, example in enumerate(examples):
        runs.setdefault(example.file or number, []).append(example)
    ordered = (sorted(run, key=lambda e: e.windows.onsets_s[0]) for run in runs.values())
    return sorted(ordered, key=lambda r: (r[0].group, r[0].label, r[0].name, str(r[0].file)))


def with_channels(examples: Sequence[Example], channels: Sequence[str]) -> list[Example]:
    """The same on a smaller cap."""
    return [example.changed(lambda windows: windows.pick(channels)) for example in examples]


def unrejected(examples: Sequence[Example]) -> list[Example]:
    """The same with every window counted as clean, except those with no signal at all."""

    def kept(windows: Windows) -> Windows:
        faults = np.where(windows.power.any(axis=(1, 2)), Fault.NONE, Fault.FLAT)
        return replace(windows, faults=faults)

    return [example.changed(kept) for example in examples]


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
