"""An XDF file as a recording: which stream is the EEG, its markers, and one clock for both."""

import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import channels, timing, xdf
from bci_online.recordings.options import ReadOptions
from bci_online.recordings.recording import CHUNK_S, Contents, Recording, StreamSummary
from bci_online.recordings.targets import CHANNEL_SEPARATOR
from bci_online.recordings.triggers import code_text, merged, trigger_markers
from bci_online.streams import reference
from bci_online.streams.channels import describe, is_trigger, microvolts_per_unit
from bci_online.streams.outlets import DECISIONS_NAME, DECISIONS_TYPE
from bci_online.streams.signal import Chunk, Marker, SignalInfo

_SLOWEST_EEG_HZ = 50
_VAGUE_TYPES = ("", "data", "signal", "signals", "raw", "misc", "mixed", "biosignal", "unknown")


class _Stream:
    """What one pass keeps of a stream: its stamps and events, but not its signal."""

    def __init__(self, header: xdf.Header, marker_column: str | None) -> None:
        self.id = header.stream_id
        self.header = stream = header.stream
        self.is_text = stream.channel_format == "string"
        self.says_eeg = bool(re.search("eeg|exg", stream.type, re.IGNORECASE)) and not self.is_text
        self.says_markers = is_trigger(stream.type) or (
            stream.type.lower() in _VAGUE_TYPES and not stream.rate_hz and is_trigger(stream.name)
        )
        self.all_codes = self.says_markers or (not stream.rate_hz and len(stream.labels) <= 2)
        self.types = list(map(channels.channel_type, stream.labels, stream.types))
        self.chosen = False  # whether one of its channels is the --marker-column
        for i, label in enumerate(stream.labels if marker_column else ()):
            if str(marker_column).casefold() in (label.casefold(), str(i + 1), f"ch{i + 1}"):
                self.types[i], self.chosen = "stim", True
        self.code_columns = [
            i
            for i, label in enumerate(stream.labels)
            if self.all_codes or is_trigger(label, self.types[i])
        ]
        self.raw_s, self.codes = array("d"), array("d")
        self.texts: list[str] = []
        self.offsets: list[tuple[float, float, int]] = []

    def add(self, samples: xdf.Samples) -> None:
        self.raw_s.frombytes(samples.times_s.tobytes())
        if self.is_text:
            self.texts += [CHANNEL_SEPARATOR.join(filter(None, row)) for row in samples.values]
        elif self.code_columns:
            self.codes.frombytes(samples.values[:, self.code_columns].astype(float).tobytes())

    def finish(self) -> None:
        times_s, offsets_s, positions = np.reshape(self.offsets, (-1, 3)).T
        self.times_s, self.resets = timing.synchronise(
            np.asarray(self.raw_s), times_s, offsets_s, positions.astype(np.int64)
        )
        self.measured_hz = None if self.is_text else timing.measured_rate(self.times_s)
        self.is_fast = (self.measured_hz or self.header.rate_hz) >= _SLOWEST_EEG_HZ
        self.is_markers = self.is_text or self.says_markers
        if self.all_codes and not self.is_fast and self.header.type.lower() != "eeg":
            self.is_markers |= all(code.is_integer() for code in self.codes)

    def summary(self) -> StreamSummary:
        head = self.header
        measured_hz = None if self.is_markers else self.measured_hz
        count = len(self.times_s)
        return StreamSummary(
            head.name, head.type, len(head.labels), head.rate_hz, count, self.id, measured_hz
        )

    def triggers(self) -> list[Marker]:
        rate_hz = self.measured_hz or self.header.rate_hz or 1.0
        columns = np.reshape(self.codes, (len(self.times_s), len(self.code_columns))).T
        times_s = self.times_s
        if (
            columns.any()
            and np.isfinite(times_s).all()
            and (np.diff(times_s) < 0.5 / rate_hz).any()
        ):
            from bci_online.streams.clock import sample_times  # scipy is slow to import

            times_s = sample_times(times_s, rate_hz)  # a code is its sample's, not its burst's
        return [m for codes in columns for m in trigger_markers(codes, times_s, rate_hz)]

    def markers(self) -> list[Marker]:
        own = self.header.name == DECISIONS_NAME or self.header.type == DECISIONS_TYPE
        if own or not self.is_markers:  # a decoder's output says nothing of what was shown
            return []
        texts = self.texts
        if not self.is_text:
            if self.header.rate_hz and (self.measured_hz or 0) > 0.8 * self.header.rate_hz >= 8:
                return self.triggers()  # truly regular: a trigger line, sampled
            rows = np.reshape(self.codes, (len(self.times_s), len(self.code_columns)))
            texts = [CHANNEL_SEPARATOR.join(map(code_text, row)) for row in rows]
        return [Marker(float(t), text) for t, text in zip(self.times_s, texts, strict=True) if text]


