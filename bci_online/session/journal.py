"""Where the loop's steps go: checked against the log while it lasts, then added to it.

That is all that replay and resume are. The loop runs from its start on the recorded EEG, and its
course follows the log, so it never strays from what the participant really saw.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from bci_online.errors import UserError
from bci_online.session.events import Block, Entry, Part, Step

S = TypeVar("S", bound=Step)


class EndOfLog(Exception):
    """A replay has reached the last step that was logged."""


@dataclass(frozen=True)
class Difference:
    """A logged step that came out differently when it was computed again."""

    logged: Step
    computed: Step
    fields: tuple[str, ...]


class Journal:
    """``append`` stores new entries; without it this is a replay, which ends with the log."""

    def __init__(
        self,
        events: Sequence[Entry],
        append: Callable[[Entry], None] | None,
        announce: Callable[[Entry], None],
    ) -> None:
        self.differences: list[Difference] = []
        self.computed: list[Step] = []
        self._append, self._announce = append, announce
        self._logged = deque(events)
        self._part: Part | None = None
        self._pass_notes()

    @property
    def upcoming(self) -> Step | None:
        """The next logged step, if there is one."""
        step = self._logged[0] if self._logged else None
        return step if isinstance(step, Step) else None

    @property
    def part(self) -> Part:
        """The part in which the upcoming step was logged."""
        assert self._part is not None
        return self._part

    def expect(self, kind: type[S]) -> S:
        """The next logged step, which must be of this kind."""
        if (step := self.upcoming) is None:
            raise EndOfLog
        if not isinstance(step, kind):
            raise UserError(
                f"The log has a {type(step).__name__} at {step.at:%H:%M:%S} where the protocol has "
                f"a {kind.__name__}. Restore the session's files from a copy."
            )
        return step

    def commit(self, step: S) -> S:
        """Record a step, and return the one to go on from."""
        if self.upcoming is None and self._append:
            self.note(step)
            return step
        logged = self.expect(type(step))
        was, now = logged.model_dump(exclude={"at"}), step.model_dump()
        if fields := tuple(name for name in was if not _same(was[name], now[name])):
            self.differences.append(Difference(logged, step, fields))
        self.computed.append(step)
        self._announce(self._logged.popleft())
        self._pass_notes()
        # Scores steer nothing but the optimiser, so a replay may go on from its own.
        return step if isinstance(step, Block) and not self._append else logged

    def note(self, event: Entry) -> None:
        """Add an entry to the log."""
        assert self._append is not None
        self._append(event)
        self._announce(event)

    def _pass_notes(self) -> None:
        while self._logged and not isinstance(self._logged[0], Step):
            event = self._logged.popleft()
            self._part = event if isinstance(event, Part) else self._part
            self._announce(event)


def _same(was: Any, now: Any) -> bool:
    """Equal, but for the rounding that differs between processors."""
    if isinstance(was, float) and isinstance(now, float):
        return math.isclose(was, now, rel_tol=1e-4, abs_tol=1e-6)
    if isinstance(was, dict) and isinstance(now, dict):
        return was.keys() == now.keys() and all(_same(was[key], now[key]) for key in was)
    if isinstance(was, list | tuple) and isinstance(now, list | tuple):
        return len(was) == len(now) and all(map(_same, was, now))
    return bool(was == now)
