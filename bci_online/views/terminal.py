"""A session in the terminal: the check list, its progress and its result."""

from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import fmean

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bci_online.results.outcome import Outcome
from bci_online.session.config.study import Study
from bci_online.session.events import Check, Entry, Part, Rest, Selection
from bci_online.session.log.folder import Session
from bci_online.session.log.uses import UseSummary, summarise_uses
from bci_online.session.operator import Observer
from bci_online.views.journal import BLOCKS_A_LINE, Journal, Line, decoder_line
from bci_online.views.words import (
    VIRTUAL,
    blocks_text,
    clock_text,
    interface_text,
    number_text,
    percent_text,
)

_STYLES = {"pass": "green", "warn": "yellow", "fail": "bold red"}
_BAR_WIDTH, _MOST_BARS = 40, 20
_IN_THE_RESULT = {"advice", "recommended", "gentlest", "compared", "rejected", "chosen", "decoder"}


def print_checks(console: Console, checks: Sequence[Check]) -> None:
    """One line for each check, with its remedy if it needs one."""
    table = Table.grid(padding=(0, 2))
    for check in checks:
        found = Text(check.found) + Text(f"\n{check.remedy}" if check.remedy else "", "italic")
        table.add_row(Text(check.result.upper(), _STYLES[check.result]), check.name, found)
    console.print(table, soft_wrap=False)


class Progress(Observer):
    """Prints what happens in this run. ``chatty`` adds what an operator needs: each rest, what
    follows it, and the verdict as soon as there is one."""

    def __init__(self, console: Console, *, chatty: bool) -> None:
        self._console, self._chatty = console, chatty
        self._journal: Journal
        self._since = datetime.now(UTC)
        self._status = self._told = ""

    def begin(self, study: Study) -> None:
        self._journal = Journal(study)

    def status(self, text: str) -> None:
        self._status = text

    def outlook(self, left_s: float | None, rest_s: float | None) -> None:
        if not self._chatty or (rest_s is None and left_s is not None):
            return
        text, course = self._status, self._journal.course
        if rest_s is not None and f" {rest_s:.0f} s " not in text:
            text += f" ({rest_s:.0f} s)"
        text += "" if left_s is None else f"; at most {clock_text(left_s)} left"
        if rest_s is not None and (allowed_s := self._journal.use_left_s) is not None:
            text += f"; {clock_text(allowed_s)} of flicker left today"
        if (coming := course.unanswered) and not (course.confirmation or course.unfinished):
            which = "To confirm" if coming.stop else f"Next, block {course.next_block + 1}"
            text += f". {which}: {interface_text(coming.interface)}"
        if text != self._told:
            self._console.print(f"  {text}", style="dim")
        self._told = text

    def event(self, event: Entry) -> None:
        lines = self._journal.read(event)
        if event.at < self._since:
            return
        if isinstance(event, Part) and event.virtual:
            self._console.print(VIRTUAL, style="yellow")
        elif isinstance(event, Rest) and event.state and self._chatty:
            lines.append(Line("state", event.state))
        elif isinstance(event, Selection) and event.label:
            self._console.print(f"  Selected {event.label}: {event.text}")
        for line in lines:
            if line.kind != "end" and (self._chatty or line.kind not in _IN_THE_RESULT):
                print_line(self._console, line)


def print_result(console: Console, session: Session) -> None:
    """A plot of the search, what it found, how that held up, and what is missing."""
    journal, course = Journal(session.study), session.course
    for event in session.events:
        journal.read(event)
    _print_search(console, journal)
    if session.virtual:
        console.print(VIRTUAL, style="yellow")
    lines = [*journal.verdict(), decoder_line(course.calibration) if course.calibration else None]
    reach = "to the end of calibration" if course.calibration else "so far"
    lines.append(Line("time", f"{Outcome.of(course).minutes:.1f} minutes {reach}"))
    lines += [Line("free use", _use_text(use)) for use in summarise_uses(session.events)[-1:]]
    lines += [Line("missing", text, warn=True) for text in session.damage]
    for line in filter(None, lines):
        print_line(console, line)


def print_line(console: Console, line: Line) -> None:
    """One line of a journal."""
    text = Text.assemble((line.kind.capitalize(), "bold"), line.text and f": {line.text}")
    console.print(text, style="yellow" if line.warn else None)


def _use_text(use: UseSummary) -> str:
    text = f'"{use.text}" in {use.selections} selections and {use.minutes:.1f} min'
    if use.characters_per_min is not None:
        text += f", {use.characters_per_min:.1f} characters a minute"
    if use.itr_bits_per_min is not None:
        text += f", {percent_text(use.accuracy)} right, {use.itr_bits_per_min:.0f} bit/min"
    return text + " (all pauses counted)"


def _print_search(console: Console, journal: Journal) -> None:
    """A bar for each block or, where they are many, for each run of them."""
    scores = {b.block: b.score for b in journal.course.phase("search") if b.score is not None}
    size = 1
    if len(scores) > _MOST_BARS:
        size = BLOCKS_A_LINE * -(-len(scores) // (BLOCKS_A_LINE * _MOST_BARS))
    runs: list[list[int]] = []
    for number in scores:
        if not runs or number // size != runs[-1][0] // size:
            runs.append([])
        runs[-1].append(number)
    if runs[1:] and len(runs[-1]) < size // 2:  # too few for a mean of their own
        runs[-2:] = [runs[-2] + runs[-1]]
    rows = [
        (
            blocks_text(run[0], run[-1]),
            fmean(scores[number] for number in run),
            next((journal.estimates[n].mean for n in run[::-1] if n in journal.estimates), None),
        )
        for run in runs
    ]
    top = max((value for _, *values in rows for value in values if value), default=0.0)
    if top <= 0:
        return
    bar, mark = ("#", "|") if console.options.ascii_only else ("█", "┃")
    title = f"{journal.objective} {'of each block' if size == 1 else 'averaged over blocks'}"
    console.print(f"\n{title}; {mark} is what the best interface so far should score")
    for name, score, best in rows:
        cells = list((bar * round(_BAR_WIDTH * max(score, 0) / top)).ljust(_BAR_WIDTH + 1))
        if best is not None:
            cells[round(_BAR_WIDTH * max(best, 0) / top)] = mark
        line = Text(f"{name:>7} ") + Text("".join(cells), "cyan")
        line.highlight_words([mark], "bold yellow")
        console.print(line + Text(f" {number_text(score, '5.2f')}"))
    console.print()
