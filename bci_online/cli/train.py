"""Commands that train and compare SSVEP decoders."""

from collections import Counter
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from bci_online.cli.decode import (
    ConfidenceOption,
    DecoderOption,
    GazeShiftOption,
    PlotOption,
    TargetsOption,
    WindowOption,
    check_reporting,
    over_files,
    progress,
)
from bci_online.cli.options import (
    JobsOption,
    JsonFlag,
    SchedulerOption,
    reads_recordings,
    targets_for,
    use_workers,
)
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.decoding.flicker import DECODERS, DEFAULT_DECODER, UNCALIBRATED
from bci_online.errors import UserError
from bci_online.files import refuse_existing
from bci_online.lab_code import checked_name

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions

app = typer.Typer()

FilesArgument = Annotated[list[Path], typer.Argument(help="Recordings of one person.")]
_COMPARED = (DEFAULT_DECODER, UNCALIBRATED, *list(DECODERS)[1:])


@app.command()
@reads_recordings
def train(
    context: typer.Context,
    files: FilesArgument,
    targets: TargetsOption,
    reading: "ReadOptions",
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new model file.")],
    decoder: DecoderOption = None,
    jobs: JobsOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Calibrate a decoder on recordings."""
    name = checked_name(decoder or DEFAULT_DECODER, DECODERS, "decoder")
    refuse_existing(out)

    from bci_online.decoding.evaluation import offline
    from bci_online.decoding.evaluation.comparison import collect_file

    task = offline.Task(targets_for(files, targets, reading))
    use_workers(context, jobs, None)
    models = over_files(partial(collect_file, task=task), files, "Reading")
    model = offline.train(list(zip(map(str, files), models, strict=True)), task.targets, name)
    model.save(out)
    markers = task.targets.markers
    counts = Counter(markers[-1 if trial.cued is None else trial.cued] for trial in model.trials)
    if unseen := [marker for marker in markers if marker not in counts]:
        stderr.print(f"There was no trial of {', '.join(unseen)}.")
    if as_json:
        facts = {"out": str(out), "decoder": name, "channels": model.labels}
        print_json(facts | {"rate_hz": model.rate_hz, "trials": counts})
        return
    stdout.print(
        f"Wrote {out}: {name}, from {counts.total()} trials on {', '.join(model.labels)} at "
        f"{model.rate_hz:g} Hz.\nTo test it on unseen recordings: bci-online evaluate"
    )


@app.command()
@reads_recordings
def evaluate(
    context: typer.Context,
    files: FilesArgument,
    targets: TargetsOption,
    reading: "ReadOptions",
    decoders: Annotated[
        list[str] | None,
        typer.Option(
            "--decoder", metavar="NAME", help=f"May repeat: {', '.join(_COMPARED)} or module:name."
        ),
    ] = None,
    window: WindowOption = None,
    confidence: ConfidenceOption = None,
    rest: Annotated[bool, typer.Option(help="Score rest trials too, with rest an answer.")] = False,
    gaze_shift: GazeShiftOption = 0.5,
    plot: PlotOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare decoders, testing on each file after training on the others."""
    names = list(
        dict.fromkeys(checked_name(n, _COMPARED, "decoder") for n in decoders or _COMPARED)
    )
    check_reporting(gaze_shift, plot)

    from bci_online.decoding.evaluation.comparison import Score, leave_one_out
    from bci_online.decoding.evaluation.offline import Task

    task = Task(
        targets_for(files, targets, reading), window_s=window, confidence=confidence, rest=rest
    )
    use_workers(context, jobs, scheduler)
    each_fold = leave_one_out(files, task, names, notify=stderr.print)
    folds = list(progress(each_fold, len(files), "Evaluating"))
    left_out = {name: reason for fold in folds for name, reason in fold.refusals.items()}
    if not (names := [name for name in names if name not in left_out]):
        raise UserError(" ".join(left_out.values()))
    score = partial(Score.of, answers=task.answers, gaze_shift_s=gaze_shift)
    scores = {name: score([t for fold in folds for t in fold.decisions[name]]) for name in names}
    by_file = {name: [score(fold.decisions[name]).accuracy for fold in folds] for name in names}
    if plot:
        from bci_online.decoding.evaluation.confusion import draw_confusions

        draw_confusions(scores, plot)
    if as_json:
        results = {name: asdict(scores[name]) | {"by_file": by_file[name]} for name in names}
        print_json({"files": list(map(str, files)), "decoders": results, "left_out": left_out})
        return
    table = Table("Decoder", "Accuracy", "95% interval", "Window, s", "ITR, bit/min", box=None)
    for name, own in scores.items():
        interval = "{:.0%} to {:.0%}".format(*own.interval)
        figures = f"{own.mean_window_s:.2f}", f"{own.itr_bits_per_min:.1f}"
        table.add_row(name, f"{own.accuracy or 0:.1%}", interval, *figures)
    stdout.print(table)
    stdout.print(
        f"{scores[names[0]].scored} trials, {len(task.answers)} answers. "
        f"The ITR allows {gaze_shift:g} s to shift the gaze."
    )
    if undecided := max(own.undecided for own in scores.values()):
        stdout.print(f"{undecided} trial(s) of flat EEG have no decision, and count as errors.")
    for name, own in scores.items():
        for other in own.decided_by.keys() - {name.replace(UNCALIBRATED, DEFAULT_DECODER)}:
            stdout.print(f"{other} decided {own.decided_by[other]} trial(s) that {name} could not.")
    for reason in left_out.values():
        stdout.print(f"Left out: {reason}")
