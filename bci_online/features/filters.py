"""A causal filter whose output does not depend on how the samples were cut into chunks."""

import numpy as np
from scipy import signal

from bci_online.arrays import FloatArray
from bci_online.features.bands import MAINS_HZ
from bci_online.features.missing import held, present

_NOTCH_WIDTH_HZ = 2.0
_ANTI_ALIAS_EDGE, _HIGHEST_EDGE = 0.4, 0.48  # of the rate; Nyquist is 0.5
_LOW_PASS_ORDER = 4
_HIGH_PASS_ORDER = 2


def decimation(rate_hz: float, lowest_rate_hz: float = 240.0) -> int:
    """The largest whole factor that leaves at least ``lowest_rate_hz``."""
    return max(1, int(rate_hz // lowest_rate_hz))


class CausalFilter:
    """Band-pass, mains notch and decimation of (n, channels) chunks, with its state kept.

    Output sample k is input sample ``k * factor``. Each channel's first value is taken as its
    offset, so a large offset does not ring. A missing (non-finite) sample repeats the one before.
    With ``mains_hz=None`` both 50 and 60 Hz are notched. The upper edge is left out where it does
    not lie below half the rate.
    """

    def __init__(
        self,
        rate_hz: float,
        *,
        mains_hz: float | None,
        band_hz: tuple[float, float] = (3.0, 90.0),
        factor: int = 1,
    ) -> None:
        self.factor = factor
        self.rate_hz = rate_hz / factor
        low_hz, high_hz = band_hz
        if factor > 1:
            high_hz = min(high_hz, _ANTI_ALIAS_EDGE * self.rate_hz)
        fast = np.array([[1.0, 0, 0, 1, 0, 0]])
        if high_hz < _HIGHEST_EDGE * rate_hz:
            fast = signal.butter(_LOW_PASS_ORDER, high_hz, fs=rate_hz, output="sos")
        slow = [signal.butter(_HIGH_PASS_ORDER, low_hz, "high", fs=self.rate_hz, output="sos")]
        for hz in MAINS_HZ if mains_hz is None else (mains_hz,):
            if 0 < hz < self.rate_hz / 2:
                slow.append(np.r_[signal.iirnotch(hz, hz / _NOTCH_WIDTH_HZ, fs=self.rate_hz)][None])
        # Without decimation between them the two stages are one, which saves a call.
        self._sections = [fast, np.vstack(slow)] if factor > 1 else [np.vstack([fast, *slow])]
        self._states: list[FloatArray] = []
        self._offset = self._last = np.empty(0)
        self._count = 0

    def __call__(self, samples: FloatArray) -> FloatArray:
        """Filter the next chunk."""
        channels = samples.shape[1]
        if not self._states:
            self._states = [np.zeros((len(sos), 2, channels)) for sos in self._sections]
            self._offset, self._last = np.full(channels, np.nan), np.zeros(channels)
        if not len(samples):
            return np.empty((0, channels))
        kept = self._run(0, self._levelled(samples))[-self._count % self.factor :: self.factor]
        self._count += len(samples)
        return self._run(1, kept) if len(kept) and self.factor > 1 else kept

    def _run(self, stage: int, samples: FloatArray) -> FloatArray:
        out, self._states[stage] = signal.sosfilt(
            self._sections[stage], samples, axis=0, zi=self._states[stage]
        )
        return out

    def _levelled(self, samples: FloatArray) -> FloatArray:
        """The samples less their offset, with the missing ones filled."""
        known = present(samples)
        if (fresh := np.isnan(self._offset)).any():
            fresh &= known.any(axis=0)
            self._offset[fresh] = samples[known.argmax(axis=0)[fresh], fresh]
        level = held(samples - self._offset, known, self._last)
        self._last = level[-1]
        return level
