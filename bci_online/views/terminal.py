"""A session in the terminal: the check list, a line per block, and the result."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bci_online.session.events import (
    Block,
    Calibration,
    Check,
    Confirmation,
    Entry,
    Note,
    Part,
    Proposal,
    Rest,
    Selection,
    Trial,
    Use,
)
from bci_online.session.folder import Session
from bci_online.session.free_use import UseSummary, summarise_uses
from bci_online.session.operator import Observer
from bci_online.session.study import Study
from bci_online.views.words import OBJECTIVES, VIRTUAL, estimate_text, interface_text, percent_text

_STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red"}
_BAR_WIDTH = 40


def print_checks(console: Console, checks: Sequence[Check]) -> None:
    """One line for each check, with its remedy if it needs one."""
    table = Table.grid(padding=(0, 2))
    for check in checks:
        found = Text(check.found) + Text(f"\n{check.remedy}" if check.remedy else "", "italic")
        table.add_row(Text(check.result.upper(), _STYLES[check.result]), check.name, found)
    console.print(table, soft_wrap=False)


class Progress(Observer):
    """Prints what happens. ``chatty`` adds what an operator needs: what is next, and each step."""

    def __init__(self, console: Console, *, chatty: bool) -> None:
        self._console, self._chatty = console, chatty
        self._name, self._blocks, self._status = "", 0, ""
        self._live = False

    def begin(self, study: Study) -> None:
        self._name, self._blocks = OBJECTIVES[study.search.objective], study.search.blocks

    def chunk(self, chunk: object) -> None:
        self._live = True

    def status(self, text: str) -> None:
        if self._chatty and self._live and text != self._status and "trial" not in text:
            self._console.print(f"  {text}", style="dim")
        self._status = text

    def event(self, event: Entry) -> None:
        say, chatty = self._console.print, self._chatty and self._live
        if isinstance(event, Part) and event.virtual and not event.exposure_s:
            say(VIRTUAL, style="yellow")
        elif isinstance(event, Block):
            score = "no score" if event.score is None else f"{self._name} {event.score:5.2f}"
            score += f" ± {event.standard_error:.2f}" if event.standard_error is not None else ""
            say(
                f"Block {event.block + 1:>2} {event.arm or event.phase:<11} {score}, "
                f"{percent_text(event.accuracy):>4} right   {interface_text(event.interface)}"
            )
            if faults := ", ".join(
                f"{name} {fault}" for name, fault in event.electrode_faults.items()
            ):
                say(f"  Electrodes: {faults}", style="yellow")
        elif isinstance(event, Proposal) and event.stop:
            say(f"The search is over: {event.stop}.")
        elif isinstance(event, Proposal) and chatty:
            say(f"  Next: {interface_text(event.interface)}")
        elif isinstance(event, Trial) and event.flags and chatty:
            say(
                f"  A trial was flagged: {event.shown.cut or ', '.join(event.flags)}",
                style="yellow",
            )
        elif isinstance(event, Rest) and event.state and chatty:
            say(f"  State: {event.state}")
        elif isinstance(event, Note) and self._live:
            say(f"  [{event.kind}] {event.text}", style="yellow")
        elif isinstance(event, Use) and event.changes:
            say(f"To fit {len(event.labels)} keys, changed: {'; '.join(event.changes)}.")
        elif isinstance(event, Selection) and event.label and self._live:
            say(f"  Selected {event.label}: {event.text}")
        if isinstance(event, Trial | Selection) and event.shown.cut == "limit" and self._live:
            say("  The limit on flicker in one sitting has been reached.", style="yellow")


def print_result(console: Console, session: Session) -> None:
    """A plot of the search, the recommended interface and how it held up."""
    name, say = OBJECTIVES[session.study.search.objective], console.print
    _print_search(console, session, name)
    if session.virtual:
        say(VIRTUAL, style="yellow")
    if proposal := session.last(Proposal):
        title = "Recommended" if proposal.stop else "Best so far"
        say(f"{title}: {interface_text(proposal.best)}", style="bold")
    if (confirmation := session.last(Confirmation)) and proposal:
        if confirmation.gain and confirmation.accuracy_gain:
            gain, accuracy = confirmation.gain, estimate_text(confirmation.accuracy_gain, "+.0%")
            say(
                f"Gain over the starting interface, with 90% intervals: {name} "
                f"{estimate_text(gain)}, accuracy {accuracy}"
            )
        if confirmation.chosen and confirmation.chosen != proposal.interface:
            kept = interface_text(confirmation.chosen)
            say(f"It proved worse, so the starting one is kept: {kept}")
    if calibration := session.last(Calibration):
        verdict = "go" if calibration.go else "no-go: check the electrodes before free use"
        accuracy = estimate_text(calibration.accuracy, ".0%") if calibration.accuracy else "no"
        say(f"Decoder: {accuracy} accuracy on {calibration.trials} held-out trials, {verdict}")
    for use in summarise_uses(session.events)[-1:]:
        say(_use_text(use))


def _use_text(use: UseSummary) -> str:
    text = f'Free use: "{use.text}" in {use.selections} selections and {use.minutes:.1f} min'
    if use.characters_per_min is not None:
        text += f", {use.characters_per_min:.1f} characters a minute"
    if use.itr_bits_per_min is not None:
        text += f", {percent_text(use.accuracy)} right, {use.itr_bits_per_min:.0f} bit/min"
    return text + " (all pauses counted)"


def _print_search(console: Console, session: Session, name: str) -> None:
    rows: list[tuple[float | None, float | None]] = []
    for event in session.events:
        if isinstance(event, Block) and event.phase == "search":
            rows.append((event.score, None))
        elif isinstance(event, Proposal) and event.estimate and rows:
            rows[-1] = rows[-1][0], event.estimate.mean
    top = max((value for row in rows for value in row if value), default=0.0)
    if top <= 0:
        return
    bar, mark = ("#", "|") if console.options.ascii_only else ("█", "┃")
    console.print(f"\n{name} of each block; {mark} is what the best interface so far should score")
    for number, (score, best) in enumerate(rows, 1):
        cells = list((bar * round(_BAR_WIDTH * max(score or 0, 0) / top)).ljust(_BAR_WIDTH + 1))
        if best is not None:
            cells[round(_BAR_WIDTH * max(best, 0) / top)] = mark
        line = Text(f"{number:>3} ") + Text("".join(cells), "cyan")
        line.highlight_words([mark], "bold yellow")
        console.print(line + Text("" if score is None else f" {score:5.2f}"))
    console.print()
