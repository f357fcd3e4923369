"""Finding the flashes in a clip that can provoke a photosensitive seizure.

The thresholds are those of Harding et al. 2005 as WCAG 2.0 states them for a
screen of 200 cd/m². A flash is two opposed changes of light. Three or more in a second are a hazard
where they fill a quarter of any 10° of the visual field, which is about 0.006 sr. A clip without
such flashes is not thereby safe: still stripes, for one, are not looked for.
"""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stimuli.colour import LUMINANCE, srgb_to_linear
from stimuli.display import Display
from stimuli.media.files import Frame, Media

METHOD = 1  # raise it with any change here, so that remembered results are not trusted
_LIGHT_STEP = 0.1  # of white: 20 cd/m²
_DARKER_BELOW = 0.8  # a change between two levels above this does not count
_RED_SHARE, _RED_STEP = 0.8, 20 / 320  # R / (R + G + B), and the change in R − G − B
_CHANGES = 6  # in a second
_FIELD_CM_PER_CM = math.sqrt(4 * 0.006)  # the side of a square of four times 0.006 sr, by distance
_HAZARDOUS_SHARE = 0.25
_COLUMNS = 160  # cells across the picture; finer patterns than these average out
_LIGHT = srgb_to_linear(np.arange(256)).astype(np.float32)


@dataclass(frozen=True)
class Hazard:
    """Flashes from ``start_s`` to ``stop_s`` of the file; with ``red``, of saturated red."""

    start_s: float
    stop_s: float
    red: bool

    def __str__(self) -> str:
        return f"{self.start_s:.1f} to {self.stop_s:.1f} s{' (red)' * self.red}"


@dataclass(frozen=True)
class Grid:
    """The cells that a picture is averaged into, and how many of them span the 10° field."""

    columns: int
    rows: int
    field: float

    @classmethod
    def of(cls, display: Display, size: float) -> "Grid":
        """For a picture that fills the share ``size`` of the display's width and height."""
        field = _COLUMNS * _FIELD_CM_PER_CM * display.distance_cm / (size * display.width_cm)
        rows = max(1, round(_COLUMNS * display.height_cm / display.width_cm))
        return cls(_COLUMNS, rows, round(field, 1))


def clip_hazards(clip: Media, grid: Grid) -> list[Hazard]:
    """Decode all that would be shown of a clip, and say where it flashes."""
    count = 0

    def counted() -> Iterable[Frame]:
        nonlocal count
        for frame in clip.frames((grid.columns, grid.rows)):
            count += 1
            yield frame

    found = hazards(counted(), clip.fps, grid.field, clip.start_s)
    clip.check_reaches_end(count / clip.fps, "picture")
    return found


def hazards(frames: Iterable[Frame], fps: float, field: float, start_s: float = 0) -> list[Hazard]:
    """The hazardous stretches of sRGB frames, in which ``field`` pixels span 10°."""
    found: list[Hazard] = []
    recent: deque[NDArray[np.bool_]] = deque()
    second, needed = max(1, math.ceil(fps - 1e-3)), _HAZARDOUS_SHARE * field**2
    changes: _Changes | None = None
    for index, frame in enumerate(frames):
        levels = _levels(frame)
        if changes is None:
            changes, counts = _Changes(levels), np.zeros(levels.shape, np.int16)
        recent.append(changes.at(levels))
        counts += recent[-1]
        if len(recent) > second:
            counts -= recent.popleft()
        light, red = (_fills(own, field, needed) for own in counts >= _CHANGES)
        if light or red:
            now_s = start_s + index / fps
            began = Hazard(max(start_s, now_s - 1), now_s, red)
            if found and began.start_s <= found[-1].stop_s:
                began = found.pop()
            found.append(Hazard(began.start_s, now_s, began.red or red))
    return found


def _levels(frame: Frame) -> NDArray[np.float32]:
    """Luminance and saturated red (2, rows, columns), each in steps that count as a change."""
    light = _LIGHT[frame]
    red, others = light[..., 0], light[..., 1] + light[..., 2]
    saturated = np.where(red >= _RED_SHARE * (red + others), red - others, 0)
    luminance = light @ LUMINANCE.astype(np.float32)
    return np.stack([luminance / _LIGHT_STEP, saturated / _RED_STEP])


class _Changes:
    """Follows each cell from one extreme to the next, so that a gradual change counts once."""

    def __init__(self, levels: NDArray[np.float32]) -> None:
        self._low, self._high = levels.copy(), levels.copy()  # since the last change
        self._rose, self._fell = np.zeros((2, *levels.shape), bool)
        self._ceiling = np.array([_DARKER_BELOW / _LIGHT_STEP, np.inf], np.float32)[:, None, None]

    def at(self, levels: NDArray[np.float32]) -> NDArray[np.bool_]:
        """The cells that have now changed against the way they last went."""
        rises = ~self._rose & (levels - self._low >= 1) & (self._low < self._ceiling)
        falls = ~self._fell & (self._high - levels >= 1) & (levels < self._ceiling)
        changed: NDArray[np.bool_] = rises | falls
        self._rose, self._fell = rises | (self._rose & ~falls), falls | (self._fell & ~rises)
        self._low = np.where(changed, levels, np.minimum(self._low, levels))
        self._high = np.where(changed, levels, np.maximum(self._high, levels))
        return changed


def _fills(flashing: NDArray[np.bool_], field: float, needed: float) -> bool:
    """Whether any square of the field's size holds so many flashing cells."""
    if np.count_nonzero(flashing) < needed:
        return False
    from scipy.ndimage import uniform_filter

    side = math.ceil(field)
    shares = uniform_filter(flashing.astype(np.float32), side, mode="constant")
    return bool(shares.max() * side**2 >= needed - 0.01)
