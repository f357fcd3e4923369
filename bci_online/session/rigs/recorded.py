"""A rig that does again what a session's log and XDF files say was done."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import xdf
from bci_online.session.events import Answer, Part, Rest, Rested, Shown
from bci_online.session.journal import Journal
from bci_online.session.operator import Action
from bci_online.session.recorder import EEG_STREAM_ID
from bci_online.session.rigs.base import Break, Rig, Sink, Watch
from bci_online.streams.signal import Chunk
from stimuli import Trial

_CHUNK_S = 2.0


class RecordedRig:
    """Passes on exactly the samples that each step had. Past the log, ``go_live`` takes over."""

    def __init__(
        self, folder: Path, journal: Journal, sink: Sink, go_live: Callable[[], Rig] | None = None
    ) -> None:
        self._folder, self._journal, self._sink, self._go_live = folder, journal, sink, go_live
        self._part: Part | None = None
        self._chunks: Iterator[Chunk] = iter(())
        self._held: Chunk | None = None
        self._count = 0

    def rest(self, pause: Break) -> Rested:
        if self._go_live and self._journal.upcoming is None:
            return self._go_live().rest(pause)
        rested = self._journal.expect(Rest).rested
        for _ in self._feed(rested.samples):
            pass
        return rested

    def trial(
        self, order: Trial, watch: Watch, feedback_s: float, offered: tuple[Action, ...] = ()
    ) -> Shown:
        if self._go_live and self._journal.upcoming is None:
            return self._go_live().trial(order, watch, feedback_s, offered)
        shown = self._journal.expect(Answer).shown
        waiting = shown.answered_s is not None or shown.cut is None
        for _ in self._feed(shown.samples):
            if waiting and shown.onset_s is not None:
                waiting = not watch.poll(shown.onset_s)
        return shown

    def _feed(self, samples: int) -> Iterator[None]:
        """Pass on the part's samples up to this count, pausing after each chunk."""
        part = self._journal.part
        if part is not self._part:
            self._part, self._held, self._count = part, None, 0
            self._chunks = part_chunks(self._folder, part)
        while self._count < samples:
            if (chunk := self._held or next(self._chunks, None)) is None:
                raise UserError(
                    f"{self._folder / part.file} ends after {self._count} samples, but the log "
                    f"needs {samples}. Restore the file from a copy."
                )
            n = min(len(chunk.times_s), samples - self._count)
            left = Chunk(chunk.samples[n:], chunk.times_s[n:])
            self._held = left if len(left.times_s) else None
            self._count += n
            self._sink(Chunk(chunk.samples[:n], chunk.times_s[:n]))
            yield


def part_chunks(folder: Path, part: Part) -> Iterator[Chunk]:
    """A part's EEG on the session's clock, each sample with the offset that it had live."""
    path = folder / part.file
    if not path.is_file():
        raise UserError(f"{path} is missing. Restore it from a copy.")
    offset_s, count = 0.0, 0
    values: list[FloatArray] = []
    times_s: list[FloatArray] = []

    def joined() -> Chunk:
        return Chunk(
            np.concatenate(values, dtype=np.float64), np.concatenate(times_s) + part.shift_s
        )

    for record in xdf.records(path):
        if record.stream_id != EEG_STREAM_ID:
            continue
        if isinstance(record, xdf.ClockOffset):
            offset_s = record.offset_s
        elif isinstance(record, xdf.Samples):
            values.append(record.values)
            times_s.append(record.times_s + offset_s)
            count += len(record.times_s)
            if count >= _CHUNK_S * part.signal.rate_hz:
                yield joined()
                values, times_s, count = [], [], 0
    if count:
        yield joined()
