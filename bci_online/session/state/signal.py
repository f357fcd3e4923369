"""Whether the EEG is worth recording, judged as it arrives."""

from array import array
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bci_online.session.state.entries import Flag, Played
from bci_online.streams import quality
from bci_online.streams.clock import find_breaks
from bci_online.streams.ring import RingBuffer
from bci_online.streams.signal import Chunk, SignalInfo

PIECE_S = 2.5
_USABLE_SHARE = 0.75  # of a stimulus, below which it is flagged
_DROPPED_PER_S = 0.5  # about 2% of a clip's frames


class _Piece(NamedTuple):
    end_s: float
    usable: bool
    faults: dict[str, str]


class SignalWatch:
    """``fault`` says why the EEG has been unusable for two pieces or more, and is otherwise None.

    ``on_change`` is told each time that begins or ends, and when.
    """

    def __init__(
        self, info: SignalInfo, mains_hz: float, on_change: Callable[[str | None, float], None]
    ) -> None:
        self.fault: str | None = None
        self._info, self._mains_hz, self._on_change = info, mains_hz, on_change
        self._length = round(PIECE_S * info.rate_hz)
        self._ring = RingBuffer(len(info.eeg), info.rate_hz, 2 * PIECE_S)
        self._judged, self._was_usable = 0, True
        self.begin()

    def begin(self) -> None:
        """A trial begins, so what came before need not be kept."""
        self._stamps_s = array("d")
        self._pieces: list[_Piece] = []

    def push(self, chunk: Chunk) -> None:
        """Take in the next samples."""
        self._stamps_s.frombytes(chunk.times_s.astype(float).tobytes())
        for start in range(0, len(chunk.times_s), self._length):
            rows = slice(start, start + self._length)
            self._ring.append(chunk.samples[rows, self._info.eeg], chunk.times_s[rows])
            if self._ring.count - self._judged >= self._length:
                self._judge()

    def verdict(self, shown: Played) -> dict[str, Any]:
        """What the log says of the EEG, the picture and the sound of the stimulus just shown."""
        if shown.onset_s is None or shown.cut:
            return {}
        onset_s, offset_s, stamps_s = shown.onset_s, shown.offset_s, np.array(self._stamps_s)
        gap = len(stamps_s) < 2 or stamps_s[-1] < offset_s
        if not gap:
            breaks = find_breaks(stamps_s, self._info.rate_hz)
            gap = bool(((stamps_s[breaks] > onset_s) & (stamps_s[breaks - 1] < offset_s)).any())
        pieces = [piece for piece in self._pieces if piece.end_s > onset_s]
        share = float(np.mean([piece.usable for piece in pieces])) if pieces else None
        faults = Counter(fault for piece in pieces for fault in piece.faults.items())
        found: dict[Flag, bool] = {
            "gap": gap,
            "artefact": share is not None and share < _USABLE_SHARE,
            "dropped frames": shown.dropped_frames > _DROPPED_PER_S * (offset_s - onset_s),
            "sound dropouts": shown.sound_dropouts > 0,
        }
        return {
            "flags": [flag for flag, raised in found.items() if raised],
            "usable_share": share,
            "electrode_faults": dict(f for f, count in faults.items() if count > len(pieces) / 2),
        }

    def _judge(self) -> None:
        info, start = self._info, self._judged
        self._judged += self._length
        eeg, end_s = (
            self._ring.read(start, self._judged),
            self._ring.stamps(start, self._judged)[-1],
        )
        judged = quality.electrodes(eeg, info.rate_hz, self._mains_hz, info.microvolts_per_unit)
        dead = Counter(electrode.fault for electrode in judged if not electrode.works)
        usable = dead.total() <= len(judged) / 2
        faults = {info.labels[c]: e.fault for c, e in zip(info.eeg, judged, strict=True) if e.fault}
        self._pieces.append(_Piece(float(end_s), usable, dict(faults)))
        failing, self._was_usable = not (usable or self._was_usable), usable
        if failing != bool(self.fault):
            self.fault = f"most electrodes are {dead.most_common(1)[0][0]}" if failing else None
            self._on_change(self.fault, float(end_s))
