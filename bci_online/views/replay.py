"""A replay in the terminal."""

from collections.abc import Mapping
from typing import Any, Self

from rich.console import Console
from rich.progress import Progress

from bci_online.session.events import Entry
from bci_online.session.log.folder import Session
from bci_online.session.operator import Observer
from bci_online.views.words import VIRTUAL, interface_text, percent_text

_CAUSES = {
    "version": "because another version of bci-online or of a library wrote the log",
    "processor": "because the optimiser magnifies the rounding of another processor",
    "damage": "because part of the session is missing",
}


class ReplayProgress(Observer):
    """A bar that fills as the log is gone through."""

    def __init__(self, console: Console, session: Session) -> None:
        self._bar = Progress(console=console, transient=True)
        self._task = self._bar.add_task("Replaying", total=len(session.events))

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def event(self, event: Entry) -> None:
        self._bar.advance(self._task)


def print_replay(console: Console, result: Mapping[str, Any]) -> None:
    """Whether the log reproduces, or what the other settings would have changed."""
    say = console.print
    if result["virtual"]:
        say(VIRTUAL, style="yellow")
    for text in result["missing"]:
        say(f"Missing: {text}", style="yellow")
    if result["not_run"]:
        own = ", ".join(result["not_run"])
        say(
            f"The lab's own {own} was not run or checked. Add --study to run it.",
            style="yellow",
        )
    counts = {name: result[name] for name in ("decisions", "scores", "proposals")}
    explained = {_CAUSES[cause]: n for cause, n in result["explained"].items() if n}
    if not (result["mismatches"] or explained):
        done = ", ".join(f"{n} {name}" for name, n in counts.items())
        if result["rescored"]:
            say(f"These settings would have changed none of {done}.")
        else:
            say(f"Reproduced {done}{' from what survives' * bool(result['missing'])}: no mismatch.")
        return
    changed = ", ".join(f"{result['changed'][name]} of {n} {name}" for name, n in counts.items())
    title = "Not reproduced" if result["mismatches"] else "Came out differently"
    say(f"{'Would have changed' if result['rescored'] else title}: {changed}.")
    for cause, count in explained.items():
        say(f"{_steps_differ(count)} {cause}.")
    for name in ("logged", "replayed"):
        outcome = result[name]
        best = interface_text(outcome["recommended"]) if outcome["recommended"] else "nothing"
        say(f"{name.capitalize():>8}: {percent_text(outcome['accuracy'])} right, recommends {best}")
    if result["rescored"]:
        say("Both rest on the blocks that were shown; other proposals would have led to others.")
        return
    if not result["mismatches"]:
        say("That explains every difference: no mismatch. The log stands as it was written.")
        return
    real = _steps_differ(result["mismatches"])
    say(f"{real} for real: no other version, rounding or damage explains it.", style="bold red")
    for mismatch in result["first_mismatches"]:
        block = "" if mismatch["block"] is None else f" in block {mismatch['block'] + 1}"
        say(f"  {mismatch['event']}{block}: {', '.join(mismatch['fields'])}")


def _steps_differ(count: int) -> str:
    return "1 step differs" if count == 1 else f"{count} steps differ"
