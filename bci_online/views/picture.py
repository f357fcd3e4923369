"""A scene as the participant's screen shows it, in plain values that any view can draw."""

from dataclasses import dataclass

from stimuli import Display, Scene
from stimuli.colour import LUMINANCE, linear_rgb
from stimuli.layout import Box, area_share, boxes

_DARK = 0.18  # the luminance below which white text is easier to read than black


@dataclass(frozen=True)
class Picture:
    """Targets at their brightest, with edges in cm from the centre. ``ink`` reads well on them."""

    width_cm: float
    height_cm: float
    colour: str
    ink: str
    round: bool
    boxes: list[Box]
    frequencies_hz: tuple[float, ...]
    labels: tuple[str, ...]
    area_share: float
    background: str
    textured: bool


def picture_of(scene: Scene, display: Display, max_red_share: float) -> Picture:
    """The presenter's own layout and colour."""
    light = linear_rgb(scene.interface.colour, scene.arrangement.palette, max_red_share)
    placed = boxes(scene, display)
    return Picture(
        display.width_cm,
        display.height_cm,
        "#" + bytes(round(255 * gun ** (1 / display.gamma)) for gun in light.tolist()).hex(),
        "#ffffff" if light @ LUMINANCE < _DARK else "#000000",
        scene.interface.shape == "circle",
        placed,
        scene.frequencies_hz,
        scene.labels,
        area_share(scene, placed, display),
        "#" + f"{round(scene.interface.background):02x}" * 3,
        scene.interface.pattern != "plain" or bool(scene.images),
    )