def xdf_contents(path: Path, options: ReadOptions) -> Contents:
    """Survey the file. ``options.eeg`` is the EEG stream's name, or its id as ``id:3``."""
    streams, notes = _survey(path, options)
    summaries = tuple(stream.summary() for stream in streams)
    markers = [marker for stream in streams for marker in stream.markers()]
    try:
        recording = _recording(path, _choose(path, streams, options.eeg), markers, notes, options)
    except UserError as error:
        return Contents("XDF", summaries, merged(markers, []), tuple(notes), None, str(error))
    return Contents("XDF", summaries, recording.markers, recording.notes, recording)


def _survey(path: Path, options: ReadOptions) -> tuple[list[_Stream], list[str]]:
    streams: dict[int, _Stream] = {}
    damages: list[xdf.Damage] = []
    closed: set[int] = set()
    for record in xdf.records(path, on_damage=damages.append, on_footer=closed.add):
        if isinstance(record, xdf.Header):
            streams.setdefault(record.stream_id, _Stream(record, options.marker_column))
        elif isinstance(record, xdf.Samples):
            if not streams[record.stream_id].raw_s:
                _refuse_too_large(streams[record.stream_id], list(streams.values()), options.eeg)
            streams[record.stream_id].add(record)
        elif stream := streams.get(record.stream_id):
            stream.offsets.append((record.time_s, record.offset_s, len(stream.raw_s)))
    if not streams:
        raise UserError(
            f"{path} is cut short or damaged before its first stream, so it holds no data. "
            "Look for another copy."
        )
    for stream in streams.values():
        stream.finish()
    notes = []
    if broken := [damage.lost_bytes for damage in damages if not damage.cut]:
        notes.append(f"{sum(broken)} damaged bytes in {len(broken)} place(s) were skipped.")
    if damages and (cut := damages[-1]).cut:
        lost = f"at least {max(1, cut.lost_bytes)} bytes"
        if cut.stream_id is not None:
            lost += f' ({cut.lost_samples} samples of "{streams[cut.stream_id].header.name}")'
        notes.append(f"The file is truncated: {lost} are missing. All that is whole was read.")
    elif unclosed := [f'"{s.header.name}"' for s in streams.values() if s.id not in closed]:
        notes.append(
            f"The footer of {', '.join(unclosed)} is missing, so the recording may be truncated. "
            "Every chunk in the file is whole and was read."
        )
    return list(streams.values()), notes


def _refuse_too_large(stream: _Stream, streams: list[_Stream], wanted: str | None) -> None:
    """Check the limits at a stream's first samples, if it is sure to be taken as the EEG."""
    if [s for s in streams if s.says_eeg] == [stream] and wanted in (None, stream.header.name):
        describe(stream.header.name, stream.header.rate_hz, stream.header.labels, [], [])


def _choose(path: Path, streams: list[_Stream], wanted: str | None) -> _Stream:
    signals = [stream for stream in streams if not stream.is_markers and len(stream.times_s)]
    named = signals
    if wanted is not None:
        named = [s for s in signals if wanted in (s.header.name, f"id:{s.id}", str(s.id))]
        named = named or [s for s in signals if s.header.name.lower() == wanted.strip().lower()]
        if not named:
            raise UserError(
                f'{path} has no signal called "{wanted}" with samples in it. '
                f"Its streams are:{_listing(streams)}\nChoose one with --eeg NAME."
            )
    typed = [s for s in named if s.says_eeg]
    vague = [s for s in named if s.header.type.lower() in _VAGUE_TYPES and s.is_fast]
    candidates = typed or (vague if wanted is None else named)
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        names = [stream.header.name for stream in candidates]
        example = f'"{names[0]}"' if names.count(names[0]) == 1 else f"id:{candidates[0].id}"
        raise UserError(
            f"{path} has {len(candidates)} streams that may be the EEG:{_listing(candidates)}\n"
            f"Choose one with --eeg {example}."
        )
    remedy = "If one is EEG, choose it with --eeg NAME." if signals else "Use another recording."
    raise UserError(
        f"{path} has no EEG stream with samples in it. "
        f"Its streams are:{_listing(streams)}\n{remedy}"
    )


