"""The ``score`` command."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from bci_online.cli.decode import TargetsOption, over_files
from bci_online.cli.options import JobsOption, JsonFlag, reads_recordings, targets_for, use_workers
from bci_online.cli.output import print_json, stdout
from bci_online.lab_code import checked_name

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions

app = typer.Typer()


@app.command()
@reads_recordings
def score(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings.")],
    targets: TargetsOption,
    reading: "ReadOptions",
    objective: Annotated[
        str, typer.Option(metavar="NAME", help="whitened, ersp, snr, accuracy, itr or module:name.")
    ] = "whitened",
    jobs: JobsOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Score each cued trial of recordings with one of the search's objectives."""
    from bci_online.decoding.objectives.built_in import OBJECTIVES

    name = checked_name(objective, OBJECTIVES, "objective")
    meanings = targets_for(files, targets, reading)

    from bci_online.decoding.objectives.scoring import score_file

    use_workers(context, jobs, None)
    found = over_files(partial(score_file, targets=meanings, name=name), files, "Scoring")
    rows = [
        asdict(trial) | {"source": str(path)}
        for path, own in zip(files, found, strict=True)
        for trial in own
    ]
    trials = [trial for own in found for trial in own]
    scores = {
        marker: [t.score for t in trials if t.marker == marker and t.score is not None]
        for marker in meanings.markers
    }
    means = {marker: fmean(own) for marker, own in scores.items() if own}
    if as_json:
        print_json({"objective": name, "trials": rows, "means": means})
        return
    width = max(map(len, meanings.markers))
    for path, own in zip(files, found, strict=True):
        stdout.print(str(path))
        for trial in own:
            value = "no score" if trial.score is None else f"{trial.score:8.2f}"
            stdout.print(f"{trial.onset_s:9.2f} s  {trial.marker:<{width}}  {value}")
    for marker, mean in means.items():
        stdout.print(f"Mean {name} score of {marker}: {mean:.2f} in {len(scores[marker])} trials")
