"""Measuring a screen's refresh rate, and whether flips really wait for it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from stimuli.errors import StimulusError
from stimuli.presenter.settings import WindowSettings

_WARM_UP, _FRAMES, _LATE_FRAMES = 15, 180, 90
_FASTEST_HZ = 600
_TRIED = np.linspace(0.85, 1.15, 601)  # periods, as shares of the median interval
_LEAST_LOCKING = 0.4  # which a normal jitter of a fifth of a frame just exceeds
_KEPT_WHEN_LATE = 0.6  # share of the measured locking


def measure(flip: Callable[[], float], wait: Callable[[float], None]) -> float | None:
    """The unrounded refresh rate, or None without vsync. ``flip`` returns the time it ended.

    A rate alone proves nothing, since a screen without vsync can happen to flip at 240 Hz. With
    vsync, flips also stay on the same grid when each is asked for a third of a frame late. The
    same jitter is a larger share of a fast screen's frame, so the late flips need only keep to
    the grid about as well as the others did.
    """
    times_s = np.array([flip() for _ in range(_WARM_UP + _FRAMES)])[_WARM_UP:]
    rough_s = float(np.median(np.diff(times_s)))
    if rough_s < 1 / _FASTEST_HZ:
        return None
    period_s, zero_s = _grid(times_s, rough_s)
    late_s = []
    for _ in range(_LATE_FRAMES):
        wait(period_s / 3)
        late_s.append(flip())
    usual, late = (
        np.cos(2 * np.pi * (np.array(own_s) - zero_s) / period_s).mean()
        for own_s in (times_s, late_s)
    )
    return 1 / period_s if usual > _LEAST_LOCKING and late > _KEPT_WHEN_LATE * usual else None


def _grid(times_s: NDArray[np.float64], rough_s: float) -> tuple[float, float]:
    """The period, and one time, of the even grid that the flips keep to best.

    Frames are counted along that grid, because one late flip can make two intervals round wrongly.
    """
    since_s = times_s - times_s[0]
    locking = np.exp(2j * np.pi * since_s / (rough_s * _TRIED[:, None])).mean(axis=1)
    best = np.argmax(np.abs(locking))
    frames = since_s / (rough_s * _TRIED[best]) - np.angle(locking[best]) / (2 * np.pi)
    period_s, zero_s = np.polyfit(np.round(frames), since_s, 1)
    return float(period_s), float(times_s[0] + zero_s)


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
