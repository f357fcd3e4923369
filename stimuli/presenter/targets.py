"""A scene's targets as PsychoPy element arrays, so that a frame costs the same for 1 or 40.

Plain targets and pictures are dimmed by their opacity, over black. A pattern reads one row of a
texture that holds it at every contrast, and moves along that row. Either way each pixel has the
right light after gamma.
"""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from psychopy import visual

from stimuli import layout
from stimuli.colour import linear_rgb, srgb_to_linear
from stimuli.display import Display
from stimuli.flicker import STILL
from stimuli.images import load_image
from stimuli.interface import Scene

Floats = NDArray[np.float64]
_SIDE = 256  # texels of a pattern's cycle, of its contrasts, and of a mask
_IMAGE_PX, _ATLAS_PX = 512, 2048
_SWING_CYCLES = 0.25  # of the grating, to each side


class Targets:
    """``centres`` and ``sizes`` are (targets, 2), in halves of the window."""

    def __init__(
        self, window: Any, scene: Scene, display: Display, max_red_share: float, folder: Path
    ) -> None:
        half_cm = np.array([display.width_cm, display.height_cm]) / 2
        edges = np.array(layout.boxes(scene, display)).reshape(-1, 2, 2) / half_cm[:, None]
        self.centres, self.sizes = edges.mean(axis=2), edges[..., 1] - edges[..., 0]
        self._window, self._look, self._gamma = window, scene.interface, display.gamma
        self._mask = "circle" if scene.interface.shape == "circle" else None
        rgb = linear_rgb(scene.interface.colour, scene.arrangement.palette, max_red_share)
        self._dimming, self._black = 1.0, None
        if scene.interface.pattern != "plain":
            self._arrays = self._patterned(rgb)
            return
        if scene.interface.background:
            self._black = self._array(colors=(-1, -1, -1))
        if scene.images:
            self._dimming = float(srgb_to_linear(scene.interface.colour))
            paths = tuple(folder / name for name in scene.images)
            atlas, sfs, phases = _atlas(paths, max_red_share, display.gamma)
            self._arrays = [self._array(elementTex=atlas, sfs=sfs, phases=phases)]
        else:
            self._arrays = [self._array(colors=_signed(rgb, display.gamma))]

    def settings(self, shares: Floats) -> Floats:
        """What ``draw`` takes, from ``luminance_frames`` or any one of its rows."""
        look = self._look
        if look.pattern == "plain":
            return np.asarray((self._dimming * shares) ** (1 / self._gamma))
        along, contrast = np.zeros(shares.shape), shares
        if look.pattern == "motion":
            along = _SWING_CYCLES * (shares / STILL - 1) / (look.depth or 1)
            contrast = np.full(shares.shape, STILL * (1 + look.depth))
        row = (np.round(contrast * (_SIDE - 1)) + 0.5) / _SIDE
        return np.stack([0.5 - along, 0.5 - row], axis=-1)

    def draw(self, settings: Floats) -> None:
        """Draw one frame."""
        if self._black:
            self._black.draw()
        for index, array in enumerate(self._arrays):
            if self._look.pattern == "plain":
                array.opacities = settings
            else:
                array.phases = settings + np.array([index / 2, 0])
            array.draw()

    def _patterned(self, rgb: Floats) -> list[Any]:
        look, texels = self._look, (np.arange(_SIDE) + 0.5) / _SIDE
        profile = np.sin(2 * np.pi * texels)
        profile = np.sign(profile) if look.pattern == "checkerboard" else profile
        light = STILL * (1 + np.outer(np.linspace(-1, 1, _SIDE), profile))
        shared = {
            "elementTex": _signed(light[..., None] * rgb, self._gamma),
            "sfs": np.tile([look.size_deg / look.check_deg / 2, 0], (len(self.centres), 1)),
            "interpolate": False,
        }
        if look.pattern != "checkerboard":
            return [self._array(**shared)]
        # Every second row of checks is drawn again, half a cycle on.
        y, x = np.meshgrid(texels - 0.5, texels - 0.5, indexing="ij")
        inside = np.hypot(x, y) <= (0.5 if self._mask else 1)
        odd = np.floor(y * look.size_deg / look.check_deg) % 2 == 1
        masks = (np.where(shown, 1.0, -1.0) for shown in (inside & ~odd, inside & odd))
        return [self._array(**shared, elementMask=mask) for mask in masks]

    def _array(self, **options: Any) -> Any:
        usual = {"elementTex": None, "elementMask": self._mask, "texRes": _SIDE, "autoLog": False}
        return visual.ElementArrayStim(
            self._window,
            nElements=len(self.centres),
            xys=self.centres,
            sizes=self.sizes,
            **usual | options,
        )


def _signed(light: Floats, gamma: float) -> Floats:
    """PsychoPy's values, from −1 to 1, for linear light."""
    return np.asarray(2 * light ** (1 / gamma) - 1)


@lru_cache(maxsize=8)
def _atlas(paths: tuple[Path, ...], max_red_share: float, gamma: float) -> tuple[Floats, ...]:
    """The pictures as the tiles of one texture, with the ``sfs`` and ``phases`` that pick each."""
    distinct = list(dict.fromkeys(paths))
    across = 2 ** math.ceil(math.log2(len(distinct)) / 2)
    side = min(_IMAGE_PX, _ATLAS_PX // across // (2 if across > 2 else 1))
    atlas = np.full((across * side, across * side, 3), -1, np.float32)
    for index, path in enumerate(distinct):
        row, column = (side * place for place in divmod(index, across))
        tile = load_image(path, side, max_red_share)[::-1]  # textures start at the bottom
        atlas[row : row + side, column : column + side] = _signed(tile, gamma)
    places = np.array([divmod(distinct.index(path), across)[::-1] for path in paths])
    extent = np.full(places.shape, (side - 1) / side / across)  # clear of the next tile
    return atlas, extent, 0.5 - (places + 0.5) / across
