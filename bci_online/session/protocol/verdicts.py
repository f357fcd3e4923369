"""What the logged blocks say: which interface to keep, and whether the decoder is ready."""

import math
from statistics import fmean
from typing import NamedTuple

from bci_online.decoding.objectives.built_in import DEFAULT_OBJECTIVE
from bci_online.decoding.online.verdict import is_settled, verdict_of
from bci_online.session.config.study import Study
from bci_online.session.events import Block, Calibration, Confirmation, Point
from bci_online.session.log.course import Course
from bci_online.session.protocol.response_check import check_response
from bci_online.session.protocol.search import GENTLE_SHARE
from calibration import Estimate
from calibration.confirmation import confirmed_gain, mean_score, weighed_gain

_REGRET = 0.02  # of the best's score: a choice that is expected to lose less needs no more trials


class Judged(NamedTuple):
    """``sure``: more blocks would hardly change the step. ``hopeless``: nor show a response."""

    step: Confirmation
    sure: bool
    hopeless: bool


def confirmation(study: Study, course: Course) -> Judged:
    """The verdict on the search's last proposal, or on the best arm's, by all the trials so far."""
    trials = course.counted_trials(study.protocol.max_repeats)
    check = check_response(trials, study.offsets_hz, study.protocol.flicker_s)
    scored = [block for block in course.phase("confirmation") if block.score is not None]
    fresh = {
        arm: [b.score or 0.0 for b in scored if b.arm == arm] for arm in course.searches if arm
    }
    winner = max(fresh, key=lambda arm: fmean(fresh[arm] or [-math.inf]), default=None)
    proposal = course.of_arm(winner).proposals[-1]
    same_score = study.arm(winner).search.objective == study.search.objective
    if not (same_score and proposal.start == course.start):  # so the arm's estimates do not apply
        alike = {"start": course.start, "estimate": None, "expected_gain": None}
        proposal = proposal.model_copy(update=alike)
    arms = [[b for b in scored if b.arm == arm] for arm in ("start", winner or "recommended")]
    best = abs(proposal.estimate.mean) if proposal.estimate else 0.0
    if not study.objective.zero_based and (
        scores := [s.score for s in course.observations if s.score]
    ):
        best = abs(proposal.estimate.mean - min(scores)) if proposal.estimate else 0.0
    needed = -GENTLE_SHARE * best * (study.search.choose == "gentlest")
    gain = accuracy_gain = None
    differ = proposal.interface != proposal.start
    weighed, regret = proposal.expected_gain, math.inf if differ else 0.0
    if differ and all(arms) and (sum(map(len, arms)) > 2 or all(b.standard_error for b in scored)):
        gain = confirmed_gain(*([(b.score, b.standard_error) for b in arm] for arm in arms))
        unbounded = confirmed_gain(*([_accuracy(block) for block in arm] for arm in arms))
        accuracy_gain = Estimate(*(min(1.0, max(-1.0, value)) for value in unbounded))
        weighed, regret = weighed_gain(proposal.expected_gain, gain, needed)
    worse = gain is not None and weighed is not None and weighed.mean < needed
    if study.search.objective != DEFAULT_OBJECTIVE:  # any other can rise while decoding fails
        worse |= accuracy_gain is not None and accuracy_gain.high < 0
    worse &= not (study.search.comfort_floor and course.comfort)  # the start may be below it
    chosen: Point | None = proposal.start if worse else proposal.interface
    if check.response != "shown":
        chosen = proposal.start if check.response == "unclear" else None
    step = Confirmation(
        response=check.response,
        response_p=check.p,
        gain=gain,
        accuracy_gain=accuracy_gain,
        weighed_gain=weighed if gain else None,
        chosen=chosen,
        arm=winner,
        arms={arm: mean for arm, own in fresh.items() if (mean := mean_score(own))},
    )
    return Judged(step, check.response == "shown" and regret <= _REGRET * best, check.hopeless)


def _accuracy(block: Block) -> tuple[float, float]:
    """A block's accuracy, and a standard error that is not zero when every trial was right."""
    accuracy, trials = block.accuracy or 0.0, block.trials_used
    shrunk = (accuracy * trials + 1) / (trials + 2)
    return accuracy, math.sqrt(shrunk * (1 - shrunk) / trials)


def calibration(study: Study, course: Course, chosen: Point | None) -> tuple[Calibration, bool]:
    """The live decisions on the chosen interface since the search, and whether they settle it.

    Each was made before the decoder learnt from its trial.
    """
    hits = [
        trial.decision == trial.cue
        for trial in course.counted_trials(study.protocol.max_repeats)
        if trial.interface == chosen and trial.phase != "search" and len(trial.probabilities) > 1
    ]
    verdict = verdict_of(sum(hits), len(hits), len(study.offsets_hz))
    accuracy = Estimate(verdict.accuracy, verdict.low, verdict.high) if hits else None
    step = Calibration(interface=chosen, accuracy=accuracy, trials=len(hits), go=verdict.go)
    return step, chosen is None or is_settled(sum(hits), len(hits))
