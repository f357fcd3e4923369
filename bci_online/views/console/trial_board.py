"""What the console shows of a state session, kept up to date from its log."""

from datetime import datetime
from typing import Any

from bci_online.session.events import Entry, Opened
from bci_online.session.state.course import StateCourse
from bci_online.session.state.study import StateStudy
from bci_online.views.console.base_board import BaseBoard
from bci_online.views.state_journal import line_of
from bci_online.views.words import clock_text


class TrialBoard(BaseBoard):
    """Every trial of the plan with how it went, and the controls for the present one."""

    MODE = "trials"

    def __init__(self) -> None:
        super().__init__()
        self._study: StateStudy
        self._course = StateCourse()

    def _take(self, item: object, since: datetime) -> None:
        if not isinstance(item, Entry):
            return
        if isinstance(item, Opened):
            self._study = StateStudy.model_validate(item.study)
        self._course.apply(item)
        self._follow(item, self._study.amplifier, earlier=item.at < since)
        if line := line_of(item):
            self._add_line(line, item.at)

    def _own_view(self) -> dict[str, Any]:
        course, about = self._course, self._about
        presented = [showing.presented for showing in course.showings]
        asked = (own for own in self._study.ratings if about.scale and own.name == about.scale.name)
        return self._countdown(over=False) | {
            "plan": [self._row(trial) for trial in range(len(course.plan))],
            "done": len(course.plan) - len(course.waiting),
            "trials": len(presented),
            "flagged": sum(bool(own.flags or own.shown.cut) for own in presented),
            "dropped_frames": sum(own.shown.dropped_frames for own in presented),
            "about": about.serial,
            "trial": None if about.block is None else about.block + 1,
            "question": next(({"text": own.question, "keys": own.keys} for own in asked), None),
        }

    def _row(self, trial: int) -> dict[str, Any]:
        course, item = self._course, self._course.plan[trial]
        remarks, state = [], "skipped" if trial in course.skipped else "waiting"
        if showing := course.kept.get(trial):
            remarks = [f"{name} {value}" for name, value in showing.ratings.items()]
            remarks += showing.presented.flags
            state = "flagged" if showing.presented.flags else "done"
        return {
            "name": item.name,
            "label": item.label,
            "colour": self._study.labels.index(item.label)
            if item.label in self._study.labels
            else 0,
            "length": clock_text(item.seconds),
            "state": state,
            "remarks": ", ".join(remarks),
        }
