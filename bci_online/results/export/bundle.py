"""An export's folder, which appears whole or not at all."""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from bci_online.errors import UserError
from bci_online.files import scratch_beside
from bci_online.jobs import each
from bci_online.results.export import FORMATS, bids, eeg, shareable, state_tables
from bci_online.results.export.eeg import Run
from bci_online.results.export.tables import write_tables
from bci_online.session.log.folder import AnySession, Session, StateSession, is_taken

MISSING = "missing.txt"


def write_export(
    sessions: Sequence[AnySession],
    out: Path,
    formats: Collection[str] = FORMATS,
    *,
    microvolts_per_unit: float | None = None,
    notify: Callable[[str], None] = lambda _: None,
    on_missing: Callable[[str], None] = lambda _: None,
) -> list[Path]:
    """Make ``out`` with a folder for each format, and return its files.

    ``microvolts_per_unit`` is for streams that stated no unit. Whatever survives of a damaged
    session is written, and missing.txt lists the rest. ``on_missing`` is told what the export
    finds beyond each session's own ``damage``.
    """
    if is_taken(out):
        raise UserError(
            f"{out} already exists, and nothing is overwritten. Give another folder with --out."
        )
    of_states = [session for session in sessions if isinstance(session, StateSession)]
    of_flicker = [session for session in sessions if isinstance(session, Session)]
    if of_states and of_flicker:
        raise UserError("SSVEP sessions and state sessions are two datasets. Export them apart.")
    ids = Counter((session.opened.participant, session.opened.day) for session in sessions)
    if twice := [name for (name, _), count in ids.items() if count > 1]:
        raise UserError(f'Several sessions have the participant "{twice[0]}". Export them apart.')
    copies = len({"bids", "fif"} & {*formats})
    runs = _runs(sessions, microvolts_per_unit) if copies else []
    _check_room(runs, out, copies)
    with scratch_beside(out) as scratch:
        draft = scratch / "export"
        draft.mkdir()
        if "csv" in formats:
            (draft / "csv").mkdir()
            if of_states:
                state_tables.write_tables(of_states, draft / "csv")
            else:
                write_tables(of_flicker, draft / "csv")
        lost = _unlogged(sessions) if copies else []
        lost += _write_eeg(runs, scratch, draft, formats, notify)
        for session, text in lost:
            on_missing(f"{session.opened.participant}: {text}")
        if not any(draft.iterdir()):
            raise UserError("There is no EEG to export. Use --format csv for the tables alone.")
        if lost := [(s, text) for s in sessions for text in shareable.damage(s)] + lost:
            lines = (f"{session.opened.participant}: {text}\n" for session, text in lost)
            (draft / MISSING).write_text("".join(lines), encoding="utf-8")
        if out.is_dir():
            for made in draft.iterdir():
                made.rename(out / made.name)
        else:
            draft.rename(out)
    return sorted(path for path in out.rglob("*") if path.is_file())


def _write_eeg(
    runs: list[Run],
    scratch: Path,
    draft: Path,
    formats: Collection[str],
    notify: Callable[[str], None],
) -> list[tuple[AnySession, str]]:
    """Returns what could not be read."""
    written, lost, fif = [], [], draft / "fif" if "fif" in formats else None
    converted = each(partial(_convert, scratch, fif), runs)
    for number, run in enumerate(runs, 1):
        notify(f"Exporting {run.source} ({number} of {len(runs)})")
        rows, missing_s = next(converted)
        if missing_s:
            text = f"{run.part.file} is cut short or damaged: {missing_s:.1f} s of EEG are missing."
            lost.append((run.session, text))
        if rows is None:
            lost.append((run.session, f"{run.part.file} holds no EEG, and is left out."))
            continue
        if "bids" in formats:
            bids.write_run(run, eeg.staged(run, scratch), rows, draft / "bids")
        (scratch / f"{run.name}.eeg").unlink()
        written.append(run)
    if written and "bids" in formats:
        bids.describe_dataset(written, draft / "bids")
    return lost


def _unlogged(sessions: Sequence[AnySession]) -> list[tuple[AnySession, str]]:
    """Recordings whose entry in the log is lost, and with it their clock and channels."""
    return [
        (session, f"{path.name} has no entry in the log that can be read, and is left out.")
        for session in sessions
        for path in sorted(session.folder.glob("streams-*.xdf"))
        if all(part.file != path.name for part in session.parts)
    ]


def _convert(scratch: Path, fif: Path | None, run: Run) -> eeg.Staged:
    done = eeg.stage(run, scratch)
    if fif and done.marks is not None:
        fif.mkdir(exist_ok=True)
        eeg.write_fif(run, eeg.staged(run, scratch), done.marks, fif)
    return done


def _runs(sessions: Sequence[AnySession], microvolts_per_unit: float | None) -> list[Run]:
    runs, days = [], any(session.opened.day > 1 for session in sessions)
    for session, subject in zip(sessions, _subjects(sessions), strict=True):
        for number, part in enumerate(session.parts, 1):
            if not (session.folder / part.file).is_file():
                continue
            if not (gain := part.signal.microvolts_per_unit or microvolts_per_unit):
                raise UserError(
                    f"The EEG of {session.folder} states no unit, which BIDS and FIF need. Give "
                    "it with --unit uV (or mV, V, nV), or use --format csv."
                )
            day = f"{session.opened.day:02}" if days else None
            runs.append(Run(session, part, subject, number, gain, day))
    return runs


def _subjects(sessions: Sequence[AnySession]) -> list[str]:
    """BIDS allows only ASCII letters and digits. Where those do not tell people apart, numbers."""
    people = list(dict.fromkeys(session.opened.participant for session in sessions))
    labels = [re.sub("[^A-Za-z0-9]", "", person) for person in people]
    if not all(labels) or len({label.lower() for label in labels}) < len(labels):
        labels = [f"{number:02}" for number in range(1, len(labels) + 1)]
    return [labels[people.index(session.opened.participant)] for session in sessions]


def _check_room(runs: list[Run], out: Path, copies: int) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    sizes = [run.source.stat().st_size for run in runs]
    needed, free = copies * sum(sizes) + max(sizes, default=0), shutil.disk_usage(out.parent).free
    if needed > free:
        raise UserError(
            f"The export needs about {needed / 1e9:.1f} GB, and {out.parent} has {free / 1e9:.1f} "
            "GB free. Make room, or give another disk with --out."
        )
