"""Drawing with PsychoPy. Importing this needs a display.

Positions are in shares of the window, which mean the same on high-density screens. Gamma is
applied to the values drawn, because setting the driver's table fails on some systems.
"""

from typing import Any

import numpy as np
import pyglet
from numpy.typing import NDArray
from PIL import Image
from psychopy import logging, monitors, visual

from stimuli import layout
from stimuli.colour import linear_rgb
from stimuli.display import PATCH_CM, Display
from stimuli.errors import StimulusError
from stimuli.flicker import STILL
from stimuli.interface import Scene
from stimuli.presenter import lettering
from stimuli.presenter.settings import WindowSettings

_CUE, _CHOSEN = (255, 200, 0), (0, 220, 120)


class Window:
    """A black window that draws scenes, marks and text."""

    def __init__(self, settings: WindowSettings) -> None:
        logging.console.setLevel(logging.ERROR)
        self.screens = len(pyglet.canvas.get_display().get_screens())
        if settings.screen >= self.screens:
            raise StimulusError(
                f"There is no screen {settings.screen}: this computer has {self.screens}, "
                "numbered from 0. Correct `screen` under [display]."
            )
        self._settings, self._geometry = settings, _geometry(settings)
        self.psychopy = visual.Window(
            size=settings.window_px or (800, 600),
            fullscr=settings.window_px is None,
            screen=settings.screen,
            color=(-1, -1, -1),
            units="norm",
            winType="pyglet",
            allowGUI=False,
            checkTiming=False,
            autoLog=False,
            gammaErrorPolicy="ignore",
            title="bci-online",
        )
        self.size_px = (int(self.psychopy.size[0]), int(self.psychopy.size[1]))
        self.escaped = False
        self.psychopy.winHandle.push_handlers(on_key_press=self._on_key, on_close=self._on_close)
        self._scene: Scene | None = None
        self._texts: dict[bool, tuple[str, Any]] = {}

    def display(self, refresh_hz: float) -> Display:
        """This window as a display with the given refresh rate."""
        width_cm, distance_cm, gamma = self._geometry
        square_cm = width_cm * self.size_px[1] / self.size_px[0]
        height_cm = self._settings.height_cm or square_cm
        if abs(height_cm / square_cm - 1) > 0.05:
            raise StimulusError(
                f"The picture is {self.size_px[0]} × {self.size_px[1]} pixels, which is not the "
                f"shape of {width_cm:g} × {height_cm:g} cm. Check `screen` and the size under "
                "[display], and use the screen's native resolution."
            )
        return Display(
            width_cm, height_cm, distance_cm, refresh_hz, gamma, self._settings.photodiode
        )

    def load(self, scene: Scene, display: Display, max_red_share: float) -> None:
        """Prepare a scene, which takes longer than a frame."""
        if scene == self._scene:
            return
        half_cm = np.array([display.width_cm, display.height_cm]) / 2
        edges = np.array(layout.boxes(scene, display)).reshape(-1, 2, 2) / half_cm[:, None]
        self._centres, self._sizes = edges.mean(axis=2), edges[..., 1] - edges[..., 0]
        rgb = linear_rgb(scene.interface.colour, scene.arrangement.palette, max_red_share)
        self._targets = visual.ElementArrayStim(
            self.psychopy,
            nElements=len(edges),
            xys=self._centres,
            sizes=self._sizes,
            colors=2 * rgb ** (1 / display.gamma) - 1,
            elementTex=None,
            elementMask="circle" if scene.interface.shape == "circle" else None,
            texRes=256,
            autoLog=False,
        )
        self.still = np.full(len(edges), STILL ** (1 / display.gamma))
        self._labels = self._picture(self._label_image(scene)) if scene.labels else None
        shape = visual.Circle if scene.interface.shape == "circle" else visual.Rect
        self._outline = shape(
            self.psychopy, fillColor=None, lineWidth=4, colorSpace="rgb255", autoLog=False
        )
        self._scene = scene

    def draw_targets(self, values: NDArray[np.float64]) -> None:
        """Draw the loaded scene, each target at a share of its colour's pixel value."""
        self._targets.opacities = values
        self._targets.draw()
        if self._labels:
            self._labels.draw()

    def draw_outline(self, target: int, *, chosen: bool) -> None:
        """Mark a target as the one to look at, or as the one that was chosen."""
        self._outline.pos = self._centres[target]
        self._outline.size = self._sizes[target] + 16 / np.array(self.size_px)
        self._outline.lineColor = _CHOSEN if chosen else _CUE
        self._outline.draw()

    def draw_text(self, text: str, *, header: bool = False) -> None:
        """Draw a message in the middle, or a line along the top."""
        if not text:
            return
        if self._texts.get(header, ("",))[0] != text:
            share = layout.HEADER_SHARE if header else 1.0
            size_px = (self.size_px[0], round(self.size_px[1] * share))
            image = lettering.paragraph(text, size_px, 0.045 * self.size_px[1])
            self._texts[header] = text, self._picture(image, share)
        self._texts[header][1].draw()

    def draw_patch(self, display: Display) -> None:
        """Light the photodiode's corner."""
        if not hasattr(self, "_patch"):
            size = 2 * PATCH_CM / np.array([display.width_cm, display.height_cm])
            self._patch = visual.Rect(
                self.psychopy, size=size, pos=size / 2 - 1, fillColor="white", autoLog=False
            )
        self._patch.draw()

    def flip(self) -> None:
        """Show what was drawn. With vsync this returns once it is on the screen."""
        self.psychopy.flip()

    def read_keys(self) -> None:
        """Bring ``escaped`` up to date."""
        self.psychopy.winHandle.dispatch_events()

    def close(self) -> None:
        """Go black, then close."""
        self.psychopy.clearBuffer()
        self.psychopy.flip()
        self.psychopy.close()

    def _on_key(self, symbol: int, _modifiers: int) -> bool:
        self.escaped |= symbol == pyglet.window.key.ESCAPE
        return True

    def _on_close(self) -> bool:
        self.escaped = True
        return True

    def _label_image(self, scene: Scene) -> Image.Image:
        centres_px = (self._centres * [1, -1] + 1) / 2 * self.size_px
        key_px = float((self._sizes / 2 * self.size_px).min())
        return lettering.key_labels(scene.labels, centres_px.tolist(), key_px, self.size_px)

    def _picture(self, image: Image.Image, share: float = 1.0) -> Any:
        """An image as wide as the window, over this share of its height from the top."""
        return visual.ImageStim(
            self.psychopy, image, size=(2, 2 * share), pos=(0, 1 - share), autoLog=False
        )


def _geometry(settings: WindowSettings) -> tuple[float, float, float]:
    """Width, distance and gamma, from the settings or else their monitor profile."""
    values = {key: getattr(settings, key) for key in ("width_cm", "distance_cm", "gamma")}
    if settings.monitor:
        if settings.monitor not in (known := monitors.getAllMonitors()):
            raise StimulusError(
                f'PsychoPy has no monitor profile "{settings.monitor}". It has: '
                f"{', '.join(known) or 'none'}. Correct `monitor` under [display]."
            )
        profile = monitors.Monitor(settings.monitor)
        stored = profile.getWidth(), profile.getDistance(), profile.getGamma()
        for key, value in zip(values, stored, strict=True):
            # An uncalibrated profile has a gamma of exactly 1, which no screen has.
            if values[key] is None and value is not None and np.mean(value) != 1:
                values[key] = float(np.mean(value))
    if missing := [key for key, value in values.items() if value is None]:
        raise StimulusError(f"The display has no {' or '.join(missing)}. Give it under [display].")
    return values["width_cm"], values["distance_cm"], values["gamma"]
