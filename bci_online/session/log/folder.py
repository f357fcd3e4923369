"""A session's folder: opening it, finding it, and making it without ever overwriting."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from bci_online.errors import UserError
from bci_online.files import scratch_beside
from bci_online.session.config.study import Study
from bci_online.session.events import Entry, Opened, Part, Point, Trial, Use
from bci_online.session.log.course import Course
from bci_online.session.log.reading import read_log
from bci_online.session.log.writing import LOG, EventLog
from bci_online.session.state.course import StateCourse
from bci_online.session.state.study import StateStudy
from stimuli import Scene

STUDY, DECODER, STATE_MODEL = "study.toml", "decoder.npz", "state-model.npz"
EARLIER_DECODER, IMAGES, WORDS = "earlier-decoder.npz", "images", "words.txt"
E = TypeVar("E", bound=Entry)
T = TypeVar("T", Study, StateStudy)
_LISTED_LINES = 10


@dataclass(frozen=True)
class Stored(Generic[T]):
    """A session of either kind as it stands on disk. ``damage`` says what could not be read."""

    folder: Path
    study: T
    events: Sequence[Entry]
    damage: Sequence[str] = ()
    lost_lines: Sequence[int] = ()

    @property
    def opened(self) -> Opened:
        """The log's first entry."""
        return self.all(Opened)[0]

    @property
    def parts(self) -> list[Part]:
        """The runs of the program."""
        return self.all(Part)

    @property
    def person(self) -> str:
        """The same for all of one participant's sessions."""
        return self.opened.participant.casefold()

    @property
    def virtual(self) -> bool:
        """Whether the EEG is simulated."""
        return any(part.virtual for part in self.parts)

    def all(self, kind: type[E]) -> list[E]:
        """The entries of one kind, in order."""
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind: type[E]) -> E | None:
        """The latest entry of one kind."""
        return next((event for event in reversed(self.events) if isinstance(event, kind)), None)


class Session(Stored[Study]):
    """An SSVEP session."""

    @cached_property
    def course(self) -> Course:
        """Where the log leaves the session."""
        return Course(self.events)

    @property
    def finished(self) -> bool:
        """Whether the protocol reached its end, also where the line that says so is damaged."""
        saved = self.lost_lines and self.course.confirmation and (self.folder / DECODER).is_file()
        return bool(self.course.calibration or self.last(Use) or saved)

    @property
    def state_model(self) -> Path | None:
        """The copy of the study's state model, if it has one and that is still there."""
        path = self.folder / STATE_MODEL
        return path if self.study.state.model and path.is_file() else None

    def with_code(self, folder: Path | None) -> "Session":
        """The session, allowed to import the lab's own code from ``folder`` if one is given."""
        study = self.study.with_code(folder) if folder else self.study
        return Session(self.folder, study, self.events, self.damage, self.lost_lines)

    def scene(self, interface: Point) -> Scene | None:
        """How an interface looks. With a lab's own factors, only one that was shown is known."""
        study = self.study.arm(self.course.arm)
        shown = (t.scene for t in reversed(self.all(Trial)) if t.interface == interface and t.scene)
        return next(shown, None if study.factors.sources else study.scene(interface))

    def method(self, arm: str | None = None) -> str:
        """How an arm searched, or "check" on a day that only checked what was known."""
        return "check" if self.opened.known else self.study.arm(arm).search.method


class StateSession(Stored[StateStudy]):
    """A session of clips or tasks."""

    @cached_property
    def course(self) -> StateCourse:
        """Where the log leaves the session."""
        return StateCourse(self.events)

    @property
    def finished(self) -> bool:
        """Whether every trial has been presented and asked about, or skipped."""
        course = self.course
        return bool(course.plan) and not (course.waiting or course.unasked(self.study.scales))


AnySession = Session | StateSession
S = TypeVar("S", bound=AnySession)


