"""Writing a part's raw streams to XDF."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from bci_online.recordings.xdf_writer import XdfWriter, marker_header
from bci_online.streams.outlets import DECISIONS_NAME, DECISIONS_TYPE, MARKERS_NAME
from bci_online.streams.signal import Chunk
from stimuli.orders import Report

EEG_STREAM_ID = 1
_SYNC_EVERY_S = 0.5


class Recorder:
    """The EEG as it was sent, with its clock offsets, the markers and the decisions."""

    def __init__(self, path: Path, eeg_header: str) -> None:
        self._writer = XdfWriter(path)
        self._eeg = self._writer.add_stream(eeg_header)
        self._markers = self._writer.add_stream(marker_header(MARKERS_NAME))
        self._decisions = self._writer.add_stream(marker_header(DECISIONS_NAME, DECISIONS_TYPE))
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._keep_synced, name="xdf-sync", daemon=True)
        self._error: OSError | None = None

    def __enter__(self) -> Self:
        self._syncer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._syncer.join()
        self._writer.close()

    def clock_offset(self, time_s: float, offset_s: float) -> None:
        """The offset that applies to the samples from here on."""
        self._writer.write_clock_offset(self._eeg, time_s, offset_s)
        for ours in (self._markers, self._decisions):
            self._writer.write_clock_offset(ours, time_s + offset_s, 0.0)

    def samples(self, chunk: Chunk) -> None:
        """Samples with the sender's timestamps."""
        self._writer.write_samples(self._eeg, chunk.samples, chunk.times_s)

    def marker(self, report: Report) -> None:
        """What the presenter showed."""
        self._writer.write_marker(self._markers, json.dumps(report.marker), report.time_s)

    def decision(self, decision: Mapping[str, Any], time_s: float) -> None:
        """What the decoder answered."""
        self._writer.write_marker(self._decisions, json.dumps(decision), time_s)

    def sync(self) -> None:
        """Return once everything so far would survive a power cut."""
        if self._error:
            raise self._error
        self._writer.sync()

    def _keep_synced(self) -> None:
        try:
            while not self._closing.wait(_SYNC_EVERY_S):
                self._writer.sync()
        except OSError as error:  # the system reports a failed write only once
            self._error = error
