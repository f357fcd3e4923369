"""Commands that turn sessions into reports and exports."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bci_online.cli.options import JobsOption, JsonFlag
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError

if TYPE_CHECKING:
    from bci_online.session.folder import Session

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
    as_json: JsonFlag = False,
) -> None:
    """Write one HTML page on a session, or on the group if there are several."""
    loaded = _load(sessions)
    stderr.print(f"Reporting on {len(loaded)} session{'s' * (len(loaded) > 1)}")

    from bci_online.views.report import write_report

    path = write_report(loaded, out, replace=force)
    if as_json:
        print_json({"report": str(path), "sessions": [str(s.folder) for s in loaded]})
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
    from bci_online.session.export import FORMATS
    from bci_online.streams.channels import microvolts_per_unit

    kinds = [kind.strip().lower() for given in formats or FORMATS for kind in given.split(",")]
    if unknown := [kind for kind in kinds if kind not in FORMATS]:
        raise UserError(f'There is no format "{unknown[0]}". Use {", ".join(FORMATS)}.')
    gain = None if unit is None else microvolts_per_unit(unit)
    if unit is not None and gain is None:
        raise UserError(f'--unit is "{unit}", which is no voltage. Use uV, mV, V or nV.')
    loaded = _load(sessions)
    out = out or (loaded[0].folder if len(loaded) == 1 else Path()) / "export"

    from bci_online.jobs import workers
    from bci_online.session.export.bundle import write_export

    with workers(jobs), stderr.status("Working"):
        files = write_export(loaded, out, kinds, microvolts_per_unit=gain, notify=stderr.print)
    folders = {kind: str(out / kind) for kind in FORMATS if kind in kinds}
    virtual = any(session.virtual for session in loaded)
    if as_json:
        print_json({"out": str(out), **folders, "virtual": virtual, "files": [*map(str, files)]})
    else:
        for kind, folder in folders.items():
            stdout.print(f"{kind.upper()}{' (simulated)' * virtual}: {folder}")


def _load(paths: list[Path]) -> "list[Session]":
    """Each session once, however often it is named."""
    from bci_online.session.folder import LOG, load_session

    folders: dict[Path, Path] = {}
    for path in paths:
        inside = [] if (path / LOG).exists() else sorted(path.glob(f"[!.]*/{LOG}"))
        for folder in [log.parent for log in inside] or [path]:
            folders.setdefault(folder.resolve(), folder)
    return [load_session(folder) for folder in folders.values()]
