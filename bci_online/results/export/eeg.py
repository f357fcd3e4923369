"""A part's EEG for MNE, by way of a BrainVision file, so that it is never all in memory."""

import contextlib
import struct
import warnings
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
import pybv

from bci_online.arrays import FloatArray
from bci_online.results.export.marks import events_of, marks
from bci_online.results.export.tables import Row, as_text
from bci_online.results.export.timeline import Timeline
from bci_online.session.events import Part, facts
from bci_online.session.log.folder import AnySession, StateSession
from bci_online.session.rigs.recorded import MissingEEG, part_chunks
from bci_online.streams.signal import Chunk

_LONGEST_S = 1e10  # on any clock
_TYPES = {"eeg": "eeg", "eog": "eog", "other": "misc"}
_FIF_TAG = struct.Struct(">iiii")  # kind, type, size, next
_FIF_ID = 31  # the type of a tag that holds a version, eight bytes of machine address and a time


@dataclass(frozen=True)
class Run:
    """One part of a session. ``name`` is how its files begin."""

    session: AnySession
    part: Part
    subject: str
    number: int
    microvolts_per_unit: float
    day: str | None = None  # its BIDS session, where anyone came on more than one day

    @property
    def task(self) -> str:
        return "states" if isinstance(self.session, StateSession) else "ssvep"

    @property
    def name(self) -> str:
        day = f"_ses-{self.day}" if self.day else ""
        return f"sub-{self.subject}{day}_task-{self.task}_run-{self.number:02}"

    @property
    def source(self) -> Path:
        return self.session.folder / self.part.file

    @property
    def labels(self) -> list[str]:
        """The channels' labels, fit for a line of a header or a cell of a table."""
        return [as_text(" ".join(label.split())) for label in self.part.signal.labels]


class Staged(NamedTuple):
    """``marks`` is None if there is no EEG. ``missing_s`` was logged but is not in the XDF file."""

    marks: list[Row] | None
    missing_s: float


def stage(run: Run, folder: Path) -> Staged:
    """Write the EEG in µV."""
    info, stamps_s = run.part.signal, array("d")
    for chunk in _chunks(run):
        stamps_s.frombytes(chunk.times_s.tobytes())
    logged = [done.samples for done in map(facts, events_of(run.session, run.part)) if done]
    missing_s = (max([len(stamps_s), *logged]) - len(stamps_s)) / info.rate_hz
    if len(stamps_s) < 2:
        return Staged(None, missing_s)
    timeline = Timeline.of(np.asarray(stamps_s), info.rate_hz)
    is_voltage = np.array(info.kinds) != "other"
    with warnings.catch_warnings(action="ignore"):  # of the unit "n/a"
        pybv.write_brainvision(
            data=np.zeros((len(info.labels), 1)),
            sfreq=info.rate_hz,
            ch_names=run.labels,
            fname_base=run.name,
            folder_out=folder,
            resolution=1.0,
            unit=["µV" if voltage else "n/a" for voltage in is_voltage],
        )
    gains = np.where(is_voltage, run.microvolts_per_unit, 1.0)
    with (folder / f"{run.name}.eeg").open("wb") as file, np.errstate(over="ignore"):
        for samples in _filled(run, timeline):
            file.write((samples * gains).astype("<f4").tobytes())
    return Staged(marks(run.session, run.part, timeline), missing_s)


def _chunks(run: Run) -> Iterator[Chunk]:
    """What can be read of the file. A sample whose stamp is garbled has no place in it."""
    with contextlib.suppress(MissingEEG):
        for chunk in part_chunks(run.session.folder, run.part):
            if chunk.samples.shape[1] == len(run.labels):
                placed = np.abs(chunk.times_s) < _LONGEST_S
                yield Chunk(chunk.samples[placed], chunk.times_s[placed])


def _filled(run: Run, timeline: Timeline) -> Iterator[FloatArray]:
    """The samples that the timeline has, should the file have grown since, with zeros in gaps."""
    start, second = 0, round(timeline.rate_hz)
    for chunk in _chunks(run):
        samples, done = chunk.samples[: len(timeline.times_s) - start], 0
        inside = slice(*np.searchsorted(timeline.breaks, [start, start + len(samples)]))
        for at, fill in zip(timeline.breaks[inside] - start, timeline.fills[inside], strict=True):
            yield samples[done:at]
            for left in range(fill, 0, -second):
                yield np.zeros((min(left, second), samples.shape[1]))
            done = at
        yield samples[done:]
        start += len(samples)


def staged(run: Run, folder: Path) -> mne.io.BaseRaw:
    """What ``stage`` wrote, left on the disk."""
    raw = mne.io.read_raw_brainvision(folder / f"{run.name}.vhdr", eog=(), verbose="error")
    types = [_TYPES[kind] for kind in run.part.signal.kinds]
    raw.set_channel_types(dict(zip(raw.ch_names, types, strict=True)), on_unit_change="ignore")
    raw.set_meas_date(run.part.at.astimezone(UTC))
    raw.info["line_freq"] = run.session.study.amplifier.mains_hz
    return raw


def write_fif(run: Run, raw: mne.io.BaseRaw, rows: list[Row], folder: Path) -> None:
    """The EEG with its marks as annotations, split at 2 GB as MNE does."""
    columns = ([row[name] for row in rows] for name in ("onset", "duration", "trial_type"))
    raw.set_annotations(mne.Annotations(*columns), verbose="error")
    simulated = ", simulated: the participant is virtual" * run.session.virtual
    kind = "SSVEP" if run.task == "ssvep" else "State"
    raw.info["description"] = f"{kind} session of bci-online{simulated}"
    for path in raw.save(folder / f"{run.name}_raw.fif", verbose="error"):
        _blank_machine(Path(path))


def _blank_machine(path: Path) -> None:
    """MNE puts this computer's network address into a FIF file's identifiers."""
    with path.open("r+b") as file:
        while header := file.read(_FIF_TAG.size):
            _, kind, size, _ = _FIF_TAG.unpack(header)
            start = file.tell()
            if kind == _FIF_ID:
                file.seek(start + 4)
                file.write(bytes(8))
            file.seek(start + size)
