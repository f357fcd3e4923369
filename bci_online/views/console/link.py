"""The session's end of the console. On the session's thread it only ever appends to a queue."""

from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import numpy as np

from bci_online.errors import UserError
from bci_online.session.config.amplifier import AmplifierTable
from bci_online.session.config.study import Study
from bci_online.session.events import Entry, Point
from bci_online.session.operator import Controls, Observer, Offer, Scale
from bci_online.streams.signal import Chunk, SignalInfo
from stimuli import Scene

Mode = Literal["ssvep", "trials", "trace"]  # a search, a state session, or state decoding
HOST = "127.0.0.1"
MAX_QUEUED_VALUES = 4_000_000  # of EEG: a minute of 64 channels at 1 kHz
MAX_QUEUED_ITEMS = 100_000
_KEPT_OFFERS = 16  # a page that shows an older one is too far behind to rate, repeat or veto


class Outlook(NamedTuple):
    """What ``Observer.outlook`` was told."""

    left_s: float | None
    rest_s: float | None


class About(NamedTuple):
    """What the controls are about. A request gives back the ``serial`` that its page showed."""

    serial: int
    block: int | None
    interface: Point | None
    scale: Scale | None = None


class Decoding(NamedTuple):
    """State decoding begins, on this EEG."""

    info: SignalInfo
    table: AmplifierTable
    classes: tuple[str, ...]
    virtual: bool


class Batch(NamedTuple):
    """What happened since the last batch, in order. None stands for EEG that found no room.

    Entries from before ``since`` are of earlier runs.
    """

    items: list[object]
    status: str
    evidence: tuple[Sequence[float], Sequence[float]]
    paused: bool
    offered: Sequence[str]
    about: About
    since: datetime


class Console(Observer):
    """Passes a session on to the page at ``url``, which holds this run's token."""

    def __init__(self, url: str, controls: Controls) -> None:
        self.url, self._controls = url, controls
        self._queue: deque[Any] = deque(maxlen=MAX_QUEUED_ITEMS)
        self._values_in = self._values_out = 0  # each is written by one thread only
        self._full = False
        self._status = "Starting"
        self._evidence: tuple[Sequence[float], Sequence[float]] = (), ()
        self._since = datetime.now(UTC)
        self._offers, self._serial = {0: Offer()}, 0

    def begin(self, study: Study) -> None:
        self._queue.append(study)

    def event(self, event: Entry) -> None:
        self._queue.append(event)

    def scene(self, scene: Scene) -> None:
        self._queue.append(scene)

    def post(self, news: object) -> None:
        """Pass on something that is no session's, such as ``Decoding`` or an estimate."""
        self._queue.append(news)

    def status(self, text: str) -> None:
        self._status = text

    def outlook(self, left_s: float | None, rest_s: float | None) -> None:
        self._queue.append(Outlook(left_s, rest_s))

    def evidence(self, frequencies_hz: Sequence[float], probabilities: Sequence[float]) -> None:
        self._evidence = frequencies_hz, probabilities

    def chunk(self, chunk: Chunk) -> None:
        # EEG never takes more than half the queue, so it cannot push out an entry of the log.
        full = (
            self._values_in - self._values_out > MAX_QUEUED_VALUES
            or len(self._queue) > MAX_QUEUED_ITEMS // 2
        )
        if not full:
            self._values_in += chunk.samples.size
            self._queue.append(chunk)
        elif not self._full:
            self._queue.append(None)
        self._full = full

    def take(self) -> Batch:
        """Empty the queue. Neighbouring chunks are joined, since each is slow to pickle."""
        about, offered = self._about(), [*self._controls.offered]
        items: list[Any] = []
        for _ in range(len(self._queue)):
            item = self._queue.popleft()
            if not isinstance(item, Chunk):
                items.append(item)
                continue
            self._values_out += item.samples.size
            if not (items and isinstance(items[-1], list)):
                items.append([])
            items[-1].append(item)
        items = [_joined(item) if isinstance(item, list) else item for item in items]
        paused = self._controls.paused
        return Batch(items, self._status, self._evidence, paused, offered, about, self._since)

    def submit(self, action: str, text: str, serial: int | None) -> None:
        """Pass on a request, about the block and interface that its page showed."""
        if serial is not None and serial not in self._offers:
            raise UserError("The page was out of date, so nothing was logged. Look again.")
        self._controls.submit(action, text, None if serial is None else self._offers.get(serial))

    def _about(self) -> About:
        offer = self._controls.about or Offer()
        if offer != self._offers[self._serial]:
            self._serial += 1
            self._offers[self._serial] = offer
            self._offers.pop(self._serial - _KEPT_OFFERS, None)
        return About(self._serial, offer.block, offer.interface, offer.scale)


def _joined(chunks: list[Chunk]) -> Chunk:
    return Chunk(
        np.concatenate([chunk.samples for chunk in chunks]),
        np.concatenate([chunk.times_s for chunk in chunks]),
    )
