"""Which column of a table is what: from its header, the lines above it, and its first rows."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_label
from bci_online.recordings import channels, table
from bci_online.recordings.options import ReadOptions
from bci_online.recordings.programs import PLAIN, Program, by_names, by_shape
from bci_online.recordings.stamps import SECONDS_PER_UNIT, UNIX_TIME_S, stamp_values
from bci_online.streams.channels import is_trigger, microvolts_per_unit
from bci_online.streams.signal import MAX_CHANNELS

_HEAD_ROWS = 600
_WIDE = 100  # columns
_MAX_COLUMNS = 2 * MAX_CHANNELS
TIME = re.compile(
    r"(lsl|unix|local|elapsed|system|device|date|sample)?time(stamps?)?(unix|lsl|utc)?(\d+hz)?"
    r"|ts?|seconds|secs?|ms|millis(econds)?"
)
_COUNTER = re.compile(r"(eeg|adc|sample|packet|package)?(index|counter|cnt|num(ber)?|sequence)")
_LABEL = re.compile(
    r"\w*labels?|class|condition|targets?|annotations?|elements|cue|(?!sampl|sfreq|mains)\w*freq\w*"
)
_ABOUT_A_MARKER = re.compile(r"index|type|date|time|duration|count|status")
_TRIAL = re.compile(r"(trial|epoch)(id|no|nr|num(ber)?|index)?")
_UNREAD = re.compile(r"formatted|unnamed|notused")
_STATED_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _]*(?:rate|freq\w*)|sampling:|\bs(?:rate|freq)|\bfs\b|\btime(?=:\d+hz))"
    r"[\W_]*(?:hz|eeg)?[\W_]*(\d\d?[ ,]000\b|\d+(?:\.\d+)?)( *khz)?",
    re.IGNORECASE,
)
_STATED_UNIT = re.compile(r"units?[\W_]+(\w+)", re.IGNORECASE)
_STATED_MAINS = re.compile(r"(?:mains|line)[ _]*freq\w*[\W_]*(?:hz)?[\W_]*([56]0)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """A table's columns. ``names``, ``units`` and the columns of ``head`` go with one another."""

    program: Program
    first_line: int
    header: list[str]  # as written; empty if there is none
    names: list[str]
    units: list[str]
    head: FloatArray  # the first rows, with NaN where a cell is no number
    time: int | None
    counter: int | None
    trial: int | None
    markers: list[int]
    channels: list[int]
    rate_hz: float | None
    mains_hz: float | None
    notes: list[str]


