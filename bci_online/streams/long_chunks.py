"""Even timestamps for a sender that delivers its samples a second or two at a time.

Such a sender stamps a chunk as it pushes it. So the stamps step back and forth between chunks,
or are all alike within one, for longer than ``clock`` looks. Only each chunk's last stamp says
much, and the sample clock is the line along the promptest of those.
"""

from collections import deque

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.streams.signal import Chunk

LONG_S = 0.2  # the sample clock's own fit copes with shorter chunks
GATHER_S = 0.1  # for all of a chunk to arrive
MOST_JITTER_S = 0.05  # a larger step is always a gap
_LEAST_JITTER_S = 0.004
_JITTER_MARGIN = 4.0  # times the largest step so far
_REMEMBERED, _ENOUGH = 30, 5  # chunks


class LongChunks:
    """Joins the pieces in which a chunk is read, and restamps it. A gap stays a gap."""

    def __init__(self, rate_hz: float) -> None:
        self.arrived_s = 0.0
        self._rate_hz = rate_hz
        self._pieces: list[Chunk] = []
        self._count, self._latest_s = 0, 0.0
        self._ends: deque[tuple[int, float]] = deque(maxlen=_REMEMBERED)
        self._steps_s: deque[float] = deque(maxlen=_REMEMBERED)

    def add(self, piece: Chunk, now_s: float) -> None:
        """Take in what has just been read."""
        self.arrived_s = self.arrived_s if self._pieces else now_s
        self._pieces.append(piece)

    def whole(self, now_s: float) -> Chunk | None:
        """The next chunk, once all of it has had time to come."""
        if not self._pieces or now_s < self.arrived_s + GATHER_S:
            return None
        pieces, self._pieces = self._pieces, []
        stamps_s = np.concatenate([piece.times_s for piece in pieces])
        return Chunk(np.concatenate([piece.samples for piece in pieces]), self._restamped(stamps_s))

    def _restamped(self, stamps_s: FloatArray) -> FloatArray:
        count, end_s = len(stamps_s), float(stamps_s[-1])
        steps = np.diff(stamps_s) * self._rate_hz  # in samples
        if count > 1 and np.median(steps) < 0.5:  # each was stamped as it was pushed
            stamps_s, steps = end_s - np.arange(count)[::-1] / self._rate_hz, np.ones(count - 1)
        self._count += count
        if not self._follows(end_s, float(np.abs(steps - 1).max(initial=0)) / self._rate_hz):
            self._ends.clear()
        self._ends.append((self._count, end_s))
        if len(self._ends) > 1:
            stamps_s = np.linspace(self._latest_s, self._expected_s(), count + 1)[1:]
        self._latest_s = float(stamps_s[-1])
        return stamps_s

    def _follows(self, end_s: float, inner_step_s: float) -> bool:
        """Whether a chunk carries on from the last, within the jitter that this sender has."""
        if not self._ends:
            return False
        step_s = max(abs(end_s - self._expected_s()), inner_step_s)
        usual_s = max(self._steps_s) if len(self._steps_s) >= _ENOUGH else np.inf
        if not step_s < MOST_JITTER_S:
            return False
        self._steps_s.append(step_s)
        return step_s < max(_JITTER_MARGIN * usual_s, _LEAST_JITTER_S, 1.5 / self._rate_hz)

    def _expected_s(self) -> float:
        """When the latest sample was taken, by the ends of the unbroken chunks."""
        counts, ends_s = np.array(self._ends).T
        ahead = self._count - counts
        period_s = 1 / self._rate_hz
        if len(ends_s) >= _ENOUGH:
            first, second = np.triu_indices(len(ends_s), 1)
            period_s = np.median((ends_s[second] - ends_s[first]) / (ahead[first] - ahead[second]))
        return float((ends_s + ahead * period_s).min())
