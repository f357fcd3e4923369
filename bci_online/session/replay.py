"""What a replay found: whether the log reproduces, or what other settings would have changed."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.events import (
    FORMAT_VERSION,
    Answer,
    Block,
    Calibration,
    Confirmation,
    Part,
    Proposal,
    Step,
)
from bci_online.session.log.course import Course
from bci_online.session.log.folder import Session
from bci_online.session.operator import Observer
from bci_online.session.protocol import verdicts
from bci_online.session.protocol.search import Search
from bci_online.session.retrace import Retrace
from bci_online.session.runner import versions

Cause = Literal["mismatch", "version", "processor", "damage"]
_LISTED = 20
_NOT_IN_FORMAT_1 = {"responses", "snr_by_channel", "fault"}
_RELATIVE, _ABSOLUTE = 2e-3, 1e-4  # spectra are stored to four digits


@dataclass(frozen=True)
class Difference:
    """A logged step that came out differently when it was computed again."""

    logged: Step
    fields: tuple[str, ...]
    cause: Cause


@dataclass
class Replayed:
    """Every step that could be computed again, and those that differ."""

    computed: list[Step] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def recompute(
    session: Session, study: Study | None = None, observer: Observer | None = None
) -> Replayed:
    """Compute each logged step again from the recorded EEG, as logged or under another study.

    The optimiser's draws magnify any rounding, and change with its version. So its steps count as
    mismatches only where the version is the same and every measure came out to the last bit.
    """
    study, observer, found = study or session.study, observer or Observer(), Replayed()
    observer.begin(session.study)
    if not session.parts:
        return found
    rescoring, retrace = study != session.study, Retrace(session, study)
    course, part, exact = Course(), session.parts[0], True
    search = Search(study, part.display, session.opened, course)
    with threadpool_limits(1):
        for logged, computed in retrace:
            part = logged if isinstance(logged, Part) else part
            judged = isinstance(logged, Proposal | Confirmation | Calibration)
            if isinstance(logged, Proposal):
                computed = search.again(logged, course.observations)
            elif isinstance(logged, Confirmation) and course.proposals:
                computed = verdicts.confirmation(study, course, course.proposals[-1]).step
            elif isinstance(logged, Calibration):
                computed = verdicts.calibration(study, course, logged.interface)[0]
            if computed and isinstance(logged, Step):
                ignored = {"at"} | (_NOT_IN_FORMAT_1 if part.format == 1 else set())
                was, now = logged.model_dump(exclude=ignored), computed.model_dump(exclude=ignored)
                found.computed.append(computed)
                if fields := tuple(name for name in was if not _close(was[name], now[name])):
                    cause: Cause = "mismatch"
                    if retrace.missing or session.lost_lines:
                        cause = "damage"
                    elif _written_by_another(part) and (judged or "ersp" not in fields):
                        cause = "version"
                    elif judged and not exact:
                        cause = "processor"
                    found.differences.append(Difference(logged, fields, cause))
                exact &= judged or bool(fields) or was == now
            own = computed if rescoring and isinstance(computed, Block) else logged
            course.apply(
                own.model_copy(update={"discarded": False}) if isinstance(own, Block) else own
            )
            observer.event(logged)
    found.missing = list(dict.fromkeys([*session.damage, *retrace.missing]))
    return found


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
    settings = session.study.settings()
    changes = {
        ("decoder", "name"): decoder,
        ("decoder", "window_s"): window_s,
        ("search", "objective"): objective,
    }
    for (section, key), value in changes.items():
        if value is not None:
            settings[section][key] = value
    if str(objective).strip().lower() == "ersp" and session.study.protocol.baseline_s < 1:
        raise UserError("ERSP needs a baseline before each trial, and this session had none.")
    try:
        study = Study.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise UserError(f"{where} {first['msg'].removeprefix('Value error, ')}.".strip()) from None
    rescored = study.settings() != session.study.settings()
    found = recompute(session, study if rescored else None, observer)
    computed, differences = found.computed, found.differences
    mismatches = [d for d in differences if rescored or d.cause == "mismatch"]

    def changed(kind: type[Step], field: str) -> int:
        return sum(isinstance(d.logged, kind) and field in d.fields for d in differences)

    return {
        "session": str(session.folder),
        "virtual": session.virtual,
        "rescored": rescored,
        "decisions": sum(isinstance(s, Answer) and s.window_s is not None for s in computed),
        "scores": sum(isinstance(step, Block) for step in computed),
        "proposals": sum(isinstance(step, Proposal) for step in computed),
        "mismatches": len(mismatches),
        "explained": {
            cause: sum(d.cause == cause for d in differences) * (not rescored)
            for cause in ("version", "processor", "damage")
        },
        "missing": found.missing,
        "changed": {
            "decisions": changed(Answer, "decision"),
            "scores": changed(Block, "score"),
            "proposals": changed(Proposal, "interface"),
        },
        "logged": _outcome(session.all(Step)),
        "replayed": _outcome(computed),
        "first_mismatches": [
            {
                "event": type(d.logged).__name__.lower(),
                "block": getattr(d.logged, "block", None),
                "fields": d.fields,
            }
            for d in mismatches[:_LISTED]
        ],
    }


def _written_by_another(part: Part) -> bool:
    """Another version of this program, or of a library that it computes with."""
    now = versions()
    names = ("bci-online", "botorch", "numpy", "scipy", "torch")
    return part.format != FORMAT_VERSION or any(part.versions.get(n) != now[n] for n in names)


def _outcome(steps: list[Step]) -> dict[str, Any]:
    cued = [s for s in steps if isinstance(s, Answer) and None not in (s.cue, s.decision)]
    proposals = [step for step in steps if isinstance(step, Proposal)]
    silent = any(isinstance(step, Confirmation) and step.response != "shown" for step in steps)
    return {
        "accuracy": sum(s.decision == s.cue for s in cued) / len(cued) if cued else None,
        "scores": [s.score for s in steps if isinstance(s, Block) and s.phase == "search"],
        "recommended": proposals[-1].best if proposals and not silent else None,
    }


def _close(was: Any, now: Any) -> bool:
    """Equal, but for the rounding that differs between processors."""
    if isinstance(was, float) and isinstance(now, float):
        return math.isclose(was, now, rel_tol=_RELATIVE, abs_tol=_ABSOLUTE)
    if isinstance(was, dict) and isinstance(now, dict):
        return was.keys() == now.keys() and all(_close(was[key], now[key]) for key in was)
    if isinstance(was, list | tuple) and isinstance(now, list | tuple):
        return len(was) == len(now) and all(map(_close, was, now))
    return bool(was == now)
