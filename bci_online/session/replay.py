"""What a replay found: whether the log reproduces, or what other settings would have changed."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from bci_online.decoding.flicker import DEFAULT_DECODER
from bci_online.decoding.objectives.built_in import DEFAULT_OBJECTIVE
from bci_online.errors import UserError
from bci_online.lab_code import is_reference
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import code_folder_of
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
_OF_DECODER = (
    *("decoder", "decision", "probabilities", "window_s", "label", "text", "arrival"),
    *("accuracy", "itr_bits_per_min"),
)
_DEFAULTS = (("search", "objective", DEFAULT_OBJECTIVE), ("decoder", "name", DEFAULT_DECODER))
_OF_OBJECTIVE = ("score", "standard_error", "trials")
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
    rescoring, study = study is not None, study or session.study
    observer, found, unknown = observer or Observer(), Replayed(), _unknown_without_code(study)
    observer.begin(session.study)
    if not session.parts:
        return found
    retrace = Retrace(session, _runnable(study))
    course, part, exact = Course(), session.parts[0], True
    search = Search(study, part.display, session.opened, course)
    with threadpool_limits(1):
        for logged, computed in retrace:
            part = logged if isinstance(logged, Part) else part
            judged = isinstance(logged, Proposal | Confirmation | Calibration)
            if isinstance(logged, Proposal):
                course.turn_to(logged.arm)
                computed = None if "best" in unknown else search.again(logged, course.observations)
            elif isinstance(logged, Confirmation) and course.proposals:
                computed = verdicts.confirmation(study, course).step
            elif isinstance(logged, Calibration):
                computed = verdicts.calibration(study, course, logged.interface)[0]
            if computed and isinstance(logged, Step):
                ignored = {"at"} | (_NOT_IN_FORMAT_1 if part.format == 1 else set())
                ignored |= {"decoder"} if getattr(logged, "decoder", None) is None else set()
                if not judged:
                    taken = unknown & type(logged).model_fields.keys()
                    computed = computed.model_copy(update={n: getattr(logged, n) for n in taken})
                was, now = logged.model_dump(exclude=ignored), computed.model_dump(exclude=ignored)
                found.computed.append(computed)
                if fields := tuple(name for name in was if not _close(was[name], now[name])):
                    cause: Cause = "mismatch"
                    if retrace.missing or session.lost_lines:
                        cause = "damage"
                    elif _written_by_another(part, session.study) and (
                        judged or "ersp" not in fields
                    ):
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
    study_file: Path | None = None,
    decoder: str | None = None,
    window_s: float | None = None,
    objective: str | None = None,
    observer: Observer | None = None,
) -> dict[str, Any]:
    """Compute every decision, score and proposal again, and compare them with the log.

    The interfaces and trials stay those that were shown, whatever the settings. A lab's own code is
    run only from beside a ``study_file``, or from the working folder if it is named for rescoring.
    """
    named = any(is_reference(name or "") for name in (decoder, objective))
    session = session.with_code(code_folder_of(study_file) or (Path() if named else None))
    settings = session.study.settings()
    changes = {
        ("decoder", "name"): decoder,
        ("decoder", "window_s"): window_s,
        ("search", "objective"): objective,
    }
    for (section, key), value in changes.items():
        if value is not None:
            for table in (settings, *settings["arms"]):
                table.get(section, {})[key] = value
    if str(objective).strip().lower() == "ersp" and session.study.protocol.baseline_s < 1:
        raise UserError("ERSP needs a baseline before each trial, and this session had none.")
    try:
        study = Study.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{'.'.join(map(str, loc))}: " for loc in [first["loc"]] if loc)
        reason = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise UserError(f"{where}{reason}.") from None
    if folder := session.study.code_folder:
        study = study.with_code(folder)
    rescored, unknown = study.settings() != session.study.settings(), _unknown_without_code(study)
    found = recompute(session, study if rescored else None, observer)
    computed, differences = found.computed, found.differences
    mismatches = [d for d in differences if rescored or d.cause == "mismatch"]

    def changed(kind: type[Step], field: str) -> int:
        return sum(isinstance(d.logged, kind) and field in d.fields for d in differences)

    return {
        "session": str(session.folder),
        "virtual": session.virtual,
        "rescored": rescored,
        "not_run": study.lab_code * bool(unknown),
        "decisions": sum(isinstance(s, Answer) and s.window_s is not None for s in computed)
        * ("decision" not in unknown),
        "scores": sum(isinstance(step, Block) for step in computed) * ("score" not in unknown),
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


def _unknown_without_code(study: Study) -> set[str]:
    """The fields of steps that only the lab's own code could give, if it may not be run."""
    if study.code_folder:
        return set()
    each = study, *study.searches.values()
    decoder, scores = (
        is_reference(study.decoder.name),
        any(is_reference(s.search.objective) for s in each),
    )
    scores |= decoder and any(own.objective.needs_decisions for own in each)
    return {
        *_OF_DECODER * decoder,
        *_OF_OBJECTIVE * scores,
        *["best"] * any(own.factors.sources for own in each),
    }


def _runnable(study: Study) -> Study:
    """With the defaults in place of any objective or decoder that may not be run."""
    if study.code_folder or not study.lab_code:
        return study
    keys = study.settings()
    for table in (keys, *keys["arms"]):
        for section, key, usual in _DEFAULTS:
            if is_reference(table.get(section, {}).get(key, "")):
                table[section][key] = usual
    return Study.model_validate(keys)


def _written_by_another(part: Part, study: Study) -> bool:
    """Another version of this program, of a library that it computes with, or of the lab's code."""
    now = versions(study)
    names = now.keys() - {"python", "psychopy-lib", "pylsl"}
    return part.format != FORMAT_VERSION or any(part.versions.get(n) != now[n] for n in names)


def _outcome(steps: list[Step]) -> dict[str, Any]:
    cued = [s for s in steps if isinstance(s, Answer) and None not in (s.cue, s.decision)]
    proposals = [step for step in steps if isinstance(step, Proposal)]
    best_arm = next((step.arm for step in steps if isinstance(step, Confirmation)), None)
    proposals = [step for step in proposals if step.arm == best_arm] or proposals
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
