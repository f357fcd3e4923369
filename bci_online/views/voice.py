"""Reading spelt text aloud with the system's own voice."""

import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from bci_online.session.events import Entry, Selection, Use
from bci_online.session.operator import Observer
from bci_online.speller.keys import has

_ON_WINDOWS = (
    "[Console]::InputEncoding = [Text.Encoding]::UTF8; Add-Type -AssemblyName System.Speech; "
    "(New-Object System.Speech.Synthesis.SpeechSynthesizer).Speak([Console]::In.ReadToEnd())"
)
_LONGEST_S = 600


def voice_command(language: str) -> list[str] | None:
    """A program that speaks its standard input, so that no text is ever part of a command."""
    accent = ["-v", language] * (language != "none")
    for name, *options in (
        ("powershell", "-NoProfile", "-NonInteractive", "-Command", _ON_WINDOWS),
        ("say",),
        ("espeak-ng", "--stdin", *accent),
        ("espeak", "--stdin", *accent),
    ):
        if path := shutil.which(name):
            return [path, *options]
    return None


class Voice(Observer):
    """Speaks what is new when the speak key is selected, or else the last thing again."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify, self._since = notify, datetime.now(UTC)
        self._command: list[str] | None = None
        self._spoken = self._last = ""
        self._queue = ThreadPoolExecutor(1)

    def event(self, event: Entry) -> None:
        if event.at < self._since:
            return
        if isinstance(event, Use) and event.speller and has(event.labels + event.more, "speak"):
            self._command = voice_command(event.language)
            if not self._command:
                self._notify("No voice was found, so the speak key is silent. Install espeak-ng.")
        elif isinstance(event, Selection) and not event.text.startswith(self._spoken):
            self._spoken = self._last = ""
        if isinstance(event, Selection) and event.label == "<speak>" and self._command:
            self._last = event.text.removeprefix(self._spoken).strip() or self._last
            self._spoken = event.text
            # A voice spells out words in capitals.
            self._queue.submit(self._speak, self._command, self._last.lower())

    def close(self) -> None:
        """Finish the sentence that is being spoken."""
        self._queue.shutdown()

    def _speak(self, command: list[str], text: str) -> None:
        try:
            subprocess.run(
                command, input=text.encode(), capture_output=True, check=True, timeout=_LONGEST_S
            )
        except (OSError, subprocess.SubprocessError) as error:
            self._notify(f"The text could not be spoken: {error}")
