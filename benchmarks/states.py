"""Accuracy of state recognition on EEGMAT: rest against mental arithmetic, in unseen people.

    BCI_ONLINE_DATA=... python -m benchmarks.states [MAPS.png]

Six folds by person (number % 6). The design was chosen on the even-numbered people, so the
odd-numbered ones are also reported alone.
"""

import os
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bci_online.states.caps import importance
from bci_online.states.dataset import Example
from bci_online.states.evaluation import Scores, evaluate, group_folds
from bci_online.states.maps import draw_importance
from bci_online.states.method import Method
from bci_online.states.names import Feature, Kind, Smoothing
from bci_online.states.training import Trainer
from bci_online.states.windows import Windows

LABELS = ("rest", "arithmetic")


def people(data: dict[str, np.ndarray], labels: tuple[str, ...] = LABELS) -> list[Example]:
    """Each person's recordings, in the order of ``labels``."""
    examples = []
    for person in np.unique(data["subject"]):
        for label in labels:
            entropy = data["de"][(data["subject"] == person) & (data["label"] == label)]
            windows = Windows.from_entropy(data["channels"].tolist(), entropy)
            examples.append(Example(f"{person} {label}", label, str(person), windows))
    return examples


def placebo(examples: list[Example]) -> list[Example]:
    """Rest alone, with its last minute given the other label: only time tells them apart."""
    parts = (("early", slice(-60)), ("late", slice(-60, None)))
    rests = [example for example in examples if example.label == "rest"]
    return [Example(e.name, name, e.group, e.windows[part]) for e in rests for name, part in parts]


def plain_logistic(data: dict[str, np.ndarray]) -> dict[str, float]:
    """scikit-learn's logistic regression as it comes, on single seconds of DE."""
    x, y, person = data["de"].reshape(len(data["de"]), -1), data["label"], data["subject"]
    scores = {}
    for fold in range(6):
        model = LogisticRegression(class_weight="balanced", max_iter=1000)
        model = make_pipeline(StandardScaler(), model)
        model.fit(x[person % 6 != fold], y[person % 6 != fold])
        for one in np.unique(person[person % 6 == fold]):
            rows = person == one
            scores[str(one)] = balanced_accuracy_score(y[rows], model.predict(x[rows]))
    return scores


def row(name: str, scores: Scores) -> None:
    odd = np.mean([score for person, score in scores.continuous.items() if int(person) % 2])
    restarted = f"{100 * scores.restarted_mean:.1f}" if scores.restarted else ""
    figures = f"{100 * scores.mean:.1f} ± {100 * (scores.standard_error or 0):.1f}"
    print(f"| {name} | {figures} | {100 * odd:.1f} | {restarted} |", flush=True)


def main() -> None:
    folder = Path(os.environ["BCI_ONLINE_DATA"])
    with np.load(folder / "states" / "eegmat_de_24_people.npz") as file:
        data = dict(file)
    examples = people(data)
    folds = group_folds(examples, 6)
    print("| Model | All 24 | Odd-numbered 12 | Restarted |\n|---|---|---|---|")
    results = evaluate(examples, folds, list(Kind), Method())
    for kind, scores in results.items():
        row(kind.value, scores)
    variants = {
        "arithmetic before rest": (people(data, LABELS[::-1]), Method()),
        "no normalisation": (examples, Method(normalise=False)),
        "no smoothing": (examples, Method(smoothing=Smoothing.NONE)),
        "smoother (not causal)": (examples, Method(smoothing=Smoothing.SMOOTHER)),
        **{f.upper(): (examples, Method(f)) for f in Feature if f != Feature.DE},
        "placebo labels": (placebo(examples), Method()),
    }
    for name, (used, method) in variants.items():
        row(f"logistic, {name}", evaluate(used, folds, [Kind.LOGISTIC], method)[Kind.LOGISTIC])
    row("untuned logistic regression on single seconds", Scores(np.zeros(0), plain_logistic(data)))
    if sys.argv[1:]:
        model = Trainer(examples, Method()).model()
        weights = importance(model)
        assert weights is not None
        title = f"Rest against mental arithmetic, 24 people ({model.kind}, DE)"
        draw_importance(weights, model.channels, title, Path(sys.argv[1]))


if __name__ == "__main__":
    main()
