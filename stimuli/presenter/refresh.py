"""Measuring a screen's refresh rate, and whether flips really wait for it."""

from collections.abc import Callable

import numpy as np

from stimuli.errors import StimulusError
from stimuli.presenter.settings import WindowSettings

_WARM_UP, _FRAMES, _LATE_FRAMES = 15, 180, 40
_FASTEST_HZ = 600


def measure(flip: Callable[[], float], wait: Callable[[float], None]) -> float | None:
    """The unrounded refresh rate, or None without vsync. ``flip`` returns the time it ended.

    A rate alone proves nothing, since a screen without vsync can happen to flip at 240 Hz. With
    vsync, flips also stay on the same grid when each is asked for a third of a frame late.
    """
    times_s = np.array([flip() for _ in range(_WARM_UP + _FRAMES)])[_WARM_UP:]
    rough_s = float(np.median(np.diff(times_s)))
    if rough_s < 1 / _FASTEST_HZ:
        return None
    late_s = []
    for _ in range(_LATE_FRAMES):
        wait(rough_s / 3)
        late_s.append(flip())
    frames = np.diff(np.r_[times_s[-1], late_s]) / rough_s
    if np.mean(np.abs(frames - 1) < 0.12) < 0.7:
        return None
    counts = np.r_[0, np.cumsum(np.round(np.diff(times_s) / rough_s))]
    return float(1 / np.polyfit(counts, times_s, 1)[0])


def settle(measured_hz: float | None, settings: WindowSettings) -> float:
    """The rate to draw at, or an error if the screen is not what was asked for."""
    expected_hz = settings.refresh_hz
    if measured_hz is None:
        if settings.virtual and expected_hz:
            return expected_hz
        raise StimulusError(
            f"Screen {settings.screen} has no vsync, so flicker would not have its stated "
            "frequency. Turn vertical sync on and variable refresh off in the graphics driver. "
            "For a virtual screen, set virtual = true and refresh_hz under [display]."
        )
    if expected_hz and not settings.virtual and abs(measured_hz / expected_hz - 1) > 0.01:
        raise StimulusError(
            f"Screen {settings.screen} refreshes at {measured_hz:.3f} Hz, but refresh_hz is "
            f"{expected_hz:g}. Check `screen` under [display] and the system's display settings."
        )
    return measured_hz
