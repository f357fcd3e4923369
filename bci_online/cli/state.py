"""The ``state`` commands: emotion and mental state from EEG."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from bci_online.cli import state_decode, state_record
from bci_online.cli.options import (
    JobsOption,
    JsonFlag,
    ReadingTargetsOption,
    SchedulerOption,
    SeedOption,
    reads_recordings,
    use_workers,
    with_targets,
)
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.cli.state_decode import read_with_notes
from bci_online.errors import UserError
from bci_online.files import refuse_existing, save_arrays
from bci_online.states.names import Feature, Kind, Smoothing

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions
    from bci_online.states.dataset import Example
    from bci_online.states.evaluation import Scores

app = typer.Typer(help="Recognise emotion or mental state.", no_args_is_help=True)
app.add_typer(state_record.app)
app.add_typer(state_decode.app)

_PICTURES = (".png", ".pdf", ".svg")

LabelsArgument = Annotated[
    Path, typer.Argument(metavar="LABELS.csv", help="Columns file, label and group.")
]
FeatureOption = Annotated[Feature, typer.Option(case_sensitive=False)]
SmoothingOption = Annotated[
    Smoothing, typer.Option(case_sensitive=False, help="The smoother looks ahead in time.")
]
NormaliseFlag = Annotated[bool, typer.Option(help="Allow for differences between people.")]
KeepFlag = Annotated[bool, typer.Option("--keep-artefacts", help="Reject only flat seconds.")]
CapOption = Annotated[
    str | None, typer.Option(help="paper4, paper6, paper9, paper12, bestN, or a list: T7,T8.")
]
FoldsOption = Annotated[
    int | None, typer.Option(min=2, help="Test several groups at a time, in this many folds.")
]
KindsOption = Annotated[
    list[Kind] | None,
    typer.Option("--classifier", case_sensitive=False, help="Score only this one; may repeat."),
]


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
    labels: LabelsArgument,
    reading: "ReadOptions",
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
    examples = _load(labels, with_targets(reading, targets), keep_artefacts, feature)
    with stderr.status("Training"):
        if cap:
            chosen = cap_chooser(cap, examples[0].windows.channels)(examples)
            examples = dataset.with_channels(examples, chosen)
        model = Trainer(examples, Method(feature, smoothing, normalise), seed).model(classifier)
    model.save(out)
    weights = importance(model)
    if maps and weights is not None:
        from bci_online.states.maps import draw_importance

        title = f"{', '.join(model.classes)}: first-layer weights ({model.kind}, {feature.upper()})"
        draw_importance(weights, model.channels, title, maps)
    critical = {} if weights is None else ranking(weights, model.channels)
    counts = dataset.window_counts(examples)
    if as_json:
        facts = {"out": str(out), "classifier": model.kind, "settings": model.settings}
        facts |= {"classes": model.classes, "channels": model.channels, "windows": counts}
        print_json(facts | {"adaptation": model.adaptation, "critical": critical})
        return
    _show_counts(counts)
    for what, names in critical.items():
        stdout.print(f"Critical {what}, strongest first: {', '.join(names[:12])}")
    stdout.print(f"Wrote {out}: {model.kind} on {len(model.channels)} electrodes.")
    stdout.print(f"To learn how well it does on a new group: bci-online state evaluate {labels}")


@app.command()
@reads_recordings
def evaluate(
    context: typer.Context,
    labels: LabelsArgument,
    reading: "ReadOptions",
    classifiers: KindsOption = None,
    folds: FoldsOption = None,
    feature: FeatureOption = Feature.DE,
    smoothing: SmoothingOption = Smoothing.CAUSAL,
    normalise: NormaliseFlag = True,
    keep_artefacts: KeepFlag = False,
    cap: CapOption = None,
    targets: ReadingTargetsOption = None,
    seed: SeedOption = 0,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare classifiers, leaving one group out."""
    from bci_online.states import evaluation
    from bci_online.states.caps import cap_chooser
    from bci_online.states.dataset import window_counts
    from bci_online.states.method import Method

    use_workers(context, jobs, scheduler)
    examples = _load(labels, with_targets(reading, targets), keep_artefacts, feature)
    method = Method(feature, smoothing, normalise)
    with stderr.status("Evaluating"):
        results = evaluation.evaluate(
            examples,
            evaluation.group_folds(examples, folds),
            classifiers or list(Kind),
            method,
            cap=cap_chooser(cap, examples[0].windows.channels) if cap else None,
            seed=seed,
            notify=stderr.print,
        )
    first, scores = next(iter(results.items()))
    notes, counts = evaluation.caveats(examples, results, method), window_counts(examples)
    if as_json:
        models = {kind.value: result.facts() for kind, result in results.items()}
        facts = {"classifier": first, "classes": list(counts), "chance": scores.chance}
        print_json(scores.facts() | facts | {"models": models, "windows": counts, "notes": notes})
        return
    _show_counts(counts)
    _show("Classifier", {_title(kind): result for kind, result in results.items()})
    by_group = ", ".join(f"{group} {score:.0%}" for group, score in scores.continuous.items())
    stdout.print(f"\n{_title(first)} by group: {by_group}. Chance is {scores.chance:.0%}.")
    stdout.print("\n".join(notes))


