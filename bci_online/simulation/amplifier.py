"""The virtual participant as an LSL amplifier, watching a presenter in another process."""

import contextlib
import json
import queue
import threading
from collections.abc import Callable, Iterator

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.simulation import MAKER
from bci_online.simulation.person import VirtualPerson
from bci_online.streams.discovery import Found, visible_streams
from bci_online.streams.inlet import StreamLostError
from bci_online.streams.local import carries, open_events
from bci_online.streams.network import local_clock
from bci_online.streams.outlets import MARKERS_NAME, SignalOutlet
from bci_online.streams.signal import Chunk
from stimuli.orders import Report

_PACKET_S = 0.02


def amplify(person: VirtualPerson, stop: threading.Event, seconds: float | None = None) -> None:
    """Stream the person's EEG in real time, until ``stop`` is set or the time is up."""
    rate_hz, sent = person.info.rate_hz, 0
    with (
        SignalOutlet(person.info, number_format="float32", maker=MAKER) as outlet,
        watching(person) as eeg,
    ):
        zero_s = local_clock()
        while not stop.wait(_PACKET_S) and (seconds is None or sent < seconds * rate_hz):
            if (due := int((local_clock() - zero_s) * rate_hz)) > sent:
                times_s, sent = zero_s + np.arange(sent, due) / rate_hz, due
                outlet.send(Chunk(eeg(times_s), times_s))


@contextlib.contextmanager
def watching(person: VirtualPerson) -> Iterator[Callable[[FloatArray], FloatArray]]:
    """The person's next EEG for given times, while they watch any presenter."""
    seen: queue.SimpleQueue[Report] = queue.SimpleQueue()
    stop = threading.Event()

    def eeg(times_s: FloatArray) -> FloatArray:
        while not seen.empty():
            person.see(*seen.get())
        return person.eeg(times_s)

    watcher = threading.Thread(target=_watch, args=(seen, stop), daemon=True)
    watcher.start()
    try:
        yield eeg
    finally:
        stop.set()
        watcher.join()


def _watch(seen: "queue.SimpleQueue[Report]", stop: threading.Event) -> None:
    """Follow whichever presenter there is, as presenters come and go."""
    while not stop.is_set():
        for stream in visible_streams():
            if carries(stream, MARKERS_NAME):
                try:
                    _follow(stream, seen, stop)
                except StreamLostError:
                    seen.put(Report(local_clock(), {"event": "end"}))


def _follow(stream: Found, seen: "queue.SimpleQueue[Report]", stop: threading.Event) -> None:
    with contextlib.closing(open_events(stream)) as inlet:
        while not stop.is_set():
            for marker in inlet.pull_markers(0.1):
                seen.put(Report(marker.time_s + inlet.correction_s(), json.loads(marker.text)))
