"""How well the decoder did: on the chosen interface, and in each phase."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from bci_online.decoding.objectives.built_in import GAZE_SHIFT_S
from bci_online.features.rates import itr_bits_per_min
from bci_online.session.events import Answer, Arm, Calibration, Part, Phase, Trial
from bci_online.session.log.folder import Session
from bci_online.session.protocol import verdicts


@dataclass(frozen=True)
class Readiness:
    """The decoder's accuracy on the chosen interface alone.

    Format 1 logged a cross-validation over every interface with the chosen one's frequencies.
    Where that took in others it is kept as ``pooled``, and ``own`` is of the live decisions.
    """

    own: Calibration
    cross_validated: bool = False
    pooled: Calibration | None = None

    @classmethod
    def of(cls, session: Session) -> Self | None:
        """None until the protocol has ended."""
        course = session.course
        if not (logged := course.calibration):
            return None
        if _format_at(session, logged) > 1 or not (chosen := course.chosen):
            return cls(logged)
        others = (t.interface for t in session.all(Trial) if t.usable and t.interface != chosen)
        if all(other.get("frequency_hz") != chosen.get("frequency_hz") for other in others):
            return cls(logged, cross_validated=True)
        return cls(verdicts.calibration(session.study, course, chosen)[0], pooled=logged)


def stand_in_text(session: Session) -> str | None:
    """Says so if another decoder than the study's made any decision."""
    name = session.study.decoder.name
    made = Counter(a.decoder for a in session.all(Answer) if a.decision is not None)
    if made[None] and name in ("etrca", "tdca"):
        return (
            f"Wherever {name} lacked trials of the flicker shown, fbcca decided in its place; "
            "the log does not say when."
        )
    others = [f"{other} made {made[other]}" for other in made if other not in (name, None)]
    if not others:
        return None
    return f"Of {made.total()} decisions, {' and '.join(others)}, where {name} could not answer."


def _format_at(session: Session, step: Calibration) -> int:
    earlier = session.events[: session.events.index(step)]
    return [session.opened.format, *(e.format for e in earlier if isinstance(e, Part))][-1]


@dataclass(frozen=True)
class Decisions:
    """The live decisions in one phase and arm, which showed so many different ``interfaces``."""

    phase: Phase
    arm: Arm | None
    interfaces: int
    trials: int
    accuracy: float
    itr_bits_per_min: float


def decisions_by_phase(session: Session) -> list[Decisions]:
    """Of the trials that count. ITR is that of the phase's accuracy, since one trial has none."""
    groups: dict[tuple[Phase, Arm | None], list[Trial]] = {}
    for trial in session.course.counted_trials(session.study.protocol.max_repeats):
        groups.setdefault((trial.phase, trial.arm), []).append(trial)
    found = []
    for (phase, arm), trials in groups.items():
        accuracy = fmean(trial.decision == trial.cue for trial in trials)
        seconds = fmean(trial.window_s or 0.0 for trial in trials) + GAZE_SHIFT_S
        itr = itr_bits_per_min(accuracy, len(trials[0].probabilities), seconds)
        interfaces = len({frozenset(trial.interface.items()) for trial in trials})
        found.append(Decisions(phase, arm, interfaces, len(trials), accuracy, itr))
    return found
