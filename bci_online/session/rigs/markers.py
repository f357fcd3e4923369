"""Where a live presenter's markers go. This runs in its process, just after each flip."""

import json
from collections.abc import Callable

from bci_online.streams.local import LocalOutlet
from bci_online.streams.outlets import MARKERS_NAME, CodeOutlet, MarkerOutlet
from stimuli.codes import code_of
from stimuli.triggers import TriggerPort


def open_markers(
    *, private: bool, serial: str | None, parallel: str | None, baud: int, pulse_ms: float
) -> Callable[[str, float], None]:
    """Sends each as a TTL pulse if there is a port, as JSON, and unless ``private`` as a number."""
    port = TriggerPort(serial, parallel, baud, pulse_ms / 1000) if serial or parallel else None
    texts = (LocalOutlet if private else MarkerOutlet)(MARKERS_NAME)
    codes = None if private else CodeOutlet()

    def send(text: str, time_s: float) -> None:
        code = code_of(json.loads(text))
        if port:
            port.send(code)
        texts(text, time_s)
        if codes:
            codes(code, time_s)

    return send
