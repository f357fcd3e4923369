"""Scoring state models on groups that they have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bci_online.arrays import IntArray
from bci_online.errors import UserError
from bci_online.jobs import each
from bci_online.states.dataset import Example, with_channels
from bci_online.states.method import Method
from bci_online.states.names import Kind
from bci_online.states.training import Trainer, labelled
from bci_online.states.validation import group_scores, predictions

CapChooser = Callable[[Sequence[Example]], Sequence[str]]
"""From training examples to the electrodes to use."""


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
        return float(np.std(scores, ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else None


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
    """Test on each fold's groups in turn. Every window is scored, also the rejected ones."""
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
        confusion = np.zeros((len(classes), len(classes) + 1), np.int64)
        np.add.at(confusion, (test.labels, guesses[0]), 1)
        continuous, restarted = (
            dict(zip(names, group_scores(guess, test).tolist(), strict=True)) for guess in guesses
        )
        chosen = {"model": model.kind, "adaptation": model.adaptation, **model.settings}
        chosen |= {"channels": model.channels} if cap else {}
        results[kind] = Scores(confusion, continuous, restarted, [chosen])
    return results
