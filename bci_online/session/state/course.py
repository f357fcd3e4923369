"""Where a state session stands, by its log alone."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from bci_online.session.events import Closed, Entry, Note, Part
from bci_online.session.state.entries import Item, Plan, Presented, Rated


@dataclass
class Showing:
    """One presentation, with its ``part`` and its answers. It ``counts`` unless it was cut, or
    the operator had it repeated."""

    presented: Presented
    part: Part | None
    counts: bool
    answers: dict[str, Rated] = field(default_factory=dict)

    @property
    def ratings(self) -> dict[str, int]:
        """The answers that were given."""
        return {name: a.value for name, a in self.answers.items() if a.value is not None}


class StateCourse:
    """Give it each entry in order with ``apply``. Entries may be missing."""

    def __init__(self, events: Iterable[Entry] = ()) -> None:
        self.plan: list[Item] = []
        self.showings: list[Showing] = []
        self.kept: dict[int, Showing] = {}  # by trial, the one that counts
        self.skipped: set[int] = set()
        self.repeats: Counter[int] = Counter()  # that the operator asked for, by trial
        self._part: Part | None = None
        for event in events:
            self.apply(event)

    def apply(self, event: Entry) -> None:
        """Take in the next entry."""
        if isinstance(event, Plan):
            self.plan = event.trials
        elif isinstance(event, Part | Closed):
            self._part = event if isinstance(event, Part) else None
        elif isinstance(event, Presented):
            self._discard(event.trial)  # in case the note that asked for this is lost
            whole = event.shown.cut is None and event.shown.onset_s is not None
            self.showings.append(showing := Showing(event, self._part, whole))
            if whole:
                self.kept[event.trial] = showing
        elif isinstance(event, Rated) and event.trial in self.kept:
            self.kept[event.trial].answers[event.name] = event
        elif isinstance(event, Note) and event.block is not None:
            if event.kind == "repeat":
                self.repeats[event.block] += 1
                self._discard(event.block)
            elif event.kind == "skip":
                self.skipped.add(event.block)

    @property
    def waiting(self) -> list[int]:
        """The trials that are still to be presented."""
        return [n for n in range(len(self.plan)) if n not in self.kept and n not in self.skipped]

    def unasked(self, ratings: Iterable[str]) -> list[str]:
        """Those of these questions that the latest stimulus is still owed."""
        if not (self.showings and (last := self.showings[-1]).counts):
            return []
        return [name for name in ratings if name not in last.answers]

    def _discard(self, trial: int) -> None:
        if showing := self.kept.pop(trial, None):
            showing.counts = False
