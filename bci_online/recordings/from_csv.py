"""Any table of samples as a recording. It is read once to check it, and again to feed it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import channels, table
from bci_online.recordings.layout import Layout, layout_of
from bci_online.recordings.options import ReadOptions
from bci_online.recordings.recording import Contents, Recording
from bci_online.recordings.stamps import SECONDS_PER_UNIT, Clock, clock_of, stamp_values
from bci_online.recordings.triggers import MAX_EVENTS_PER_S, code_text, merged
from bci_online.streams.channels import describe, microvolts_per_unit
from bci_online.streams.signal import Chunk, Marker, SignalInfo

_LARGEST_STAMP = 1e20  # above Unix time in nanoseconds


@dataclass(frozen=True)
class _Table:
    """A table whose electrodes, the columns ``eeg``, are known."""

    path: Path
    layout: Layout
    eeg: list[int]

    def blocks(self, notes: list[str]) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Checked rows, and which of them are samples. A row with no EEG may hold a marker.

        There is one column more than the header has, for markers that it does not name.
        """
        layout, full = self.layout, len(self.layout.names)
        cut: list[tuple[int, int]] = []
        for block, widths in table.blocks(self.path, layout.first_line):
            if block[0].dtype.kind == "O":
                first = block[0].map(str)
                headings = [heading for heading in layout.header[:1] if heading]
                block = block[~(first.str.match(table.COMMENT) | first.isin(headings))]
            widths = widths[block.index]
            spare = not layout.markers
            long = block.iloc[:, full + spare :].notna().any(axis=1)
            block = block.reindex(columns=range(full + 1))
            short = widths <= max([layout.time or 0, *self.eeg])
            if len(block):  # only the last row may be short, where the recorder was stopped
                wrong = long | (short & (widths.index < widths.index[-1]))
                for line, width in [*cut, *widths[wrong].items()]:
                    raise self.wrong_width(line, width)
                cut = list(widths[short].items())
            block = block[~short]
            has_eeg = block[self.eeg].notna().any(axis=1) | (layout.time is None)
            yield block, has_eeg.to_numpy()
        for line, _ in cut:
            notes.append(f"The file is truncated: part of its last row, line {line}, is missing.")

    def wrong_width(self, line: int, width: int) -> UserError:
        return UserError(
            f"Line {line} of {self.path} has {width} values where {len(self.layout.names)} are "
            "expected. If other lines do too, name every column in the header and use decimal "
            "points. Otherwise repair or delete that line."
        )

    def check(self, cells: pd.Series, wrong: np.ndarray, meant: str) -> None:
        """Refuse the first of a column's cells that is ``wrong``."""
        for line, cell in cells[wrong][:1].astype(object).fillna("").items():
            raise UserError(
                f'Line {line} of {self.path} has "{str(cell)[:40]}" under '
                f"{self.layout.names[int(str(cells.name))]}, which is not {meant}"
            )

    def samples(self, block: pd.DataFrame) -> FloatArray:
        """Every channel's values. Only an electrode's must all be numbers."""
        block = block.reindex(columns=self.layout.channels)
        for column in (column for column, kind in block.dtypes.items() if kind.kind == "O"):
            values = table.numbers(block[column])
            if column in self.eeg:
                self.check(
                    block[column],
                    np.isnan(values) & ~table.is_missing(block[column]),
                    "a plain number. Repair or delete that line, or leave the column out with "
                    "--channels.",
                )
            block[column] = values
        return block.to_numpy(float, copy=True)


@dataclass
class _Changes:
    """Where a column takes a new value: the next sample's number, and the value as text."""

    at: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def add(self, cells: pd.Series, numbers: np.ndarray) -> None:
        codes, values = pd.factorize(cells, use_na_sentinel=False)
        texts = np.array([_marker_text(value) for value in values], object)[codes]
        changed = texts != np.r_[self.texts[-1:] or [""], texts[:-1]][: len(texts)]
        self.at += numbers[changed].tolist()
        self.texts += texts[changed].tolist()


def csv_contents(path: Path, options: ReadOptions) -> Contents:
    """Check every row, and keep the times and markers."""
    layout = layout_of(path, options)
    layout, info, notes = _channels(path, layout, options)
    rows = _Table(path, layout, [layout.channels[column] for column in info.eeg])
    stamps, counter, changes = _survey(rows, notes)
    if len(counter) < 2:
        raise UserError(f"{path} has {len(counter)} row(s) of samples. Use a longer recording.")
    program, unit_s = layout.program, None
    if layout.time is not None:
        is_text = np.isnan(layout.head[:, layout.time]).all()
        named = layout.units[layout.time].lower() or layout.names[layout.time].lower()
        unit_s = 1.0 if is_text else SECONDS_PER_UNIT.get(named)
    if program.rate_hz and not (layout.rate_hz or options.rate_hz):
        notes.append(f"The file states no rate. A {program.name} is at {program.rate_hz:g} Hz.")
    clock = clock_of(
        path,
        stamps,
        counter,
        unit_s=unit_s,
        stated_hz=layout.rate_hz or program.rate_hz,
        given_hz=options.rate_hz,
    )
    recording = Recording(
        path,
        replace(info, rate_hz=clock.rate_hz),
        merged(_markers(layout, changes, clock, notes), []),
        len(counter),
        float(clock.times_s[-1]) + 1 / clock.rate_hz,
        partial(_chunks, rows, clock.times_s),
        (*notes, *clock.notes),
        layout.mains_hz,
        None if clock.stamps_s is None else clock.times_of,
    )
    return Contents.of(program.name, recording)


