"""Reports: one self-contained HTML page on a session, or on a group."""

from collections.abc import Sequence
from pathlib import Path

from bci_online.errors import UserError
from bci_online.files import scratch_beside
from bci_online.results.variants import CRITERION
from bci_online.session.log.folder import AnySession, Session, StateSession, is_taken
from bci_online.views.report.group import group_page
from bci_online.views.report.person import session_page
from bci_online.views.report.plates import paper_style
from bci_online.views.report.state_session import state_page

__all__ = ["REPORT", "write_report"]

REPORT, GROUP_REPORT = "report.html", "group-report.html"
_SIGNATURE = b'<p class="brand">bci-online</p>'  # near the top of every report of any version
_HEAD_BYTES = 20_000


def write_report(
    sessions: Sequence[AnySession],
    out: Path | None = None,
    *,
    replace: bool = False,
    unread: Sequence[str] = (),
    figures: Path | None = None,
    criterion: float = CRITERION,
) -> Path:
    """Write the page and return where it is.

    A report of this program's in the default place is brought up to date. Any other file is kept
    unless ``replace``. ``unread`` tells a group's page of sessions that could not be given.
    Each figure and its numbers also go into the new folder ``figures``, if one is named.
    """
    alone = len(sessions) == 1
    usual = sessions[0].folder / REPORT if alone else Path(GROUP_REPORT)
    path = Path(out or usual)
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise UserError(
            f"A report is an HTML file, and {path} is not. Give a name ending in .html."
        )
    if (
        path.exists()
        and not replace
        and not (path.resolve() == usual.resolve() and _is_report(path))
    ):
        raise UserError(
            f"{path} already exists. Give another name with --out, or --force to replace it."
        )
    if figures and is_taken(figures) and not replace:
        raise UserError(f"{figures} already holds files. Give another folder, or --force.")
    with paper_style():
        if ssvep := [session for session in sessions if isinstance(session, Session)]:
            page = session_page(ssvep[0]) if alone else group_page(ssvep, unread, criterion)
        else:
            page = state_page([own for own in sessions if isinstance(own, StateSession)], unread)
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_beside(path) as scratch:
        draft = Path(scratch, REPORT)
        draft.write_text(page.html, encoding="utf-8")
        draft.replace(path)
    for name, content in page.files.items() if figures else ():
        (folder := Path(figures or "")).mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return path


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE in file.read(_HEAD_BYTES)
