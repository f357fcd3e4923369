"""Where targets lie on the screen."""

import math
from typing import NamedTuple

from stimuli.display import PATCH_CM, Display
from stimuli.interface import Scene

HEADER_SHARE = 0.1  # of the screen's height, kept for text above labelled targets


class Box(NamedTuple):
    """A target's edges in cm from the screen's centre, with y upwards."""

    left: float
    right: float
    bottom: float
    top: float


def boxes(scene: Scene, display: Display) -> list[Box]:
    """Each target's edges, which lie at true horizontal and vertical visual angles."""
    size, pitch = scene.interface.size_deg, scene.interface.size_deg + scene.interface.spacing_deg

    def edges(count: int) -> list[tuple[float, float]]:
        starts = ((k - (count - 1) / 2) * pitch - size / 2 for k in range(count))
        return [(display.offset_cm(start), display.offset_cm(start + size)) for start in starts]

    across, up = map(edges, scene.arrangement.shape)
    return [Box(*across[column], *up[-1 - row]) for column, row in scene.arrangement.grid]


def fits(scene: Scene, placed: list[Box], display: Display) -> bool:
    """Whether the targets are on the screen, clear of the header and the photodiode patch."""
    half_width, half_height = display.width_cm / 2, display.height_cm / 2
    left, top = placed[0].left, placed[0].top
    ceiling = half_height - HEADER_SHARE * display.height_cm * bool(scene.labels)
    on_patch = left < PATCH_CM - half_width and -top < PATCH_CM - half_height
    return left >= -half_width and top <= ceiling and not (display.photodiode and on_patch)


def area_share(scene: Scene, placed: list[Box], display: Display) -> float:
    """The share of the screen that flickers."""
    area_cm2 = sum((box.right - box.left) * (box.top - box.bottom) for box in placed)
    filled = math.pi / 4 if scene.interface.shape == "circle" else 1.0
    return filled * area_cm2 / (display.width_cm * display.height_cm)
