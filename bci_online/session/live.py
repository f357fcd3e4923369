"""Starting, resuming and using a session with a person in the chair."""

import contextlib
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bci_online import lab_code
from bci_online.errors import UserError
from bci_online.session import runner
from bci_online.session.checks import CheckedRig, checked_rig, failures
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile, code_folder_of, participant_folder
from bci_online.session.events import Check, Opened, Screening
from bci_online.session.log import format_1
from bci_online.session.log.folder import (
    LOG,
    EventLog,
    Session,
    create_session,
    is_taken,
    load_session,
)
from bci_online.session.opening import Opening, study_for
from bci_online.session.protocol.free_use import SHORTEST_FLICKER_S
from bci_online.session.rigs.live import LiveEquipment, choose_network
from bci_online.session.runner import Operator
from bci_online.session.use_request import UseRequest, allowance_s
from bci_online.streams.signal import SignalInfo
from bci_online.tomlfile import parse_toml

QUESTION = (
    "Flicker can cause seizures, also in people who have never had one. Has the participant, or a "
    "close relative, ever had epilepsy, a seizure or another bad reaction to flashing light?"
)
_AT_RISK = "No flicker is shown to someone who may be photosensitive. The answer is recorded in {}."
_MAY_CHANGE = (
    {"data_folder", "display.screen"}
    | {f"amplifier.{key}" for key in ("stream", "network", "wait_s", "silence_s")}
    | {f"triggers.{key}" for key in ("serial", "parallel", "baud")}
)


@dataclass(frozen=True)
class Prompts:
    """The person who runs the session: ``at_risk`` asks them the screening question."""

    at_risk: Callable[[str], bool]
    notify: Callable[[str], None]
    show_checks: Callable[[list[Check]], None]
    operator: Callable[[], contextlib.AbstractContextManager[Operator]]


def check_rig(file: StudyFile, notify: Callable[[str], None], wait_s: float) -> CheckedRig:
    """The check list and the reading of the EEG. No flicker can be shown meanwhile."""
    choose_network(file.study)
    rig = checked_rig(file.study, file.data_folder, file.state_model, notify, wait_s=wait_s)
    with rig as checked:
        return checked._replace(equipment=None)


def start(
    file: StudyFile,
    participant: str,
    folder: Path,
    prompts: Prompts,
    use: UseRequest | None = None,
    *,
    day: int = 1,
    search: bool = False,
) -> str | None:
    """Run a new session in ``folder``, which is made once the checks have passed.

    A later ``day`` starts from the same person's latest session, and with ``search`` looks again.
    """
    folders = (participant_folder(file.data_folder, participant, n) for n in range(1, day))
    days = [load_session(own) for own in (*folders, folder) if (own / LOG).is_file()]
    for session in filter(_at_risk, days):
        raise UserError(_AT_RISK.format(session.folder))
    if is_taken(folder):
        raise UserError(
            f"{folder} already exists, and a participant is never overwritten. Continue it with "
            f"--resume, give another ID, or for the same person's next visit add --day {day + 1}."
        )
    if day > 1 and not days:
        raise UserError(f"{file.data_folder} has no earlier day of {participant}. Check the ID.")
    earlier = max(
        days, key=lambda s: (bool(s.finished and s.course.chosen), s.opened.day), default=None
    )
    opening = Opening(file, participant, zlib.crc32(participant.encode()), day, earlier, search)
    study, screening = (
        opening.study,
        Screening(question=QUESTION, at_risk=prompts.at_risk(QUESTION)),
    )
    if screening.at_risk:
        opened = Opened(participant=participant, seed=study.seed, study=study.settings(), day=day)
        create_session(folder, file.text, [opened, screening])
        raise UserError(_AT_RISK.format(folder))
    exposure_s = max(map(runner.exposure_s, days), default=0.0)
    with _equipment(
        study, file.data_folder, file.state_model, prompts, exposure_s, use
    ) as equipment:
        opening.create(folder, screening, virtual=equipment.virtual, notify=prompts.notify)
        with EventLog(folder) as log, prompts.operator() as operator:
            return runner.run(folder, log, equipment, operator, use, study.code_folder)


def resume(
    file: StudyFile, folder: Path, prompts: Prompts, use: UseRequest | None = None
) -> str | None:
    """Continue a session where its log ends."""
    if not is_taken(folder):
        raise UserError(
            f"There is no session in {folder} to resume. Check the ID, or drop --resume."
        )
    session, given = _opened(folder, prompts), file.study
    given = study_for(given, session.opened.known)
    if session.opened.format == 1:
        given = parse_toml(
            file.text.decode("utf-8-sig"), Study, "The study", format_1.with_defaults
        )
    if changed := _changes(session.study, given):
        raise UserError(
            f"The study has changed since this session began: {', '.join(changed)}. Undo that; "
            f"{folder / 'study.toml'} is the study as it was."
        )
    if session.finished:
        prompts.notify(f"{folder} is already finished.")
        return None
    return _continue(session, given, prompts, use)


