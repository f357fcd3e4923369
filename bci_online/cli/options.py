"""The options that several groups of commands share."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bci_online.errors import UserError
from bci_online.streams.network import use_lab_network

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions
    from bci_online.recordings.targets import TargetsFile

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
LabNetworkFlag = Annotated[
    bool,
    typer.Option(
        "--lab-network",
        help="Let LSL reach other machines on the local network.",
        callback=lambda asked: use_lab_network() if asked else None,
    ),
]
ReadingTargetsOption = Annotated[
    Path | None, typer.Option("--targets", help="Take the options for reading from this file.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32)]
JobsOption = Annotated[int, typer.Option(help="Processes to use; -1 for one per core.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")
]


_READING = {  # each field of ReadOptions: its option, the kind of value, and its help
    "eeg": ("--eeg", "NAME", "The EEG stream, where a file has several."),
    "channels": ("--channels", "LIST", "The electrodes, by name or number: O1,Oz,O2 or 2-9."),
    "rate_hz": ("--rate", "HZ", "A table's sampling rate."),
    "unit": ("--unit", "UNIT", "The samples' unit: uV, mV, V, or the microvolts in one count."),
    "time_column": ("--time-column", "NAME", "A table's timestamps, or none to count its rows."),
    "marker_column": ("--marker-column", "NAME", "The column or channel that holds the markers."),
    "marker_file": ("--marker-file", "FILE", "A file of markers; {stem} is the recording's name."),
}


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading, which reach it together as ``reading``.

    A command that has another use for one of them declares that one itself.
    """
    own = inspect.signature(command).parameters

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        from pydantic import ValidationError

        from bci_online.recordings.options import ReadOptions

        given = {name: arguments[name] for name in _READING}
        try:
            reading = ReadOptions(**given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            option, _, text = _READING[name]
            raise UserError(f'{option} cannot be "{given[name]}". {text}') from None
        command(**{name: arguments.get(name, reading) for name in own})

    parameters = [parameter for name, parameter in own.items() if name != "reading"]
    for name in (name for name in _READING if name not in own):
        option, metavar, text = _READING[name]
        annotation = Annotated[str | None, typer.Option(option, metavar=metavar, help=text)]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


def with_targets(reading: "ReadOptions", targets: Path | None) -> "ReadOptions":
    """The options in a targets file, if there is one, overridden by those that were typed."""
    from bci_online.recordings.targets import load_targets

    return load_targets(targets).overridden(reading) if targets else reading


def targets_for(files: Sequence[Path], targets: Path, reading: "ReadOptions") -> "TargetsFile":
    """The targets file for these recordings, overridden by the options that were typed."""
    from bci_online.recordings.reader import check_marker_files
    from bci_online.recordings.targets import load_targets

    meanings = load_targets(targets).overridden(reading)
    check_marker_files(files, meanings)
    return meanings


def refuse_unused(reading: "ReadOptions", *used: str) -> None:
    """Where no recording is read, refuse the options for reading, other than those ``used``."""
    if unused := [_READING[name][0] for name in reading.given if name not in used]:
        raise UserError(f"{unused[0]} is for reading a recording, and none is given. Leave it out.")


def use_workers(context: typer.Context, jobs: int, scheduler: str | None) -> None:
    """Spread files and folds over these workers until the command ends."""
    from bci_online.jobs import workers

    context.with_resource(workers(jobs, scheduler))
