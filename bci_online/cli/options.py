"""The options that several groups of commands share."""

from typing import Annotated

import typer

from bci_online.streams.network import use_lab_network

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
SeedOption = Annotated[int, typer.Option(min=0, max=2**32)]
JobsOption = Annotated[int, typer.Option(help="Processes to use; -1 for one per core.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")
]


def use_workers(context: typer.Context, jobs: int, scheduler: str | None) -> None:
    """Spread files and folds over these workers until the command ends."""
    from bci_online.jobs import workers

    context.with_resource(workers(jobs, scheduler))
