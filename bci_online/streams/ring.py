"""A preallocated buffer of the latest samples, addressed by running index or by time."""

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.streams.clock import find_breaks, sample_times

_HISTORY_S = 8.0  # of stamps, to fit the sample clock
LOOKAHEAD_S = 0.2


class OverwrittenError(LookupError):
    """The samples asked for have already left the buffer."""


class RingBuffer:
    """Holds ``seconds`` of samples. Index 0 is the first sample ever appended.

    No answer depends on how the samples were cut into chunks. With ``channels=0`` it keeps
    timestamps alone.
    """

    def __init__(self, channels: int, rate_hz: float, seconds: float) -> None:
        self.rate_hz = rate_hz
        self.count = 0
        self.latest_s = -np.inf
        self._history = round(_HISTORY_S * rate_hz)
        self._size = round(seconds * rate_hz) + self._history
        self._samples = np.full((self._size, channels), np.nan)  # which claims the memory now
        self._stamps = np.empty(self._size)

    def append(self, samples: FloatArray, times_s: FloatArray) -> None:
        """Add ``samples`` (n, channels) with their timestamps."""
        done = 0
        while done < len(times_s):
            at = self.count % self._size
            n = min(len(times_s) - done, self._size - at)
            self._samples[at : at + n] = samples[done : done + n]
            self._stamps[at : at + n] = times_s[done : done + n]
            done += n
            self.count += n
            self.latest_s = float(times_s[done - 1])

    def read(self, start: int, stop: int) -> FloatArray:
        """A copy of the samples from index ``start`` up to ``stop``."""
        return self._slice(self._samples, start, stop)

    def stamps(self, start: int, stop: int) -> FloatArray:
        """The timestamps of those samples, as they were appended."""
        return self._slice(self._stamps, start, stop)

    def index_at(self, time_s: float) -> int | None:
        """The sample nearest to a time, or None until ``LOOKAHEAD_S`` past it has arrived."""
        return None if (found := self.locate(time_s)) is None else found[0]

    def locate(self, time_s: float) -> tuple[int, float] | None:
        """That sample, and when it was taken."""
        if self.latest_s < time_s + LOOKAHEAD_S:
            return None
        oldest = max(0, self.count - self._size)
        past = self.stamps(oldest, self.count) >= time_s + LOOKAHEAD_S
        past = past[:-1] & past[1:]  # one wild stamp is not the time passing
        if not past.any():
            return None
        stop = oldest + int(past.argmax()) + 2
        start = max(0, stop - self._history)
        times_s = sample_times(self.stamps(start, stop), self.rate_hz)
        # The nudge settles a time half-way between two samples the same way on every clock.
        nearest = int(np.abs(times_s - (time_s + 0.01 / self.rate_hz)).argmin())
        return start + nearest, float(times_s[nearest])

    def window(self, start_s: float, length: int) -> FloatArray | None:
        """``length`` samples from a time, or None until they have all arrived."""
        start = self.index_at(start_s)
        if start is None or start + length > self.count:
            return None
        return self.read(start, start + length)

    def has_gap(self, start: int, stop: int) -> bool:
        """Whether samples were lost, or the clock jumped, just before or within this range."""
        first = max(0, start - self._history)
        breaks = first + find_breaks(self.stamps(first, stop), self.rate_hz)
        return bool((breaks >= start).any())

    def _slice(self, store: FloatArray, start: int, stop: int) -> FloatArray:
        if not 0 <= start <= stop <= self.count:
            raise IndexError(f"samples {start} to {stop} were asked for, of {self.count}")
        if start < self.count - self._size:
            raise OverwrittenError(f"sample {start} has left the buffer, which is at {self.count}")
        at, n = start % self._size, stop - start
        return np.concatenate([store[at : at + n], store[: max(0, at + n - self._size)]])
