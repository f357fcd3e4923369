"""The options that several groups of commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bci_online.errors import UserError
from bci_online.streams.network import use_lab_network

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
LabNetworkFlag = Annotated[
    bool,
    typer.Option(
        "--lab-network",
        help="Let LSL reach other machines on the local network.",
        callback=lambda asked: use_lab_network() if asked else None,
    ),
]
EegOption = Annotated[
    str | None,
    typer.Option("--eeg", metavar="NAME", help="The EEG stream, where a file has several."),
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
    """Give a command the options for reading, which reach it together as ``reading``."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        from pydantic import ValidationError

        from bci_online.recordings.options import ReadOptions

        given = {name: arguments.pop(name) for name in _READING}
        try:
            reading = ReadOptions(**given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            option, _, text = _READING[name]
            raise UserError(f'{option} cannot be "{given[name]}". {text}') from None
        command(**arguments, reading=reading)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    for name, (option, metavar, text) in _READING.items():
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


def use_workers(context: typer.Context, jobs: int, scheduler: str | None) -> None:
    """Spread files and folds over these workers until the command ends."""
    from bci_online.jobs import workers

    context.with_resource(workers(jobs, scheduler))
