"""A session's folder: reading it, and adding to it without ever overwriting."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError

from bci_online.errors import UserError
from bci_online.session.events import EVENT, FORMAT_VERSION, Calibration, Entry, Opened, Part
from bci_online.session.study import Study
from bci_online.tomlfile import load_toml

STUDY, LOG, DECODER, STATE_MODEL = "study.toml", "events.jsonl", "decoder.npz", "state-model.npz"
MAX_LOG_BYTES = 200_000_000
E = TypeVar("E", bound=Entry)


@dataclass(frozen=True)
class Session:
    """A session as it stands on disk."""

    folder: Path
    study: Study
    events: Sequence[Entry]

    @property
    def opened(self) -> Opened:
        """The log's first entry."""
        return self.all(Opened)[0]

    @property
    def virtual(self) -> bool:
        """Whether the EEG is simulated."""
        return any(part.virtual for part in self.all(Part))

    @property
    def finished(self) -> bool:
        """Whether the protocol reached its end."""
        return self.last(Calibration) is not None

    def all(self, kind: type[E]) -> list[E]:
        """The entries of one kind, in order."""
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind: type[E]) -> E | None:
        """The latest entry of one kind."""
        return next((event for event in reversed(self.events) if isinstance(event, kind)), None)


def load_session(folder: Path | str) -> Session:
    """Read a session, finished or not. A last line that a crash tore is passed over."""
    folder = Path(folder)
    if not (folder / LOG).is_file():
        raise UserError(f"{folder} is not a session folder: it has no {LOG}. Check the path.")
    if (folder / LOG).stat().st_size > MAX_LOG_BYTES:
        raise UserError(
            f"{folder / LOG} is over 200 MB, more than any session logs. Check the path."
        )
    lines = (folder / LOG).read_bytes().split(b"\n")[:-1]
    events: list[Entry] = []
    for number, line in enumerate(lines, 1):
        try:
            if number == 1 and (version := json.loads(line)["format"]) > FORMAT_VERSION:
                raise UserError(f"{folder} has format {version}, from a later bci-online. Upgrade.")
            if line.strip():
                events.append(EVENT.validate_json(line))
        except (ValidationError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise UserError(
                f"Line {number} of {folder / LOG} is damaged. Restore the file from a copy."
            ) from None
    if not events:
        raise UserError(f"{folder / LOG} is empty. Restore the file from a copy.")
    session = Session(folder, load_toml(folder / STUDY, Study), events)
    if study_digest((folder / STUDY).read_bytes()) != session.opened.study_sha256:
        raise UserError(
            f"{folder / STUDY} has been edited since the session began, so it no longer says what "
            "was run. Undo the edit."
        )
    return session


def study_digest(text: bytes) -> str:
    """A fingerprint of a study file that survives a change of line endings."""
    return hashlib.sha256(b"\n".join(text.splitlines())).hexdigest()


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
