"""The ``state`` commands that measure how well states are recognised."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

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
from bci_online.states.names import Feature, Kind, Numbers, Smoothing

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions
    from bci_online.states.dataset import Example
    from bci_online.states.scores import Permutation, Scores

app = typer.Typer()

FoldsOption = Annotated[
    int | None, typer.Option(min=2, help="Test several groups at a time, in this many folds.")
]
KindsOption = Annotated[
    list[Kind] | None,
    typer.Option("--classifier", case_sensitive=False, help="Score only this one; may repeat."),
]


@app.command()
@reads_recordings
def evaluate(
    context: typer.Context,
    sources: SourcesArgument,
    reading: "ReadOptions",
    classifiers: KindsOption = None,
    folds: FoldsOption = None,
    report: Annotated[
        Path | None, typer.Option(metavar="X.html", help="Also compare bands, features and caps.")
    ] = None,
    permutations: Annotated[
        int, typer.Option(min=0, max=10_000, help="Retrain on this many shuffles of the labels.")
    ] = 0,
    own_seconds: Annotated[
        int | None, typer.Option(min=1, help="Also train on this much of each tested label.")
    ] = None,
    rating: RatingOption = None,
    numbers: NumbersOption = Numbers.AUTO,
    markers: MarkersOption = None,
    trial_s: TrialOption = None,
    feature: FeatureOption = Feature.DE,
    smoothing: SmoothingOption = Smoothing.CAUSAL,
    normalise: NormaliseFlag = True,
    fluctuations: FluctuationsFlag = True,
    keep_artefacts: KeepFlag = False,
    cap: CapOption = None,
    targets: ReadingTargetsOption = None,
    seed: SeedOption = 0,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare classifiers, leaving out each group, or one person's trials."""
    from bci_online.states import evaluation
    from bci_online.states.breakdown import break_down
    from bci_online.states.caps import cap_chooser
    from bci_online.states.dataset import window_counts
    from bci_online.states.folds import split
    from bci_online.states.method import Method

    if report:
        from bci_online.views.report import state as page

        page.check_report_path(report)
    use_workers(context, jobs, scheduler)
    labelling = labelling_of(rating, numbers, markers, trial_s)
    loaded = load(sources, labelling, with_targets(reading, targets), feature, keep_artefacts)
    examples, kinds = loaded.examples, classifiers or evaluation.COMPARED
    method = Method(feature, smoothing, normalise, fluctuations)
    channels, first = examples[0].windows.channels, kinds[0]
    chooser = cap_chooser(cap, channels) if cap else None

    def shuffled_score(shuffled: Sequence["Example"]) -> float:
        stderr.print("Testing shuffled labels")
        parts = split(shuffled, folds, own_seconds)
        return evaluation.evaluate(*parts, [first], method, cap=chooser, seed=seed)[first].mean

    with stderr.status("Evaluating"):
        pieces, parts = split(examples, folds, own_seconds)
        results = evaluation.evaluate(
            pieces, parts, kinds, method, cap=chooser, seed=seed, notify=stderr.print
        )
        scores = results[first]
        chance = scores.permutation()
        if permutations:
            chance = evaluation.retrained_permutation(
                examples, shuffled_score, scores.mean, permutations, seed
            )
        notes, counts = evaluation.caveats(parts, results, method), window_counts(examples)
        if cap:
            notes.append(f"The classifiers were compared on the cap {cap}.")
        if report:
            named = first if classifiers else None
            found = break_down(examples, method, named, seed=seed, notify=stderr.print)
            findings = page.StateFindings(
                results, chance, counts, channels, loaded.warnings, notes, loaded.simulated
            )
            page.write_state_report(findings, found, report)
    if as_json:
        models = {kind.value: result.facts() for kind, result in results.items()}
        facts = {"classifier": first, "classes": list(counts), "chance": scores.chance}
        facts |= {"permutation": asdict(chance), "report": report and str(report)}
        facts |= {"models": models, "windows": counts, "notes": notes + loaded.warnings}
        print_json(models[first] | facts | loaded.facts())
        return
    show_counts(counts)
    _show("Classifier", {_title(kind): result for kind, result in results.items()})
    stdout.print("\n".join(["", *_verdict(_title(first), scores, chance), *notes]))
    loaded.warn()
    if report:
        stdout.print(f"Wrote {report}")


@app.command()
@reads_recordings
def caps(
    context: typer.Context,
    sources: SourcesArgument,
    reading: "ReadOptions",
    sizes: Annotated[
        list[int] | None, typer.Option("--size", min=1, help="A cap size to search; may repeat.")
    ] = None,
    classifier: Annotated[Kind, typer.Option(case_sensitive=False)] = Kind.SVM,
    folds: FoldsOption = None,
    rating: RatingOption = None,
    numbers: NumbersOption = Numbers.AUTO,
    markers: MarkersOption = None,
    trial_s: TrialOption = None,
    targets: ReadingTargetsOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Score the paper's reduced caps and the best caps for these recordings."""
    from bci_online.states.caps import compare_caps
    from bci_online.states.evaluation import EACH_ALONE

    use_workers(context, jobs, scheduler)
    labelling = labelling_of(rating, numbers, markers, trial_s)
    loaded = load(sources, labelling, with_targets(reading, targets))
    results, channels, notes = compare_caps(loaded.examples, classifier, sizes, folds, stderr.print)
    notes.append(EACH_ALONE)
    if as_json:
        table = {name: results[name].facts() | {"channels": channels[name]} for name in results}
        print_json({"classifier": classifier, "caps": table, "notes": notes} | loaded.facts())
        return
    _show("Cap", results)
    del channels["all"]
    stdout.print("".join(f"\n{name}: {' '.join(own)}" for name, own in channels.items()))
    stdout.print("\n".join(["", *notes]))
    loaded.warn()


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


def _title(kind: Kind) -> str:
    return "dbn (default)" if kind == Kind.DBN else kind.value


def _show(heading: str, results: Mapping[str, "Scores"]) -> None:
    table = Table(heading, "Balanced accuracy", "95% interval", "Joined", box=None)
    for name, scores in results.items():
        interval = " to ".join(f"{end:.1%}" for end in scores.interval)
        table.add_row(name, f"{scores.mean:.1%}", interval, f"{scores.joined_mean:.1%}")
    table.pad_edge = False
    stdout.print(table)


def _verdict(title: str, scores: "Scores", chance: "Permutation") -> list[str]:
    by_group = ", ".join(f"{group} {score:.0%}" for group, score in scores.groups.items())
    lines = [
        f"{title} by group: {by_group}.",
        f"Chance is {chance.mean:.0%}: with the trials' labels shuffled, 95% of {chance.shuffles} "
        f"scores are at most {chance.threshold:.0%}, and p = {chance.p:.2g}.",
    ]
    if not chance.retrained:
        lines[-1] += " For the stricter test, which retrains, give --permutations 99."
    if rated := scores.ratings:
        fit = "" if rated["correlation"] is None else f", and r = {rated['correlation']:.2f}"
        lines.append(
            f"A trial's rating is missed by {rated['mean_error']:.2f} on average, against "
            f"{rated['guessing_error']:.2f} for guessing the mean{fit}."
        )
    return lines
