"""The session's end of the console. On the session's thread it only ever appends to a queue."""

import contextlib
import multiprocessing
import os
import secrets
import signal
import socket
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.events import Entry, Point
from bci_online.session.operator import Controls, Observer, Offer
from bci_online.streams.signal import Chunk
from stimuli import Scene

HOST = "127.0.0.1"
MAX_QUEUED_VALUES = 4_000_000  # of EEG: a minute of 64 channels at 1 kHz
MAX_QUEUED_ITEMS = 100_000
_SEND_EVERY_S = 0.2
_CLOSE_S = 2.0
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


class Batch(NamedTuple):
    """What happened since the last batch, in order. None stands for EEG that found no room.

    Entries from before ``since`` are of earlier runs.
    """

    items: list[Study | Entry | Scene | Outlook | Chunk | None]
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
        return About(self._serial, offer.block, offer.interface)


def _joined(chunks: list[Chunk]) -> Chunk:
    return Chunk(
        np.concatenate([chunk.samples for chunk in chunks]),
        np.concatenate([chunk.times_s for chunk in chunks]),
    )


@contextlib.contextmanager
def serve(controls: Controls) -> Iterator[Console]:
    """Serve the console. The session never waits for it, and goes on if it stalls or dies."""
    context, token = multiprocessing.get_context("spawn"), secrets.token_urlsafe(18)
    their_feed, feed = context.Pipe(duplex=False)
    their_requests, requests = context.Pipe()
    with socket.create_server((HOST, 0)) as listener, their_feed, their_requests:
        console = Console(f"http://{HOST}:{listener.getsockname()[1]}/{token}/", controls)
        arguments = listener, token, their_feed, their_requests
        process = context.Process(target=_run, args=arguments, name="console", daemon=True)
        process.start()
    closing = threading.Event()
    threads = [
        threading.Thread(target=_feed, args=(console, feed, closing), daemon=True),
        threading.Thread(target=_obey, args=(console, requests), daemon=True),
    ]
    for thread in threads:
        thread.start()
    try:
        yield console
    finally:
        controls.close()
        closing.set()
        process.join(_CLOSE_S)
        process.kill()
        process.join()
        for thread in threads:
            thread.join()


def _feed(console: Console, feed: Any, closing: threading.Event) -> None:
    with feed, contextlib.suppress(OSError):
        while not closing.wait(_SEND_EVERY_S):
            feed.send(console.take())
        feed.send(console.take())


def _obey(console: Console, requests: Any) -> None:
    """Answer each request with None, or with why it was refused."""
    with requests, contextlib.suppress(EOFError, OSError):
        while True:
            try:
                console.submit(*requests.recv())
            except UserError as refusal:
                requests.send(str(refusal))
            else:
                requests.send(None)


def _run(listener: socket.socket, token: str, feed: Connection, requests: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the session, which then ends this
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)
    from bci_online.views.console.server import run  # after the priority has dropped

    run(listener, token, feed, requests)
