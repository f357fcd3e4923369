"""Where stamped samples go in a file that has only a sampling rate, with the gaps kept."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.streams.clock import sample_times

MAX_FILLED_S = 900.0  # a longer gap is marked and not filled
_FITTED_S, _MARGIN_S = 60.0, 8.0


@dataclass(frozen=True)
class Timeline:
    """``times_s`` never fall. Before sample ``breaks[i]`` come ``fills[i]`` samples of nothing."""

    times_s: FloatArray
    breaks: IntArray
    fills: IntArray
    rate_hz: float

    @classmethod
    def of(cls, stamps_s: FloatArray, rate_hz: float) -> "Timeline":
        """Fit the sample clock a minute at a time, so that drift and jitter move no marker."""
        size, margin = round(_FITTED_S * rate_hz), round(_MARGIN_S * rate_hz)
        times_s, breaks, fills = np.empty_like(stamps_s), [], []
        for start in range(0, len(stamps_s), size):
            first = max(0, start - margin)
            fitted_s = sample_times(stamps_s[first : start + size + margin], rate_hz)
            times_s[start : start + size] = fitted_s[start - first :][:size]
            missing = np.rint(np.diff(fitted_s) * rate_hz) - 1
            for at in np.flatnonzero(missing):
                if start <= first + at + 1 < start + size:
                    breaks.append(first + at + 1)
                    fills.append(missing[at] if 0 < missing[at] <= MAX_FILLED_S * rate_hz else 0)
        np.maximum.accumulate(times_s, out=times_s)
        return cls(times_s, np.array(breaks, np.int64), np.array(fills, np.int64), rate_hz)

    @property
    def duration_s(self) -> float:
        """The length of the file."""
        return float(len(self.times_s) + self.fills.sum()) / self.rate_hz

    def onset_s(self, time_s: float) -> float:
        """A time on the session's clock, in seconds from the file's first sample."""
        sample = max(0, int(np.searchsorted(self.times_s, time_s, "right")) - 1)
        here, following = (at + self.fills[self.breaks <= at].sum() for at in (sample, sample + 1))
        onset_s = here / self.rate_hz + time_s - self.times_s[sample]
        return float(np.clip(onset_s, 0, following / self.rate_hz))

    def gaps(self) -> Iterator[tuple[float, float]]:
        """Each break's onset and filled length, in seconds of the file."""
        starts = self.breaks + np.cumsum(self.fills) - self.fills
        for start, fill in zip(starts.tolist(), self.fills.tolist(), strict=True):
            yield start / self.rate_hz, fill / self.rate_hz
