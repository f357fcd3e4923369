"""Which stretch of which file has which label: from a table, from markers, or from ratings."""

import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from bci_online.errors import UserError
from bci_online.recordings import table
from bci_online.recordings.channels import listing
from bci_online.recordings.reader import ReadOptions, read
from bci_online.recordings.targets import Target, TargetsFile
from bci_online.states.names import Numbers
from bci_online.states.scale import Rating, Scale

MAX_ROWS, MAX_CLASSES = 5000, 20
_COLUMNS = ("file", "label", "group", "start_s", "stop_s")
_MOST_CODES = 3  # more different numbers than this are taken for a scale
SHORTEST_S = 2.0  # which holds a whole window wherever it starts
_TEXT_TABLES, _WORKBOOKS = (".csv", ".tsv", ".txt", ""), (".xlsx", ".xls", ".ods", ".numbers")

Notify = Callable[[str], None]


@dataclass(frozen=True)
class Row:
    """One trial, and ``where`` it was named. Times count from the file's first sample."""

    where: str
    file: Path
    label: str
    group: str
    start_s: float = 0.0
    stop_s: float = math.inf
    rating: Rating | None = None


@dataclass(frozen=True)
class Labelling:
    """Where labels come from.

    Args:
        rating: The rating to learn in place of the label: a session's, or a table's column.
        numbers: Whether numeric labels are a scale.
        markers: Each marker that begins a trial, and its label. If empty, every marker is a label.
        trial_s: How long a trial lasts from its marker. By default, until any next marker.
    """

    rating: str | None = None
    numbers: Numbers = Numbers.AUTO
    markers: Mapping[str, str] = field(default_factory=dict)
    trial_s: float | None = None


def parse_markers(typed: Sequence[str]) -> dict[str, str]:
    """From texts such as ``11=rest``, or ``rest`` for a marker that is its own label."""
    markers: dict[str, str] = {}
    for text in typed:
        marker, _, label = (part.strip() for part in text.rpartition("="))
        marker = marker if "=" in text else label
        if not marker or not label or markers.setdefault(marker, label) != label:
            raise UserError(f'--marker cannot be "{text}". Give each marker once, as in 11=rest.')
    return markers


def is_table(path: Path, labelling: Labelling) -> bool:
    """Whether this is a table of labels. A CSV is a recording only where markers are named."""
    if path.is_dir() or path.suffix.lower() not in _TEXT_TABLES:
        return path.suffix.lower() in _WORKBOOKS
    if not labelling.markers:
        return True
    return any("file" in map(_plain, cells) for _, cells in table.rows(path, table.HEAD_ROWS))


def read_labels(
    path: Path, options: ReadOptions | None = None, notify: Notify = lambda _: None
) -> list[Row]:
    """A table's rows, checked."""
    return settled(table_rows(path, Labelling(), options, notify), Labelling(), notify)


def table_rows(
    path: Path, labelling: Labelling, options: ReadOptions | None, notify: Notify
) -> list[Row]:
    """A table's trials. With markers named, it needs only each file and its group."""
    column = _plain(labelling.rating or "label")
    found = table.records(path, partial(_column_name, column), "file", MAX_ROWS)
    needed = ("file", "group") if labelling.markers else ("file", "label", "group")
    if absent := [name for name in needed if name not in found.columns.values()]:
        raise UserError(
            f"{path} has no column called {column if absent[0] == 'label' else absent[0]}. It "
            f"needs file, {column} and group; the group is the person or session that a file "
            "belongs to. For labels from a recording's markers, give --marker."
        )
    if labelling.markers and {"label", "start_s", "stop_s"} & set(found.columns.values()):
        raise UserError(
            f"{path} has labels or times, and --marker gives them too. Leave out --marker, or "
            "keep only the columns file and group."
        )
    rows = [_row(path, line, cells, needed, column) for line, cells in found.rows]
    if labelling.markers:
        return [t for r in rows for t in marker_rows(r.file, labelling, options, notify, r.group)]
    _refuse_overlap(rows, path)
    return rows


def marker_rows(
    file: Path,
    labelling: Labelling,
    options: ReadOptions | None,
    notify: Notify,
    group: str | None = None,
) -> list[Row]:
    """The trials that a recording's markers begin. Its group is its BIDS subject, or its name."""
    recording = read(file, options=options)
    markers = sorted(recording.markers, key=lambda marker: marker.time_s)
    label_of = _matcher(labelling.markers)
    starts = [(m.time_s, label) for m in markers if (label := label_of(m.text))]
    ends = [time_s for time_s, _ in starts] if labelling.trial_s else [m.time_s for m in markers]
    subject = re.match(r"sub-[A-Za-z0-9]+", recording.path.name)
    group = group or (subject[0] if subject else file.stem)
    rows = []
    for start_s, label in dict.fromkeys(starts):
        stop_s = ends[at] if (at := bisect(ends, start_s)) < len(ends) else math.inf
        stop_s = min(stop_s, start_s + (labelling.trial_s or math.inf), recording.duration_s)
        if stop_s - max(start_s, 0) >= SHORTEST_S:
            where = f"The marker at {start_s:.1f} s of {file.name}"
            rows.append(Row(where, file.resolve(), label, group, max(start_s, 0), stop_s))
    if not rows:
        counts = [f"{n} × {text[:60]}" for text, n in Counter(m.text for m in markers).items()]
        raise UserError(
            f"No marker of {file} begins a trial of {SHORTEST_S:g} s or more. It has "
            f"{listing(counts) or 'no markers'}. Name those that do, as in --marker 11=rest, and "
            "give --trial-seconds if other markers fall inside a trial."
        )
    if short := len(set(starts)) - len(rows):
        notify(f"{file.name}: left out {short} trial(s) of under {SHORTEST_S:g} s.")
    return rows


