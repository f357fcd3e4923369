"""Copy mode: which key to cue. Only this and the screen know the text that is to be copied."""

import re
import shlex
import unicodedata
from collections.abc import Sequence

from bci_online.errors import UserError
from bci_online.speller.draft import CLOSING, JOINING, Draft
from bci_online.speller.keys import SPACE, Key

MAX_COPY = 500


def goal_of(text: str, keys: Sequence[Key]) -> str:
    """A text as these keys would type it, in their letter case."""
    typed = {key.text.casefold(): key.text for key in keys if key.text}
    pattern = "|".join([*map(re.escape, sorted(typed.values(), key=len, reverse=True)), "."])
    plain = unicodedata.normalize("NFC", text).translate({ord(SPACE): " ", ord("’"): "'"})
    found = re.findall(f"(?is){pattern}", plain)
    known = _positions(found, list(typed), [key.label for key in keys if key.text])
    return "".join([*typed.values()][index] for index in known)


def targets_of(text: str, labels: Sequence[str]) -> list[int]:
    """The targets whose labels are the words of a text. Quotes keep a label's words together."""
    try:
        words = shlex.split(text)
    except ValueError:
        raise UserError("The text to copy has an unmatched quote. Close it.") from None
    return _positions(words, [label.casefold() for label in labels], labels)


def best_key(draft: Draft, keys: Sequence[Key], goal: str) -> int | None:
    """The key on the screen that gets furthest toward ``goal``; None once it has been copied."""
    actions = [key.action for key in keys]
    if draft.asleep:
        return int(draft.page == "waking")
    if draft.text == goal:
        return None
    if not _leads_to(draft, goal):
        if mending := [
            action for action in ("backspace", "delete word", "more") if action in actions
        ]:
            return actions.index(mending[0])
        if not (goal := goal[len(draft.text) :]):  # a slip that cannot be undone stands
            return None
        draft = Draft()
    reach = {
        index: (len(then.text), then.owes_space)
        for index, key in enumerate(keys)
        if _leads_to(then := draft.after(key), goal) and len(then.text) > len(draft.text)
    }
    if reach:
        return max(reach, key=reach.__getitem__)
    return actions.index("more") if "more" in actions else None


def _leads_to(draft: Draft, goal: str) -> bool:
    following = goal[len(draft.text) :][:1]
    fits = not draft.owes_space or following in {"", " "} | CLOSING | JOINING
    return goal.startswith(draft.text) and fits


def _positions(found: Sequence[str], known: list[str], labels: Sequence[str]) -> list[int]:
    if not 0 < len(found) <= MAX_COPY:
        raise UserError(f"The text to copy has {len(found)} selections; give 1 to {MAX_COPY}.")
    if missing := sorted({part for part in found if part.casefold() not in known}):
        named = ", ".join("a space" if part == " " else part for part in missing)
        raise UserError(
            f"The text to copy has {named}, but the keys are {' '.join(dict.fromkeys(labels))}. "
            "Change the text, or the keys in the study file."
        )
    return [known.index(part.casefold()) for part in found]
