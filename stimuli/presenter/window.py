"""Drawing with PsychoPy. Importing this needs a display.

Positions are in shares of the window, which mean the same on high-density screens. Gamma is
applied to the values drawn, because setting the driver's table fails on some systems.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pyglet
from numpy.typing import NDArray
from PIL import Image
from psychopy import logging, monitors, visual

from stimuli import layout
from stimuli.colour import srgb_to_linear
from stimuli.display import PATCH_CM, Display
from stimuli.errors import StimulusError
from stimuli.flicker import still_shares
from stimuli.interface import Scene
from stimuli.media.files import Frame
from stimuli.presenter import lettering
from stimuli.presenter.canvas import Canvas
from stimuli.presenter.settings import WindowSettings
from stimuli.presenter.targets import Targets

_CUE, _CHOSEN = (255, 200, 0), (0, 220, 120)
_DOT_SHARES = (0.016, 0.009)  # of the window's height: a fixation mark's black rim and its centre


class Window:
    """A window that draws scenes, marks and text. ``pressed`` collects digits and "space"."""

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
        self.escaped, self.pressed = False, list[str]()
        self.psychopy.winHandle.push_handlers(on_key_press=self._on_key, on_close=self._on_close)
        self._scene: Scene | None = None
        self._canvas: Canvas | None = None
        self._texts: dict[bool, tuple[str, Any]] = {}
        self._cleared_to, self._fixated = -1.0, (0.0, 0.0)
        self._outlined: tuple[int, bool] | None = None
        self._patches: dict[bool, Any] = {}
        self._bar = visual.Rect(self.psychopy, lineColor=None, autoLog=False)
        self._dot = visual.ElementArrayStim(
            self.psychopy,
            nElements=2,
            xys=np.zeros((2, 2)),
            sizes=2 * np.outer(_DOT_SHARES, [self.size_px[1] / self.size_px[0], 1]),
            colors=np.array([(0, 0, 0), _CUE]) / 127.5 - 1,
            elementTex=None,
            elementMask="circle",
            autoLog=False,
        )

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
        folder = Path(self._settings.image_folder)
        self.targets = Targets(self.psychopy, scene, display, max_red_share, folder)
        self.still = self.targets.settings(still_shares(scene, display.refresh_hz))
        self._background = 2 * srgb_to_linear(scene.interface.background) ** (1 / display.gamma) - 1
        self._labels = self._picture(self._label_image(scene)) if scene.labels else None
        shape = visual.Circle if scene.interface.shape == "circle" else visual.Rect
        self._outline = shape(
            self.psychopy, fillColor=None, lineWidth=4, colorSpace="rgb255", autoLog=False
        )
        self._scene, self._outlined = scene, None

    def draw_targets(self, settings: NDArray[np.float64]) -> None:
        """Draw the loaded scene on its background, as ``targets.settings`` says."""
        self._clear_to(float(self._background))
        self.targets.draw(settings)
        if self._labels:
            self._labels.draw()

    def draw_blank(self) -> None:
        """Begin a picture that has no scene."""
        self._clear_to(-1.0)

    def load_frame(self, frame: Frame) -> None:
        """Take a picture, or a clip's next frame."""
        if self._canvas and self._canvas.shape == frame.shape:
            self._canvas.load(frame)
        else:
            self._canvas = Canvas(frame)

    def draw_frame(self, size: float) -> None:
        """Draw the loaded frame over this share of the window's width and height."""
        if self._canvas:
            self._canvas.draw(size)

    def draw_outline(self, target: int, *, chosen: bool) -> None:
        """Mark a target as the one to look at, or as the one that was chosen."""
        if self._outlined != (target, chosen):
            self._outlined = target, chosen
            self._outline.pos = self.targets.centres[target]
            self._outline.size = self.targets.sizes[target] + 16 / np.array(self.size_px)
            self._outline.lineColor = _CHOSEN if chosen else _CUE
        self._outline.draw()

    def draw_fixation(self, target: int | None) -> None:
        """A dot on a target or in the middle. A labelled target is outlined, to keep it legible."""
        if target is not None and self._labels:
            self.draw_outline(target, chosen=False)
            return
        place = (0.0, 0.0) if target is None else tuple(self.targets.centres[target])
        if self._fixated != place:
            self._fixated, self._dot.xys = place, [place, place]
        self._dot.draw()

    def draw_progress(self, share: float) -> None:
        """A bar along the bottom."""
        for filled, grey in ((1.0, -0.6), (min(max(share, 0.0), 1.0), 0.2)):
            self._bar.size, self._bar.pos = (filled, 0.02), ((filled - 1) / 2, -0.85)
            self._bar.fillColor = (grey,) * 3
            self._bar.draw()

    def prepare_text(self, text: str, *, header: bool = False) -> None:
        """Letter a text ahead of its drawing, which can take longer than a frame."""
        if text and self._texts.get(header, ("",))[0] != text:
            share = layout.HEADER_SHARE if header else 1.0
            size_px = (self.size_px[0], round(self.size_px[1] * share))
            image = lettering.paragraph(text, size_px, 0.045 * self.size_px[1])
            self._texts[header] = text, self._picture(image, share)

    def draw_text(self, text: str, *, header: bool = False) -> None:
        """Draw a message in the middle, or a line along the top."""
        if text:
            self.prepare_text(text, header=header)
            self._texts[header][1].draw()

    def draw_patch(self, display: Display, *, lit: bool = True) -> None:
        """Light the photodiode's corner, or keep it dark whatever the background."""
        if lit not in self._patches:
            size = 2 * PATCH_CM / np.array([display.width_cm, display.height_cm])
            self._patches[lit] = visual.Rect(
                self.psychopy,
                size=size,
                pos=size / 2 - 1,
                fillColor="white" if lit else "black",
                autoLog=False,
            )
        self._patches[lit].draw()

    def flip(self) -> None:
        """Show what was drawn. With vsync this returns once it is on the screen."""
        self.psychopy.flip()

    def read_keys(self) -> None:
        """Bring ``escaped`` up to date."""
        self.psychopy.winHandle.dispatch_events()

    def close(self) -> None:
        """Go black, then close."""
        self.draw_blank()
        self.psychopy.clearBuffer()
        self.psychopy.flip()
        self.psychopy.close()

    def _clear_to(self, grey: float) -> None:
        if grey != self._cleared_to:
            self._cleared_to, self.psychopy.color = grey, (grey,) * 3
            self.psychopy.clearBuffer()

    def _on_key(self, symbol: int, _modifiers: int) -> bool:
        name = pyglet.window.key.symbol_string(symbol)
        self.pressed.append(name.removeprefix("NUM").removeprefix("_").lower())
        self.escaped |= symbol == pyglet.window.key.ESCAPE
        return True

    def _on_close(self) -> bool:
        self.escaped = True
        return True

    def _label_image(self, scene: Scene) -> Image.Image:
        centres_px = (self.targets.centres * [1, -1] + 1) / 2 * self.size_px
        key_px = float((self.targets.sizes / 2 * self.size_px).min())
        busy = scene.interface.pattern != "plain" or bool(scene.images)
        return lettering.key_labels(scene.labels, centres_px.tolist(), key_px, self.size_px, busy)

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