def load_session(folder: Path | str) -> Session:
    """Read an SSVEP session."""
    if isinstance(session := load_any_session(folder), StateSession):
        raise UserError(
            f"{folder} is a state session, so it has no flicker, interface or decisions. It is for "
            "`state train`, `state evaluate`, `report` and `export`, and its XDF files for "
            "`state decode`."
        )
    return session


def load_state_session(folder: Path | str) -> StateSession:
    """Read a session of clips or tasks."""
    if isinstance(session := load_any_session(folder), Session):
        raise UserError(f"{folder} is an SSVEP session, and not one from `state record`.")
    return session


def load_any_session(folder: Path | str) -> AnySession:
    """Read a session of any kind and format, finished or not, with all that survives of it."""
    folder = Path(folder)
    if not (folder / LOG).is_file():
        raise UserError(f"{folder} is not a session folder: it has no {LOG}. Check the path.")
    log = read_log(folder / LOG, folder / STUDY)
    damage = []
    if log.study_edited:
        damage.append(
            f"{folder / STUDY} has been edited since the session began. It is the only record of "
            "this session's settings, so undo any change but a comment."
        )
    if lost := log.lost_lines:
        listed = ", ".join(map(str, lost[:_LISTED_LINES])) + ", …" * (len(lost) > _LISTED_LINES)
        noun, verb = ("Lines", "are") if lost[1:] else ("Line", "is")
        damage.append(f"{noun} {listed} of {folder / LOG} {verb} damaged and left out.")
    wanted = [part.file for part in log.events if isinstance(part, Part)]
    wanted += [STATE_MODEL] * bool(
        isinstance(log.study, Study) and log.study.state.model and wanted
    )
    damage += [f"{folder / name} is missing." for name in wanted if not (folder / name).is_file()]
    if isinstance(log.study, StateStudy):
        return StateSession(folder, log.study, log.events, damage, lost)
    return Session(folder, log.study, log.events, damage, lost)


def find_sessions(paths: Iterable[Path], notify: Callable[[str], None]) -> list[Session]:
    """The SSVEP sessions in or at these folders."""
    return find_loadable(paths, notify, load_session)


def find_loadable(
    paths: Iterable[Path], notify: Callable[[str], None], load: Callable[[Path], S]
) -> list[S]:
    """The sessions in or at these folders that can be read. Of copies, the fullest is kept."""
    found: dict[object, S] = {}
    for path in paths:
        logs = [path / LOG] if (path / LOG).exists() else sorted(path.glob(f"[!.]*/{LOG}"))
        for log in logs:
            try:
                session = load(log.parent)
            except UserError as error:
                notify(f"Left out: {error}")
                continue
            for damage in session.damage:
                notify(damage)
            key = session.opened.at, session.opened.participant
            copies = sorted([session, found.get(key, session)], key=_preference)
            found[key] = copies[0]
            if copies[0].folder.resolve() != copies[1].folder.resolve():
                notify(f"Left out: {copies[1].folder} is a copy of {copies[0].folder}.")
    return list(found.values())


def _preference(session: AnySession) -> tuple[int, int, bool, int]:
    name = session.folder.name
    return -len(session.events), len(session.damage), name.casefold() != session.person, len(name)


def is_taken(folder: Path) -> bool:
    """Whether anything is there that a new session would overwrite."""
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def create_session(
    folder: Path,
    study_text: bytes,
    events: Sequence[Entry],
    copies: Mapping[str, Path] | None = None,
) -> None:
    """Make the folder, whole or not at all, with ``copies`` of other files under these names."""
    taken = UserError(f"{folder} already holds files, and nothing is overwritten. Choose another.")
    if is_taken(folder):
        raise taken
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_beside(folder) as scratch:
        draft = Path(scratch, "session")
        draft.mkdir()
        with (draft / STUDY).open("xb", buffering=0) as file:
            file.write(study_text)
            os.fsync(file.fileno())
        for name, source in (copies or {}).items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / name)
        with EventLog(draft) as log:
            for event in events:
                log.append(event)
        try:
            if folder.is_dir():
                folder.rmdir()
            draft.rename(folder)
        except OSError:
            raise taken from None