def layout_of(path: Path, options: ReadOptions) -> Layout:
    """Work out a table's layout from its first rows."""
    rows = table.rows(path, _HEAD_ROWS)
    if (width := max((len(cells) for _, cells in rows), default=0)) > _MAX_COLUMNS:
        raise UserError(
            f"{path} has {width} columns; the limits are {MAX_CHANNELS} channels and "
            f"{_MAX_COLUMNS} columns. If each row is a channel, save it with a row for each sample."
        )
    above, header, body = _parts(path, rows)
    if not body:
        raise UserError(f"{path} has no rows of samples. Use a longer recording.")
    cells = pd.DataFrame([dict(enumerate(row)) for _, row in body]).fillna("")
    program = by_names([key(name) for name in header], above) if header else PLAIN
    width = len(header) or 1 + max(column for column in cells if cells[column].any())
    cells = cells.reindex(columns=range(width), fill_value="")
    head = np.column_stack([table.numbers(cells[column]) for column in cells])
    _refuse_rows_of_channels(path, cells, header)
    written = header
    if not header:
        _refuse_split_numbers(path, body)
        program, written = by_shape(head, above)
    split = [name_and_unit(name) for name in written]
    names = [name or f"column{number}" for number, (name, _) in enumerate(split, 1)]
    keys = [key(name) for name in names]
    stated = [unit for unit in _STATED_UNIT.findall(above) if microvolts_per_unit(unit)]
    units = [unit or "".join(stated[:1]) for _, unit in split]

    def chosen(wanted: str, option: str) -> int:
        return channels.position(wanted, written if wanted in written else names, option)

    notes = []
    if options.time_column:
        counted = options.time_column.lower() == "none"
        time = None if counted else chosen(options.time_column, "--time-column")
    elif (time := _named_time(keys, head)) is None:
        time = _clock(cells, keys, units)
        if time is not None:
            notes.append(f"The times are from {names[time]}. --time-column chooses otherwise.")
    if options.marker_column:
        markers = [chosen(options.marker_column, "--marker-column")]
    else:
        markers = [column for column in marker_columns(names) if column != time]
    others = [c for c in range(len(names)) if c not in (time, *markers)]
    others = [c for c in others if not _UNREAD.search(keys[c])]
    empty = [c for c in others if np.isnan(head[:, c]).all()]
    empty = [c for c in empty if not channels.is_electrode(names[c])]
    if text := [names[column] for column in empty if cells[column].any()]:
        notes.append(f"Columns without numbers were left out: {channels.listing(text)}.")
    rate = _STATED_RATE.search(f"{above} {' '.join(header)}")
    mains = _STATED_MAINS.search(above)
    return Layout(
        program,
        body[0][0],
        header,
        names,
        units,
        head,
        time,
        next((column for column in others if _COUNTER.fullmatch(keys[column])), None),
        next((column for column in others if _TRIAL.fullmatch(keys[column])), None),
        markers,
        [column for column in others if column not in empty],
        float(re.sub("[ ,]", "", rate[1])) * (1000 if rate[2] else 1) if rate else None,
        float(mains[1]) if mains else None,
        notes,
    )