def _listing(streams: list[_Stream]) -> str:
    return "".join(
        f'\n  id:{s.stream_id} "{s.name}" (type {s.type or "none"}, {s.channels} channels, '
        f"{s.rate_hz:g} Hz, {s.samples} samples)"
        for s in map(_Stream.summary, streams)
    )


def _recording(
    path: Path, eeg: _Stream, markers: list[Marker], notes: list[str], options: ReadOptions
) -> Recording:
    head = eeg.header
    rate_hz = timing.working_rate(eeg.times_s, head.rate_hz)
    if rate_hz is None or not np.isfinite(eeg.times_s).all():
        raise UserError(
            f'The timestamps of "{head.name}" in {path} are too few or damaged, so its samples '
            "cannot be placed in time. Use another recording."
        )
    info = describe(head.name, rate_hz, head.labels, eeg.types, head.units)
    zero_s = float(eeg.times_s[0])
    times_s = eeg.times_s - zero_s
    notes = notes + timing.timing_notes(times_s, rate_hz, head.rate_hz)
    if eeg.resets:
        notes.append(f"The EEG's clock was reset {eeg.resets} time(s); the offsets bridge that.")
    events = tuple(replace(m, time_s=m.time_s - zero_s) for m in merged(markers, eeg.triggers()))
    first_s, last_s = times_s.min(), float(times_s.max())
    if events and not any(first_s - 1 <= marker.time_s <= last_s + 1 for marker in events):
        notes.append(
            f"No marker falls within the EEG: the first is {events[0].time_s:.1f} s from its start."
            " The two streams may be stamped on different clocks."
        )
    blocks = partial(_blocks, path, eeg.id, times_s, int(CHUNK_S * rate_hz))
    if options.marker_column and not eeg.chosen:
        channels.position(options.marker_column, info.labels, "--marker-column")
    if options.channels:
        columns = channels.positions(options.channels, info.labels)
        scales = {microvolts_per_unit(head.units[column]) for column in columns}
        scale = scales.pop() if len(scales) == 1 else None
        info = replace(info.with_eeg(columns), microvolts_per_unit=scale)
    else:
        info, decided = channels.sorted_out(info, lambda: next(blocks()).samples, typed=True)
        notes += decided
    if head.unsubtracted is not None and info.eeg:
        sent, note = reference.supplied(info, head.proposed_reference, next(blocks()).samples)
        blocks, notes = partial(_referenced, blocks, sent), [*notes, note]
    duration_s, times_of = last_s + 1 / rate_hz, partial(_times_of, zero_s)
    return Recording(
        path, info, events, len(times_s), duration_s, blocks, tuple(notes), times_of=times_of
    )


def _referenced(blocks: Callable[[], Iterator[Chunk]], info: SignalInfo) -> Iterator[Chunk]:
    return (Chunk(reference.referenced(own.samples, info), own.times_s) for own in blocks())


def _times_of(zero_s: float, stamps: FloatArray, unit_s: float | None) -> FloatArray:
    return stamps * (unit_s or 1.0) - zero_s


def _blocks(path: Path, stream_id: int, times_s: FloatArray, size: int) -> Iterator[Chunk]:
    """The samples that the survey saw, also where the file has grown since."""
    parts, start, stop = [], 0, 0
    for record in xdf.records(path):
        if isinstance(record, xdf.Samples) and record.stream_id == stream_id:
            parts.append(record.values[: len(times_s) - stop])
            stop += len(parts[-1])
            if stop - start >= size or stop == len(times_s):
                yield Chunk(np.concatenate(parts, dtype=np.float64), times_s[start:stop].copy())
                parts, start = [], stop
            if stop == len(times_s):
                return
    raise UserError(f"{path} became shorter while it was being read. Run the command again.")
