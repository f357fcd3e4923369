"""What each key does, from its name in a study file."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal, NamedTuple, cast

Action = Literal[
    "type", "choose", "backspace", "word", "delete word", "clear", "speak", "pause", "wake", "more"
]
SPACE, BACKSPACE, WORD, MORE, PAUSE = "_", "⌫", "<word>", "<more>", "<pause>"
# The completions are in the middle, where the eyes travel least.
FIRST_PAGE = (
    *"ABCDEFGHIJKLMNOP",
    *(BACKSPACE, *[WORD] * 6, "<delete word>"),
    *"QRSTUVWXYZ_.,?'",
    MORE,
)
SECOND_PAGE = (
    *"1234567890!-:;()",
    *(BACKSPACE, *'"/@&+=', "<delete word>"),
    *("<speak>", "%", "*", PAUSE, "#", "$", "€", "<clear>"),
    *"[]_.,?'",
    "<more> ABC",
)
_CAPTIONS = {
    "word": "",
    "delete word": "⌫ word",
    "clear": "clear",
    "speak": "speak",
    "pause": "pause",
    "more": "123…",
}


class Key(NamedTuple):
    """``label`` is logged and sent to other programs, and ``caption`` is drawn on the key."""

    action: Action
    label: str
    caption: str

    @property
    def text(self) -> str:
        """What it types, if it types anything."""
        typing = self.action in ("type", "choose", "word")
        return " " if self.action == "type" and self.label == SPACE else self.label * typing


BLANK = Key("word", "", "")
WAKE = (Key("wake", "<wake 1>", "1"), Key("wake", "<wake 2>", "2"))


@lru_cache(maxsize=1024)
def key_named(name: str) -> Key:
    """A name such as ``<clear>`` is an action, and any text after it is its caption."""
    special = re.fullmatch(r"<\s*(\w[\w -]*?)\s*>\s*(.*)", name)
    action = re.sub(r"[-_ ]+", " ", special[1].lower()) if special else ""
    if action not in _CAPTIONS and (meant := get_close_matches(action, _CAPTIONS, 1, 0.7)):
        raise ValueError(f"There is no key {name}. Did you mean <{meant[0]}>?")
    if not special or action not in _CAPTIONS:
        return Key("backspace" if name == BACKSPACE else "type", name, name)
    if action == "word":
        return BLANK
    return Key(cast(Action, action), f"<{action}>", special[2] or _CAPTIONS[action])


def page(names: Sequence[str], words: Sequence[str] = (), count: int = 0) -> tuple[Key, ...]:
    """The keys of these names, with ``words`` on those for completions, and blanks to ``count``."""
    offered = (Key("word", word, word + SPACE) for word in words)
    keys = [next(offered, BLANK) if key == BLANK else key for key in map(key_named, names)]
    return (*keys, *[BLANK] * (count - len(keys)))


def has(names: Sequence[str], action: Action) -> bool:
    """Whether one of these keys does that."""
    return any(key_named(name).action == action for name in names)
