"""A live LSL stream and its markers, read the way a recording is."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bci_online.errors import UserError
from bci_online.streams import quality, reference
from bci_online.streams.channels import StreamHeader, describe_xml, parse_header
from bci_online.streams.discovery import Found, find_amplifier, find_one, visible_streams
from bci_online.streams.inlet import Inlet, StreamLostError
from bci_online.streams.network import local_clock
from bci_online.streams.outlets import CODES_NAME, DECISIONS_TYPE, markers_name
from bci_online.streams.reader import Reader
from bci_online.streams.signal import Chunk, Marker
from bci_online.streams.unlabelled import left_out, with_reasons

_UNIX_TIME_S = 1e9
_LOOK_S = 2.0


class LiveSource:
    """A ``Source`` whose times count from its first sample and which ends with its stream.

    A stream without labels or without a reference is first heard for a few seconds, which are
    not lost, and ``notify`` is told how it will be read.
    """

    def __init__(
        self,
        inlet: Inlet,
        reader: Reader,
        markers: Inlet | None,
        wait_s: float,
        notify: Callable[[str], None],
    ) -> None:
        self.info, header = describe_xml(inlet.xml), parse_header(inlet.xml)
        self._reader, self._markers, self._wait_s = reader, markers, wait_s
        self._early: deque[Chunk] = deque()
        if header.unsubtracted is not None or not any(header.labels):
            self._look(header, notify)

    def feed(self) -> Iterator[Chunk | Marker]:
        """Chunks and markers as they arrive, until the stream ends or falls silent for good."""
        zero_s = None
        while self._early or self._sending:
            chunk = self._early.popleft() if self._early else self._reader.take(0.05)
            if zero_s is None:
                if chunk is None:
                    continue
                zero_s = float(chunk.times_s[0])
            for marker in self._new_markers():
                yield Marker(marker.time_s - zero_s, marker.text)
            if chunk is not None:
                yield Chunk(reference.referenced(chunk.samples, self.info), chunk.times_s - zero_s)

    @property
    def _sending(self) -> bool:
        return not self._reader.ended and self._reader.silent_s < self._wait_s

    def _look(self, header: StreamHeader, notify: Callable[[str], None]) -> None:
        info, count = self.info, 0
        while count < _LOOK_S * info.rate_hz:
            if not self._sending:
                return
            if chunk := self._reader.take(0.05):
                self._early.append(chunk)
                count += len(chunk.times_s)
        if not info.eeg:
            return
        samples = np.concatenate([chunk.samples for chunk in self._early])
        mains_hz = quality.likely_mains_hz(samples[:, info.eeg], info.rate_hz)
        if others := left_out(info, samples, mains_hz):
            notify(f"Not EEG, by their samples: {with_reasons(others)}.")
            info = info.with_eeg([c for c in info.eeg if info.labels[c] not in others])
        if header.unsubtracted is not None:
            info, note = reference.supplied(info, header.proposed_reference, samples)
            notify(note)
        self.info = info

    def _new_markers(self) -> Iterator[Marker]:
        while self._markers is not None:
            try:
                arrived = self._markers.pull_markers()
            except StreamLostError:
                self._markers = None
                return
            if not arrived:
                return
            correction_s = self._markers.correction_s()
            for marker in arrived:
                yield Marker(self._place(marker.time_s, correction_s), marker.text)

    def _place(self, stamp_s: float, correction_s: float) -> float:
        """Put a marker on the EEG's clock, although either stream may be stamped in Unix time."""
        now_s, sync = local_clock(), self._reader.sync
        offsets_s = [correction_s]
        if sync.foreign:
            offsets_s.append(sync.offset_s)
        if stamp_s > _UNIX_TIME_S:
            offsets_s.append(now_s - time.time())
        return min((stamp_s + offset for offset in offsets_s), key=lambda t: round(abs(t - now_s)))


@contextlib.contextmanager
def open_stream(
    name: str,
    *,
    markers: str | None = None,
    wait_s: float = 60,
    notify: Callable[[str], None] = lambda _: None,
    with_markers: bool = True,
) -> Iterator[LiveSource]:
    """Connect to the EEG stream ``name``, waiting up to ``wait_s`` for it.

    Markers come from the stream named ``markers``; without a name, from "NAME-markers" or the
    only marker stream there is.
    """
    stream = find_amplifier(name, wait_s=wait_s, notify=notify, remedy="Give its source id.")
    if not stream.rate_hz:
        raise UserError(f"{stream} states no sampling rate. Set one in the program that sends it.")
    inlet = Inlet(stream)
    with contextlib.ExitStack() as stack:
        marker_inlet = None
        if with_markers and (found := _marker_stream(stream.name, markers, wait_s, notify)):
            marker_inlet = Inlet(found)
            marker_inlet.subscribe()  # first, because a player starts once its EEG has a reader
            stack.callback(marker_inlet.close)
        reader = stack.enter_context(Reader(inlet, live=False))
        yield LiveSource(inlet, reader, marker_inlet, wait_s, notify)


def _marker_stream(
    eeg_name: str, name: str | None, wait_s: float, notify: Callable[[str], None]
) -> Found | None:
    def choose(streams: Sequence[Found]) -> list[Found]:
        if name:
            return [s for s in streams if name in (s.name, s.source_id) and s.is_markers]
        events = [s for s in streams if s.is_markers and s.type != DECISIONS_TYPE]
        events = [s for s in events if s.name != CODES_NAME]  # which repeats another
        return [s for s in events if s.name == markers_name(eeg_name)] or events

    if not name and len(found := choose(visible_streams())) < 2:
        return found[0] if found else None
    what = f'the marker stream "{name}"' if name else "the marker stream"
    return find_one(choose, what, wait_s=wait_s, notify=notify, remedy="Name one with --markers.")
