"""Text as pictures, in a font that has every one of its characters."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from stimuli.errors import StimulusError

Size = tuple[int, int]
_PREFERRED = ("sans", "hei", "yahei", "msyh", "pingfang", "gothic", "arial")


@functools.lru_cache(maxsize=256)
def font_file(text: str) -> str:
    """The first installed font that can show all of the text."""
    wanted = {character for character in text if not character.isspace()}
    lacking = wanted
    for path in _fonts():
        if not (missing := {c for c in wanted if ord(c) not in _characters(path)}):
            return path
        lacking = min(lacking, missing, key=len)
    raise StimulusError(
        f'No installed font can show "{"".join(sorted(lacking))}" with the rest of "{text}". '
        "Install one for that script, such as Noto Sans CJK."
    )


def paragraph(text: str, size_px: Size, height_px: float) -> Image.Image:
    """Centred grey text, wrapped and if need be shrunk to fit."""
    image = Image.new("RGBA", size_px)
    pen = ImageDraw.Draw(image)
    while True:
        font = _font(font_file(text), round(height_px))
        lines = "\n".join(_wrapped(text, font, 0.9 * size_px[0]))
        if height_px < 8 or pen.multiline_textbbox((0, 0), lines, font)[3] <= size_px[1]:
            break
        height_px *= 0.85
    centre = (size_px[0] / 2, size_px[1] / 2)
    rim: dict[str, Any] = {"stroke_width": 2, "stroke_fill": "black"}  # for a grey background
    pen.multiline_text(centre, lines, (170, 170, 170), font, anchor="mm", align="center", **rim)
    return image


def key_labels(
    labels: Sequence[str],
    centres_px: Sequence[tuple[float, float]],
    key_px: float,
    size_px: Size,
    rimmed: bool = False,
) -> Image.Image:
    """Each label in black at its centre, as large as fits a key. ``rimmed`` suits a pattern."""
    image = Image.new("RGBA", size_px)
    for label, centre in zip(labels, centres_px, strict=True):
        path, height_px = font_file(label), 0.45 * key_px
        width_px = _font(path, round(height_px)).getlength(label)
        font = _font(path, round(height_px * min(1.0, 0.8 * key_px / max(width_px, 1))))
        rim: dict[str, Any] = {
            "stroke_width": round(0.03 * key_px + 1) * rimmed,
            "stroke_fill": "white",
        }
        ImageDraw.Draw(image).text(centre, label, "black", font, anchor="mm", **rim)
    return image


def _wrapped(text: str, font: ImageFont.FreeTypeFont, width_px: float) -> Iterator[str]:
    """Lines broken at spaces, or anywhere in scripts that have none."""
    for given in text.split("\n"):
        line = ""
        for character in given:
            if line and font.getlength(line + character) > width_px:
                whole, _, rest = line.rpartition(" ")
                yield whole or rest
                line = rest if whole else ""
            line += character
        yield line


@functools.cache
def _font(path: str, height_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, max(1, height_px))


def _fonts() -> Iterator[str]:
    yield str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
    yield from _system_fonts()


@functools.cache
def _system_fonts() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    def rank(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        return not any(word in name for word in _PREFERRED), "bold" in name, name

    return sorted(findSystemFonts(), key=rank)


@functools.cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (RuntimeError, OSError):  # bitmap-only and damaged fonts
        return frozenset()
