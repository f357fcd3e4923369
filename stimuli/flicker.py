"""How bright each target is in each frame."""

import numpy as np
from numpy.typing import NDArray

from stimuli.interface import Scene

STILL = 0.5  # a still target has the flicker's mean luminance, so the onset brings no step


def luminance_frames(scene: Scene, refresh_hz: float, count: int) -> NDArray[np.float64]:
    """Shares of the colour's luminance, (frames, targets).

    Frame i has ½ + ½ depth · sin(2π f i / refresh + phase). A square wave is high in the first
    half of each of those cycles.
    """
    cycles = np.outer(np.arange(count), scene.frequencies_hz) / refresh_hz
    cycles += np.array(scene.phases_deg) / 360
    if scene.arrangement.waveform == "sine":
        wave = np.sin(2 * np.pi * cycles)
    else:
        wave = np.where((cycles + 1e-9) % 1 < 0.5, 1.0, -1.0)
    return STILL * (1 + scene.interface.depth * wave)
