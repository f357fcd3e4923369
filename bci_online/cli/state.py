"""The ``state`` commands: emotion and mental state from EEG."""

import contextlib
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bci_online.cli import state_scores
from bci_online.cli.options import (
    EegOption,
    JobsOption,
    JsonFlag,
    LabNetworkFlag,
    SeedOption,
    use_workers,
)
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.cli.state_scores import (
    CapOption,
    FeatureOption,
    KeepFlag,
    LabelsArgument,
    NormaliseFlag,
    SmoothingOption,
    UnitOption,
)
from bci_online.errors import UserError
from bci_online.files import refuse_existing, save_arrays
from bci_online.states.names import Feature, Kind, Smoothing

if TYPE_CHECKING:
    from bci_online.recordings.recording import Recording
    from bci_online.states.live import Estimate

app = typer.Typer(help="Recognise emotion or mental state.", no_args_is_help=True)

STATES_STREAM = "bci-online-states"
_PICTURES = (".png", ".pdf", ".svg")


@app.command()
def features(
    file: Annotated[Path, typer.Argument(help="A recording.")],
    out: Annotated[Path, typer.Option(metavar="X.npz", help="The new file of arrays.")],
    smoothing: SmoothingOption = Smoothing.NONE,
    unit: UnitOption = None,
    eeg: EegOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write DE, PSD, DASM, RASM and DCAU for each second of a recording."""
    from bci_online.states.arrays import feature_arrays
    from bci_online.states.windows import all_windows

    refuse_existing(out)
    with stderr.status("Computing features"):
        windows = all_windows(_read(file, eeg), unit, stderr.print)
        arrays = feature_arrays(windows, smoothing)
    save_arrays(out, arrays)
    shapes = {feature.value: arrays[feature].shape for feature in Feature}
    missing = {name: arrays[f"{name}_missing"].tolist() for name in ("dasm", "dcau")}
    rejected = Counter(arrays["reason"][arrays["rejected"]].tolist())
    if as_json:
        facts = {"out": str(out), "windows": len(windows), "shapes": shapes}
        print_json(facts | {"rejected": rejected, "missing_pairs": missing})
        return
    stdout.print(f"Wrote {out}: " + ", ".join(f"{name} {shape}" for name, shape in shapes.items()))
    reasons = "".join(f", {count} {reason}" for reason, count in rejected.items())
    stdout.print(f"Flagged as rejected: {rejected.total()} of {len(windows)} seconds{reasons}.")
    for name, pairs in missing.items():
        if pairs:
            stdout.print(f"{name.upper()} pairs that this cap lacks: {' '.join(pairs)}")


@app.command()
def train(
    context: typer.Context,
    labels: LabelsArgument,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new model file.")],
    classifier: Annotated[Kind, typer.Option(case_sensitive=False)] = Kind.AUTO,
    maps: Annotated[
        Path | None, typer.Option(metavar="X.png", help="Draw the critical bands and channels.")
    ] = None,
    feature: FeatureOption = Feature.DE,
    smoothing: SmoothingOption = Smoothing.CAUSAL,
    normalise: NormaliseFlag = True,
    keep_artefacts: KeepFlag = False,
    cap: CapOption = None,
    unit: UnitOption = None,
    eeg: EegOption = None,
    seed: SeedOption = 0,
    jobs: JobsOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Fit a state model to labelled recordings."""
    from bci_online.states import caps, dataset
    from bci_online.states.method import Method
    from bci_online.states.training import Trainer

    refuse_existing(out)
    if maps:
        refuse_existing(maps)
        if classifier == Kind.KNN or maps.suffix.lower() not in _PICTURES or maps == out:
            raise UserError("--maps needs its own .png, .pdf or .svg, and any classifier but knn.")
    use_workers(context, jobs, None)
    examples = state_scores.load(labels, unit, eeg, keep_artefacts, feature)
    with stderr.status("Training"):
        if cap:
            chosen = caps.cap_chooser(cap, examples[0].windows.channels)(examples)
            examples = dataset.with_channels(examples, chosen)
        model = Trainer(examples, Method(feature, smoothing, normalise), seed).model(classifier)
    model.save(out)
    weights = caps.importance(model)
    if maps and weights is not None:
        from bci_online.states.maps import draw_importance

        title = f"{', '.join(model.classes)}: first-layer weights ({model.kind}, {feature.upper()})"
        draw_importance(weights, model.channels, title, maps)
    critical = {} if weights is None else caps.ranking(weights, model.channels)
    counts = dataset.window_counts(examples)
    if as_json:
        facts = {"out": str(out), "classifier": model.kind, "settings": model.settings}
        facts |= {"classes": model.classes, "channels": model.channels, "windows": counts}
        print_json(facts | {"adaptation": model.adaptation, "critical": critical})
        return
    state_scores.show_counts(counts)
    for what, names in critical.items():
        stdout.print(f"Critical {what}, strongest first: {', '.join(names[:12])}")
    stdout.print(f"Wrote {out}: {model.kind} on {len(model.channels)} electrodes.")
    stdout.print(f"To learn how well it does on a new group: bci-online state evaluate {labels}")


@app.command()
def decode(
    model_path: Annotated[Path, typer.Option("--model", help="From state train.")],
    file: Annotated[Path | None, typer.Argument(help="A recording.")] = None,
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="A live LSL stream, in place of a file.")
    ] = None,
    outlet: Annotated[str, typer.Option(help="The LSL stream of live estimates.")] = STATES_STREAM,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the stream.")] = 60,
    unit: UnitOption = None,
    eeg: EegOption = None,
    as_json: JsonFlag = False,
    _: LabNetworkFlag = False,
) -> None:
    """Estimate the state once a second, in a recording or live until the stream ends."""
    from bci_online.states.live import estimates
    from bci_online.states.model import load_model

    if (file is None) == (stream is None):
        raise UserError("Give either a recording or --stream NAME.")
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
            results = estimates(_read(file, eeg), model, unit, stderr.print)
        else:
            from bci_online.streams.outlets import DecisionOutlet
            from bci_online.streams.source import open_stream

            sender = stack.enter_context(DecisionOutlet(name=outlet.strip() or STATES_STREAM))
            live = open_stream(str(stream), wait_s=wait, notify=stderr.print, with_markers=False)
            results = estimates(stack.enter_context(live), model, unit, stderr.print)
            stack.enter_context(contextlib.suppress(KeyboardInterrupt))  # ends a live run
        for estimate in results:
            found.append(estimate)
            if sender:
                sender.send(asdict(estimate))
            if sender or not as_json:
                (stderr if as_json else stdout).print(_line(estimate))
    if not found:
        raise UserError("There was under a second of EEG, so there is no estimate.")
    seconds = {name: sum(estimate.label == name for estimate in found) for name in model.classes}
    rejected = sum(estimate.rejected is not None for estimate in found)
    if as_json:
        facts = {"classes": model.classes, "seconds": seconds, "rejected": rejected}
        print_json(facts | {"estimates": [asdict(estimate) for estimate in found]})
    else:
        shares = ", ".join(f"{name} {count} s" for name, count in seconds.items())
        stdout.print(f"\n{shares}. {rejected} rejected second(s) kept the last estimate.")


app.command()(state_scores.evaluate)
app.command()(state_scores.caps)
app.command()(state_scores.seed)


def _read(file: Path, eeg: str | None) -> "Recording":
    from bci_online.recordings.reader import read

    recording = read(file, stream=eeg)
    for note in recording.notes:
        stderr.print(f"{file.name}: {note}")
    return recording


def _line(estimate: "Estimate") -> str:
    label = estimate.label
    state = f"{label} {estimate.probabilities[label]:.2f}" if label else "no estimate yet"
    return f"{estimate.onset_s:8.1f} s  {state}" + (
        f"  ({estimate.rejected})" if estimate.rejected else ""
    )
