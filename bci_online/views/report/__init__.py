"""Reports: one self-contained HTML page on a session, or on a group."""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bci_online.errors import UserError
from bci_online.session.folder import Session
from bci_online.views.report.group import group_page
from bci_online.views.report.person import session_page
from bci_online.views.report.plates import paper_style

__all__ = ["REPORT", "write_report"]

REPORT = "report.html"


def write_report(
    sessions: Sequence[Session], out: Path | None = None, *, replace: bool = False
) -> Path:
    """Write the page and return where it is.

    A session's own report.html is brought up to date. Any other file is kept unless ``replace``.
    """
    own = sessions[0].folder / REPORT if len(sessions) == 1 else None
    numbered = (Path(f"group-report{f'-{n}' * (n > 1)}.html") for n in itertools.count(1))
    path = Path(out or own or next(path for path in numbered if not path.exists()))
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise UserError(
            f"A report is an HTML file, and {path} is not. Give a name ending in .html."
        )
    if path.exists() and not replace and not (own and own.resolve() == path.resolve()):
        raise UserError(f"{path} already exists. Give another name, or --force to replace it.")
    with paper_style():
        page = session_page(sessions[0]) if own else group_page(sessions)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".new-", dir=path.parent) as scratch:
        draft = Path(scratch, REPORT)
        draft.write_text(page, encoding="utf-8")
        draft.replace(path)
    return path
