"""Commands that turn sessions into reports and exports."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bci_online.cli.options import JobsOption, JsonFlag
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError

if TYPE_CHECKING:
    from bci_online.session.log.folder import AnySession

app = typer.Typer()

SessionsArgument = Annotated[
    list[Path],
    typer.Argument(metavar="SESSION...", help="Sessions' folders, or a folder of sessions."),
]


@app.command()
def report(
    sessions: SessionsArgument,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default SESSION/report.html or group-report.html."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each figure as SVG and CSV here.")
    ] = None,
    criterion: Annotated[
        float, typer.Option(min=0.1, max=1, help="The share of a person's best that arms race to.")
    ] = 0.9,
    as_json: JsonFlag = False,
) -> None:
    """Write one HTML page on a session, or on the group if there are several."""
    loaded, missing = _load(sessions)
    stderr.print(f"Reporting on {len(loaded)} session{'s' * (len(loaded) > 1)}")

    from bci_online.views.report import write_report

    path = write_report(
        loaded,
        out,
        replace=force,
        unread=_unread(missing, sessions),
        figures=figures,
        criterion=criterion,
    )
    if as_json:
        folders = [str(session.folder) for session in loaded]
        print_json({"report": str(path), "sessions": folders, "missing": missing})
    else:
        stdout.print(f"Report: {path}")


@app.command()
def export(
    sessions: SessionsArgument,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder; by default SESSION/export or ./export."),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="bids|fif|csv", help="Only these; by default all."),
    ] = None,
    unit: Annotated[
        str | None, typer.Option(metavar="uV|mV|V|nV", help="If the stream stated none.")
    ] = None,
    jobs: JobsOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Write sessions as BIDS, FIF with annotations, and tidy CSV of trials and blocks."""
    from bci_online.results.export import FORMATS
    from bci_online.streams.channels import microvolts_per_unit

    kinds = [kind.strip().lower() for given in formats or FORMATS for kind in given.split(",")]
    if unknown := [kind for kind in kinds if kind not in FORMATS]:
        raise UserError(f'There is no format "{unknown[0]}". Use {", ".join(FORMATS)}.')
    gain = None if unit is None else microvolts_per_unit(unit)
    if unit is not None and gain is None:
        raise UserError(f'--unit is "{unit}", which is no voltage. Use uV, mV, V or nV.')
    loaded, missing = _load(sessions)
    out = out or (loaded[0].folder if len(loaded) == 1 else Path()) / "export"

    from bci_online.jobs import workers
    from bci_online.results.export.bundle import write_export

    with workers(jobs), stderr.status("Working"):
        files = write_export(
            loaded,
            out,
            kinds,
            microvolts_per_unit=gain,
            notify=stderr.print,
            on_missing=partial(_tell, missing),
        )
    folders = {kind: str(out / kind) for kind in FORMATS if (out / kind).is_dir()}
    virtual = any(session.virtual for session in loaded)
    if as_json:
        written = {"files": [*map(str, files)], "missing": missing}
        print_json({"out": str(out), **folders, "virtual": virtual, **written})
    else:
        for kind, folder in folders.items():
            stdout.print(f"{kind.upper()}{' (simulated)' * virtual}: {folder}")


def _load(paths: list[Path]) -> "tuple[list[AnySession], list[str]]":
    """Each session that can be read, once, and what is missing or left out.

    State sessions among SSVEP ones are left out.
    """
    from bci_online.session.log.folder import LOG, StateSession, find_loadable, load_any_session

    for path in paths:
        if not any(path.glob(f"*/{LOG}")) and (len(paths) == 1 or not (path / LOG).exists()):
            load_any_session(path)  # raises with the reason if this is no session
    missing: list[str] = []
    if not (sessions := find_loadable(paths, partial(_tell, missing), load_any_session)):
        raise UserError("None of these sessions can be read. Restore them from a copy.")
    others: list[AnySession] = [own for own in sessions if not isinstance(own, StateSession)]
    for session in (own for own in sessions if others and isinstance(own, StateSession)):
        _tell(missing, f"Left out: {session.folder} is a state session. Give those on their own.")
    return others or sessions, missing


def _tell(missing: list[str], text: str) -> None:
    if text not in missing:
        missing.append(text)
        stderr.print(text, style="yellow")


def _unread(missing: list[str], paths: list[Path]) -> list[str]:
    """The sessions that were left out, without the paths that lead to their folders."""
    from bci_online.results.export.shareable import relative
    from bci_online.session.log.folder import LOG

    above = [path.parent if (path / LOG).exists() else path for path in paths]
    return [relative(text, above) for text in missing if text.startswith("Left out")]
