"""Live state decoding, with its EEG and its estimates passed on to the console."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from bci_online.session.config.amplifier import AmplifierTable
from bci_online.session.operator import Controls, Repertoire
from bci_online.streams.quality import likely_mains_hz
from bci_online.streams.signal import Chunk, Marker, Source
from bci_online.views.console.link import Console, Decoding

_HEARD_S = 2.0  # of EEG, to tell the mains frequency by


def trace_controls() -> Controls:
    """Decoding can only be stopped."""
    return Controls(Repertoire({}, "stop (s)", always=("stop",)))


class Paced:
    """A recording as a ``Source`` that comes at ``speed`` times real time."""

    def __init__(self, source: Source, speed: float) -> None:
        self.info, self._source, self._speed = source.info, source, speed

    def feed(self) -> Iterator[Chunk | Marker]:
        """The recording's own chunks and markers."""
        for item in self._source.feed():
            if isinstance(item, Chunk):
                time.sleep(len(item.times_s) / self.info.rate_hz / self._speed)
            yield item


class Watched:
    """A ``Source`` that is shown in the console, and ends when its operator stops it."""

    def __init__(
        self,
        source: Source,
        classes: Sequence[str],
        console: Console,
        controls: Controls,
        *,
        virtual: bool,
    ) -> None:
        self.info, self._source, self._classes = source.info, source, tuple(classes)
        self._console, self._controls, self._virtual = console, controls, virtual

    def feed(self) -> Iterator[Chunk | Marker]:
        """The source's own chunks and markers."""
        early: list[Chunk] | None = []
        for item in self._source.feed():
            if self._controls.take():
                return
            if isinstance(item, Chunk) and early is None:
                self._console.chunk(item)
            elif isinstance(item, Chunk) and early is not None:
                early.append(item)
                if sum(len(chunk.times_s) for chunk in early) >= _HEARD_S * self.info.rate_hz:
                    self._begin(early)
                    early = None
            yield item

    def _begin(self, chunks: list[Chunk]) -> None:
        info, console = self.info, self._console
        eeg = np.concatenate([chunk.samples for chunk in chunks])[:, info.eeg]
        table = AmplifierTable.model_validate({"mains_hz": likely_mains_hz(eeg, info.rate_hz)})
        console.post(Decoding(info, table, self._classes, self._virtual))
        console.status("Decoding")
        for chunk in chunks:
            console.chunk(chunk)
