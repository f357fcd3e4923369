"""What the participant selects in free use, for other programs."""

import contextlib
import json
import queue
import threading
from collections.abc import Iterator
from dataclasses import dataclass, fields

from bci_online.streams.discovery import find_one
from bci_online.streams.inlet import StreamLostError
from bci_online.streams.local import carries, open_events
from bci_online.streams.network import use_lab_network
from bci_online.streams.outlets import SELECTIONS_NAME


@dataclass(frozen=True)
class Selection:
    """``target`` counts from 0, and ``text`` is all that has been selected or spelt so far."""

    label: str
    target: int
    probability: float
    text: str
    virtual: bool


def selections(*, wait_s: float = 600, lab_network: bool = False) -> Iterator[Selection]:
    """Each selection of a running ``bci-online use``, until it ends.

    It waits up to ``wait_s`` for one to start. Selections queue up while the caller is busy.
    A speller can be read only on its own machine, unless its study sets ``use.speller_on_lsl``.
    """
    if lab_network:
        use_lab_network()
    stream = find_one(
        lambda streams: [stream for stream in streams if carries(stream, SELECTIONS_NAME)],
        "the selections of `bci-online use`",
        wait_s=wait_s,
        notify=lambda _: None,
        remedy="End all sessions but one.",
    )
    inlet, stop = open_events(stream), threading.Event()
    arrived: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def collect() -> None:  # liblsl discards whatever is unread when a stream ends
        with contextlib.suppress(StreamLostError):
            while not stop.is_set():
                for marker in inlet.pull_markers(0.1):
                    arrived.put(marker.text)
        inlet.close()
        arrived.put(None)

    threading.Thread(target=collect, daemon=True).start()
    try:
        while True:
            try:
                text = arrived.get(timeout=0.5)  # an endless wait ignores Ctrl-C on Windows
            except queue.Empty:
                continue
            if text is None:
                return
            message = json.loads(text)
            yield Selection(*(message[field.name] for field in fields(Selection)))
    finally:
        stop.set()
