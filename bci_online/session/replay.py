"""What a replay found: whether the log reproduces, or what other settings would have changed."""

from typing import Any

from pydantic import ValidationError

from bci_online.errors import UserError
from bci_online.session import runner
from bci_online.session.events import Answer, Block, Proposal, Step
from bci_online.session.folder import Session
from bci_online.session.operator import Observer
from bci_online.session.study import Study

_LISTED = 20


def replay(
    session: Session,
    *,
    decoder: str | None = None,
    window_s: float | None = None,
    objective: str | None = None,
    observer: Observer | None = None,
) -> dict[str, Any]:
    """Compute every decision, score and proposal again, and compare them with the log.

    The interfaces and trials stay those that were shown, whatever the settings.
    """
    settings = session.study.model_dump(exclude_unset=True)
    changes = {
        ("decoder", "name"): decoder,
        ("decoder", "window_s"): window_s,
        ("search", "objective"): objective,
    }
    for (section, key), value in changes.items():
        if value is not None:
            settings.setdefault(section, {})[key] = value
    try:
        study = Study.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise UserError(f"{where} {first['msg'].removeprefix('Value error, ')}.".strip()) from None
    journal = runner.replay(session, study, observer)
    logged, computed, differences = session.all(Step), journal.computed, journal.differences

    def changed(kind: type[Step], field: str) -> int:
        return sum(isinstance(d.logged, kind) and field in d.fields for d in differences)

    return {
        "session": str(session.folder),
        "virtual": session.virtual,
        "rescored": study != session.study,
        "decisions": sum(isinstance(s, Answer) and s.window_s is not None for s in computed),
        "scores": sum(isinstance(step, Block) for step in computed),
        "proposals": sum(isinstance(step, Proposal) for step in computed),
        "mismatches": len(differences),
        "changed": {
            "decisions": changed(Answer, "decision"),
            "scores": changed(Block, "score"),
            "proposals": changed(Proposal, "interface"),
        },
        "logged": _outcome(logged),
        "replayed": _outcome(computed),
        "first_mismatches": [
            {
                "event": type(d.logged).__name__.lower(),
                "block": getattr(d.logged, "block", None),
                "fields": d.fields,
            }
            for d in differences[:_LISTED]
        ],
    }


def _outcome(steps: list[Step]) -> dict[str, Any]:
    cued = [s for s in steps if isinstance(s, Answer) and None not in (s.cue, s.decision)]
    proposals = [step for step in steps if isinstance(step, Proposal)]
    return {
        "accuracy": sum(s.decision == s.cue for s in cued) / len(cued) if cued else None,
        "scores": [s.score for s in steps if isinstance(s, Block) and s.phase == "search"],
        "recommended": proposals[-1].best if proposals else None,
    }
