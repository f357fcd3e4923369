"""What the protocol asks for: rests and blocks, each logged as it happens."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from bci_online.errors import UserError
from bci_online.session.config.pace import GLANCE_S, Pace
from bci_online.session.config.study import Study
from bci_online.session.events import (
    Arm,
    Block,
    Entry,
    Note,
    Opened,
    Phase,
    Point,
    Purpose,
    Rest,
    Trial,
)
from bci_online.session.log.course import Course, slots
from bci_online.session.operator import Action, Controls, Offer
from bci_online.session.protocol.search import Search
from bci_online.session.protocol.steps import Steps
from bci_online.session.rigs.base import Break

E = TypeVar("E", bound=Entry)
_FIRST_REST_S = 3.2  # after a new start of the program: enough to judge the electrodes
_UNUSABLE_S = 8.0  # of flicker in a row without a usable trial brings a pause
_LISTEN_S = 3.0  # between looks at a faulty signal
_FRUITLESS_PAUSES = 3  # in a row end the run
_OVERRUN_S = 0.5  # a step that takes longer than planned by more than this was held up
_CAUSES = {
    "gap": "the EEG has gaps",
    "artefact": "the EEG is spoilt during the flicker",
}
_PHASES: tuple[Phase, ...] = ("search", "confirmation", "calibration", "practice")


class Experiment:
    """``record`` adds an entry to the log and to ``course``, and ``obey`` the waiting controls."""

    def __init__(
        self,
        steps: Steps,
        search: Search,
        course: Course,
        opened: Opened,
        record: Callable[[Entry], None],
        controls: Controls,
        obey: Callable[[], None],
    ) -> None:
        self.steps, self.search, self.course, self.opened = steps, search, course, opened
        self.whole, self.seed, self.observer = steps.study, opened.seed, steps.observer
        self.stretch = 0  # counts the whole rests
        self._record, self._controls, self._obey = record, controls, obey
        self._fresh_background = False  # whether it was recorded in this run of the program
        self._unusable_s, self._fruitless = 0.0, 0

    @property
    def study(self) -> Study:
        """That of the arm which is searching, and otherwise the ``whole`` study."""
        return self.whole if self.course.confirmation else self.whole.arm(self.course.arm)

    @property
    def pace(self) -> Pace:
        """That study's."""
        return self.study.pace

    def commit(self, step: E) -> E:
        """Log a step."""
        self._record(step)
        return step

    def affords_block(self) -> bool:
        """Whether the limit on flicker leaves room for a block, and to confirm and calibrate."""
        whole = self.whole.pace
        wanted_s = self.pace.trials * self.pace.flicker_s + whole.closing_trials * whole.flicker_s
        return self.course.exposure_s + wanted_s <= self.study.limits.max_total_s + 0.02

    def search_s(self) -> float:
        """The time that the search has had, without pauses, faults and discarded blocks."""
        course, pace = self.course, self.pace
        kept = [t for b in course.phase("search") for t in course.trials.get(b.block, ())]
        if not kept:
            return 0.0
        trials_s = [t.shown.end_s - t.shown.start_s for t in kept if t.usable]
        rests = [r for r in course.rests if r.rested.start_s > kept[0].shown.start_s]
        whole = sum(rest.purpose == "rest" and not rest.rested.cut for rest in rests)
        rests_s = whole * pace.rest_s
        rests_s += self.study.state.extra_rest_s * sum(rest.purpose == "longer" for rest in rests)
        return sum(min(s, pace.trial_s + _OVERRUN_S) for s in trials_s) + rests_s

    def settle(self) -> None:
        """Give the instructions, then learn the background EEG, unless that has been done."""
        protocol, text = self.study.protocol, self.study.text
        if self.course.trials or any(
            rest.purpose == "background" and not rest.fault for rest in self.course.rests
        ):
            return
        self.observer.status("Showing the instructions")
        self._rest(
            "instructions",
            Break(text.instructions, protocol.instructions_s, ready=protocol.ready_key),
        )
        while True:
            self.observer.status(f"Recording {protocol.background_s:g} s of background EEG")
            pause = Break(
                text.background, protocol.background_s, unbroken=True, fixation=protocol.fixation
            )
            if not (fault := self._rest("background", pause).fault):
                self._fresh_background = True
                return
            self.await_signal(fault)

    def rest_is_due(self, coming: int) -> bool:
        """Whether a block of so many trials needs a rest first."""
        unrested = self.course.unrested
        return unrested is None or self.pace.rest_is_due(unrested, coming)

    def rest(self, *actions: Action, vetoable: Point | None = None) -> Rest:
        """A rest, which is longer if the participant seems to need it."""
        study, state, course = self.study, self.study.state, self.course
        rated = study.search.comfort_floor and "comfort" in actions
        self.observer.status("Rest: ask for a comfort rating, from 1 to 7" if rated else "Rest")
        shortest_s, since_s = min(GLANCE_S, study.protocol.rest_s), study.protocol.rest_s
        if course.unrested is None:  # the first of this run of the program
            fresh = self._fresh_background
            shortest_s, since_s = (shortest_s, 0.0) if fresh else (_FIRST_REST_S, since_s)
        self.offer(*actions, vetoable=vetoable)
        about, worked = self._controls.about, course.unrested != 0 and bool(course.trials)
        ask = "comfort" in actions and study.protocol.ask_comfort
        ask &= bool(about and about.block not in course.comfort and not course.unfinished)
        ready = study.protocol.ready_key and (worked or bool(course.calibration))
        text = study.text.comfort if ask else study.text.rest
        pause = Break(text, shortest_s, since_s, offered=actions, ready=ready, rating=ask)
        rest = self._rest("rest", pause)
        self.stretch += not rest.rested.cut
        first = next((earlier.index for earlier in course.rests if earlier.index), None)
        rise = rest.index / first if rest.index and first else 0.0
        labelled = rest.state is not None and rest.state == state.longer_rest_on
        if not rest.rested.cut and (labelled or rise > (state.longer_rest_above or np.inf)):
            self.observer.status("A longer rest: the participant seems tired")
            self._rest("longer", Break(study.text.rest, state.extra_rest_s))
        # A rating cuts the rest short, and its correction may come before the next one begins.
        self.offer(*[action for action in actions if action == "comfort" and rest.rested.cut])
        self._obey()  # so that a control given in the rest's last moment counts for what follows
        return rest

    def offer(
        self, *actions: Action, vetoable: Point | None = None, block: int | None = None
    ) -> None:
        """Say which controls can be used. They are about ``block``, or else the latest one."""
        course = self.course
        if block is None and (course.unfinished or course.next_block):
            block = course.next_block - (not course.unfinished and not course.calibration)
        self._controls.offer(Offer(actions, block, vetoable, self.search.can_veto))

    def run_block(
        self, phase: Phase, interface: Point, *, arm: Arm | None = None, trials: int | None = None
    ) -> Block:
        """Cued trials on one interface, from where the block stands, with rests as they are due."""
        study, course, number = self.study, self.course, self.course.next_block
        planned = trials or study.protocol.trials
        actions: tuple[Action, ...] = ("repeat", "comfort") if phase == "search" else ()
        if actions and not study.protocol.rest_after_blocks:
            actions += ("veto",)
        cues, due = self._cues(phase, arm, planned, interface), self.rest_is_due(planned)
        while waiting := slots(planned, course.unfinished, study.protocol.max_repeats).waiting:
            if not self.search.may_show(interface, arm):
                break
            if due or (course.unrested or 0) >= self.pace.stretch_trials:
                due = self.rest(*actions, vetoable=interface).rested.cut
                continue
            self.offer(*actions, vetoable=interface, block=number)
            done = f"{planned - len(waiting) + 1} of {planned}"
            self.observer.status(f"Block {number + 1} ({phase}), trial {done}")
            self.observer.outlook(self._left_s(), None)
            cue = cues[waiting[0]]
            trial = self.steps.trial(number, phase, arm, interface, planned, cue, self.stretch)
            self._watch_signal(self.commit(trial))
        block = self.steps.block(number, phase, arm, interface, course.unfinished)
        return self.commit(block.model_copy(update={"discarded": number in course.discarded}))

    def await_signal(self, fault: str) -> None:
        """Show no flicker until the EEG is usable."""
        wait_s, waited_s = self.study.amplifier.wait_s, 0.0
        self._fruitless += 1
        if self._fruitless > _FRUITLESS_PAUSES:
            raise UserError(f"The signal keeps failing: {fault}. Check the rig.")
        self.tell("fault", f"Paused, because {fault}. Check the electrodes and the amplifier.")
        self.observer.status(f"Paused: {fault}")
        while still := self._rest("signal", Break(self.study.text.paused, _LISTEN_S)).fault:
            if (waited_s := waited_s + _LISTEN_S) > wait_s:
                raise UserError(
                    f"For {wait_s:g} s {still}. Check the electrodes and the amplifier."
                )
        self.tell("back", "The signal is back.")

    def check_signal(self) -> None:
        """Wait for the signal if the latest EEG is unusable."""
        self._fruitless = 0
        if fault := self.steps.analysis.signal_fault():
            self.await_signal(fault)

    def _watch_signal(self, trial: Trial) -> None:
        if trial.usable:
            self._unusable_s, self._fruitless = 0.0, 0
        elif not trial.shown.cut:
            self._unusable_s += trial.shown.flicker_s
            fault = self.steps.analysis.signal_fault()
            if self._unusable_s >= _UNUSABLE_S or (
                fault and self._unusable_s > trial.shown.flicker_s
            ):
                self._unusable_s = 0.0
                self.await_signal(fault or _CAUSES[trial.flags[-1]])

    def _rest(self, purpose: Purpose, pause: Break) -> Rest:
        course = self.course
        rested_s = (course.clock_s or 0.0) - course.flicker_end_s if course.flicker_end_s else 0.0
        lasts_s = max(pause.seconds, pause.since_flicker_s * (course.unrested != 0) - rested_s)
        self.observer.outlook(left_s := self._left_s(), None if purpose == "signal" else lasts_s)
        if purpose in ("rest", "longer") and self.study.protocol.countdown:
            done = None if left_s is None else course.protocol_s / (course.protocol_s + left_s or 1)
            pause = replace(pause, countdown=True, progress=done)
        return self.commit(self.steps.rest(purpose, pause))

    def tell(self, kind: str, text: str) -> None:
        """Log a warning for the operator."""
        self.commit(Note(kind=kind, text=text, time_s=self.course.clock_s or 0.0))

    def _left_s(self) -> float | None:
        course, pace = self.course, self.pace
        if course.calibration:
            return None
        over = bool(course.proposals and course.proposals[-1].stop)
        searching = 0 if over else max(0, pace.search_blocks - len(course.phase("search")))
        whole, later = self.whole.pace, self.opened.arm_order
        searched = course.confirmation or self.opened.known
        closing = sum(whole.calibration_blocks()) if searched else whole.closing_trials
        done = course.phase("calibration" if searched else "confirmation")
        closing -= sum(len(course.trials.get(block.block, ())) for block in done)
        blocks, unrested = -(-max(0, closing) // whole.trials), course.unrested or 0
        opening_s = 0 if course.searches or course.trials else whole.background_s
        opening_s += 0 if course.rests else whole.instructions_s
        if not later:
            return opening_s + pace.duration_s(searching * (not searched) + blocks, unrested)
        waiting = (self.whole.arm(a).pace for a in later if a not in (*course.searches, course.arm))
        arms_s = pace.duration_s(searching, unrested) + sum(a.search_s + a.rest_s for a in waiting)
        return opening_s + arms_s + whole.duration_s(blocks)

    def _cues(self, phase: Phase, arm: Arm | None, count: int, interface: Point) -> list[int]:
        """The next cues of a phase, arm or condition: all the targets at random, in turns."""
        course, targets = self.course, len(self.study.offsets_hz)
        before = (b for b in course.blocks.values() if (b.phase, b.arm) == (phase, arm))
        order, conditions = self.opened.arm_order, self.whole.fixed_conditions
        key = [
            self.seed,
            2,
            _PHASES.index(phase),
            order.index(arm) + 2 if arm in order else arm == "start",
        ]
        if phase == "search" and conditions:
            before = (block for block in before if block.interface == interface)
            key.append(conditions.index(interface))
        first = course.planned_trials(before)
        return [
            int(np.random.default_rng([*key, k // targets]).permutation(targets)[k % targets])
            for k in range(first, first + count)
        ]
