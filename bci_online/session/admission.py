"""What must be settled before any session starts or goes on: its folder, the screening, the rig."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bci_online.errors import UserError
from bci_online.session.checks import CheckedRig, failures
from bci_online.session.config.study_file import participant_folder
from bci_online.session.events import Check, Opened, Screening
from bci_online.session.log.folder import LOG, STUDY, AnySession, EventLog, create_session, is_taken
from bci_online.session.operator import Operator
from bci_online.session.rigs.live import LiveEquipment
from bci_online.session.state.study import AnyStudy

S = TypeVar("S", bound=AnySession)
QUESTION = (
    "Flicker can cause seizures, also in people who have never had one. Has the participant, or a "
    "close relative, ever had epilepsy, a seizure or another bad reaction to flashing light?"
)
_AT_RISK = "No flicker is shown to someone who may be photosensitive. The answer is recorded in {}."
_MAY_CHANGE = (
    {"data_folder", "display.screen", "media.sound_device"}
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


def earlier_days(
    data_folder: Path, participant: str, folder: Path, day: int, load: Callable[[Path], S]
) -> list[S]:
    """The same person's earlier sessions, once it is sure that a new one may go into ``folder``."""
    folders = (participant_folder(data_folder, participant, n) for n in range(1, day))
    days = [load(own) for own in (*folders, folder) if (own / LOG).is_file()]
    for session in days:
        _refuse_at_risk(session)
    if is_taken(folder):
        raise UserError(
            f"{folder} already exists, and a participant is never overwritten. Continue it with "
            f"--resume, give another ID, or for the same person's next visit add --day {day + 1}."
        )
    if day > 1 and not days:
        raise UserError(f"{data_folder} has no earlier day of {participant}. Check the ID.")
    return days


def screen_new(folder: Path, study_text: bytes, opened: Opened, prompts: Prompts) -> Screening:
    """Ask the question. For someone at risk, the answer is all that the new session holds."""
    screening = Screening(question=QUESTION, at_risk=prompts.at_risk(QUESTION))
    if screening.at_risk:
        create_session(folder, study_text, [opened, screening])
        raise UserError(_AT_RISK.format(folder))
    return screening


def screen_again(folder: Path, log: EventLog, prompts: Prompts) -> None:
    """Ask the question in a session that has begun, and log the answer."""
    log.append(screening := Screening(question=QUESTION, at_risk=prompts.at_risk(QUESTION)))
    if screening.at_risk:
        raise UserError(_AT_RISK.format(folder))


def reopened(folder: Path, prompts: Prompts, load: Callable[[Path], S]) -> S:
    """A session that may go on, with any damage told."""
    session = load(folder)
    for damage in session.damage:
        prompts.notify(damage)
    _refuse_at_risk(session)
    return session


def to_resume(folder: Path, prompts: Prompts, load: Callable[[Path], S]) -> S:
    """The same for ``--resume``."""
    if not is_taken(folder):
        raise UserError(
            f"There is no session in {folder} to resume. Check the ID, or drop --resume."
        )
    return reopened(folder, prompts, load)


def refuse_changes(session: AnySession, given: AnyStudy) -> None:
    """A session goes on only with the study that it began with, but for how the rig is reached."""
    was, now = session.study.settings(), given.settings()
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
    if changed := [name for name in names if name not in _MAY_CHANGE]:
        raise UserError(
            f"The study has changed since this session began: {', '.join(changed)}. Undo that; "
            f"{session.folder / STUDY} is the study as it was."
        )


@contextlib.contextmanager
def ready(
    rig: contextlib.AbstractContextManager[CheckedRig], prompts: Prompts
) -> Iterator[LiveEquipment]:
    """Show the check list, and give the equipment if nothing failed."""
    with rig as (checks, _, equipment):
        prompts.show_checks(checks)
        if equipment is None:
            lines = (f"{c.name}: {c.found} {c.remedy}".strip() for c in failures(checks))
            raise UserError("\n  ".join(["The rig is not ready, and nothing was shown.", *lines]))
        yield equipment


def _refuse_at_risk(session: AnySession) -> None:
    if any(screening.at_risk for screening in session.all(Screening)):
        raise UserError(_AT_RISK.format(session.folder))
