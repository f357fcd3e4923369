"""All that was said in one spell of typing, as a text file that is always up to date."""

import contextlib
from pathlib import Path

from bci_online.speller.keys import BACKSPACE


class Transcript:
    """Has a line for each text that was cleared, and one for the text that stands."""

    def __init__(self, path: Path | None = None) -> None:
        self._path, self._lines = path, [""]

    @property
    def text(self) -> str:
        """The lines so far."""
        return "\n".join(filter(None, self._lines))

    def add(self, label: str | None, text: str) -> None:
        """Take in a selection's key, and the text that stands after it."""
        before = self.text
        if label == "<clear>" and self._lines[-1]:
            self._lines.append("")
        elif label == BACKSPACE and text and self._lines[-2:] == [text, ""]:  # clearing is undone
            self._lines.pop()
        self._lines[-1] = text
        if self._path and self.text != before:
            # On Windows an editor may hold the file. The log has the text, as will the next write.
            with contextlib.suppress(PermissionError):
                (draft := self._path.with_name(f".{self._path.name}")).write_text(
                    self.text + "\n", encoding="utf-8"
                )
                draft.replace(self._path)
