"""The ``decode`` command, and what it shares with the commands that train."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.progress import track

from bci_online.cli.options import (
    JobsOption,
    JsonFlag,
    LabNetworkFlag,
    reads_recordings,
    refuse_unused,
    targets_for,
    use_workers,
)
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.decoding.flicker import DECODERS
from bci_online.errors import UserError
from bci_online.files import refuse_existing
from bci_online.lab_code import checked_name

if TYPE_CHECKING:
    from bci_online.decoding.evaluation.comparison import Score
    from bci_online.decoding.evaluation.offline import Decoded, Task
    from bci_online.recordings.options import ReadOptions

app = typer.Typer()

_PATIENCE_S = 45
_NO_TRIAL_YET = (
    "No trial has come yet. If one has been shown, check the targets file's markers, and name "
    "the marker stream with --markers."
)

Item = TypeVar("Item")
TargetsOption = Annotated[
    Path, typer.Option("--targets", metavar="T.toml", help="What the markers mean.")
]
WindowOption = Annotated[
    float | None,
    typer.Option(metavar="S", help="Seconds of EEG per decision; by default start_s to stop_s."),
]
GazeShiftOption = Annotated[
    float, typer.Option(metavar="S", help="Seconds between selections, for the ITR.")
]
PlotOption = Annotated[
    Path | None, typer.Option(metavar="NEW.png", help="Draw the confusion matrix.")
]
ConfidenceOption = Annotated[
    float | None,
    typer.Option(metavar="P", help="Stop a window early once a target is this likely, as 0.9."),
]
DecoderOption = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"{', '.join(DECODERS)} or module:name.")
]


@app.command()
@reads_recordings
def decode(
    context: typer.Context,
    targets: TargetsOption,
    reading: "ReadOptions",
    files: Annotated[list[Path] | None, typer.Argument(help="Recordings.")] = None,
    model: Annotated[Path | None, typer.Option(help="From train, or a session.")] = None,
    decoder: DecoderOption = None,
    window: WindowOption = None,
    confidence: ConfidenceOption = None,
    rest: Annotated[
        bool | None, typer.Option(help="Answer rest too; by default if the model has learnt it.")
    ] = None,
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="A live LSL stream, in place of files.")
    ] = None,
    markers: Annotated[str | None, typer.Option(metavar="NAME", help="Its marker stream.")] = None,
    outlet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The LSL stream of live decisions.")
    ] = None,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the stream.")] = 60,
    gaze_shift: GazeShiftOption = 0.5,
    plot: PlotOption = None,
    jobs: JobsOption = 1,
    as_json: JsonFlag = False,
    _: LabNetworkFlag = False,
) -> None:
    """Decide which target was attended at each marker, in recordings or live."""
    if bool(files) == (stream is not None):
        raise UserError("Give either recordings or --stream NAME.")
    if not files:
        refuse_unused(reading)
    check_reporting(gaze_shift, plot)

    from bci_online.decoding.evaluation.comparison import Score, decode_file
    from bci_online.decoding.evaluation.offline import Task
    from bci_online.decoding.model import Model

    if model and model.is_dir():
        from bci_online.session.log.folder import DECODER

        model /= DECODER
    loaded = Model.load(model) if model else None
    name = decoder and checked_name(decoder, DECODERS, "decoder")
    task = Task(targets_for(files or (), targets, reading), name, loaded, window, confidence, rest)
    for caution in task.cautions:
        stderr.print(caution)
    if files:
        use_workers(context, jobs, None)
        found = over_files(partial(decode_file, task=task), files, "Decoding")
        by_source = list(zip(map(str, files), found, strict=True))
    else:
        if keys := ", ".join(task.targets.given):
            stderr.print(f"The targets file's {keys} apply to recordings, and not to a stream.")
        show = (stderr if as_json else stdout).print
        by_source = [(str(stream), _live(task, str(stream), markers, outlet, wait, show))]
    if not (trials := [trial for _, own in by_source for trial in own]):
        raise UserError("Decoding was stopped before the first trial, so there is no decision.")
    score = Score.of(trials, task.answers, gaze_shift)
    if plot:
        from bci_online.decoding.evaluation.confusion import draw_confusions

        draw_confusions({str(task.name): score}, plot)
    if as_json:
        rows = [asdict(trial) | {"source": name} for name, own in by_source for trial in own]
        print_json({"decoder": task.name, "trials": rows, **asdict(score)})
        return
    for name, own in by_source if files else ():
        stdout.print("\n".join([name, *(_line(trial, task) for trial in own)]))
    stdout.print(_summary(score, len(trials)))


def check_reporting(gaze_shift_s: float, plot: Path | None) -> None:
    """Refuse a bad gaze shift or picture name before the work that they report."""
    if not 0 <= gaze_shift_s <= 60:
        raise UserError(f"--gaze-shift is {gaze_shift_s:g}. Give from 0 to 60 seconds.")
    if plot:
        if plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise UserError(f"--plot is {plot}. Give a name that ends in .png, .pdf or .svg.")
        refuse_existing(plot)


def over_files(
    work: Callable[[Path], tuple[Item, list[str]]], files: Sequence[Path], doing: str
) -> list[Item]:
    """Each file's result, with progress and the notes that came with it."""
    from bci_online.jobs import each

    results = []
    for result, notes in progress(each(work, files), len(files), doing):
        results.append(result)
        for note in notes:
            stderr.print(note)
    return results


