"""The virtual participant as an LSL amplifier, watching a presenter in another process."""

import json
import queue
import threading

import numpy as np

from bci_online.simulation import MAKER
from bci_online.simulation.person import VirtualPerson
from bci_online.streams.discovery import visible_streams
from bci_online.streams.inlet import Inlet, StreamLostError
from bci_online.streams.network import local_clock
from bci_online.streams.outlets import MARKERS_NAME, SignalOutlet
from bci_online.streams.signal import Chunk
from stimuli.orders import Report

_PACKET_S = 0.02


def amplify(person: VirtualPerson, stop: threading.Event, seconds: float | None = None) -> None:
    """Stream the person's EEG in real time, until ``stop`` is set or the time is up."""
    seen: queue.SimpleQueue[Report] = queue.SimpleQueue()
    rate_hz, sent = person.info.rate_hz, 0
    with SignalOutlet(person.info, number_format="float32", maker=MAKER) as outlet:
        watcher = threading.Thread(target=_watch, args=(seen, stop), daemon=True)
        watcher.start()
        zero_s = local_clock()
        try:
            while not stop.wait(_PACKET_S) and (seconds is None or sent < seconds * rate_hz):
                due = int((local_clock() - zero_s) * rate_hz)
                while not seen.empty():
                    person.see(seen.get())
                if due > sent:
                    times_s = zero_s + np.arange(sent, due) / rate_hz
                    outlet.send(Chunk(person.eeg(times_s), times_s))
                    sent = due
        finally:
            stop.set()
            watcher.join()


def _watch(seen: "queue.SimpleQueue[Report]", stop: threading.Event) -> None:
    """Follow whichever presenter there is, as presenters come and go."""
    while not stop.is_set():
        for stream in visible_streams():
            if stream.name == MARKERS_NAME:
                try:
                    _follow(Inlet(stream), seen, stop)
                except StreamLostError:
                    seen.put(Report(local_clock(), {"event": "end"}))


def _follow(inlet: Inlet, seen: "queue.SimpleQueue[Report]", stop: threading.Event) -> None:
    inlet.subscribe()
    while not stop.is_set():
        for marker in inlet.pull_markers(0.1):
            seen.put(Report(marker.time_s + inlet.correction_s(), json.loads(marker.text)))
