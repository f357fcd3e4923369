"""Scoring state models on groups that they have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import sem
from sklearn.metrics import confusion_matrix

from bci_online.arrays import IntArray
from bci_online.errors import UserError
from bci_online.jobs import each
from bci_online.states.dataset import Example, with_channels
from bci_online.states.method import Method
from bci_online.states.names import Kind, Smoothing
from bci_online.states.training import Trainer, labelled
from bci_online.states.validation import group_scores, predictions

CapChooser = Callable[[Sequence[Example]], Sequence[str]]
"""From training examples to the electrodes to use."""

CONTINUOUS = (
    "Each group's recordings ran as one stream, in the table's order, and nothing knew where a "
    'label changes. "Restarted" begins afresh at each recording, so it uses the label boundaries.'
)
LOOKS_AHEAD = (
    "Each recording was smoothed whole, which uses the future and the label boundaries. "
    "Live use cannot reach these figures."
)


@dataclass
class Scores:
    """One classifier's balanced accuracy by group.

    In ``continuous``, a group's recordings run as one stream, as in live use. In ``restarted``,
    smoothing and adaptation start afresh with each recording, and so know where labels change.
    ``confusion`` counts continuous windows by true class and estimate; its last column is "none".
    """

    confusion: IntArray
    continuous: dict[str, float] = field(default_factory=dict)
    restarted: dict[str, float] = field(default_factory=dict)
    chosen: list[dict[str, object]] = field(default_factory=list)

    @property
    def mean(self) -> float:
        """Over groups."""
        return float(np.mean(list(self.continuous.values())))

    @property
    def restarted_mean(self) -> float:
        """Over groups."""
        return float(np.mean(list(self.restarted.values())))

    @property
    def standard_error(self) -> float | None:
        """Of the mean, where there are several groups."""
        scores = list(self.continuous.values())
        return float(sem(scores)) if len(scores) > 1 else None

    @property
    def accuracy(self) -> float:
        """The share of all windows that were right, with no balancing."""
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing."""
        return 1 / len(self.confusion)

    def facts(self) -> dict[str, Any]:
        """As plain values for JSON."""
        return {
            "balanced_accuracy": self.mean,
            "standard_error": self.standard_error,
            "restarted_balanced_accuracy": self.restarted_mean,
            "groups": self.continuous,
            "confusion": self.confusion.tolist(),
            "chosen": self.chosen,
        }


def group_folds(examples: Sequence[Example], count: int | None = None) -> list[list[str]]:
    """Each group by itself, or the groups dealt in turn into ``count`` folds."""
    groups = list(dict.fromkeys(example.group for example in examples))
    if len(groups) < 2:
        raise UserError(
            f'Every row is in the group "{groups[0]}", so none can be left out for testing. '
            "Use a group for each person, day or run."
        )
    count = min(count or len(groups), len(groups))
    return [groups[fold::count] for fold in range(count)]


def evaluate(
    examples: Sequence[Example],
    folds: Sequence[Sequence[str]],
    kinds: Sequence[Kind],
    method: Method,
    *,
    cap: CapChooser | None = None,
    seed: int = 0,
    notify: Callable[[str], None] = lambda _: None,
) -> dict[Kind, Scores]:
    """Test on each fold's groups in turn. Every window is scored, also the rejected ones.

    Inside ``joblib.parallel_config(backend="dask")`` the folds run on a cluster.

    Args:
        examples: Labelled recordings, with each group's in the order of time.
        folds: The groups that each fold leaves out, as from ``group_folds``.
        kinds: The classifiers to compare.
        method: The feature, smoothing and normalisation.
        cap: Chooses the electrodes from each fold's training examples.
        seed: Of the DBN.
        notify: Is told as each fold ends.
    """
    classes = sorted({example.label for example in examples})
    for fold in folds:
        if lost := set(classes) - {e.label for e in examples if e.group not in fold}:
            raise UserError(
                f'"{min(lost)}" occurs only in the group {", ".join(fold)}, so it cannot be both '
                "learnt and tested. Each label needs at least two groups."
            )
    results = {kind: Scores(np.zeros((len(classes), len(classes) + 1), np.int64)) for kind in kinds}
    parts = each(partial(_test_fold, examples, classes, kinds, method, cap, seed), folds)
    for number, part in enumerate(parts):
        notify(f"Tested on {', '.join(folds[number])} ({number + 1} of {len(folds)})")
        for kind, scores in results.items():
            scores.confusion += part[kind].confusion
            scores.continuous |= part[kind].continuous
            scores.restarted |= part[kind].restarted
            scores.chosen += part[kind].chosen
    return results


def caveats(examples: Sequence[Example], results: dict[Kind, Scores], method: Method) -> list[str]:
    """What a reader of the ``results`` of ``evaluate`` needs to know."""
    notes = [LOOKS_AHEAD if method.smoothing == Smoothing.SMOOTHER else CONTINUOUS]
    best = max(results, key=lambda kind: results[kind].mean)
    if Kind.DBN in results and results[best].mean > results[Kind.DBN].mean:
        notes.append(f"The DBN is not what wins here: {best} scores higher.")
    cells = {(example.group, example.label) for example in examples}
    if len(cells) < len(results[best].continuous) * len(results[best].confusion):
        notes.append("Some groups lack a label, and are scored on the labels that they have.")
    return notes


def _test_fold(
    examples: Sequence[Example],
    classes: Sequence[str],
    kinds: Sequence[Kind],
    method: Method,
    cap: CapChooser | None,
    seed: int,
    fold: Sequence[str],
) -> dict[Kind, Scores]:
    if cap is not None:
        examples = with_channels(examples, cap([e for e in examples if e.group not in fold]))
    trainer = Trainer([example for example in examples if example.group not in fold], method, seed)
    held = [example for example in examples if example.group in fold]
    names = list(dict.fromkeys(example.group for example in held))
    test = labelled(held, classes, method)
    tracks = [test.track(trainer.dynamics, method.smoothing, restart=r) for r in (False, True)]
    results = {}
    for kind in dict.fromkeys(kinds):
        model = trainer.model(kind)
        guesses = [predictions(model.probabilities(track), track) for track in tracks]
        confusion = confusion_matrix(test.labels, guesses[0], labels=[*range(len(classes)), -1])
        continuous, restarted = (
            dict(zip(names, group_scores(guess, test).tolist(), strict=True)) for guess in guesses
        )
        chosen = {"model": model.kind, "adaptation": model.adaptation, **model.settings}
        chosen |= {"channels": model.channels} if cap else {}
        results[kind] = Scores(confusion[:-1], continuous, restarted, [chosen])
    return results
