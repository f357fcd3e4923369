"""Right-to-left and joined scripts, where Pillow cannot lay them out itself.

Pillow's wheels do that only if they find the FriBiDi library, which Windows and macOS lack.
Without it they draw each character on its own, from left to right.
"""

import functools
import re
import unicodedata

from arabic_reshaper import ArabicReshaper
from bidi.algorithm import get_display
from PIL import features

_RIGHT_TO_LEFT_MARK = "\u200f"
# Syriac, N'Ko, the Indic scripts, Tibetan, Myanmar, Khmer and Mongolian
_SHAPED_BY_THE_FONT = re.compile(
    "[\u0700-\u074f\u07c0-\u07ff\u0900-\u0dff\u0f00-\u109f\u1780-\u18af]"
)


def as_drawn(line: str, paragraph: str = "") -> str:
    """The characters to give Pillow for a line, which runs the way that its ``paragraph`` does."""
    sides = [unicodedata.bidirectional(character) for character in paragraph or line]
    if not {"R", "AL"} & {*sides}:
        return line
    from_right = next(side for side in sides if side in ("L", "R", "AL")) != "L"
    if _has_layout():
        return _RIGHT_TO_LEFT_MARK * from_right + line
    return str(get_display(_reshaper().reshape(line), base_dir="R" if from_right else "L"))


def is_garbled(text: str) -> bool:
    """Whether the text is in a script that cannot be drawn correctly on this computer."""
    return not _has_layout() and bool(_SHAPED_BY_THE_FONT.search(text))


@functools.cache
def _has_layout() -> bool:
    return bool(features.check("raqm"))


@functools.cache
def _reshaper() -> ArabicReshaper:
    return ArabicReshaper({"delete_harakat": False})
