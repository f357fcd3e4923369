"""The text so far, and what a key does to it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from bci_online.speller.keys import WAKE, Key

Page = Literal["first", "second", "asleep", "waking"]
CLOSING = frozenset(".,?!:;)")  # these follow a completed word directly, and its space follows them
JOINING = frozenset("'-")  # and after these the word goes on
WORD_PATTERN = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff]|')+"  # with vowel signs


class Piece(NamedTuple):
    """What one selection added. If it ``owes_space``, that is typed when something follows."""

    text: str
    owes_space: bool = False


@dataclass(frozen=True)
class Draft:
    """``cleared`` is what backspace brings back straight after the text was cleared."""

    pieces: tuple[Piece, ...] = ()
    page: Page = "first"
    cleared: tuple[Piece, ...] = ()

    @cached_property
    def text(self) -> str:
        """All that stands."""
        return "".join(piece.text for piece in self.pieces)

    @property
    def owes_space(self) -> bool:
        """Whether the text ends in a completed word."""
        return bool(self.pieces) and self.pieces[-1].owes_space

    @property
    def asleep(self) -> bool:
        """Whether only the keys that wake the speller are shown."""
        return self.page in ("asleep", "waking")

    @property
    def begun(self) -> str:
        """The letters of the word that is being spelt."""
        found = None if self.owes_space else re.search(rf"{WORD_PATTERN}\Z", self.text[-100:])
        return found[0] if found else ""

    def after(self, key: Key | None) -> "Draft":
        """The draft once a key has been selected, or with None once a flicker has timed out."""
        if self.asleep:
            if key == WAKE[0]:
                return replace(self, page="waking")
            woken = key == WAKE[1] and self.page == "waking"
            return replace(self, page="first" if woken else "asleep")
        match key and key.action:
            case "backspace":
                return Draft(self.pieces[:-1] or self.cleared, self.page)
            case "delete word":
                return Draft(self._without_last_word(), self.page)
            case "clear":
                return Draft(cleared=self.pieces or self.cleared)
            case "more":
                return replace(self, page="second" if self.page == "first" else "first")
            case "pause":
                return replace(self, page="asleep")
            case "speak":
                return replace(self, page="first")
        if not (key and key.text):
            return self
        return Draft((*self.pieces, self._piece(key)), "first" if key.text == " " else self.page)

    def _piece(self, key: Key) -> Piece:
        gap = " " * self.owes_space
        if key.action != "type":
            typed = len(self.begun) if key.action == "word" else 0
            return Piece(gap + key.text[typed:], owes_space=True)
        if key.text in CLOSING | JOINING | {" "}:
            return Piece(key.text, self.owes_space and key.text in CLOSING)
        return Piece(gap + key.text)

    def _without_last_word(self) -> tuple[Piece, ...]:
        pieces, found = list(self.pieces), False
        while pieces and not (found and (pieces[-1].owes_space or pieces[-1].text == " ")):
            found |= pieces.pop().text != " "
        return tuple(pieces)
