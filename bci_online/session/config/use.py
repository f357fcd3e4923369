"""The section of a study file that is about free use."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from bci_online.session.config.keys import Table
from bci_online.speller import keys
from stimuli.interface import MAX_TARGETS
from stimuli.limits import MIN_STILL_S

LONGEST_PAUSE_S = 4.0


def _checked_keys(names: tuple[str, ...]) -> tuple[str, ...]:
    labels = [key.label.casefold() for key in keys.page(names) if key != keys.BLANK]
    if len(set(labels)) < len(labels) or not all(names):
        raise ValueError(f"Each must be different, but for {keys.WORD}, and none empty")
    return names


def _known_language(code: str) -> str:
    code = code.strip().lower()
    if code not in ("en", "none"):  # which need no list, whose library is slow to load
        from bci_online.speller.language import languages

        if code not in languages():
            raise ValueError(f'It must be "none" or one of {", ".join(languages())}')
    return code


Keys = Annotated[tuple[str, ...], AfterValidator(_checked_keys)]


class UseTable(Table):
    """`use --study` takes this section from the file, so it can change after a session."""

    pause_s: float | None = Field(None, ge=MIN_STILL_S, le=LONGEST_PAUSE_S, examples=[1.0])
    """Between selections, for feedback and moving the eyes. By default it adapts to the person."""
    timeout_s: float = Field(15.0, ge=2, le=60)
    """Without a decision in this time, the flicker pauses and starts afresh."""
    speller_keys: Keys = Field(
        keys.FIRST_PAGE,
        min_length=2,
        max_length=MAX_TARGETS,
        examples=[["A", "B", "C", "_", "⌫", keys.WORD]],
    )
    """Up to 40, with _ for space, ⌫ for backspace and <word> for each completion."""
    more_keys: Keys = Field(
        keys.SECOND_PAGE, max_length=MAX_TARGETS, examples=[["1", "2", "<speak>", keys.MORE]]
    )
    """The page that a key <more> turns to. By default digits, signs, speak, pause and clear."""
    language: Annotated[str, AfterValidator(_known_language)] = "en"
    """Of the completions and the expected keys, such as "de". "none" knows only word_list."""
    word_list: str | None = Field(None, min_length=1, examples=["words.txt"])
    """A file of names and other words to offer, one on a line, relative to this file."""
    speller_on_lsl: bool = False
    """Also send spelt text over LSL, where other machines can read it."""

    @model_validator(mode="after")
    def _pages_fit(self) -> Self:
        second = self.second_page
        if len(second) > len(self.speller_keys):
            raise ValueError(
                f"The second page has {len(second)} keys and the first {len(self.speller_keys)}. "
                "Give more_keys, with no more of them than speller_keys"
            )
        if keys.has(self.speller_keys, "more") and not keys.has(second, "more"):
            raise ValueError(f"more_keys needs {keys.MORE} too, to turn back")
        if keys.has(second, "word"):
            raise ValueError(f"{keys.WORD} belongs in speller_keys, and not in more_keys")
        if not second and self.more_keys not in (keys.SECOND_PAGE, ()):
            raise ValueError(f"speller_keys needs {keys.MORE}, or more_keys cannot be reached")
        return self

    @property
    def second_page(self) -> tuple[str, ...]:
        """The further keys, if a key leads to them."""
        return self.more_keys if keys.has(self.speller_keys, "more") else ()

    @property
    def captions(self) -> tuple[str, ...]:
        """What is drawn on the keys of both pages, but for the completions."""
        return tuple(key.caption for key in keys.page([*self.speller_keys, *self.second_page]))
