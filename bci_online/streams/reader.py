"""Draining an EEG stream without pause, however busy the rest of the program is."""

import threading
import time
from collections import deque
from typing import Protocol, Self

from bci_online.errors import UserError
from bci_online.streams.channels import describe_xml
from bci_online.streams.discovery import amplifiers, visible_streams
from bci_online.streams.inlet import Inlet, StreamLostError
from bci_online.streams.long_chunks import LongChunks
from bci_online.streams.network import local_clock
from bci_online.streams.signal import Chunk
from bci_online.streams.sync import ClockSync

_BATCH_S, _BACKSTOP_S, _PROMPT_S = 0.04, 0.25, 0.002
_RECONNECT_AFTER_S = 8.0


class Tap(Protocol):
    """Sees everything as it was sent, before any consumer does."""

    def clock_offset(self, time_s: float, offset_s: float) -> None:
        """The offset that applies to the samples from here on."""

    def samples(self, chunk: Chunk) -> None:
        """Samples with the sender's timestamps."""


class Reader:
    """Gives a stream's samples on this machine's clock. Use it as a context manager.

    ``take`` reads the inlet in batches, which is cheap, or waits and gets a sample the moment it
    arrives. While nobody takes, a thread does the reading. With ``live=True`` the reader waits
    for a lost stream to return, and keeps checking its clock; otherwise a loss is the end.

    Samples are placed ``delay_s`` before their stamps. A sender of long chunks needs
    ``long_chunks``, whose even stamps then stand in for the sender's own.
    """

    def __init__(
        self,
        inlet: Inlet,
        *,
        live: bool,
        tap: Tap | None = None,
        delay_s: float = 0.0,
        long_chunks: LongChunks | None = None,
    ) -> None:
        self._delay_s, self._long_chunks = delay_s, long_chunks
        self.sync = ClockSync(watch=live)
        self._inlet, self._live, self._tap = inlet, live, tap
        self._lost = False
        self._heard_s = self._asked_s = self._connected_s = time.monotonic()
        self._chunks: deque[Chunk] = deque()
        self._error: Exception | None = None
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="lsl-reader", daemon=True)

    def __enter__(self) -> Self:
        self._inlet.subscribe()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._inlet.close()

    @property
    def silent_s(self) -> float:
        """How long it is since a sample arrived."""
        return time.monotonic() - self._heard_s

    @property
    def ended(self) -> bool:
        """Whether the stream has gone and every sample has been taken."""
        return self._lost and not self._chunks

    def take(self, wait_s: float = 0.0) -> Chunk | None:
        """The next chunk, waiting up to ``wait_s``. Raises whatever stopped the thread."""
        if self._error:
            raise self._error
        if not self._chunks and (wait_s or time.monotonic() > self._asked_s + _BATCH_S):
            if self._lost:
                time.sleep(wait_s)
            with self._lock:
                if not self._chunks:
                    self._pull(wait_s)
        return self._chunks.popleft() if self._chunks else None

    def _pull(self, wait_s: float) -> bool:
        self._asked_s = time.monotonic()
        try:
            chunk = None if self._lost else self._inlet.pull(wait_s)
        except StreamLostError:
            chunk, self._lost = None, True
        now_s = arrived_s = local_clock()
        more = chunk is not None and len(chunk.times_s) >= 256
        if chunk:
            self._heard_s = time.monotonic()
        if self._long_chunks:
            if chunk:
                self._long_chunks.add(chunk, now_s)
            chunk = None if more else self._long_chunks.whole(now_s)
            arrived_s = self._long_chunks.arrived_s
        if chunk is None:
            return more
        if self.sync.due(arrived_s, float(chunk.times_s[0]), float(chunk.times_s[-1])):
            self.sync.update(now_s, self._inlet.correction_s())
            if self._tap:
                self._tap.clock_offset(now_s - self._offset_s, self._offset_s)
        if self._tap:
            self._tap.samples(chunk)
        self._chunks.append(Chunk(chunk.samples, chunk.times_s + self._offset_s))
        return more

    @property
    def _offset_s(self) -> float:
        return self.sync.offset_s - self._delay_s

    def _run(self) -> None:
        usual_s = _BACKSTOP_S if self._live else _BATCH_S  # a recording may be played at speed
        try:
            while not self._closing.wait(_PROMPT_S if self.sync.needs_arrivals else usual_s):
                due = self.sync.needs_arrivals or time.monotonic() > self._asked_s + 2 * _BATCH_S
                if due and self._lock.acquire(blocking=False):  # else a consumer is reading
                    try:
                        while self._pull(0.0) and not self._closing.is_set():
                            pass
                    finally:
                        self._lock.release()
                quiet_s = min(self.silent_s, time.monotonic() - self._connected_s)
                if self._live and (self._lost or quiet_s > _RECONNECT_AFTER_S):
                    self._reconnect()
        except Exception as error:
            self._error = error

    def _reconnect(self) -> None:
        old = self._inlet.stream
        named = amplifiers(visible_streams(), old.name)
        found = [stream for stream in named if stream.source_id == old.source_id] or named
        if len(found) != 1 or not (self._lost or self.silent_s > _RECONNECT_AFTER_S):
            return
        try:
            inlet = Inlet(found[0])
            if _layout(inlet) != _layout(self._inlet):
                raise UserError(
                    f"The amplifier came back changed: it was {old} and is now {found[0]}, or its "
                    "channel labels or units differ. Restore its settings and resume."
                )
            inlet.subscribe()
        except StreamLostError:
            return
        with self._lock:
            self._inlet.close()
            self._inlet, self._lost, self._connected_s = inlet, False, time.monotonic()
            self.sync = ClockSync(watch=True)


def _layout(inlet: Inlet) -> object:
    return describe_xml(inlet.xml), inlet.stream.handle.channel_format()
