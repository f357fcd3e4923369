"""A session's results as plain values, from its log alone."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from bci_online.results.outcome import Outcome
from bci_online.session.events import Answer
from bci_online.session.log.folder import Session
from bci_online.session.log.uses import summarise_uses
from calibration import Estimate

_BLOCK_FIELDS = {
    *("block", "arm", "interface", "score", "standard_error", "accuracy", "itr_bits_per_min"),
    *("ersp", "snr", "trials_used", "discarded"),
}


def summarise(session: Session) -> dict[str, Any]:
    """What ``--json`` prints. Whatever the session has not reached is None."""
    course, uses = session.course, summarise_uses(session.events)
    outcome, blocks = Outcome.of(course), course.blocks.values()
    confirmation, calibration, chosen = course.confirmation, course.calibration, outcome.chosen
    scene = session.scene(chosen) if chosen else None
    return {
        "session": str(session.folder),
        "participant": session.opened.participant,
        "virtual": session.virtual,
        "day": session.opened.day,
        "finished": session.finished,
        "objective": session.study.search.objective,
        "decided_by": Counter(a.decoder for a in session.all(Answer) if a.decoder),
        "blocks": [b.model_dump(include=_BLOCK_FIELDS) for b in blocks if b.phase == "search"],
        "response": outcome.response,
        "advice": outcome.advice,
        "recommended": outcome.recommended,
        "estimate": _named(outcome.estimate),
        "gentlest": outcome.gentlest,
        "chosen": chosen,
        "frequencies_hz": scene and list(scene.frequencies_hz),
        "arm": course.arm,
        "arms": [
            {
                "name": arm,
                "method": session.method(arm),
                "recommended": Outcome.of(course.of_arm(arm)).recommended,
                "fresh_score": _named(confirmation.arms.get(arm) if confirmation else None),
            }
            for arm in session.opened.arm_order
        ],
        "stop_reason": course.proposals[-1].stop if course.proposals else None,
        "confirmation": confirmation
        and {
            "blocks": [b.model_dump(include=_BLOCK_FIELDS) for b in course.phase("confirmation")],
            "gain": _named(confirmation.gain),
            "accuracy_gain": _named(confirmation.accuracy_gain),
            "weighed_gain": _named(confirmation.weighed_gain),
            "chosen": confirmation.chosen,
        },
        "calibration": calibration
        and {
            "accuracy": _named(calibration.accuracy),
            "trials": calibration.trials,
            "go": calibration.go,
        },
        "minutes": outcome.minutes,
        "free_use": [asdict(use) for use in uses],
        "text": uses[-1].text if uses else "",
        "flicker_s": sum(answer.shown.flicker_s for answer in session.all(Answer)),
        "missing": list(session.damage),
    }


def _named(estimate: Estimate | None) -> dict[str, float] | None:
    return estimate._asdict() if estimate else None
