"""Adding to a session's log."""

import os
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from bci_online.errors import UserError
from bci_online.session.events import Entry

LOG = "events.jsonl"


class EventLog:
    """Appends to a session's log, and while it is open keeps every other run out of the folder."""

    def __init__(self, folder: Path) -> None:
        self._lock = FileLock(folder / ".lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise UserError(f"Another run is using {folder}. Let it finish, or stop it.") from None
        self._file = (folder / LOG).open("a+b", buffering=0)
        self._size = 0  # of the lines that are known to be whole

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self._lock.release()

    def append(self, event: Entry) -> None:
        """Put an entry on the disk, in place of any line that a crash or a full disk tore."""
        # The file says what is whole, since Ctrl-C can come between a write and any note of it.
        self._file.seek(self._size)
        self._size += self._file.readall().rfind(b"\n") + 1
        self._file.truncate(self._size)
        rest = event.model_dump_json().encode() + b"\n"
        while rest:
            rest = rest[self._file.write(rest) :]
        os.fsync(self._file.fileno())