@app.command()
@reads_recordings
def caps(
    context: typer.Context,
    labels: LabelsArgument,
    reading: "ReadOptions",
    sizes: Annotated[
        list[int] | None, typer.Option("--size", min=1, help="A cap size to search; may repeat.")
    ] = None,
    classifier: Annotated[Kind, typer.Option(case_sensitive=False)] = Kind.SVM,
    folds: FoldsOption = None,
    targets: ReadingTargetsOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Score the paper's reduced caps and the best caps for these recordings."""
    from bci_online.states.caps import compare_caps

    use_workers(context, jobs, scheduler)
    examples = _load(labels, with_targets(reading, targets), False, Feature.DE)
    results, channels, notes = compare_caps(examples, classifier, sizes, folds, stderr.print)
    if as_json:
        table = {name: results[name].facts() | {"channels": channels[name]} for name in results}
        print_json({"classifier": classifier, "caps": table, "notes": notes})
        return
    _show("Cap", results)
    del channels["all"]
    stdout.print("".join(f"\n{name}: {' '.join(own)}" for name, own in channels.items()))
    stdout.print("\n".join(["", *notes]))


@app.command()
def seed(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="SEED's Preprocessed_EEG or ExtractedFeatures.")],
    classifiers: KindsOption = None,
    feature: FeatureOption = Feature.DE,
    cap: CapOption = None,
    causal: Annotated[bool, typer.Option("--causal", help="Smooth as live use would.")] = False,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the paper's protocol on SEED: in each recording, nine clips train and six test."""
    from bci_online.states.caps import cap_chooser
    from bci_online.states.seed import CHANNELS, paper_protocol, recordings

    kinds = classifiers or [kind for kind in Kind if kind != Kind.AUTO]
    chooser = cap_chooser(cap, CHANNELS) if cap else None
    files = recordings(folder)
    use_workers(context, jobs, scheduler)
    facts = paper_protocol(files, kinds, feature, causal=causal, cap=chooser, notify=stderr.print)
    if as_json:
        print_json(facts)
        return
    for name, result in facts["models"].items():
        stdout.print(f"{name:<9} {result['accuracy']:.2%}, SD {result['sd']:.2%}")
    stdout.print(f"Accuracy over {len(files)} recordings. {' '.join(facts['notes'])}")


def _load(
    labels: Path, reading: "ReadOptions", keep_artefacts: bool, feature: Feature
) -> list["Example"]:
    """A table's recordings, with progress and any missing pairs on standard error."""
    from bci_online.states.dataset import load_examples, unrejected
    from bci_online.states.method import pairs_for

    with stderr.status("Reading"):
        examples = load_examples(labels, options=reading, notify=stderr.print)
    if (pairs := pairs_for(feature, examples[0].windows.channels)) and pairs.missing:
        stderr.print(f"{feature.upper()} pairs that this cap lacks: {' '.join(pairs.missing)}")
    return unrejected(examples) if keep_artefacts else examples


def _show_counts(counts: dict[str, dict[str, int]]) -> None:
    """How many seconds each label has, and how many were rejected and why."""
    for label, count in counts.items():
        reasons = [f"{n} {why}" for why, n in count.items() if why not in ("windows", "rejected")]
        detail = f" ({', '.join(reasons)})" if reasons else ""
        stdout.print(f"{label}: {count['windows']} s, {count['rejected']} rejected{detail}")
    stdout.print()


def _title(kind: Kind) -> str:
    return "auto (default)" if kind == Kind.AUTO else kind.value


def _show(heading: str, results: dict[str, "Scores"]) -> None:
    table = Table(heading, "Balanced accuracy", "Standard error", "Restarted", box=None)
    for name, scores in results.items():
        figures = scores.mean, scores.standard_error or 0, scores.restarted_mean
        table.add_row(name, *(f"{figure:.1%}" for figure in figures))
    table.pad_edge = False
    stdout.print(table)
