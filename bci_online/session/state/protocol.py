"""The experiment: for each trial a hint, the stimulus, the self-assessment and a rest."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bci_online.errors import UserError
from bci_online.session.events import Entry, Purpose, Rest
from bci_online.session.operator import Action, Controls, Observer, Offer, Scale
from bci_online.session.rigs.base import Break
from bci_online.session.rigs.stimuli import StimulusRig
from bci_online.session.state.course import StateCourse
from bci_online.session.state.entries import Ending, Presented, Rated
from bci_online.session.state.signal import PIECE_S, SignalWatch
from bci_online.session.state.study import RatingTable, StateStudy
from bci_online.session.state.study_file import StateStudyFile
from stimuli import Stimulus

_NUMBERS, _STEPS = (1000, 10_000), (7, 13, 17, 19, 23)  # for serial subtraction


def longest_s(study: StateStudy, seconds: list[float]) -> float:
    """The most that stimuli of these lengths take, without pauses and repeats."""
    protocol = study.protocol
    around_s = protocol.hint_s + len(study.ratings) * protocol.answer_s + protocol.rest_s
    return max(0.0, sum(seconds) + len(seconds) * around_s - protocol.rest_s)


class StateExperiment:
    """``record`` adds an entry to the log and to ``course``."""

    def __init__(
        self,
        file: StateStudyFile,
        seed: int,
        course: StateCourse,
        rig: StimulusRig,
        signal: SignalWatch,
        record: Callable[[Entry], None],
        controls: Controls,
        observer: Observer,
    ) -> None:
        self._study, self._seed, self._course = file.study, seed, course
        self._materials = {material.name: material for material in file.materials}
        self._rig, self._signal, self._record = rig, signal, record
        self._controls, self._observer = controls, observer

    def conduct(self) -> None:
        """Go on from where the log stands, to the end."""
        study, course = self._study, self._course
        protocol, text = study.protocol, study.text
        self._ask()
        if course.waiting:
            pause = Break(text.instructions, protocol.instructions_s, ready=protocol.ready_key)
            self._rest("instructions", "Showing the instructions", pause)
        while course.waiting:
            self._await_signal()
            self._present(course.waiting[0])
            self._ask()
            if course.waiting:
                done = 1 - len(course.waiting) / len(course.plan)
                pause = Break(text.rest, protocol.rest_s, ready=protocol.ready_key, progress=done)
                self._rest("rest", "Rest", pause)

    def _present(self, trial: int) -> None:
        course, order = self._course, self._order(trial)
        self._offer(trial, "repeat", "skip")
        self._tell(f"{self._title(trial)}: {order.name}", order.hint_s + order.seconds)
        self._signal.begin()
        shown = self._rig.stimulus(order, partial(self._withdrawn, trial, course.repeats[trial]))
        verdict = self._signal.verdict(shown)
        self._record(
            Presented(trial=trial, item=course.plan[trial], text=order.text, shown=shown, **verdict)
        )

    def _order(self, trial: int) -> Stimulus:
        study, item = self._study, self._course.plan[trial]
        material = self._materials[item.name]
        table, rng = material.table, np.random.default_rng([self._seed, len(self._course.showings)])
        number, step = str(rng.integers(*_NUMBERS)), str(rng.choice(_STEPS))
        hint, text = (
            own.replace("{number}", number).replace("{step}", step)
            for own in (study.text.hint if table.hint is None else table.hint, table.text)
        )
        return Stimulus(
            *(trial, item.name, item.label, study.labels.index(item.label) + 1, item.seconds),
            hint=hint,
            hint_s=study.protocol.hint_s,
            text=text,
            media=material.media,
            size=study.media.size,
            tone=table.tone,
        )

    def _withdrawn(self, trial: int, repeats: int) -> Ending | None:
        """Whether the operator has ended a trial that they had had repeated so often before."""
        if trial in self._course.skipped:
            return "skip"
        return "repeat" if self._course.repeats[trial] > repeats else None

    def _ask(self) -> None:
        """The questions that the latest stimulus is owed."""
        study, course = self._study, self._course
        ratings = {rating.name: rating for rating in study.ratings}
        while unasked := course.unasked(ratings):
            rating, showing = ratings[unasked[0]], course.showings[-1]
            trial, scale = showing.presented.trial, Scale(rating.name, rating.keys)
            self._offer(trial, "repeat", "rate", scale=scale)
            self._tell(f"{self._title(trial)}: rating {rating.name}", study.protocol.answer_s)
            answer, shown = self._rig.question(
                partial(_question, rating, study.text.answer),
                scale,
                study.protocol.answer_s,
                lambda: not course.showings[-1].counts,
            )
            if showing.counts or answer.by:
                self._record(Rated(trial=trial, name=rating.name, shown=shown, **answer._asdict()))
        self._offer(None)
        self._rig.obey()  # so that a repeat asked for in the last moment still counts

    def _await_signal(self) -> None:
        waited_s, wait_s = 0.0, self._study.amplifier.wait_s
        while fault := self._signal.fault:
            if waited_s > wait_s:
                raise UserError(f"For {wait_s:g} s {fault}. Check them and the amplifier.")
            self._rest("signal", f"Paused: {fault}", Break(self._study.text.paused, PIECE_S))
            waited_s += PIECE_S

    def _rest(self, purpose: Purpose, status: str, pause: Break) -> None:
        showings = self._course.showings
        if showings and showings[-1].counts:
            self._offer(showings[-1].presented.trial, "repeat")
        self._tell(status, None if purpose == "signal" else pause.seconds)
        rested = self._rig.rest(pause)
        fault = self._signal.fault if purpose == "signal" else None
        self._record(Rest(purpose=purpose, rested=rested, fault=fault))
        self._offer(None)
        self._rig.obey()

    def _offer(self, trial: int | None, *actions: Action, scale: Scale | None = None) -> None:
        self._controls.offer(Offer(actions, trial, scale=scale))

    def _tell(self, status: str, lasts_s: float | None) -> None:
        """Say what begins. A stimulus is among those that are waiting, and a rest is not."""
        course, about = self._course, self._controls.about
        left_s = longest_s(self._study, [course.plan[trial].seconds for trial in course.waiting])
        is_stimulus = about and "skip" in about.actions
        self._observer.status(status)
        self._observer.outlook(left_s + (0 if is_stimulus else lasts_s or 0), lasts_s)

    def _title(self, trial: int) -> str:
        return f"Trial {trial + 1} of {len(self._course.plan)}"


def _question(rating: RatingTable, how: str, chosen: int | None) -> str:
    """The question, its scale with the answer so far in brackets, and how to answer."""
    ends = ((rating.low, rating.low_text), (rating.high, rating.high_text))
    meanings = "\n".join(f"{value} = {text}" for value, text in ends if text)
    scale = "  ".join(f"[{key}]" if key == str(chosen) else f" {key} " for key in rating.keys)
    return "\n\n".join(filter(None, (rating.question, scale, meanings, how)))
