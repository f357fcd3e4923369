"""A session's results as plain values, from its log alone."""

from dataclasses import asdict
from typing import Any

from bci_online.session.events import Block, Calibration, Confirmation, Proposal, Selection, Trial
from bci_online.session.folder import Session
from bci_online.session.free_use import summarise_uses
from calibration import Estimate

_BLOCK_FIELDS = {
    "interface",
    "score",
    "standard_error",
    "accuracy",
    "itr_bits_per_min",
    "ersp",
    "snr",
    "trials_used",
}


def summarise(session: Session) -> dict[str, Any]:
    """What ``--json`` prints. Whatever the session has not reached is None."""
    proposal, confirmation = session.last(Proposal), session.last(Confirmation)
    calibration, blocks = session.last(Calibration), session.all(Block)
    answers = [*session.all(Trial), *session.all(Selection)]
    return {
        "session": str(session.folder),
        "participant": session.opened.participant,
        "virtual": session.virtual,
        "finished": session.finished,
        "objective": session.study.search.objective,
        "blocks": [b.model_dump(include=_BLOCK_FIELDS) for b in blocks if b.phase == "search"],
        "recommended": proposal and proposal.best,
        "stop_reason": proposal and proposal.stop,
        "confirmation": confirmation
        and {
            "blocks": [b.model_dump(include={"arm", *_BLOCK_FIELDS}) for b in blocks if b.arm],
            "gain": _named(confirmation.gain),
            "accuracy_gain": _named(confirmation.accuracy_gain),
            "chosen": confirmation.chosen,
        },
        "calibration": calibration
        and {
            "accuracy": _named(calibration.accuracy),
            "trials": calibration.trials,
            "go": calibration.go,
        },
        "free_use": [asdict(use) for use in summarise_uses(session.events)],
        "flicker_s": sum(answer.shown.flicker_s for answer in answers),
    }


def _named(estimate: Estimate | None) -> dict[str, float] | None:
    return estimate._asdict() if estimate else None
