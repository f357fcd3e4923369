"""Playing a recording as live LSL streams."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bci_online.errors import UserError
from bci_online.streams.network import local_clock
from bci_online.streams.outlets import MarkerOutlet, SignalOutlet, markers_name
from bci_online.streams.signal import Chunk, Marker, Source

MAX_SPEED = 1000
_MAX_VALUES_PER_S = 4_000_000  # any faster, and liblsl's buffers overflow without a word
_PACKET_S = 0.02
_MARKER_GRACE_S = 1.0


def play(
    recording: Source, name: str, *, speed: float, wait_s: float, notify: Callable[[str], None]
) -> None:
    """Send a recording as the streams ``name`` and "name-markers", once a reader has connected.

    Timestamps keep the recording's own pace and gaps at any speed, so readers get the same
    samples, at the same times from the start, as they would from the file.
    """
    if not 0 < speed <= MAX_SPEED:
        raise UserError(f"The speed is {speed:g}; give one above 0 and at most {MAX_SPEED}.")
    if not name.strip():
        raise UserError("The stream's name is empty. Give one with --name.")
    info = replace(recording.info, name=name)
    fastest = max(1.0, _MAX_VALUES_PER_S / (info.rate_hz * max(32, len(info.labels))))
    if speed > fastest:
        notify(f"Playing at {fastest:.0f} times real speed, the most at which no sample is lost.")
        speed = fastest
    with MarkerOutlet(markers_name(name)) as markers, SignalOutlet(info) as eeg:
        notify(f'Streaming as "{name}" once a reader connects. Ctrl-C gives up.')
        if not _wait(lambda: eeg.has_reader, wait_s):
            raise UserError(f'No program connected to "{name}" in {wait_s:g} s. Start the reader.')
        _wait(lambda: markers.has_reader, _MARKER_GRACE_S)
        zero_s, played_s, previous_s = local_clock(), 0.0, 0.0
        packet = max(1, round(_PACKET_S * speed * info.rate_hz))

        def reach(time_s: float) -> None:
            """Wait until a time in the recording. A clock that went back is not waited for."""
            nonlocal played_s, previous_s
            played_s, previous_s = played_s + max(0.0, time_s - previous_s), time_s
            time.sleep(max(0.0, zero_s + played_s / speed - local_clock()))

        waiting: list[Marker] = []

        def send_markers(until_s: float) -> None:
            while waiting and waiting[0].time_s <= until_s:
                marker = waiting.pop(0)
                markers(marker.text, zero_s + marker.time_s)

        for item in recording.feed():
            if isinstance(item, Marker):
                waiting.append(item)
                continue
            for start in range(0, len(item.times_s), packet):
                times_s = item.times_s[start : start + packet]
                reach(float(times_s[-1]))
                send_markers(times_s[-1])
                eeg.send(Chunk(item.samples[start : start + packet], zero_s + times_s))
        send_markers(np.inf)
        _wait(lambda: not eeg.has_reader, 1.0)


def _wait(done: Callable[[], bool], wait_s: float) -> bool:
    deadline = time.monotonic() + wait_s
    while not done() and time.monotonic() < deadline:
        time.sleep(0.02)
    return done()
