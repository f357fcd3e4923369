"""Listening to a stream for a few seconds, to learn how it really behaves."""

import time
from dataclasses import dataclass

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.errors import UserError
from bci_online.streams.clock import find_breaks, sample_times
from bci_online.streams.inlet import Inlet
from bci_online.streams.long_chunks import GATHER_S, LONG_S, MOST_JITTER_S
from bci_online.streams.reader import Reader
from bci_online.streams.signal import Chunk
from bci_online.streams.sync import ClockSync

_PATIENCE_S = 5.0  # some senders start a while after a reader connects
_SETTLE_S = 0.3  # and then with a heap of samples
_LISTEN_S = 3.0
_FEWEST_SAMPLES, _FEWEST_PAUSES = 100, 3
_RATE_TOLERANCE = 0.01  # which moves a 15 Hz response by 0.15 Hz
_ROUGHLY = 0.2  # how well a count of arrivals gives the rate


@dataclass(frozen=True)
class Excerpt:
    """A few seconds of ``samples`` (n, channels), as they were sent.

    ``rate_hz`` is measured, and long chunks add the share ``rate_error`` to its uncertainty.
    ``chunk_s`` is how much comes at a time, or 0 where that is too little to matter.
    """

    samples: FloatArray
    rate_hz: float
    rate_error: float
    gaps: int
    chunk_s: float
    sync: ClockSync

    def contradicts(self, stated_hz: float) -> bool:
        """Whether the stream runs at another rate than this."""
        return abs(stated_hz / self.rate_hz - 1) > _RATE_TOLERANCE + self.rate_error


class _Arrivals:
    """A reader's tap that notes when each piece came."""

    def __init__(self) -> None:
        self.pieces: list[tuple[float, Chunk]] = []

    def clock_offset(self, time_s: float, offset_s: float) -> None:
        pass  # a rate is measured on the sender's own clock

    def samples(self, chunk: Chunk) -> None:
        self.pieces.append((time.monotonic(), chunk))

    def suffice(self) -> bool:
        if (
            not self.pieces
            or (now_s := time.monotonic()) < self.pieces[0][0] + _SETTLE_S + _LISTEN_S
        ):
            return False
        times_s = np.array([at_s for at_s, _ in self.pieces])
        if not len(_long_pauses(np.r_[times_s, now_s])):
            return True
        return len(_long_pauses(times_s)) >= _FEWEST_PAUSES and now_s > times_s[-1] + GATHER_S


def listen(inlet: Inlet) -> Excerpt:
    """Read an inlet, and close it. ``UserError`` is raised if it sends next to nothing."""
    arrivals = _Arrivals()
    with Reader(inlet, live=True, tap=arrivals) as reader:
        while not arrivals.suffice():
            if not reader.take(0.01) and reader.silent_s > _PATIENCE_S:
                raise UserError(
                    f"{inlet.stream} sent nothing in {_PATIENCE_S:g} s. Start its streaming, or "
                    "have it send shorter chunks."
                )
            time.sleep(0.005)
    times_s = np.array([at_s for at_s, _ in arrivals.pieces])
    chunks = [chunk for _, chunk in arrivals.pieces]
    pauses = _long_pauses(times_s)
    settled = pauses[0] if len(pauses) else np.searchsorted(times_s, times_s[0] + _SETTLE_S)
    if (count := sum(len(chunk.times_s) for chunk in chunks[settled:])) < _FEWEST_SAMPLES:
        raise UserError(
            f"{inlet.stream} sent {count} samples in {times_s[-1] - times_s[0]:.0f} s. Start its "
            "streaming, or choose a stream of raw EEG."
        )
    samples = np.concatenate([chunk.samples for chunk in chunks[settled:]])
    arriving_hz = count / (times_s[-1] - times_s[settled - 1])
    if len(pauses):
        chunk_s = float(np.median(times_s[pauses] - times_s[pauses - 1]))
        rate_hz, error, gaps = _rate_of_long_chunks(chunks, pauses)
        return Excerpt(samples, _likelier(rate_hz, arriving_hz), error, gaps, chunk_s, reader.sync)
    stamps_s = np.concatenate([chunk.times_s for chunk in chunks[settled:]])
    step_s = float(np.median(np.diff(sample_times(stamps_s, arriving_hz))))
    rate_hz = _likelier(1 / step_s if step_s > 0 else 0.0, arriving_hz)
    return Excerpt(samples, rate_hz, 0.0, len(find_breaks(stamps_s, rate_hz)), 0.0, reader.sync)


def _long_pauses(times_s: FloatArray) -> IntArray:
    """Which arrivals follow a long pause, if such pauses fill most of the time."""
    waits_s = np.diff(times_s)
    long = waits_s > LONG_S
    return np.flatnonzero(long & (2 * waits_s[long].sum() > waits_s.sum())) + 1


def _rate_of_long_chunks(pieces: list[Chunk], pauses: IntArray) -> tuple[float, float, int]:
    """The rate by the last stamp before each pause, its uncertainty, and the number of gaps."""
    last = np.r_[pauses, len(pieces)] - 1
    counts = np.diff(np.cumsum([len(piece.times_s) for piece in pieces])[last])
    spans_s = np.diff([pieces[index].times_s[-1] for index in last])
    period_s = np.quantile(spans_s / counts, 0.5, method="lower")
    whole = np.abs(spans_s - counts * period_s) < MOST_JITTER_S
    if not (seconds := spans_s[whole].sum()) > 0:
        return 0.0, 0.0, 0
    return counts[whole].sum() / seconds, MOST_JITTER_S / seconds, int((~whole).sum())


def _likelier(stamped_hz: float, arriving_hz: float) -> float:
    """Stamps can be made up from the stated rate, so the count of arrivals must agree roughly."""
    return float(stamped_hz if abs(stamped_hz / arriving_hz - 1) < _ROUGHLY else arriving_hz)
