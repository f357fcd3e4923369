"""Accuracy of state recognition on EEGMAT: rest against mental arithmetic, in unseen people.

    BCI_ONLINE_DATA=... python -m benchmarks.states [PART...] [--jobs N] [--maps MAPS.png]

The design was chosen on the scores of the even-numbered people, so the odd-numbered ones are also
reported alone.
"""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

from bci_online.jobs import workers
from bci_online.states.caps import importance
from bci_online.states.dataset import Example
from bci_online.states.evaluation import COMPARED, evaluate, retrained_permutation
from bci_online.states.folds import Fold, group_folds, split
from bci_online.states.maps import draw_importance
from bci_online.states.method import Method
from bci_online.states.names import Kind
from bci_online.states.scores import Scores
from bci_online.states.training import Trainer
from bci_online.states.windows import Windows

LABELS = ("rest", "arithmetic")
RIVALS = (Kind.DBN, Kind.LOGISTIC, Kind.SVM)
OWN_S = 20


def people(folder: Path) -> list[Example]:
    """Each person's two recordings, in the order in which they were made."""
    with np.load(folder / "states" / "eegmat_de_24_people.npz") as file:
        data = dict(file)
    examples = []
    for person in np.unique(data["subject"]):
        for label in LABELS:
            entropy = data["de"][(data["subject"] == person) & (data["label"] == label)]
            windows = Windows.from_entropy(data["channels"].tolist(), entropy)
            examples.append(Example(f"{person} {label}", label, str(person), windows))
    return examples


def placebo(examples: list[Example]) -> list[Example]:
    """Rest alone, with its last minute given the other label: only time tells them apart."""
    parts = (("early", slice(-60)), ("late", slice(-60, None)))
    rests = [example for example in examples if example.label == "rest"]
    return [Example(e.name, name, e.group, e.windows[part]) for e in rests for name, part in parts]


def with_rest(examples: list[Example], part: slice) -> list[Example]:
    """With only this part of each rest."""
    return [replace(e, windows=e.windows[part]) if e.label == "rest" else e for e in examples]


def head(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def row(name: str, *cells: float | str) -> None:
    texts = (cell if isinstance(cell, str) else f"{100 * cell:.1f}" for cell in cells)
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def spread(mean: float, low: float, high: float) -> str:
    return f"{100 * mean:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def by_person(scores: Scores) -> np.ndarray:
    groups = scores.groups
    return np.array([groups[name] for name in sorted(groups, key=int)])


def classifiers(examples: list[Example]) -> None:
    """Leaving one person out."""
    results = evaluate(examples, group_folds(examples), COMPARED, Method())
    head("Classifier", "All 24", "Design 12", "Held-out 12", "Joined", "DBN's lead")
    for kind, scores in results.items():
        own, lead = by_person(scores), ""
        if kind != Kind.DBN:
            gains = by_person(results[Kind.DBN]) - own
            lead = spread(gains.mean(), *stats.ttest_1samp(gains, 0).confidence_interval())
        overall = spread(scores.mean, *scores.interval)
        row(kind, overall, own[::2].mean(), own[1::2].mean(), scores.joined_mean, lead)
    print(f"\n{results[Kind.DBN].permutation()}")


def variants(examples: list[Example]) -> None:
    """One change at a time, in six folds."""
    changes = {
        "None": (examples, Method()),
        "Files in reverse order": (examples[::-1], Method()),
        "Only the first minute of rest": (with_rest(examples, slice(60)), Method()),
        "Only the last minute of rest": (with_rest(examples, slice(-60, None)), Method()),
        "Placebo: early against late rest": (placebo(examples), Method()),
        "`--no-fluctuations`": (examples, Method(fluctuations=False)),
    }
    head("Change", *RIVALS)
    for name, (used, method) in changes.items():
        results = evaluate(used, group_folds(used, 6), RIVALS, method)
        row(name, *(scores.mean for scores in results.values()))


def few(examples: list[Example]) -> None:
    """Trained on a few people, drawn six times, and tested on all the others."""
    head("People to learn from", "dbn", "logistic", "dbn, `--no-fluctuations`")
    groups, random = np.array([example.group for example in examples]), np.random.default_rng(0)
    for count in (2, 5, 10):
        drawn = (np.isin(groups, random.choice(np.unique(groups), count, False)) for _ in range(6))
        scores = []
        for own in drawn:
            train, test = (tuple(np.flatnonzero(side).tolist()) for side in (own, ~own))
            folds, plain = [Fold("the others", train, test)], Method(fluctuations=False)
            usual = evaluate(examples, folds, (Kind.DBN, Kind.LOGISTIC), Method())
            found = *usual.values(), *evaluate(examples, folds, (Kind.DBN,), plain).values()
            scores.append([one.mean for one in found])
        row(str(count), *np.mean(scores, axis=0))


def paper(examples: list[Example]) -> None:
    """The paper's network on the paper's features, in six folds."""
    plain = Method(normalise=False, fluctuations=False)
    scores = evaluate(examples, group_folds(examples, 6), [Kind.PAPER], plain)[Kind.PAPER]
    print(f"\nThe paper's form: {spread(scores.mean, *scores.interval)}")


def own(examples: list[Example]) -> None:
    """With the tested person's first seconds of each state, in the odd-numbered people."""
    pieces, folds = split(examples, own_s=OWN_S)
    head("Training data", *RIVALS)
    for name, wanted in {"Own alone": {True}, "Own and the others'": {True, False}}.items():
        used = [
            replace(
                f, train=tuple(at for at in f.train if (pieces[at].group == f.person) in wanted)
            )
            for f in folds[1::2]
        ]
        row(name, *(scores.mean for scores in evaluate(pieces, used, RIVALS, Method()).values()))


def chance(examples: list[Example]) -> None:
    """Logistic regression in three folds, retrained on each of 19 shuffles."""

    def tested(used: Sequence[Example]) -> Scores:
        return evaluate(used, group_folds(used, 3), [Kind.LOGISTIC], Method())[Kind.LOGISTIC]

    true = tested(examples)
    print(f"\n{true.mean:.3f}, {true.permutation()}")
    print(retrained_permutation(examples, lambda used: tested(used).mean, true.mean, 19))


def maps(examples: list[Example], path: Path) -> None:
    model = Trainer(examples, Method()).model()
    weights = importance(model)
    assert weights is not None
    title = f"Rest against mental arithmetic, 24 people ({model.kind}, DE)"
    draw_importance(weights, model.channels, title, path)


def main() -> None:
    parts = {part.__name__: part for part in (classifiers, variants, few, paper, own, chance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--maps", type=Path, help="only draw the weights, into this file")
    arguments = parser.parse_args()
    examples = people(Path(os.environ["BCI_ONLINE_DATA"]))
    if arguments.maps:
        maps(examples, arguments.maps)
        return
    with workers(arguments.jobs):
        for name in arguments.parts or parts:
            parts[name](examples)


if __name__ == "__main__":
    main()
