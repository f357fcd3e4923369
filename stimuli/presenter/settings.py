"""What is asked of a window, and what it turns out to be."""

from dataclasses import dataclass
from pathlib import Path

from stimuli.display import Display


@dataclass(frozen=True)
class WindowSettings:
    """Which screen to fill, and its geometry.

    ``monitor`` names a PsychoPy monitor profile that supplies whatever is None among the width,
    distance and gamma. Without a height, pixels are taken as square. ``refresh_hz`` is checked
    against the measured rate. ``virtual`` allows a screen without vsync, which is then paced by
    a timer at ``refresh_hz``. ``window_px`` opens a window in place of the full screen. Scenes
    name their pictures relative to ``image_folder``. With ``sound``, the ``sound_device`` or the
    system's default is opened too.
    """

    width_cm: float | None = None
    height_cm: float | None = None
    distance_cm: float | None = None
    gamma: float | None = None
    monitor: str | None = None
    refresh_hz: float | None = None
    screen: int = 0
    window_px: tuple[int, int] | None = None
    virtual: bool = False
    photodiode: bool = False
    image_folder: Path | str = "."
    sound: bool = False
    sound_device: str | int | None = None


@dataclass(frozen=True)
class Measured:
    """An open window. ``sound`` describes its output, or ``no_sound`` says why it has none."""

    display: Display
    size_px: tuple[int, int]
    vsync: bool
    screens: int
    sound: str = ""
    no_sound: str = ""
