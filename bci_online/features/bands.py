"""Power and differential entropy (DE) in five bands, per second (Zheng and Lu 2015).

The paper resamples to 200 Hz, filters to 0.3-50 Hz, and takes a 256-point transform of each Hann
window. All of that is linear, so here it is one matrix product per window, at any rate. The matrix
holds a causal high-pass, the removal of mains hum, and the transform at the paper's frequencies
(multiples of 200/256 Hz) up to 50 Hz, which is what an ideal resampler and low-pass would leave.
What the high-pass remembers of earlier windows is one complex number per channel.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from bci_online.arrays import FloatArray

BANDS_HZ = {"delta": (1, 3), "theta": (4, 7), "alpha": (8, 13), "beta": (14, 30), "gamma": (31, 50)}
DELTA, THETA, ALPHA, BETA, GAMMA = range(5)
MAINS_HZ = (50.0, 60.0)
HIGH_PASS_HZ = 0.3
_STEP_HZ = 200 / 256
_BINS = 65  # to just past the top of gamma
_SMALLEST_POWER = 1e-30
_BATCH = 8  # windows at a time, which stay in the processor's cache

Single = NDArray[np.float32]


@dataclass(frozen=True)
class _Operator:
    """The high-pass is y = kx + 2 Re(rw), with the state w(t+1) = pw(t) + x(t)."""

    from_samples: Single  # to the transform's rows, then to the state's real and imaginary part
    from_state: Single
    to_bands: Single
    decay: complex  # p to the power of the window's length
    steady: complex  # the state that a constant input of 1 settles at


class BandPower:
    """The variance in each band of consecutive windows, however many come at a time.

    A band reaches half a hertz past its whole-number limits, so the five leave no gap. The power
    of a channel that is constant for a quarter of the window, or has a missing sample, is 0.
    """

    def __init__(self, rate_hz: float, mains_hz: tuple[float, ...] = MAINS_HZ) -> None:
        self._operator = _operator(rate_hz, mains_hz)
        self._state: NDArray[np.complex128] | float = np.nan

    def __call__(self, windows: FloatArray) -> FloatArray:
        """(windows, channels, 5) from the next (windows, a second's samples, channels)."""
        power = np.empty((len(windows), 5, windows.shape[2]))
        with np.errstate(all="ignore"):
            for at in range(0, len(windows), _BATCH):
                power[at : at + _BATCH] = self._batch(windows[at : at + _BATCH])
        return power.transpose(0, 2, 1)

    def _batch(self, windows: FloatArray) -> Single:
        operator = self._operator
        # Less its first sample, a window fits single precision whatever the amplifier's offset.
        level = np.subtract(windows, windows[:, :1], out=np.empty(windows.shape, np.float32))
        product = operator.from_samples @ level
        settled = operator.steady * windows[:, 0]
        carried = settled + product[:, -2] + 1j * product[:, -1]
        memory = np.empty((len(windows), 2, windows.shape[2]), np.float32)
        for row in range(len(windows)):
            unsettled = self._state - settled[row]
            if (fresh := ~np.isfinite(unsettled)).any():  # the start, or after a missing sample
                unsettled[fresh] = operator.steady * level[row][:, fresh].mean(axis=0)
            memory[row] = unsettled.real, unsettled.imag
            self._state = operator.decay * unsettled + carried[row]
        spectra = operator.from_state @ memory
        spectra += product[:, :-2]
        bands = operator.to_bands @ np.square(spectra, out=spectra)
        share = np.minimum(_ceiling(level) / bands.sum(axis=1), 1)
        bands *= share[:, None]
        return np.where(np.isfinite(bands), bands, 0)


def differential_entropy(power_uv2: FloatArray) -> FloatArray:
    """In nats, of Gaussian bands with these variances: ½ ln(2πe σ²). Finite also at 0."""
    return 0.5 * np.log(2 * np.pi * np.e * np.maximum(power_uv2, _SMALLEST_POWER))


def _ceiling(windows: Single) -> Single:
    """The most power that the raw samples allow. The filter rings on after a channel sticks."""
    count, length, channels = windows.shape
    quarters = windows[:, : length // 4 * 4].reshape(count, 4, -1, channels)
    steps = quarters[:, :, 1:] - quarters[:, :, :1]
    spread = np.ones(steps.shape[2], np.float32) @ np.abs(steps, out=steps) / steps.shape[2]
    return np.minimum(10 * spread.max(axis=1), 100 * spread.min(axis=1)) ** 2


@lru_cache(maxsize=4)
def _operator(rate_hz: float, mains_hz: tuple[float, ...]) -> _Operator:
    transform, to_bands = _transform(rate_hz, mains_hz)
    zeros, poles, gain = signal.butter(2, HIGH_PASS_HZ, "high", fs=rate_hz, output="zpk")
    pole, length = poles[0], transform.shape[1]
    powers = pole ** np.arange(length)
    ringing = 2 * gain * (pole - 1) ** 2 / (pole - pole.conjugate()) * powers
    # Filtering the samples equals filtering the transform's rows backwards in time.
    filtered = signal.sosfilt(signal.zpk2sos(zeros, poles, gain), transform[:, ::-1])[:, ::-1]
    return _Operator(
        np.vstack([filtered, powers[::-1].real, powers[::-1].imag]).astype(np.float32),
        (transform @ np.column_stack([ringing.real, -ringing.imag])).astype(np.float32),
        to_bands.astype(np.float32),
        complex(pole**length),
        complex(1 / (1 - pole)),
    )


def _transform(rate_hz: float, mains_hz: tuple[float, ...]) -> tuple[FloatArray, FloatArray]:
    """The cosine and sine transform, and the weights that sum its squares into bands."""
    length = round(rate_hz)
    time_s = (np.arange(length) - length / 2) / rate_hz
    hann = np.cos(np.pi * time_s * rate_hz / length) ** 2
    hz = _STEP_HZ * np.arange(1, _BINS + 1)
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
