"""The ``state decode`` command."""

import contextlib
from collections.abc import Iterator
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
from bci_online.cli.session import ConsoleFlag
from bci_online.errors import UserError
from bci_online.states.names import Smoothing

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions
    from bci_online.recordings.recording import Recording
    from bci_online.states.live import StateEstimate
    from bci_online.states.model import StateModel
    from bci_online.streams.signal import Source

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
    study: Annotated[
        Path | None,
        typer.Option(
            "--study", metavar="STUDY", help="Live, read the amplifier as this study does."
        ),
    ] = None,
    outlet: Annotated[str, typer.Option(help="The LSL stream of live estimates.")] = STATES_STREAM,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the stream.")] = 60,
    targets: ReadingTargetsOption = None,
    console: ConsoleFlag = True,
    as_json: JsonFlag = False,
    _: LabNetworkFlag = False,
) -> None:
    """Estimate the state once a second, in a recording or live until the stream ends."""
    from bci_online.states.live import estimates, tally
    from bci_online.states.model import load_model

    if (file is None) == (stream is None and study is None):
        raise UserError("Give either a recording, or for live EEG --stream NAME or --study STUDY.")
    if file is None:
        refuse_unused(reading, "unit")
    reading = with_targets(reading, targets)
    model = load_model(model_path)
    if model.method.smoothing == Smoothing.SMOOTHER:
        if file is None:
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

            opening = _live(stream, study, wait)
            sender = stack.enter_context(DecisionOutlet(name=outlet.strip() or STATES_STREAM))
            from bci_online.simulation.participant import NAME

            live = stack.enter_context(opening)
            if console:
                results = watched(
                    stack, live, model, reading.unit, virtual=live.info.name.startswith(NAME)
                )
            else:
                results = estimates(live, model, reading.unit, stderr.print)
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


def _live(
    stream: str | None, study_file: Path | None, wait_s: float
) -> "contextlib.AbstractContextManager[Source]":
    """The stream, yet to be opened. A study's choice of network is made at once."""
    if study_file is None:
        from bci_online.streams.source import open_stream

        return open_stream(str(stream), wait_s=wait_s, notify=stderr.print, with_markers=False)
    from bci_online.session.rigs.live import choose_network
    from bci_online.session.state.stream import study_stream
    from bci_online.session.state.study_file import load_study

    choose_network(study := load_study(study_file))
    return study_stream(study, stream, wait_s, stderr.print)


def watched(
    stack: contextlib.ExitStack,
    source: "Source",
    model: "StateModel",
    unit: str | None,
    *,
    virtual: bool,
) -> "Iterator[StateEstimate]":
    """A source's estimates, each also drawn in a console that lasts as long as ``stack``."""
    from bci_online.states.live import estimates
    from bci_online.views.console import serve
    from bci_online.views.state_trace import Watched, trace_controls

    model.check(source.info)
    page = stack.enter_context(serve(controls := trace_controls(), "trace"))
    stderr.print(f"Operator console: {page.url}", style="bold")
    shown = Watched(source, model.classes, page, controls, virtual=virtual)
    for estimate in estimates(shown, model, unit, stderr.print):
        page.post(estimate)
        yield estimate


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
    if (rating := getattr(estimate, "rating", None)) is not None:
        state += f", rating {rating:.1f}"
    return f"{estimate.onset_s:8.1f} s  {state}" + (
        f"  ({estimate.rejected})" if estimate.rejected else ""
    )
