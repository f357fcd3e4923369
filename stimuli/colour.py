"""The colour factor: one number that sets luminance and, along a palette, hue."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])  # of the sRGB primaries


class Hue(NamedTuple):
    """The hue ``rgb``, as "#rrggbb", that the colour factor has at the value ``colour``."""

    colour: float
    rgb: str


PALETTE = (
    Hue(66, "#0000ff"),
    Hue(106, "#00ff00"),
    Hue(125, "#ff0000"),
    Hue(246, "#ffff00"),
    Hue(255, "#ffffff"),
)


def srgb_to_linear(value: ArrayLike) -> NDArray[np.float64]:
    """Light from 0 to 1 for sRGB values from 0 to 255."""
    share = np.asarray(value, float) / 255
    return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)


def linear_rgb(colour: float, palette: Sequence[Hue], max_red_share: float) -> NDArray[np.float64]:
    """Linear RGB with the luminance of the sRGB grey ``colour`` and the palette's hue there.

    Grey of the same luminance is mixed in where the hue alone cannot be that bright, and until
    R / (R + G + B) is at most ``max_red_share``.
    """
    luminance = float(srgb_to_linear(colour))
    hues = sorted(palette)
    levels = srgb_to_linear([hue.colour for hue in hues])
    anchors = np.array([_at(_light(h), y) for h, y in zip(hues, levels, strict=True)])
    mixed = np.array([np.interp(luminance, levels, gun) for gun in anchors.T])
    return within_red_share(_at(mixed, luminance), max_red_share)


def within_red_share(rgb: NDArray[np.float64], max_red_share: float) -> NDArray[np.float64]:
    """Linear (..., RGB) with grey of the same luminance mixed in, until it is within the limit."""
    luminance = (rgb @ LUMINANCE)[..., None]
    excess = np.maximum(rgb[..., :1] - max_red_share * rgb.sum(axis=-1, keepdims=True), 0)
    greys_excess = luminance * (1 - 3 * max_red_share)
    return np.clip(rgb + (luminance - rgb) * excess / (excess - greys_excess + 1e-300), 0, 1)


def _light(hue: Hue) -> NDArray[np.float64]:
    return srgb_to_linear(list(bytes.fromhex(hue.rgb.removeprefix("#"))))


def _at(rgb: NDArray[np.float64], luminance: float) -> NDArray[np.float64]:
    """The same hue at this luminance, paler where a gun would pass its maximum."""
    if not rgb.any():
        return np.full(3, luminance)
    rgb = rgb * luminance / (rgb @ LUMINANCE)
    if rgb.max() > 1 + 1e-9:
        rgb += (luminance - rgb) * (rgb.max() - 1) / (rgb.max() - luminance)
    return rgb
