"""A state session as the lines that an operator reads, in the terminal and in the console."""

from datetime import UTC, datetime

from rich.console import Console

from bci_online.results.state_summary import by_label
from bci_online.session.events import Closed, Entry, Note, Part
from bci_online.session.log.folder import StateSession
from bci_online.session.operator import Observer
from bci_online.session.state.entries import Presented, Rated
from bci_online.views.journal import WARNINGS, Line
from bci_online.views.terminal import print_line
from bci_online.views.words import VIRTUAL, clock_text

_MEANINGS = {"repeat": "dropped, and it will be presented again", "skip": "left out"}


def line_of(event: Entry) -> Line | None:
    """What there is to say of an entry."""
    if isinstance(event, Presented):
        item, cut = event.item, event.shown.cut
        faults = [f"{label} {fault}" for label, fault in event.electrode_faults.items()]
        troubles = ", ".join([f"cut short ({cut})"] if cut else [*event.flags, *faults])
        text = item.name + f" ({item.label})" * (item.name != item.label)
        return Line(
            f"trial {event.trial + 1}", f"{text}; {troubles}" if troubles else text, bool(troubles)
        )
    if isinstance(event, Rated):
        answer = "no answer" if event.value is None else str(event.value)
        by = ", given by the operator" * (event.by == "operator")
        return Line("rating", f"{event.name}, {answer}{by}", event.value is None)
    if isinstance(event, Note) and event.kind != "rate":  # which its Rated tells
        text = event.text
        if event.kind in _MEANINGS and event.block is not None:
            text = f"Trial {event.block + 1} is {_MEANINGS[event.kind]}"
        return Line(event.kind, text, event.kind in WARNINGS)
    return Line("end", event.reason) if isinstance(event, Closed) and event.reason else None


class StateProgress(Observer):
    """Prints what happens in this run. ``chatty`` adds what is beginning, and the time left."""

    def __init__(self, console: Console, *, chatty: bool) -> None:
        self._console, self._chatty = console, chatty
        self._since, self._status = datetime.now(UTC), ""

    def status(self, text: str) -> None:
        self._status = text

    def outlook(self, left_s: float | None, rest_s: float | None) -> None:
        if self._chatty and left_s and rest_s:
            text = f"  {self._status} ({rest_s:.0f} s); at most {clock_text(left_s)} left"
            self._console.print(text, style="dim")

    def event(self, event: Entry) -> None:
        if event.at < self._since:
            return
        if isinstance(event, Part) and event.virtual:
            self._console.print(VIRTUAL, style="yellow")
        elif (line := line_of(event)) and line.kind != "end":
            print_line(self._console, line)


def print_state_result(console: Console, session: StateSession) -> None:
    """How much each label has, and what is missing."""
    console.print()
    if session.virtual:
        console.print(VIRTUAL, style="yellow")
    for label, own in by_label(session).items():
        facts = [f"{own['trials']} of {own['planned']} trials", f"{own['seconds']:.0f} s"]
        facts += [f"{own['flagged']} flagged"] * bool(own["flagged"])
        facts += [f"mean {n} {mean:.1f}" for n, mean in own["ratings"].items() if mean is not None]
        console.print(f"{label}: {', '.join(facts)}")
    for text in session.damage:
        print_line(console, Line("missing", text, warn=True))
