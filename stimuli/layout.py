"""Where targets lie on the screen."""

import math
from itertools import combinations
from typing import NamedTuple

from stimuli.display import PATCH_CM, Display
from stimuli.interface import Scene

HEADER_SHARE = 0.1  # of the screen's height, kept for text along the top
_EDGE_DEG = 0.5  # between a target at an edge and that edge, so that its cue can be seen
_SIDES = ((-1, 0), (1, 0), (0, 1), (0, -1))
_CORNERS = ((-1, 1), (1, 1), (-1, -1), (1, -1))
_SLACK_CM = 1e-9

Place = tuple[float, float]


class Box(NamedTuple):
    """A target's edges in cm from the screen's centre, with y upwards."""

    left: float
    right: float
    bottom: float
    top: float


def boxes(scene: Scene, display: Display) -> list[Box]:
    """Each target's edges, which lie at true horizontal and vertical visual angles."""
    size, pitch = scene.interface.size_deg, scene.interface.size_deg + scene.interface.spacing_deg

    def edges(centre_deg: float) -> tuple[float, float]:
        start = centre_deg - size / 2
        return display.offset_cm(start), display.offset_cm(start + size)

    if not scene.arrangement.is_grid:
        return [Box(*edges(x), *edges(y)) for x, y in _centres_deg(scene, display)]
    across, up = (
        [edges((k - (count - 1) / 2) * pitch) for k in range(count)]
        for count in scene.arrangement.shape
    )
    return [Box(*across[column], *up[-1 - row]) for column, row in scene.arrangement.grid]


def fits(scene: Scene, placed: list[Box], display: Display) -> bool:
    """Whether the targets are on the screen, clear of the header and the photodiode patch."""
    half_width, half_height = display.width_cm / 2, display.height_cm / 2
    if scene.arrangement.is_grid:  # which is symmetrical about the centre
        left, top = placed[0].left, placed[0].top
        placed = [Box(left, -left, -top, top)]
    ceiling = half_height - HEADER_SHARE * display.height_cm * bool(scene.labels)
    patch = PATCH_CM - half_width, PATCH_CM - half_height
    return all(
        max(-box.left, box.right) <= half_width
        and -half_height <= box.bottom <= box.top <= ceiling
        and not (display.photodiode and box.left < patch[0] and box.bottom < patch[1])
        for box in placed
    )


def overlap(scene: Scene, placed: list[Box]) -> bool:
    """Whether any two targets' squares share some of the screen."""
    return not scene.arrangement.is_grid and any(
        min(a.right, b.right) - max(a.left, b.left) > _SLACK_CM
        and min(a.top, b.top) - max(a.bottom, b.bottom) > _SLACK_CM
        for a, b in combinations(placed, 2)
    )


def area_share(scene: Scene, placed: list[Box], display: Display) -> float:
    """The share of the screen that flickers."""
    area_cm2 = sum((box.right - box.left) * (box.top - box.bottom) for box in placed)
    filled = math.pi / 4 if scene.interface.shape == "circle" else 1.0
    return filled * area_cm2 / (display.width_cm * display.height_cm)


def _centres_deg(scene: Scene, display: Display) -> list[Place]:
    targets, size = scene.arrangement, scene.interface.size_deg
    count, pitch = targets.count, size + scene.interface.spacing_deg
    if targets.positions_deg:
        return list(targets.positions_deg)
    if targets.layout == "ring":
        angles = [2 * math.pi * k / count for k in range(count)]
        unit = [(math.sin(angle), math.cos(angle)) for angle in angles]
        apart = (max(abs(x - u), abs(y - v)) for (x, y), (u, v) in combinations(unit, 2))
        radius = pitch / min(apart, default=math.inf)  # so that the nearest two are a gap apart
        return [(radius * x, radius * y) for x, y in unit]
    if targets.layout == "cross":
        steps = [(0, 0)] * (count % 2)
        steps += [(x * k, y * k) for k in range(1, count) for x, y in _SIDES]
        return [(pitch * x, pitch * y) for x, y in _in_reading_order(steps[:count])]

    def reach_deg(cm: float) -> float:
        return math.degrees(math.atan(cm / display.distance_cm)) - size / 2 - _EDGE_DEG

    right = reach_deg(display.width_cm / 2 - PATCH_CM * display.photodiode)
    up = reach_deg(display.height_cm * (0.5 - HEADER_SHARE))
    return [(right * x, up * y) for x, y in _in_reading_order([*_SIDES, *_CORNERS][:count])]


def _in_reading_order(steps: list[tuple[int, int]]) -> list[tuple[int, int]]:
    return sorted(steps, key=lambda step: (-step[1], step[0]))
