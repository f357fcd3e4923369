"""What the program logged, without the paths and names that identify a computer.

Reports and exports are passed on to other people. What an operator typed is left as it is.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from bci_online.session.events import Check, Note
from bci_online.session.log.folder import AnySession

_STREAM = re.compile(r'" \(([^"]*, \d+ channels, [^")]*)\)')
_DATA_FOLDER = re.compile(r"(?<=GB free in ).*(?=; [\d.]+ GB wanted)", re.DOTALL)


def relative(text: str, folders: Iterable[Path]) -> str:
    """The text with paths inside these folders given from there."""
    for prefix in sorted((str(folder / "_")[:-1] for folder in folders), key=len, reverse=True):
        text = text.replace(prefix, "")
    return text


def damage(session: AnySession) -> list[str]:
    """What is missing of a session, with files by their names."""
    return [relative(text, [session.folder]) for text in session.damage]


def note_text(note: Note) -> str:
    """A note on a missing file begins with its path, from wherever the session then lay."""
    return re.split(r"[\\/]", note.text)[-1] if note.kind == "missing" else note.text


def finding(check: Check) -> str:
    """A stream's name often holds its computer's, and format 1 added the host and data folder."""
    if check.name == "Stream":
        return described[1] if (described := _STREAM.search(check.found)) else "found"
    if check.name == "Sound":  # headphones are often named after their owner
        return check.found.rpartition(", ")[2] if check.result == "pass" else "no output"
    return _DATA_FOLDER.sub("the data folder", check.found)