def use(
    folder: Path,
    request: UseRequest,
    prompts: Prompts,
    *,
    study_file: Path | None = None,
    stream: str | None,
    screen: int | None,
    speller_on_lsl: bool = False,
) -> str | None:
    """Free use of a finished session's interface and decoder."""
    session = _opened(folder, prompts).with_code(code_folder_of(study_file))
    study, course = session.study, session.course
    if not session.finished:
        raise UserError(f"{folder} has not reached its end. Finish it with `run --resume` first.")
    if not course.chosen:
        raise UserError(
            f"{folder} found no response, so it has no interface to use. Its report says what to "
            "check before a new session."
        )
    for reference in set(study.lab_code) - {
        own.search.objective for own in (study, *study.searches.values())
    }:
        lab_code.load(reference, study.code_folder)  # refuses without a study file
    if study_file:  # the keys may change, and a port's name does from one computer to the next
        file = StudyFile.load(study_file, resuming=True)
        lists = (*request.word_lists, *filter(None, [file.word_list]))
        request = replace(request, table=file.study.use, word_lists=lists)
        study = study.model_copy(update={"use": file.study.use, "triggers": file.study.triggers})
    for part in session.parts[:1]:  # these refuse before any wait
        request.plan(session.study.arm(course.chosen_arm), part.display, course.chosen)
        request.background(session)
    if (left_s := allowance_s(session)) is not None and left_s < SHORTEST_FLICKER_S:
        raise UserError(
            f"Today's flicker in free use has reached max_use_s = {study.limits.max_use_s:g}. "
            "Go on tomorrow."
        )
    if course.calibration and not course.calibration.go:
        prompts.notify(
            "This session's calibration was a no-go, so selections may be slow or wrong."
        )
    changes = {
        "amplifier": {} if stream is None else {"stream": stream},
        "display": {} if screen is None else {"screen": screen},
        "use": {"speller_on_lsl": True} if speller_on_lsl else {},
    }
    tables = {name: getattr(study, name).model_copy(update=own) for name, own in changes.items()}
    return _continue(session, study.model_copy(update=tables), prompts, request)


def _opened(folder: Path, prompts: Prompts) -> Session:
    session = load_session(folder)
    for damage in session.damage:
        prompts.notify(damage)
    if _at_risk(session):
        raise UserError(_AT_RISK.format(folder))
    return session


def _at_risk(session: Session) -> bool:
    return any(screening.at_risk for screening in session.all(Screening))


def _continue(
    session: Session, study: Study, prompts: Prompts, use: UseRequest | None
) -> str | None:
    folder = session.folder
    with EventLog(folder) as log:
        at_risk = prompts.at_risk(QUESTION)
        log.append(Screening(question=QUESTION, at_risk=at_risk))
        if at_risk:
            raise UserError(_AT_RISK.format(folder))
        model, exposure_s = session.state_model, runner.exposure_s(session)
        began = next((part.signal for part in session.parts), None)
        with (
            _equipment(study, folder, model, prompts, exposure_s, use, began) as equipment,
            prompts.operator() as operator,
        ):
            return runner.run(folder, log, equipment, operator, use, study.code_folder)


@contextlib.contextmanager
def _equipment(
    study: Study,
    data_folder: Path,
    state_model: Path | None,
    prompts: Prompts,
    exposure_s: float,
    use: UseRequest | None,
    began: SignalInfo | None = None,
) -> Iterator[LiveEquipment]:
    choose_network(study)
    rig = checked_rig(
        study,
        data_folder,
        state_model,
        prompts.notify,
        screened=True,
        exposure_s=exposure_s,
        spelling=bool(use and use.speller),
        began=began,
    )
    with rig as (checks, _, equipment):
        prompts.show_checks(checks)
        if equipment is None:
            lines = (f"{c.name}: {c.found} {c.remedy}".strip() for c in failures(checks))
            raise UserError(
                "\n  ".join(["The rig is not ready, and no flicker was shown.", *lines])
            )
        yield equipment


def _changes(frozen: Study, given: Study) -> list[str]:
    was, now = frozen.settings(), given.settings()
    names = [
        name
        for section, value in was.items()
        for name in (
            [
                f"{section}.{key}"
                for key in value | now[section]
                if value.get(key) != now[section].get(key)
            ]
            if isinstance(value, dict)
            else [section] * (value != now[section])
        )
    ]
    return [name for name in names if name not in _MAY_CHANGE]
