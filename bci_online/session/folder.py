"""A session's folder: reading it, and adding to it without ever overwriting."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError

from bci_online.errors import UserError
from bci_online.session.events import (
    EVENT,
    FORMAT_VERSION,
    Block,
    Closed,
    Entry,
    Opened,
    Part,
    Use,
)
from bci_online.session.log import format_1
from bci_online.session.log.course import Course
from bci_online.session.study import Study
from bci_online.tomlfile import load_toml

STUDY, LOG, DECODER, STATE_MODEL = "study.toml", "events.jsonl", "decoder.npz", "state-model.npz"
MAX_LOG_BYTES = 200_000_000
E = TypeVar("E", bound=Entry)
_LISTED_LINES = 10


@dataclass(frozen=True)
class Session:
    """A session as it stands on disk. ``damage`` says what could not be read."""

    folder: Path
    study: Study
    events: Sequence[Entry]
    damage: Sequence[str] = ()

    @cached_property
    def course(self) -> Course:
        """Where the log leaves the session."""
        return Course(self.events)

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

    @property
    def finished(self) -> bool:
        """Whether the protocol reached its end."""
        return bool(self.course.calibration or self.last(Use) or (self.folder / DECODER).is_file())

    @property
    def state_model(self) -> Path | None:
        """The copy of the study's state model, if it has one and that is still there."""
        path = self.folder / STATE_MODEL
        return path if self.study.state.model and path.is_file() else None

    def all(self, kind: type[E]) -> list[E]:
        """The entries of one kind, in order."""
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind: type[E]) -> E | None:
        """The latest entry of one kind."""
        return next((event for event in reversed(self.events) if isinstance(event, kind)), None)


def load_session(folder: Path | str) -> Session:
    """Read a session of any format, finished or not, with all that survives of it."""
    folder = Path(folder)
    if not (folder / LOG).is_file():
        raise UserError(f"{folder} is not a session folder: it has no {LOG}. Check the path.")
    if (folder / LOG).stat().st_size > MAX_LOG_BYTES:
        raise UserError(
            f"{folder / LOG} is over 200 MB, more than any session logs. Check the path."
        )
    texts = (
        (folder / LOG).read_bytes().split(b"\n")[:-1]
    )  # a last line that a crash tore is no loss
    lines = {number: _parsed(text) for number, text in enumerate(texts, 1) if text.strip()}
    if not any(lines.values()):
        raise UserError(f"{folder / LOG} has no entry that can be read. Restore it from a copy.")
    damage: list[str] = []
    study, opened = _beginning(folder, [line for line in lines.values() if line], damage)
    events, unread = _entries(lines, study, opened)
    if unread:
        listed = ", ".join(map(str, unread[:_LISTED_LINES])) + ", …" * (len(unread) > _LISTED_LINES)
        which = (
            f"Lines {listed} of {folder / LOG} are"
            if unread[1:]
            else f"Line {listed} of {folder / LOG} is"
        )
        damage.append(f"{which} damaged and left out.")
    wanted = [part.file for part in events if isinstance(part, Part)]
    wanted += [STATE_MODEL] * bool(study.state.model and wanted)
    damage += [f"{folder / name} is missing." for name in wanted if not (folder / name).is_file()]
    return Session(folder, study, events, damage)


def find_sessions(paths: Iterable[Path], notify: Callable[[str], None]) -> list[Session]:
    """The sessions in or at these folders that can be read. Of copies, the fullest is kept."""
    found: dict[object, Session] = {}
    for path in paths:
        logs = [path / LOG] if (path / LOG).exists() else sorted(path.glob(f"[!.]*/{LOG}"))
        for log in logs:
            try:
                session = load_session(log.parent)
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


def _preference(session: Session) -> tuple[int, int, bool, int]:
    name = session.folder.name
    return -len(session.events), len(session.damage), name.casefold() != session.person, len(name)


def _parsed(text: bytes) -> dict[str, Any] | None:
    try:
        line = json.loads(text)
    except ValueError:
        return None
    return line if isinstance(line, dict) and isinstance(line.get("event"), str) else None


