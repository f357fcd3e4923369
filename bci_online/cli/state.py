"""The ``state`` commands: emotion and mental state from EEG."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bci_online.cli import state_decode, state_evaluate, state_record
from bci_online.cli.options import (
    JobsOption,
    JsonFlag,
    ReadingTargetsOption,
    SeedOption,
    reads_recordings,
    use_workers,
    with_targets,
)
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.cli.state_decode import read_with_notes
from bci_online.cli.state_options import (
    CapOption,
    FeatureOption,
    FluctuationsFlag,
    KeepFlag,
    NormaliseFlag,
    SmoothingOption,
    show_counts,
)
from bci_online.cli.state_sources import (
    MarkersOption,
    NumbersOption,
    RatingOption,
    SourcesArgument,
    TrialOption,
    labelling_of,
    load,
)
from bci_online.errors import UserError
from bci_online.files import refuse_existing, save_arrays
from bci_online.states.names import Feature, Kind, Numbers, Smoothing

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions

app = typer.Typer(help="Recognise emotion or mental state.", no_args_is_help=True)
app.add_typer(state_record.app)
app.add_typer(state_decode.app)
app.add_typer(state_evaluate.app)

_PICTURES = (".png", ".pdf", ".svg")


@app.command()
@reads_recordings
def features(
    file: Annotated[Path, typer.Argument(help="A recording.")],
    out: Annotated[Path, typer.Option(metavar="X.npz", help="The new file of arrays.")],
    reading: "ReadOptions",
    smoothing: SmoothingOption = Smoothing.NONE,
    targets: ReadingTargetsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write DE, PSD, DASM, RASM and DCAU for each second of a recording."""
    from bci_online.states.arrays import feature_arrays, summary
    from bci_online.states.windows import all_windows

    refuse_existing(out)
    with stderr.status("Computing features"):
        windows = all_windows(
            read_with_notes(file, with_targets(reading, targets)), notify=stderr.print
        )
        arrays = feature_arrays(windows, smoothing)
    save_arrays(out, arrays)
    facts = summary(arrays)
    if as_json:
        print_json({"out": str(out)} | facts)
        return
    shapes, rejected = facts["shapes"], facts["rejected"]
    stdout.print(f"Wrote {out}: " + ", ".join(f"{name} {shape}" for name, shape in shapes.items()))
    reasons = "".join(f", {count} {reason}" for reason, count in rejected.items())
    stdout.print(f"Flagged as rejected: {rejected.total()} of {len(windows)} seconds{reasons}.")
    for name, pairs in facts["missing_pairs"].items():
        if pairs:
            stdout.print(f"{name.upper()} pairs that this cap lacks: {' '.join(pairs)}")


@app.command()
@reads_recordings
def train(
    context: typer.Context,
    sources: SourcesArgument,
    reading: "ReadOptions",
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new model file.")],
    classifier: Annotated[Kind, typer.Option(case_sensitive=False)] = Kind.DBN,
    person: Annotated[
        str | None,
        typer.Option(metavar="GROUP", help="Weigh this group as much as all the others."),
    ] = None,
    rating: RatingOption = None,
    numbers: NumbersOption = Numbers.AUTO,
    markers: MarkersOption = None,
    trial_s: TrialOption = None,
    maps: Annotated[
        Path | None, typer.Option(metavar="X.png", help="Draw the critical bands and channels.")
    ] = None,
    feature: FeatureOption = Feature.DE,
    smoothing: SmoothingOption = Smoothing.CAUSAL,
    normalise: NormaliseFlag = True,
    fluctuations: FluctuationsFlag = True,
    keep_artefacts: KeepFlag = False,
    cap: CapOption = None,
    targets: ReadingTargetsOption = None,
    seed: SeedOption = 0,
    jobs: JobsOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Fit a state model to labelled recordings."""
    from bci_online.states import dataset
    from bci_online.states.caps import cap_chooser, importance, ranking
    from bci_online.states.method import Method
    from bci_online.states.training import Trainer

    refuse_existing(out)
    if maps:
        refuse_existing(maps)
        if classifier == Kind.KNN or maps.suffix.lower() not in _PICTURES or maps == out:
            raise UserError("--maps needs its own .png, .pdf or .svg, and any classifier but knn.")
    use_workers(context, jobs, None)
    labelling = labelling_of(rating, numbers, markers, trial_s)
    loaded = load(sources, labelling, with_targets(reading, targets), feature, keep_artefacts)
    examples, method = loaded.examples, Method(feature, smoothing, normalise, fluctuations)
    with stderr.status("Training"):
        if cap:
            chosen = cap_chooser(cap, examples[0].windows.channels)(examples)
            examples = dataset.with_channels(examples, chosen)
        model = Trainer(examples, method, seed, person).model(classifier)
    model.save(out)
    weights = importance(model)
    if maps and weights is not None:
        from bci_online.states.maps import draw_importance

        title = f"{', '.join(model.classes)}: first-layer weights ({model.kind}, {feature.upper()})"
        draw_importance(weights, model.channels, title, maps)
    critical = {} if weights is None else ranking(weights, model.channels)
    counts = dataset.window_counts(examples)
    if as_json:
        facts: dict[str, object] = {
            "out": str(out),
            "classifier": model.kind,
            "settings": model.settings,
        }
        facts |= {"classes": model.classes, "channels": model.channels, "windows": counts}
        facts |= {"adaptation": model.adaptation, "fluctuations": model.method.fluctuations}
        facts |= {"scale": model.scale and asdict(model.scale), "critical": critical}
        print_json(facts | loaded.facts())
        return
    show_counts(counts)
    for what, names in critical.items():
        stdout.print(f"Critical {what}, strongest first: {', '.join(names[:12])}")
    stdout.print(f"Wrote {out}: {model.kind} on {len(model.channels)} electrodes.")
    stdout.print("To learn how well it does on new EEG, give the same sources to state evaluate.")
    loaded.warn()
