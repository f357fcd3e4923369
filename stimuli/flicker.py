"""How bright each target is in each frame."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stimuli.interface import Scene

STILL = 0.5  # a still target has the flicker's mean luminance, so the onset brings no step
_OVERTONES = np.arange(3, 200, 2)  # of a square wave; enough for 2 Hz on an 800 Hz screen


def luminance_frames(scene: Scene, refresh_hz: float, count: int) -> NDArray[np.float64]:
    """Shares of the colour's luminance, (frames, targets).

    Frame i has ½ + ½ depth · sin(2π f i / refresh + phase), or for a square wave the same with
    ``band_limited_square`` in place of the sine. Below half the refresh rate, neither puts any
    light at a frequency under the target's own.
    """
    cycles = np.outer(np.arange(count), scene.frequencies_hz) / refresh_hz
    cycles += np.array(scene.phases_deg) / 360
    if scene.arrangement.waveform == "sine":
        wave = np.sin(2 * np.pi * cycles)
    else:
        wave = band_limited_square(cycles, scene.frequencies_hz, refresh_hz)
    return STILL * (1 + scene.interface.depth * wave)


def band_limited_square(
    cycles: NDArray[np.floating], frequencies_hz: Sequence[float], refresh_hz: float
) -> NDArray[np.float64]:
    """A square wave from −1 to 1 at each phase in ``cycles``, which is (frames, targets).

    It is Σ sin(2π k · cycles) / k over the odd harmonics k below half the refresh rate, divided by
    its peak. A screen would show any higher harmonic as a slower flicker. From a sixth of the
    refresh rate upward only the sine is left.
    """
    wave = np.empty(cycles.shape)
    for target, hz in enumerate(frequencies_hz):
        orders = np.r_[1, _OVERTONES[_OVERTONES * hz < refresh_hz / 2]]
        peak = np.sin(orders * np.pi / (orders[-1] + 1)) @ (1 / orders)
        wave[:, target] = np.sin(2 * np.pi * np.outer(cycles[:, target], orders)) @ (1 / orders)
        wave[:, target] /= peak
    return wave.clip(-1, 1)