def key(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def name_and_unit(heading: str) -> tuple[str, str]:
    """The two parts of ``Oz (uV)``, ``Oz_uV`` or ``Time [ms]``. The unit may be empty."""
    heading = " ".join(unicodedata.normalize("NFKC", heading).split())
    found = re.fullmatch(r"(.+?) ?[(\[](?:in )?([^()\[\]]+)[)\]]", heading)
    found = found or re.fullmatch(r"(.+?)[ _/](?:in )?((?:[uμmn][ _])?[^\W_]+)", heading)
    if found and (microvolts_per_unit(found[2]) or found[2].lower() in SECONDS_PER_UNIT):
        return found[1], found[2]
    return heading, ""


def marker_columns(names: list[str]) -> list[int]:
    """The columns that hold events, less those that only describe them, such as MarkerIndex."""
    found = [
        column
        for column, name in enumerate(names)
        if is_trigger(name, channels.channel_type(name)) or _LABEL.fullmatch(key(name))
    ]
    return [column for column in found if not _ABOUT_A_MARKER.search(key(names[column]))] or found


def _parts(path: Path, rows: list[table.Row]) -> tuple[str, list[str], list[table.Row]]:
    """The text above the header, the header if there is one, and the rows of samples."""
    numeric = [
        set() if table.is_comment(cells[0]) else _numeric(cells)
        for _, cells in rows[: 3 * table.HEAD_ROWS]
    ]
    counts = Counter(column for columns in numeric for column in columns)
    usual = {column for column, count in counts.items() if 2 * count >= sum(map(bool, numeric))}
    is_data = [2 * len(columns & usual) > len(usual) for columns in numeric]
    runs = [at for at, pair in enumerate(pairwise(is_data)) if all(pair)]
    if not any(is_data):
        raise UserError(f"{path} has no rows of numbers, so it is no recording. Check the path.")
    start = runs[0] if runs else is_data.index(True)
    top = _header_row([cells for _, cells in rows[:start]], usual)
    header: list[str] = []
    if top is not None:
        header = [cell.lstrip("#% ") for cell in rows[top][1]]
        start, below = top + 1, rows[top + 1][1]
        units = [name_and_unit(f"x ({cell.strip('()[]')})")[1] for cell in below]
        if not re.search(r"\d", "".join(below)) and (any(units) or "-" in below):
            units += [""] * len(header)
            header = [
                f"{n} ({unit})" if unit else n for n, unit in zip(header, units, strict=False)
            ]
            start += 1
    above = "\n".join(",".join(cells) for _, cells in rows[: start if top is None else top])
    body = [row for row in rows[start:] if not table.is_comment(row[1][0])]
    return above, header, body[1:] if _is_placeholder(body, above) else body


def _numeric(cells: list[str]) -> set[int]:
    return {at for at, cell in enumerate(cells) if cell and table.number(cell) is not None}


def _header_row(rows: list[list[str]], numeric: set[int]) -> int | None:
    """Of the rows above the samples, the last with the most names that mean something."""
    scores = []
    for at, cells in enumerate(rows):
        names = [name_and_unit(cell.lstrip("#% "))[0] for cell in cells if cell]
        known = sum(bool(TIME.fullmatch(key(n))) or channels.is_electrode(n) for n in names)
        covers = len(names) >= len(numeric) - 1 and len(cells) > max(numeric)
        if known > 1 or (covers and (known or not table.is_comment(cells[0]))):
            scores.append((covers, known, at))
    return max(scores)[-1] if scores else None


def _is_placeholder(body: list[table.Row], above: str) -> bool:
    """Whether the first row is the OpenBCI GUI's zeros, or column numbers as pandas writes them."""
    if len(body) < 2:
        return False
    first, second = ([table.number(cell) for cell in cells if cell] for _, cells in body[:2])
    if len(first) > 2 and first == list(range(len(first))):
        return True
    return not any(first) and ("OpenBCI" in above or any((n or 0) > UNIX_TIME_S for n in second))


def _refuse_rows_of_channels(path: Path, cells: pd.DataFrame, header: list[str]) -> None:
    """A table that is on its side, or is in the long form with a row for each single value."""
    first = (set(cells[column][:3]) for column in cells)
    listed = any(len(texts) > 1 and all(map(canonical_label, texts)) for texts in first)
    if listed or (not header and len(cells.columns) > max(_WIDE, 2 * len(cells))):
        raise UserError(
            f"The rows of {path} seem to be channels. Save it with a column for each channel and "
            "a row for each sample."
        )


def _refuse_split_numbers(path: Path, body: list[table.Row]) -> None:
    """Without a header, only a fraction's leading zero shows that a comma split a number."""
    for line, cells in body:
        if not any("." in cell for cell in cells) and any(
            re.fullmatch(r"0\d+", c) for c in cells[1:]
        ):
            raise UserError(
                f"Line {line} of {path} seems to use commas both between values and as decimal "
                "marks. Export it again with decimal points, or with semicolons between values."
            )


def _named_time(keys: list[str], head: FloatArray) -> int | None:
    """The first time column of numbers, or else of text."""
    named = [column for column, name in enumerate(keys) if TIME.fullmatch(name)]
    return min(named, key=lambda column: bool(np.isnan(head[:, column]).all()), default=None)


def _clock(cells: pd.DataFrame, keys: list[str], units: list[str]) -> int | None:
    """A column that can only be time: it climbs, in a unit of time, fractions or Unix time."""
    for column in cells:
        if channels.is_electrode(keys[column]):
            continue
        values = stamp_values(cells[column])
        steps = np.diff(values)
        if np.isfinite(values).all() and (steps > 0).any() and (steps >= 0).mean() > 0.9:
            climbs = channels.is_counter(values) or (steps >= 0).all()
            timed = units[int(column)].lower() in SECONDS_PER_UNIT or values[0] > UNIX_TIME_S
            if climbs and (timed or (np.any(values % 1) and len(set(values)) > 9)):
                return int(column)
    return None
