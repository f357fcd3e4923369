"""What a state session recorded, label by label."""

from statistics import fmean
from typing import Any

from bci_online.session.log.folder import StateSession


def by_label(session: StateSession) -> dict[str, dict[str, Any]]:
    """For each label its ``trials`` that count, of how many ``planned``, their ``seconds``, how
    many are ``flagged``, and the mean of each of their ``ratings``."""
    course, found = session.course, {}
    for label in session.study.labels:
        kept = [own for own in course.kept.values() if own.presented.item.label == label]
        answers = {
            name: [own.ratings[name] for own in kept if name in own.ratings]
            for name in session.study.scales
        }
        found[label] = {
            "trials": len(kept),
            "planned": sum(item.label == label for item in course.plan),
            "seconds": sum(own.presented.item.seconds for own in kept),
            "flagged": sum(bool(own.presented.flags) for own in kept),
            "ratings": {name: fmean(own) if own else None for name, own in answers.items()},
        }
    return found


def summarise_states(session: StateSession) -> dict[str, Any]:
    """What ``state record --json`` prints."""
    return {
        "session": str(session.folder),
        "participant": session.opened.participant,
        "day": session.opened.day,
        "virtual": session.virtual,
        "finished": session.finished,
        "order": [item.name for item in session.course.plan],
        "skipped": sorted(n + 1 for n in session.course.skipped - session.course.kept.keys()),
        "labels": by_label(session),
        "missing": list(session.damage),
    }
