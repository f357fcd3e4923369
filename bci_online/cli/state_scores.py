"""The ``state`` commands that score models, and the options that all ``state`` commands share."""

import statistics
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from bci_online.cli.options import (
    EegOption,
    JobsOption,
    JsonFlag,
    SchedulerOption,
    SeedOption,
    use_workers,
)
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.states.names import Feature, Kind, Smoothing

if TYPE_CHECKING:
    from bci_online.states.dataset import Example
    from bci_online.states.evaluation import Scores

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
UnitOption = Annotated[str | None, typer.Option(help="uV, mV or V, in place of the stated unit.")]
FoldsOption = Annotated[
    int | None, typer.Option(min=2, help="Test several groups at a time, in this many folds.")
]
KindsOption = Annotated[
    list[Kind] | None,
    typer.Option("--classifier", case_sensitive=False, help="Score only this one; may repeat."),
]

_CONTINUOUS = (
    "Each group's recordings ran as one stream, in the table's order, and nothing knew where a "
    'label changes. "Restarted" begins afresh at each recording, so it uses the label boundaries.'
)
_LOOKS_AHEAD = (
    "Each recording was smoothed whole, which uses the future and the label boundaries. "
    "Live use cannot reach these figures."
)


def evaluate(
    context: typer.Context,
    labels: LabelsArgument,
    classifiers: KindsOption = None,
    folds: FoldsOption = None,
    feature: FeatureOption = Feature.DE,
    smoothing: SmoothingOption = Smoothing.CAUSAL,
    normalise: NormaliseFlag = True,
    keep_artefacts: KeepFlag = False,
    cap: CapOption = None,
    unit: UnitOption = None,
    eeg: EegOption = None,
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
    examples = load(labels, unit, eeg, keep_artefacts, feature)
    with stderr.status("Evaluating"):
        results = evaluation.evaluate(
            examples,
            evaluation.group_folds(examples, folds),
            classifiers or list(Kind),
            Method(feature, smoothing, normalise),
            cap=cap_chooser(cap, examples[0].windows.channels) if cap else None,
            seed=seed,
            notify=stderr.print,
        )
    first, scores = next(iter(results.items()))
    notes = [_LOOKS_AHEAD if smoothing == Smoothing.SMOOTHER else _CONTINUOUS]
    best = max(results, key=lambda kind: results[kind].mean)
    if Kind.DBN in results and results[best].mean > results[Kind.DBN].mean:
        notes.append(f"The DBN is not what wins here: {best} scores higher.")
    counts = window_counts(examples)
    if len({(e.group, e.label) for e in examples}) < len(scores.continuous) * len(counts):
        notes.append("Some groups lack a label, and are scored on the labels that they have.")
    if as_json:
        models = {kind.value: _facts(result) for kind, result in results.items()}
        facts = {"classifier": first, "classes": list(counts), "chance": _chance(counts)}
        print_json(_facts(scores) | facts | {"models": models, "windows": counts, "notes": notes})
        return
    show_counts(counts)
    _show("Classifier", {_title(kind): result for kind, result in results.items()})
    by_group = ", ".join(f"{group} {score:.0%}" for group, score in scores.continuous.items())
    stdout.print(f"\n{_title(first)} by group: {by_group}. Chance is {_chance(counts):.0%}.")
    stdout.print("\n".join(notes))


def caps(
    context: typer.Context,
    labels: LabelsArgument,
    sizes: Annotated[
        list[int] | None, typer.Option("--size", min=1, help="A cap size to search; may repeat.")
    ] = None,
    classifier: Annotated[Kind, typer.Option(case_sensitive=False)] = Kind.SVM,
    folds: FoldsOption = None,
    unit: UnitOption = None,
    eeg: EegOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Score the paper's reduced caps and the best caps for these recordings."""
    from bci_online.states import evaluation
    from bci_online.states.caps import PAPER_CAPS, cap_chooser
    from bci_online.states.method import Method

    use_workers(context, jobs, scheduler)
    examples = load(labels, unit, eeg, False, Feature.DE)
    present = examples[0].windows.channels
    lacking = {name: [e for e in cap if e not in present] for name, cap in PAPER_CAPS.items()}
    names = [name for name, missing in lacking.items() if not missing]
    names += [f"best{size}" for size in sizes or [n for n in (4, 6, 9, 12) if n < len(present)]]
    choosers = {"all": None} | {name: cap_chooser(name, present) for name in names}
    split = evaluation.group_folds(examples, folds)
    results, channels = {}, {}
    for name, cap in choosers.items():
        stderr.print(f"Scoring the cap {name}")
        scores = evaluation.evaluate(examples, split, [classifier], Method(), cap=cap)
        results[name], channels[name] = scores[classifier], cap(examples) if cap else present
    notes = [f"{name} needs {', '.join(lack)}." for name, lack in lacking.items() if lack]
    notes.append("A best cap is scored as chosen in each training fold, and listed from all data.")
    if as_json:
        table = {name: _facts(results[name]) | {"channels": channels[name]} for name in results}
        print_json({"classifier": classifier, "caps": table, "notes": [*notes, _CONTINUOUS]})
        return
    _show("Cap", results)
    stdout.print("".join(f"\n{name}: {' '.join(channels[name])}" for name in names))
    stdout.print("\n".join(["", *notes, _CONTINUOUS]))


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
    import numpy as np

    from bci_online.jobs import each
    from bci_online.states.caps import cap_chooser
    from bci_online.states.seed import CHANNELS, paper_protocol, recordings

    kinds = classifiers or [kind for kind in Kind if kind != Kind.AUTO]
    chooser = cap_chooser(cap, CHANNELS) if cap else None
    accuracy: dict[str, dict[str, float]] = {kind: {} for kind in kinds}
    files = recordings(folder)
    use_workers(context, jobs, scheduler)
    score = partial(paper_protocol, kinds=kinds, feature=feature, causal=causal, cap=chooser)
    for number, (file, results) in enumerate(zip(files, each(score, files), strict=True), 1):
        stderr.print(f"Scored {file.name} ({number} of {len(files)})")
        for kind, scores in results.items():
            accuracy[kind][file.stem] = float(np.trace(scores.confusion) / scores.confusion.sum())
    models = {
        kind: {"accuracy": statistics.fmean(by.values()), "sd": statistics.pstdev(by.values())}
        for kind, by in accuracy.items()
    }
    notes = ["Settings were chosen on the training clips alone."] + [_LOOKS_AHEAD] * (not causal)
    if as_json:
        print_json({"models": models, "recordings": accuracy, "notes": notes})
        return
    for name, result in models.items():
        stdout.print(f"{name:<9} {result['accuracy']:.2%}, SD {result['sd']:.2%}")
    stdout.print(f"Accuracy over {len(files)} recordings. {' '.join(notes)}")


def load(
    labels: Path, unit: str | None, eeg: str | None, keep_artefacts: bool, feature: Feature
) -> list["Example"]:
    """A table's recordings, with progress and any missing pairs on standard error."""
    from bci_online.states.dataset import load_examples, unrejected
    from bci_online.states.method import pairs_for

    with stderr.status("Reading"):
        examples = load_examples(labels, unit=unit, stream=eeg, notify=stderr.print)
    if (pairs := pairs_for(feature, examples[0].windows.channels)) and pairs.missing:
        stderr.print(f"{feature.upper()} pairs that this cap lacks: {' '.join(pairs.missing)}")
    return unrejected(examples) if keep_artefacts else examples


def show_counts(counts: dict[str, dict[str, int]]) -> None:
    """How many seconds each label has, and how many were rejected and why."""
    for label, count in counts.items():
        reasons = [f"{n} {why}" for why, n in count.items() if why not in ("windows", "rejected")]
        detail = f" ({', '.join(reasons)})" if reasons else ""
        stdout.print(f"{label}: {count['windows']} s, {count['rejected']} rejected{detail}")
    stdout.print()


def _chance(counts: dict[str, dict[str, int]]) -> float:
    return 1 / len(counts)


def _title(kind: Kind) -> str:
    return "auto (default)" if kind == Kind.AUTO else kind.value


def _facts(scores: "Scores") -> dict[str, Any]:
    return {
        "balanced_accuracy": scores.mean,
        "standard_error": scores.standard_error,
        "restarted_balanced_accuracy": scores.restarted_mean,
        "groups": scores.continuous,
        "confusion": scores.confusion.tolist(),
        "chosen": scores.chosen,
    }


def _show(heading: str, results: dict[str, "Scores"]) -> None:
    table = Table(heading, "Balanced accuracy", "Standard error", "Restarted", box=None)
    for name, scores in results.items():
        figures = scores.mean, scores.standard_error or 0, scores.restarted_mean
        table.add_row(name, *(f"{figure:.1%}" for figure in figures))
    table.pad_edge = False
    stdout.print(table)