def _channels(
    path: Path, layout: Layout, options: ReadOptions
) -> tuple[Layout, SignalInfo, list[str]]:
    wanted = channels.positions(options.channels or (), layout.names)
    if taken := [layout.names[c] for c in wanted if c == layout.time]:
        raise UserError(
            f"--channels includes {taken[0]}, which holds the times. Its numbers count all the "
            f"columns of {path}, from 1."
        )
    markers = [column for column in layout.markers if column not in wanted]
    layout = replace(layout, channels=sorted({*layout.channels, *wanted}), markers=markers)
    labels = [layout.names[column] for column in layout.channels]
    types = [channels.channel_type(label) for label in labels]
    rate_hz, notes = layout.rate_hz or 0.0, list(layout.notes)
    info = describe(path.name, rate_hz, labels, types, [])  # checks the limits at once
    if wanted:
        info = info.with_eeg([layout.channels.index(c) for c in wanted])
    else:
        head = layout.head[:, layout.channels]
        info, decided = channels.sorted_out(info, lambda: head, typed=False)
        notes += decided
    if not info.eeg:
        raise UserError(
            f"No column of {path} looks like EEG: it has {channels.listing(layout.names)}. "
            "If some are, name them with --channels."
        )
    units = {layout.units[layout.channels[column]] for column in info.eeg} - {""}
    if not units and not options.unit and (unit := layout.program.unit):
        notes.append(f"The file states no unit. {layout.program.name} files are in {unit}.")
        units = {unit}
    scales = {microvolts_per_unit(unit) for unit in units}
    if len(scales) > 1:
        raise UserError(
            f"The electrodes of {path} are in different units ({', '.join(sorted(units))}). "
            "Convert them to one, or choose those of one unit with --channels."
        )
    return layout, replace(info, microvolts_per_unit=next(iter(scales), None)), notes


def _survey(
    rows: _Table, notes: list[str]
) -> tuple[FloatArray | None, FloatArray, dict[int, _Changes]]:
    """Each sample's stamp and count, and the changes in the columns of markers and trials."""
    layout, spare = rows.layout, len(rows.layout.names)
    watched = [*(layout.markers or [spare]), *([] if layout.trial is None else [layout.trial])]
    changes = {column: _Changes() for column in watched}
    stamps, counts, count = [np.zeros(0)], [np.zeros(0)], 0
    spares: list[pd.Series] = []
    for block, has_eeg in rows.blocks(notes):
        for column, found in changes.items():
            found.add(block[column], count + np.cumsum(has_eeg) - has_eeg)
        block, count = block[has_eeg], count + has_eeg.sum()
        rows.samples(block)
        if layout.time is not None:
            stamps.append(stamp_values(block[layout.time]))
            rows.check(
                block[layout.time],
                ~(np.abs(stamps[-1]) < _LARGEST_STAMP),
                "a time. Repair or delete that line, or go by the rows alone with "
                "--time-column none --rate HZ.",
            )
        counts.append(
            np.full(len(block), np.nan)
            if layout.counter is None
            else table.numbers(block[layout.counter])
        )
        if spares or block[spare].notna().any():
            spares.append(pd.Series(table.numbers(block[spare]), block.index))
    if spares:  # muse-lsl adds its column of markers once the first has come, and no name for it
        codes = pd.concat(spares)
        line = codes.first_valid_index() or codes.index[0]
        if codes.loc[line:].isna().mean() > 0.01 or (codes.loc[line:] == 0).mean() < 0.5:
            raise rows.wrong_width(line, spare + 1)
        notes.append("The last column has no name. It was read as markers.")
    return None if layout.time is None else np.concatenate(stamps), np.concatenate(counts), changes


def _markers(
    layout: Layout, changes: dict[int, _Changes], clock: Clock, notes: list[str]
) -> list[Marker]:
    """A marker at each change of value, and again where a new trial begins with the same value."""
    trials = changes.pop(layout.trial).at if layout.trial is not None else []
    starts = sorted({*clock.joins.tolist(), *trials})
    events: dict[tuple[int, str], None] = {}
    for column, found in changes.items():
        if len(found.at) > MAX_EVENTS_PER_S * max(1, clock.times_s[-1]):
            notes.append(
                f"{layout.names[column]} changes too often to be markers, and is left out."
            )
            continue
        # A value that never returns to 0 is a label. One that does is an event, however long.
        held = starts if all(found.texts) and found.at else []
        latest = np.searchsorted(found.at, held, "right") - 1
        again = [(at, found.texts[i]) for at, i in zip(held, latest, strict=True) if i >= 0]
        for at, text in [*zip(found.at, found.texts, strict=True), *again]:
            codes = text.split(":") if re.fullmatch(r"\d+(:\d+)+", text) else [text]  # OpenViBE's
            events |= dict.fromkeys((at, code) for code in codes if code)
    epochs = {0, *starts} if len(clock.joins) else set()
    markers = []
    for at, text in events:
        time_s = clock.times_s[min(at, len(clock.times_s) - 1)]
        if at in epochs and clock.stamps_s is not None:  # an epoch may begin before its time 0
            time_s -= min(0.0, clock.stamps_s[at])
        markers.append(Marker(float(time_s), text))
    return markers


def _marker_text(cell: object) -> str:
    text = str(cell).strip(" []'")
    if (code := table.number(text)) is None:
        return "" if text.lower() in ("n/a", "na", "false") else text
    return code_text(code) if code and math.isfinite(code) else ""


def _chunks(rows: _Table, times_s: FloatArray) -> Iterator[Chunk]:
    """The samples that the survey saw, also where the file has grown since."""
    start = 0
    for block, has_eeg in rows.blocks([]):
        if len(block := block[has_eeg][: len(times_s) - start]):
            yield Chunk(rows.samples(block), times_s[start : start + len(block)].copy())
            start += len(block)
        if start == len(times_s):
            return
    raise UserError(f"{rows.path} became shorter while it was being read. Run the command again.")
