"""Power and differential entropy (DE) in five bands, per second (Zheng and Lu 2015).

The paper resamples to 200 Hz, filters to 0.3-50 Hz, and takes a 256-point transform of each Hann
window. Here the high-pass is a causal filter, and one matrix does the rest at any rate: it takes
out mains hum and evaluates the transform at the paper's frequencies, the multiples of 200/256 Hz,
up to 50 Hz. That is what an ideal resampler and low-pass would give, without their delay.
"""

from functools import lru_cache

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features.filters import CausalFilter

BANDS_HZ = {"delta": (1, 3), "theta": (4, 7), "alpha": (8, 13), "beta": (14, 30), "gamma": (31, 50)}
DELTA, THETA, ALPHA, BETA, GAMMA = range(5)
MAINS_HZ = (50.0, 60.0)
_HIGH_PASS_HZ = 0.3
_STEP_HZ = 200 / 256
_SMALLEST_POWER = 1e-30


class BandPower:
    """The variance in each band of consecutive windows, however many come at a time.

    A band reaches half a hertz past its whole-number limits, so the five leave no gap. The power
    of a channel that is constant, or has a missing sample, is 0.
    """

    def __init__(self, rate_hz: float, mains_hz: tuple[float, ...] = MAINS_HZ) -> None:
        self._filter = CausalFilter(rate_hz, mains_hz=0, band_hz=(_HIGH_PASS_HZ, np.inf))
        self._transform, self._weights = _matrices(rate_hz, mains_hz)

    def __call__(self, windows: FloatArray) -> FloatArray:
        """(windows, channels, 5) from the next (windows, a second's samples, channels)."""
        power = np.empty((len(windows), 5, windows.shape[2]))
        for at in range(0, len(windows), 4):  # a few at a time stay in the processor's cache
            raw = windows[at : at + 4]
            passed = self._filter(raw.reshape(-1, raw.shape[2])).reshape(raw.shape)
            bands = self._weights @ (self._transform @ np.ascontiguousarray(passed)) ** 2
            # The filter rings on after a channel goes flat, but variance cannot exceed range².
            with np.errstate(all="ignore"):
                share = np.ptp(raw, axis=1) ** 2 / bands.sum(axis=1)
            power[at : at + 4] = bands * np.where(np.isfinite(share), share.clip(0, 1), 0)[:, None]
        return power.transpose(0, 2, 1)


def differential_entropy(power_uv2: FloatArray) -> FloatArray:
    """In nats, of Gaussian bands with these variances: ½ ln(2πe σ²). Finite also at 0."""
    return 0.5 * np.log(2 * np.pi * np.e * np.maximum(power_uv2, _SMALLEST_POWER))


@lru_cache(maxsize=4)
def _matrices(rate_hz: float, mains_hz: tuple[float, ...]) -> tuple[FloatArray, FloatArray]:
    """The cosine and sine transform, and the weights that sum its squares into bands."""
    length = round(rate_hz)
    time_s = (np.arange(length) - length / 2) / rate_hz
    hann = np.cos(np.pi * time_s * rate_hz / length) ** 2
    hz = _STEP_HZ * np.arange(1, 66)
    phase = 2 * np.pi * np.outer(hz, time_s)
    transform = np.vstack([np.cos(phase), np.sin(phase)]) * hann

    if phases := [2 * np.pi * f * time_s for f in mains_hz if f < rate_hz / 2 - 1]:
        hum = np.vstack([np.cos(phases), np.sin(phases)])
        hum = np.vstack([hum, hum * time_s])  # the slopes absorb hum that is off its mark
        transform -= transform @ hum.T @ np.linalg.solve(hum * hann @ hum.T, hum * hann)

    low_hz, high_hz = np.array(list(BANDS_HZ.values()), float).T[:, :, None]
    top_hz = np.minimum(np.minimum(high_hz + 0.5, rate_hz / 2), hz + _STEP_HZ / 2)
    width_hz = np.maximum(0, top_hz - np.maximum(low_hz - 0.5, hz - _STEP_HZ / 2))
    return transform, np.tile(width_hz, 2) * 2 / (rate_hz * hann @ hann)
