"""The ``state decode`` command."""

import contextlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bci_online.cli.options import (
    JsonFlag,
    LabNetworkFlag,
    ReadingTargetsOption,
    reads_recordings,
    refuse_unused,
    with_targets,
)
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError
from bci_online.states.names import Smoothing

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions
    from bci_online.recordings.recording import Recording
    from bci_online.states.live import StateEstimate

app = typer.Typer()

STATES_STREAM = "bci-online-states"


@app.command()
@reads_recordings
def decode(
    model_path: Annotated[Path, typer.Option("--model", help="From state train.")],
    reading: "ReadOptions",
    file: Annotated[Path | None, typer.Argument(help="A recording.")] = None,
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="A live LSL stream, in place of a file.")
    ] = None,
    outlet: Annotated[str, typer.Option(help="The LSL stream of live estimates.")] = STATES_STREAM,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the stream.")] = 60,
    targets: ReadingTargetsOption = None,
    as_json: JsonFlag = False,
    _: LabNetworkFlag = False,
) -> None:
    """Estimate the state once a second, in a recording or live until the stream ends."""
    from bci_online.states.live import estimates, tally
    from bci_online.states.model import load_model

    if (file is None) == (stream is None):
        raise UserError("Give either a recording or --stream NAME.")
    if file is None:
        refuse_unused(reading, "unit")
    reading = with_targets(reading, targets)
    model = load_model(model_path)
    if model.method.smoothing == Smoothing.SMOOTHER:
        if stream:
            stderr.print("The smoother looks ahead, so live it gives way to the causal filter.")
            model = replace(model, method=replace(model.method, smoothing=Smoothing.CAUSAL))
        else:
            stderr.print("This model's smoother looks ahead, which live use cannot.")
    found = []
    with contextlib.ExitStack() as stack:
        sender = None
        if file is not None:
            if as_json:
                stack.enter_context(stderr.status("Decoding"))
            results = estimates(read_with_notes(file, reading), model, None, stderr.print)
        else:
            from bci_online.streams.outlets import DecisionOutlet
            from bci_online.streams.source import open_stream

            sender = stack.enter_context(DecisionOutlet(name=outlet.strip() or STATES_STREAM))
            live = open_stream(str(stream), wait_s=wait, notify=stderr.print, with_markers=False)
            results = estimates(stack.enter_context(live), model, reading.unit, stderr.print)
            stack.enter_context(contextlib.suppress(KeyboardInterrupt))  # ends a live run
        for estimate in results:
            found.append(estimate)
            if sender:
                sender.send(asdict(estimate))
            if sender or not as_json:
                (stderr if as_json else stdout).print(_line(estimate))
    seconds, rejected = tally(found, model.classes)
    if as_json:
        facts = {"classes": model.classes, "seconds": seconds, "rejected": rejected}
        print_json(facts | {"estimates": [asdict(estimate) for estimate in found]})
    else:
        shares = ", ".join(f"{name} {count} s" for name, count in seconds.items())
        stdout.print(f"\n{shares}. {rejected} rejected second(s) kept the last estimate.")


def read_with_notes(file: Path, reading: "ReadOptions") -> "Recording":
    """A recording, with the reader's notes on standard error."""
    from bci_online.recordings.reader import read

    recording = read(file, options=reading)
    for note in recording.notes:
        stderr.print(f"{file.name}: {note}")
    return recording


def _line(estimate: "StateEstimate") -> str:
    label = estimate.label
    state = f"{label} {estimate.probabilities[label]:.2f}" if label else "no estimate yet"
    return f"{estimate.onset_s:8.1f} s  {state}" + (
        f"  ({estimate.rejected})" if estimate.rejected else ""
    )