def progress(items: Iterable[Item], total: int, doing: str) -> Iterator[Item]:
    """A bar on a terminal, and otherwise a line for each tenth."""
    if stderr.is_terminal:
        yield from track(items, doing, total, console=stderr, transient=True)
        return
    stderr.print(f"{doing}...")
    for done, item in enumerate(items, 1):
        yield item
        if done < total and 10 * done // total > 10 * (done - 1) // total:
            stderr.print(f"{doing}: {done} of {total}")


def _live(
    task: "Task",
    name: str,
    markers: str | None,
    outlet: str | None,
    wait_s: float,
    show: Callable[[str], Any],
) -> list["Decoded"]:
    from threadpoolctl import threadpool_limits

    from bci_online.decoding.evaluation.offline import decode
    from bci_online.streams.outlets import DECISIONS_NAME, DecisionOutlet
    from bci_online.streams.source import open_stream

    trials = []
    with threadpool_limits(1):  # as for files, so that every sum comes out the same
        _ = task.model and task.model.decoder  # fitted now, so that no decision waits for it
    with (
        threadpool_limits(1),
        DecisionOutlet((outlet or "").strip() or DECISIONS_NAME) as sender,
        open_stream(name, markers=markers, wait_s=wait_s, notify=stderr.print) as source,
        contextlib.suppress(KeyboardInterrupt),
    ):
        stderr.print(f'Decoding "{name}" until it ends. Ctrl-C stops.')
        hint = threading.Timer(_PATIENCE_S, stderr.print, [_NO_TRIAL_YET])
        hint.start()
        try:
            for trial in decode(source, task, stderr.print):
                if trial.decision is not None:
                    sender.send(vars(trial))
                hint.cancel()
                trials.append(trial)
                show(_line(trial, task))
        finally:
            hint.cancel()
    return trials


def _line(trial: "Decoded", task: "Task") -> str:
    width = max(map(len, task.targets.markers))
    start = f"{trial.onset_s:9.2f} s  {trial.marker:<{width}} ->"
    if trial.decision is None:
        return f"{start} no decision: the EEG is flat"
    wrong = trial.marker in task.answers and trial.marker != trial.decision
    return f"{start} {trial.decision:<{width}}  {trial.probability:4.0%}" + "  wrong" * wrong


def _summary(score: "Score", trials: int) -> str:
    unscored = f"{trials - score.scored} rest trial(s) are not scored; --rest makes rest an answer."
    if score.accuracy is None:
        return unscored
    low, high = score.interval
    return (
        f"Accuracy {score.accuracy:.1%} of {score.scored} trials (95% interval {low:.0%} to "
        f"{high:.0%}). ITR {score.itr_bits_per_min:.1f} bit/min, for {score.mean_window_s:.2f} s "
        f"of EEG and {score.gaze_shift_s:g} s to shift the gaze."
    ) + f"\n{unscored}" * (score.scored < trials)
