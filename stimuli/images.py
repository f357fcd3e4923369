"""Picture files as targets."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from stimuli.colour import srgb_to_linear, within_red_share
from stimuli.errors import StimulusError

MAX_PIXELS = 50_000_000


def open_image(path: Path) -> Image.Image:
    """A picture as RGBA, the way up that its camera says."""
    try:
        with Image.open(path) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise Image.DecompressionBombError("it has over 50 million pixels")
            return ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise StimulusError(
            f"The image {path} cannot be read: {getattr(error, 'strerror', None) or error}. Give a "
            "PNG or JPEG file, relative to the study file."
        ) from None


def load_image(path: Path, side_px: int, max_red_share: float = 1.0) -> NDArray[np.float64]:
    """A picture as linear light, (rows, columns, RGB), on a black square and not too red."""
    pixels = np.asarray(ImageOps.pad(open_image(path), (side_px, side_px), color=(0, 0, 0, 0)))
    return within_red_share(srgb_to_linear(pixels[..., :3]) * pixels[..., 3:] / 255, max_red_share)
