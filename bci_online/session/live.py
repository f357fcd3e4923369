"""Starting, resuming and using a session with a person in the chair."""

import contextlib
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bci_online import lab_code
from bci_online.errors import UserError
from bci_online.session import admission, runner
from bci_online.session.admission import Prompts
from bci_online.session.checks import CheckedRig, checked_rig
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile, code_folder_of
from bci_online.session.events import Opened
from bci_online.session.log import format_1
from bci_online.session.log.folder import (
    EventLog,
    Session,
    load_session,
)
from bci_online.session.opening import Opening, study_for
from bci_online.session.protocol.free_use import SHORTEST_FLICKER_S
from bci_online.session.rigs.live import LiveEquipment, choose_network
from bci_online.session.use_request import UseRequest, allowance_s, allowed_use_s
from bci_online.streams.signal import SignalInfo
from bci_online.tomlfile import parse_toml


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
    days = admission.earlier_days(file.data_folder, participant, folder, day, load_session)
    earlier = max(
        days, key=lambda s: (bool(s.finished and s.course.chosen), s.opened.day), default=None
    )
    opening = Opening(file, participant, zlib.crc32(participant.encode()), day, earlier, search)
    study = opening.study
    opened = Opened(participant=participant, seed=study.seed, study=study.settings(), day=day)
    screening = admission.screen_new(folder, file.text, opened, prompts)
    exposure_s = max([0.0, *(runner.exposure_s(own) - allowed_use_s(own) for own in days)])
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
    session, given = admission.to_resume(folder, prompts, load_session), file.study
    given = study_for(given, session.opened.known)
    if session.opened.format == 1:
        given = parse_toml(
            file.text.decode("utf-8-sig"), Study, "The study", format_1.with_defaults
        )
    admission.refuse_changes(session, given)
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
    session = admission.reopened(folder, prompts, load_session).with_code(
        code_folder_of(study_file)
    )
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
        request.context(session)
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


def _continue(
    session: Session, study: Study, prompts: Prompts, use: UseRequest | None
) -> str | None:
    folder = session.folder
    with EventLog(folder) as log:
        admission.screen_again(folder, log, prompts)
        model, exposure_s = session.state_model, runner.exposure_s(session)
        began = next((part.signal for part in session.parts), None)
        with (
            _equipment(study, folder, model, prompts, exposure_s, use, began) as equipment,
            prompts.operator() as operator,
        ):
            return runner.run(folder, log, equipment, operator, use, study.code_folder)


def _equipment(
    study: Study,
    data_folder: Path,
    state_model: Path | None,
    prompts: Prompts,
    exposure_s: float,
    use: UseRequest | None,
    began: SignalInfo | None = None,
) -> contextlib.AbstractContextManager[LiveEquipment]:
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
    return admission.ready(rig, prompts)