def settled(
    rows: Sequence[Row], labelling: Labelling, notify: Notify, ends: Sequence[float] = ()
) -> list[Row]:
    """All the trials together, checked, with numbers on a scale whose ``ends`` may be known.

    Labels or groups that differ only in case are the same.
    """
    spellings: dict[tuple[str, str], str] = {}

    def spelt(key: str, text: str) -> str:
        text = " ".join(text.split())
        return spellings.setdefault((key, text.casefold().rstrip(".")), text)

    rows = [replace(r, label=spelt("label", r.label), group=spelt("group", r.group)) for r in rows]
    _refuse_overlap(rows)
    if values := _ratings(rows, labelling):
        scale = Scale.of(labelling.rating or "label", values, ends)
        notify(
            f'Taking {scale.name} as a scale from {scale.low:g} to {scale.high:g}, "high" above '
            f"{scale.middle:.3g}. If its numbers are codes, give --numbers classes."
        )
        rated = zip(rows, values, strict=True)
        rows = [replace(row, label=scale.label(v), rating=Rating(v, scale)) for row, v in rated]
    labels = sorted({row.label for row in rows})
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise UserError(
            f"The trials have {len(labels)} label(s): {listing(labels) or 'none'}. "
            f"A state model needs 2 to {MAX_CLASSES}."
        )
    return rows


def _ratings(rows: Sequence[Row], labelling: Labelling) -> list[float]:
    """Each row's number if the labels are a scale, or else none."""
    asked = labelling.numbers == Numbers.SCALE or labelling.rating
    if labelling.numbers == Numbers.CLASSES or (labelling.markers and not asked):
        return []
    numbers = [table.number(row.label) for row in rows]
    values = [number for number in numbers if number is not None and math.isfinite(number)]
    if not asked and (len(set(values)) <= _MOST_CODES or 2 * len(values) <= len(rows)):
        return []
    for row, number in zip(rows, numbers, strict=True):
        if number is None or not math.isfinite(number):
            raise UserError(
                f'{row.where} has "{row.label}" where a rating should be. Give a number or leave '
                "the trial out. If the labels are not ratings, give --numbers classes."
            )
    return values


def _matcher(labels: Mapping[str, str]) -> Callable[[str], str | None]:
    """From a marker's text to its label. It may be spelt in any way that a targets file allows."""
    if not labels:
        return str.strip
    targets = tuple(Target(marker=marker, frequency_hz=1) for marker in labels)
    match = TargetsFile.model_construct(stop_s=1, targets=targets).match
    return lambda text: labels.get(match(text) or "")


def _plain(heading: str) -> str:
    return heading.strip().lower().replace(" ", "_")


def _column_name(label_column: str, heading: str) -> str | None:
    name = _plain(heading)
    if name == label_column:
        return "label"
    return name if name in _COLUMNS and name != "label" else None


def _row(path: Path, line: int, found: dict[str, str], needed: Sequence[str], column: str) -> Row:
    where = f"Line {line} of {path}"
    for key in needed:
        if not found.get(key):
            name = column if key == "label" else key
            raise UserError(f"{where} has no {name}. Fill it in, or delete the line.")
    file = path.parent / Path(found["file"].replace("\\", "/")).expanduser()
    if not file.exists():
        raise UserError(
            f"{where} names {file}, which does not exist. Paths are relative to the table."
        )
    start_s = table.number(found.get("start_s") or "0")
    stop_s = table.number(found.get("stop_s") or "inf")
    if start_s is None or stop_s is None or not 0 <= start_s < stop_s:
        raise UserError(
            f"{where} has start_s {found.get('start_s') or 'empty'} and stop_s "
            f"{found.get('stop_s') or 'empty'}. Give seconds, with the stop after the start."
        )
    return Row(where, file.resolve(), found.get("label", ""), found["group"], start_s, stop_s)


def _refuse_overlap(rows: Sequence[Row], path: Path | None = None) -> None:
    """With ``path``, the rows are lines of that table."""
    for earlier, later in pairwise(sorted(rows, key=lambda row: (row.file, row.start_s))):
        if earlier.file == later.file and later.start_s < earlier.stop_s:
            both, advice = f"{earlier.where} and {later.where[0].lower()}{later.where[1:]}", ""
            if path:
                both = f"Lines {earlier.where.split()[1]} and {later.where.split()[1]} of {path}"
                advice = ", or separate them with the columns start_s and stop_s"
            raise UserError(
                f"{both} use the same EEG of {later.file.name}, which would flatter any score. "
                f"Keep one{advice}."
            )
