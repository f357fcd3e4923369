"""A rig that does again what a session's log and XDF files say was done."""

from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import xdf
from bci_online.session.events import Answer, Facts, Part, Rest, Rested, Shown
from bci_online.session.log.recorder import EEG_STREAM_ID
from bci_online.session.rigs.base import Break, Sink, Watch
from bci_online.streams.signal import Chunk
from stimuli import Trial

_CHUNK_S = 2.0


class MissingEEG(UserError):
    """A part's file is gone, or ends before the log does."""


class RecordedRig:
    """Passes on exactly the samples that each step of one part had. Set ``step`` before each."""

    step: Rest | Answer

    def __init__(self, folder: Path, part: Part, sink: Sink) -> None:
        self.damaged = False
        self._path, self._sink = folder / part.file, sink
        self.damage = f"{self._path} is damaged, and lacks some of its EEG."
        self._chunks = part_chunks(folder, part, self._note_damage)
        self._held: Chunk | None = None
        self._count = 0

    def rest(self, pause: Break) -> Rested:
        assert isinstance(self.step, Rest)
        for _ in self._feed(self.step.rested):
            pass
        return self.step.rested

    def trial(self, order: Trial, watch: Watch, feedback_s: float) -> Shown:
        assert isinstance(self.step, Answer)
        shown = self.step.shown
        waiting = shown.answered_s is not None or shown.cut is None
        for _ in self._feed(shown):
            if waiting and shown.onset_s is not None:
                waiting = not watch.poll(shown.onset_s)
        return shown

    def _note_damage(self, damage: xdf.Damage) -> None:
        self.damaged |= not damage.cut

    def _feed(self, done: Facts) -> Iterator[None]:
        """Pass on the part's samples up to the end of a step, pausing after each chunk."""
        while self._count < done.samples:
            if (chunk := self._held or next(self._chunks, None)) is None:
                raise MissingEEG(
                    f"{self._path} ends after {self._count} samples, but the log needs "
                    f"{done.samples} or more."
                )
            n = min(len(chunk.times_s), done.samples - self._count)
            if self.damaged:  # samples were lost, so only their times say where the step ends
                n = int(np.searchsorted(chunk.times_s, done.end_s, "right"))
            left = Chunk(chunk.samples[n:], chunk.times_s[n:])
            self._held = left if len(left.times_s) else None
            self._count += n
            if n:
                self._sink(Chunk(chunk.samples[:n], chunk.times_s[:n]))
                yield
            if self.damaged and self._held:
                return


def part_chunks(
    folder: Path, part: Part, on_damage: Callable[[xdf.Damage], None] = lambda _: None
) -> Generator[Chunk, None, None]:
    """A part's EEG on the session's clock, each sample with the offset that it had live."""
    path = folder / part.file
    if not path.is_file():
        raise MissingEEG(f"{path} is missing.")
    with path.open("rb") as file:
        if file.read(len(xdf.MAGIC)) != xdf.MAGIC:
            raise MissingEEG(f"{path} is damaged from its start.")
    offset_s, count = 0.0, 0
    values: list[FloatArray] = []
    times_s: list[FloatArray] = []

    def joined() -> Chunk:
        return Chunk(
            np.concatenate(values, dtype=np.float64), np.concatenate(times_s) + part.shift_s
        )

    for record in xdf.records(path, on_damage=on_damage):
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
