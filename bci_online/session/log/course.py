"""Where a session stands, by its log alone. Whatever reads a log reads it through this."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple

from bci_online.session.events import (
    Answer,
    Arm,
    Block,
    Calibration,
    Confirmation,
    Entry,
    Note,
    Part,
    Phase,
    Point,
    Proposal,
    Rest,
    Trial,
    Use,
    facts,
)
from calibration import Observation


class Slots(NamedTuple):
    """A block's planned trials: which one each trial so far was, and those still to be shown."""

    shown: list[int]
    waiting: list[int]


def slots(planned: int, trials: Sequence[Trial], max_repeats: int) -> Slots:
    """A trial that was cut comes again at once, and a flagged one at the end, a few times."""
    shown: list[int] = []
    waiting = list(range(planned))
    for trial in trials:
        shown.append(slot := waiting.pop(0) if waiting else len(shown))
        if trial.shown.cut == "limit":
            waiting.clear()
        elif trial.shown.cut:
            waiting.insert(0, slot)
        elif trial.flags and max_repeats:
            waiting.append(slot)
            max_repeats -= 1
    return Slots(shown, waiting)


def counted(trials: Sequence[Trial], max_repeats: int) -> list[int]:
    """Which of a block's trials count. One with dropped frames does only if its repeat fails."""
    kept: dict[int, int] = {}
    if trials and trials[0].max_repeats is not None:
        max_repeats = trials[0].max_repeats
    shown = slots(trials[0].planned, trials, max_repeats).shown if trials else []
    for index, (slot, trial) in enumerate(zip(shown, trials, strict=True)):
        if trial.usable and (slot not in kept or not trial.flags):
            kept[slot] = index
    return list(kept.values())


