"""How bright each target is in each frame."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stimuli.interface import Scene

STILL = 0.5  # the mean of a flicker, as a share of its peak at full depth
_OVERTONES = np.arange(3, 200, 2)  # of a square wave; enough for 2 Hz on an 800 Hz screen
_CYCLE = np.arange(512) / 512


def luminance_frames(scene: Scene, refresh_hz: float, count: int) -> NDArray[np.float64]:
    """Shares of the colour's luminance, (frames, targets).

    Frame i has ½ + ½ depth · sin(2π f i / refresh + phase), or for a square wave the same with
    ``band_limited_square`` in place of the sine. Below half the refresh rate, neither puts any
    light at a frequency under the target's own. A pattern's light checks follow this at half the
    frequency and half the phase, and its dark checks the opposite.
    """
    scale = scene.light_per_response
    light_hz = [scale * hz for hz in scene.frequencies_hz]
    cycles = np.outer(np.arange(count), light_hz) / refresh_hz
    cycles += scale * np.array(scene.phases_deg) / 360
    if scene.arrangement.waveform == "sine":
        wave = np.sin(2 * np.pi * cycles)
    elif _is_pulsed(scene):
        pulses = (_pulse(hz, refresh_hz, scene.interface.duty) for hz in light_hz)
        wave = np.column_stack([pulse(own) for pulse, own in zip(pulses, cycles.T, strict=True)])
    else:
        wave = band_limited_square(cycles, light_hz, refresh_hz)
    return STILL * (1 + scene.interface.depth * wave)


def still_shares(scene: Scene, refresh_hz: float) -> NDArray[np.float64]:
    """Each target's share without flicker. It is the flicker's mean, so an onset has no step."""
    if not _is_pulsed(scene):
        return np.full(scene.arrangement.count, STILL)
    pulses = (_pulse(hz, refresh_hz, scene.interface.duty) for hz in scene.frequencies_hz)
    return STILL * (1 + scene.interface.depth * np.array([p(_CYCLE).mean() for p in pulses]))


def _is_pulsed(scene: Scene) -> bool:
    look = scene.interface
    return scene.arrangement.waveform == "square" and look.duty != 0.5 and look.pattern == "plain"


def _pulse(hz: float, refresh_hz: float, duty: float) -> Callable[[NDArray[Any]], NDArray[Any]]:
    """From −1 to 1, and on for the first ``duty`` of a cycle as far as the screen can show."""
    orders = np.arange(1, max(2, min(np.ceil(refresh_hz / 2 / hz), _OVERTONES[-1])))
    weights = np.sin(np.pi * orders * duty) / orders

    def series(cycles: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.cos(2 * np.pi * np.outer(cycles - duty / 2, orders)) @ weights)

    whole = series(_CYCLE)
    return lambda cycles: (2 * (series(cycles) - whole.min()) / np.ptp(whole) - 1).clip(-1, 1)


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
