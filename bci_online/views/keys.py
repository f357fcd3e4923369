"""The operator's controls from the keyboard: a word and Enter, or Escape to stop at once."""

import _thread
import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TextIO, cast

from prompt_toolkit import PromptSession
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import StdoutProxy

from bci_online.errors import UserError
from bci_online.session.operator import Controls
from bci_online.views.words import unlogged

_SHORT = {"p": "pause", "r": "resume", "s": "stop", "b": "repeat", "v": "veto", "n": "note"}
_ESCAPE_WAIT_S = 0.05  # for the rest of an arrow key's code, which also begins with Escape
Say = Callable[[str], None]


def help_text(controls: Controls) -> str:
    """What can be typed."""
    return f"Controls: {controls.repertoire.help}."


def obey(line: str, controls: Controls, say: Say) -> None:
    """Pass on one typed line, or say why not."""
    word, *rest = line.strip().split(maxsplit=1) or [""]
    if word.startswith("\x1b") and not word.startswith(("\x1b[", "\x1bO")):
        word = "stop"
    elif word.isdigit():
        word, rest = controls.repertoire.digit, [line]
    try:
        if word.lower() in ("?", "help"):
            say(help_text(controls))
        elif word:
            controls.submit(_SHORT.get(word.lower(), word.lower()), "".join(rest))
    except UserError as refusal:
        say(str(refusal) if controls.offered else f"{refusal} {unlogged(line)}")


@contextlib.contextmanager
def listen(controls: Controls, say: Say) -> Iterator[None]:
    """Take controls from standard input, on a thread of their own."""
    if sys.stdin is None or _in_background(sys.stdin):
        yield
    elif sys.stdin.isatty() and sys.stderr.isatty():
        say(f"{help_text(controls)}\nType one and press Enter. Escape stops at once.")
        with _prompt(lambda line: obey(line, controls, say), say):
            yield
    else:
        threading.Thread(target=_read_lines, args=(sys.stdin, controls, say), daemon=True).start()
        yield


def _in_background(stream: TextIO) -> bool:
    """Whether this is a background job, which the shell would freeze for touching the terminal."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError, ValueError):
            return os.tcgetpgrp(stream.fileno()) != os.getpgrp()
    return False


def _read_lines(stream: TextIO, controls: Controls, say: Say) -> None:
    try:
        for line in stream:
            obey(line, controls, say)
    except UnicodeError:
        say(f"The input is not {stream.encoding} text, so no more controls are read from it.")
    except (OSError, ValueError):
        pass  # there is no input to read


@contextlib.contextmanager
def _prompt(submit: Callable[[str], None], say: Say) -> Iterator[None]:
    """A line to type on, which stays below whatever is printed."""
    keys, started = KeyBindings(), threading.Event()

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        submit(event.current_buffer.text)
        event.current_buffer.reset(append_to_history=True)

    keys.add("escape", eager=True)(lambda _: submit("stop"))
    keys.add("c-c")(lambda _: _thread.interrupt_main())
    keys.add("c-d")(lambda _: None)

    def run() -> None:
        try:
            with contextlib.suppress(EOFError):  # the terminal has gone
                session.app.run(started.set, set_exception_handler=False, handle_sigint=False)
        finally:
            started.set()

    def end() -> None:
        if session.app.is_running:
            if (draft := session.default_buffer.text).strip():
                say(unlogged(draft))
            session.app.exit()

    with contextlib.redirect_stdout(sys.stderr):  # where both draw, as stdout may be for JSON
        session: PromptSession[str] = PromptSession("> ", key_bindings=keys, erase_when_done=True)
        above = StdoutProxy(raw=True)
    session.app.ttimeoutlen = _ESCAPE_WAIT_S
    thread = threading.Thread(target=run, name="keys", daemon=True)
    with above, contextlib.redirect_stderr(cast(TextIO, above)):
        thread.start()
        started.wait()
        try:
            yield
        finally:
            if loop := session.app.loop:
                loop.call_soon_threadsafe(end)
            thread.join()
