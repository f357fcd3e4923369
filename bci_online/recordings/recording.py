"""What the reader gives, whatever the file's format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bci_online.arrays import FloatArray
from bci_online.streams.signal import Chunk, Marker, SignalInfo

CHUNK_S = 4.0


@dataclass(frozen=True)
class StreamSummary:
    """One stream as the file describes it. ``rate_hz`` is nominal, and 0 where irregular."""

    name: str
    type: str
    channels: int
    rate_hz: float
    samples: int
    stream_id: int | None = None
    measured_rate_hz: float | None = None


@dataclass(frozen=True)
class Recording:
    """A file's EEG as a ``Source``. Times count from the first sample.

    ``notes`` say what is missing or doubtful in the file, and should be shown to the user.
    ``blocks`` reads the samples afresh, in pieces of bounded size. ``times_of`` turns stamps on
    the file's own clock, and their unit in seconds if it is known, into times.
    """

    path: Path
    info: SignalInfo
    markers: tuple[Marker, ...]
    samples: int
    duration_s: float
    blocks: Callable[[], Iterator[Chunk]] = field(repr=False, compare=False)
    notes: tuple[str, ...] = ()
    mains_hz: float | None = None
    times_of: Callable[[FloatArray, float | None], FloatArray] | None = field(
        default=None, repr=False, compare=False
    )

    def feed(self) -> Iterator[Chunk | Marker]:
        """The samples from the start. Each marker comes before the chunk that it falls in."""
        size = max(1, int(CHUNK_S * self.info.rate_hz))
        sent = 0
        for block in self.blocks():
            for start in range(0, len(block.times_s), size):
                times_s = block.times_s[start : start + size]
                while sent < len(self.markers) and self.markers[sent].time_s <= times_s[-1]:
                    yield self.markers[sent]
                    sent += 1
                yield Chunk(block.samples[start : start + size], times_s)
        yield from self.markers[sent:]


@dataclass(frozen=True)
class Contents:
    """All that a file holds. Where no EEG can be chosen, ``problem`` says why."""

    format: str
    streams: tuple[StreamSummary, ...]
    markers: tuple[Marker, ...]
    notes: tuple[str, ...]
    recording: Recording | None
    problem: str | None = None

    @classmethod
    def of(cls, file_format: str, recording: Recording) -> "Contents":
        """The contents of a file that holds one stream."""
        info = recording.info
        stream = StreamSummary(info.name, "EEG", len(info.labels), info.rate_hz, recording.samples)
        return cls(file_format, (stream,), recording.markers, recording.notes, recording)
