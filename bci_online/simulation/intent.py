"""What a virtual participant means to select, and which target they look at for it."""

import re
from collections.abc import Sequence

_TO_OTHER_PAGE = ("123…", "abc")


class Intent:
    """Goes through a text on whatever labels are shown. A slip is not put right."""

    def __init__(self, text: str) -> None:
        self._text, self._done = text.casefold().replace(" ", "_"), 0
        self._turned = False  # to the other page, in search of the next character

    def target(self, labels: Sequence[str]) -> int | None:
        """The target to look at, or None to look away."""
        return self._step(labels)[0]

    def advance(self, labels: Sequence[str]) -> None:
        """Go on, since a target has been selected."""
        target, length = self._step(labels)
        self._turned = target is not None and not length
        self._done += length or not self._turned

    def _step(self, labels: Sequence[str]) -> tuple[int | None, int]:
        """The key that gets furthest, and how far. Spaces only part labels where no key is one."""
        keys = [label.casefold().replace(" ", "_") for label in labels]
        typed, wanted = self._text[: self._done], self._text[self._done :]
        begun, rest = (
            re.findall(r"[^\W\d_]*\Z", typed)[0],
            re.findall(r"\A([^_.,?!]*)(_?)", wanted)[0],
        )
        if "_" in keys and rest[0] and (word := f"{begun}{rest[0]}_") in keys:
            return keys.index(word), len("".join(rest))
        ahead = wanted if "_" in keys else wanted.lstrip("_")
        fitting = (key for key in keys if ahead.startswith(key) and not re.fullmatch(".+_", key))
        if label := max(fitting, key=len, default=""):
            return keys.index(label), len(wanted) - len(ahead) + len(label)
        turning = (keys.index(key) for key in _TO_OTHER_PAGE if key in keys)
        return next(turning, None) if ahead and not self._turned else None, 0