def _beginning(
    folder: Path, lines: list[dict[str, Any]], damage: list[str]
) -> tuple[Study, dict[str, Any]]:
    """The study, and the first entry. The stored study file stands in for what the log lacks."""
    first = lines[0] if lines[0]["event"] == "opened" else {}
    parts = (line for line in lines if line["event"] == "part")
    version = first.get("format", next(parts, {}).get("format", 1))
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(f"{folder} has format {version}, from a later bci-online. Upgrade.")
    try:
        study = Study.model_validate(first["study"])
    except (KeyError, ValidationError):
        study = load_toml(folder / STUDY, Study, format_1.with_defaults if version == 1 else None)
        digest = format_1.study_digest((folder / STUDY).read_bytes())
        if first.get("study_sha256", digest) != digest:
            damage.append(
                f"{folder / STUDY} has been edited since the session began. It is the only record "
                "of this session's settings, so undo any change but a comment."
            )
    guessed = {"event": "opened", "at": lines[0].get("at"), "participant": folder.name, "seed": 0}
    return study, guessed | {"format": version} | first | {"study": study.settings()}


def _entries(
    lines: dict[int, dict[str, Any] | None], study: Study, opened: dict[str, Any]
) -> tuple[list[Entry], list[int]]:
    """The entries in today's format, and the numbers of the lines that could not be read."""
    unread = {number for number, line in lines.items() if line is None}
    read = {n: line for n, line in lines.items() if line and line["event"] != "opened"}
    if opened["format"] == 1:
        migrate = format_1.Migration(study, opened["seed"])
        for number, line in read.items():
            try:
                migrate(line)
            except (LookupError, TypeError, ValueError):
                unread.add(number)
    events: list[Entry] = []
    part_at = 1  # where the entries of the present part begin
    for number, line in {1: opened, **{n + 1: line for n, line in read.items()}}.items():
        try:
            events.append(event := EVENT.validate_python(line))
        except ValidationError:
            if number == 1:
                events.append(Opened(participant=str(opened["participant"]), seed=0, study={}))
            unread.add(max(1, number - 1))
            continue
        if isinstance(event, Closed):
            if event.part and event.part not in events[part_at:]:
                events.insert(part_at, event.part)
            part_at = len(events)
    blocks = Course(events).blocks
    return [blocks[e.block] if isinstance(e, Block) else e for e in events], sorted(unread)


def is_taken(folder: Path) -> bool:
    """Whether anything is there that a new session would overwrite."""
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def create_session(
    folder: Path, study_text: bytes, events: Sequence[Entry], state_model: Path | None = None
) -> None:
    """Make the folder, whole or not at all."""
    taken = UserError(f"{folder} already holds files, and nothing is overwritten. Choose another.")
    if is_taken(folder):
        raise taken
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".new-", dir=folder.parent) as scratch:
        draft = Path(scratch, "session")
        draft.mkdir()
        with (draft / STUDY).open("xb", buffering=0) as file:
            file.write(study_text)
            os.fsync(file.fileno())
        if state_model:
            shutil.copyfile(state_model, draft / STATE_MODEL)
        with EventLog(draft) as log:
            for event in events:
                log.append(event)
        try:
            if folder.is_dir():
                folder.rmdir()
            draft.rename(folder)
        except OSError:
            raise taken from None


class EventLog:
    """Appends to a session's log, and while it is open keeps every other run out of the folder."""

    def __init__(self, folder: Path) -> None:
        self._lock = FileLock(folder / ".lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another run is using {folder}. Let it finish, or stop it.") from None
        self._file = (folder / LOG).open("a+b", buffering=0)
        self._file.seek(0)
        self._size = self._file.readall().rfind(b"\n") + 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self._lock.release()

    def append(self, event: Entry) -> None:
        """Put an entry on the disk, in place of any line that a crash or a full disk tore."""
        line = event.model_dump_json().encode() + b"\n"
        self._file.truncate(self._size)
        rest = line
        while rest:
            rest = rest[self._file.write(rest) :]
        self._size += len(line)
        os.fsync(self._file.fileno())
