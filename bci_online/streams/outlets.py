"""Sending EEG, markers and decisions over LSL."""

import json
import time
from collections.abc import Mapping
from typing import Any, Self

from bci_online.streams.network import lsl
from bci_online.streams.signal import Chunk, SignalInfo

MARKERS_NAME = "bci-online-markers"
CODES_NAME = "bci-online-codes"
DECISIONS_NAME = "bci-online-decisions"
SELECTIONS_NAME = "bci-online-selections"
DECISIONS_TYPE = "Decisions"
_UNITS = {1.0: "microvolts", 1e3: "millivolts", 1e6: "volts", 1e-3: "nanovolts"}
_CHANNEL_TYPES = {"eeg": "EEG", "eog": "EOG", "other": "misc"}


def markers_name(eeg_name: str) -> str:
    """The name of the marker stream that belongs to a played recording."""
    return f"{eeg_name}-markers"


class Outlet:
    """An LSL stream that lasts until it is closed."""

    def __init__(self, description: Any, buffer_s: int = 360) -> None:
        self._outlet = lsl().StreamOutlet(description, max_buffered=buffer_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def has_reader(self) -> bool:
        """Whether any program is connected."""
        return bool(self._outlet.have_consumers())

    def close(self, linger_s: float = 0.2) -> None:
        """End the stream, after a moment in which readers get what was sent last."""
        if self.has_reader:
            time.sleep(linger_s)
        del self._outlet  # pylsl ends a stream only by destroying it


class MarkerOutlet(Outlet):
    """A stream of text events."""

    def __init__(self, name: str = MARKERS_NAME, kind: str = "Markers") -> None:
        super().__init__(lsl().StreamInfo(name, kind, 1, 0.0, "string", name))

    def __call__(self, text: str, time_s: float = 0.0) -> None:
        """Send one event, stamped now unless a time is given."""
        self._outlet.push_sample([text], time_s)


class CodeOutlet(Outlet):
    """The presenter's markers as integers, for recorders that take no text."""

    def __init__(self) -> None:
        super().__init__(lsl().StreamInfo(CODES_NAME, "Markers", 1, 0.0, "int32", CODES_NAME))

    def __call__(self, code: int, time_s: float) -> None:
        """Send one."""
        self._outlet.push_sample([code], time_s)


class DecisionOutlet(MarkerOutlet):
    """A stream of JSON objects."""

    def __init__(self, name: str = DECISIONS_NAME) -> None:
        super().__init__(name, DECISIONS_TYPE)

    def send(self, decision: Mapping[str, Any]) -> None:
        """Send one object, stamped now."""
        self(json.dumps(decision))


class SignalOutlet(Outlet):
    """An EEG stream with its channel metadata."""

    def __init__(
        self, info: SignalInfo, *, number_format: str = "double64", maker: str = ""
    ) -> None:
        description = lsl().StreamInfo(
            info.name, "EEG", len(info.labels), info.rate_hz, number_format, info.name
        )
        description.set_channel_labels(list(info.labels))
        description.set_channel_types([_CHANNEL_TYPES[kind] for kind in info.kinds])
        if info.microvolts_per_unit in _UNITS:
            description.set_channel_units(_UNITS[info.microvolts_per_unit])
        if maker:
            description.desc().append_child("acquisition").append_child_value("manufacturer", maker)
        super().__init__(description)

    def send(self, chunk: Chunk) -> None:
        """Send samples, each with its own timestamp."""
        self._outlet.push_chunk(chunk.samples, chunk.times_s.tolist())