class Course:
    """Give it each entry in order with ``apply``. Entries may be missing."""

    def __init__(self, events: Iterable[Entry] = ()) -> None:
        self.blocks: dict[int, Block] = {}
        self.trials: dict[int, list[Trial]] = {}  # by block, also of one that is unfinished
        self.searches: dict[Arm | None, list[Proposal]] = {}  # each arm's proposals
        self.arm: Arm | None = None  # the one that is searching or, in the end, that did best
        self.comfort: dict[int, float] = {}  # each block's latest rating
        self.vetoes: list[Point] = []
        self.discarded: set[int] = set()
        self.confirmation: Confirmation | None = None
        self.calibration: Calibration | None = None
        self.rests: list[Rest] = []
        self.next_block = 0
        self.opinions = 0  # ratings, vetoes and repeats so far
        self.unrested: int | None = None  # trials since the last whole rest; None before one
        self.exposure_s = 0.0
        self.protocol_s = 0.0  # from the instructions to free use, but not between parts
        self.unanswered: Proposal | None = None  # one that no block or opinion has followed
        self.clock_s: float | None = None
        self.flicker_end_s: float | None = None  # of the latest trial in this part
        self._using = False
        for event in events:
            self.apply(event)

    def apply(self, event: Entry) -> None:
        """Take in the next entry."""
        self._using |= isinstance(event, Use)
        if done := facts(event):
            since_s = done.start_s if self.clock_s is None else self.clock_s
            self.protocol_s += 0 if self._using else max(0.0, done.end_s - since_s)
            self.clock_s, self.exposure_s = done.end_s, done.exposure_s
        if isinstance(event, Part):
            self.clock_s, self.unrested, self.exposure_s = None, None, event.exposure_s
            self.flicker_end_s = None
        elif isinstance(event, Rest):
            self.rests.append(event)
            if event.purpose == "rest" and not event.rested.cut:
                self.unrested = 0
        elif isinstance(event, Answer):
            self.unrested = (self.unrested or 0) + 1
            self.next_block = max(self.next_block, event.block)
            if event.shown.onset_s is not None:
                self.flicker_end_s = event.shown.onset_s + event.shown.flicker_s
            if isinstance(event, Trial):
                self.trials.setdefault(event.block, []).append(event)
        elif isinstance(event, Block):
            self.blocks[event.block], self.unanswered = event, None
            self.next_block = event.block + 1
            if event.discarded or event.block in self.discarded:
                self._discard(event.block)
        elif isinstance(event, Proposal):
            self.searches.setdefault(event.arm, []).append(event)
            self.arm, self.unanswered = event.arm, event
        elif isinstance(event, Confirmation):
            self.confirmation, self.arm = event, event.arm
        elif isinstance(event, Calibration):
            self.calibration = event
        elif isinstance(event, Note):
            self._hear(event)

    def phase(self, phase: Phase) -> list[Block]:
        """The blocks of a phase that count: those that the operator did not have repeated.

        Of the search, they are those of the present arm.
        """
        own = (b for b in self.blocks.values() if b.phase == phase and not b.discarded)
        return [block for block in own if phase != "search" or block.arm == self.arm]

    def turn_to(self, arm: Arm | None) -> None:
        """Make another arm the present one."""
        if arm != self.arm:
            self.arm, self.unanswered = arm, None

    def of_arm(self, arm: Arm | None) -> "Course":
        """A view in which ``arm`` is the present one."""
        view = copy(self)
        view.turn_to(arm)
        return view

    @property
    def proposals(self) -> list[Proposal]:
        """Those of the present arm."""
        return self.searches.get(self.arm, [])

    @property
    def start(self) -> Point | None:
        """The interface that the results are confirmed against."""
        return next((p.start for p in reversed(self.searches.get(None) or self.proposals)), None)

    @property
    def chosen_arm(self) -> Arm | None:
        """The arm whose result is the interface for free use, unless that is the start."""
        return self.arm if self.proposals and self.proposals[-1].interface == self.chosen else None

    @property
    def observations(self) -> list[Observation]:
        """The search blocks that count, as the optimiser takes them."""
        return [
            Observation(b.interface, b.score, b.standard_error, tuple(b.trials))
            for b in self.phase("search")
        ]

    @property
    def chosen(self) -> Point | None:
        """The interface for free use, once there is one."""
        if self.confirmation:
            return self.confirmation.chosen
        return self.calibration.interface if self.calibration else None

    @property
    def unfinished(self) -> list[Trial]:
        """The trials of a block that has been begun and has no result."""
        return self.trials.get(self.next_block, [])

    @property
    def owed(self) -> Block | None:
        """A discarded block whose interface has not been shown again, nor vetoed."""
        for block in (self.blocks[n] for n in sorted(self.discarded & set(self.blocks))):
            later = (b.interface for b in self.blocks.values() if b.block > block.block)
            if block.arm == self.arm and block.interface not in (*later, *self.vetoes):
                return block
        return None

    def planned_trials(self, blocks: Iterable[Block]) -> int:
        """How many trials these blocks were to have, without repeats."""
        return sum(trials[0].planned for b in blocks if (trials := self.trials.get(b.block)))

    def counted_trials(self, max_repeats: int) -> list[Trial]:
        """The usable trials of the blocks that count, without those that were shown again."""
        return [
            trials[index]
            for number, trials in self.trials.items()
            if number not in self.discarded and trials[0].phase != "practice"
            for index in counted(trials, max_repeats)
        ]

    def _hear(self, note: Note) -> None:
        if note.kind == "veto" and note.interface:
            self.vetoes.append(note.interface)
        elif note.kind == "comfort" and note.block is not None:
            self.comfort[note.block] = float(note.text)
        elif note.kind == "repeat" and note.block is not None:
            self._discard(note.block)
        else:
            return
        self.opinions, self.unanswered = self.opinions + 1, None

    def _discard(self, number: int) -> None:
        self.discarded.add(number)
        if block := self.blocks.get(number):
            self.blocks[number] = block.model_copy(update={"discarded": True})
