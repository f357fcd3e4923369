"""Whether the labels can be told from the time in the session, with no EEG at all."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

from bci_online.states.dataset import Example

_TOO_WELL = 0.7  # of the way from chance to perfect; alternating two labels twice gives 0.5


def time_alone(examples: Sequence[Example]) -> float | None:
    """The best balanced accuracy from cutting every session alike, into one part for each label.

    A group's files count in the order given. None if no group has two labels.
    """
    times, labels = [], []
    for group in dict.fromkeys(example.group for example in examples):
        trials = [example for example in examples if example.group == group]
        files = [trial.file or number for number, trial in enumerate(trials)]
        places = [
            (files.index(f), t.windows.onsets_s[0]) for f, t in zip(files, trials, strict=True)
        ]
        trials = [trials[at] for at in sorted(range(len(trials)), key=places.__getitem__)]
        if len({trial.label for trial in trials}) > 1:
            labels.append(np.repeat([t.label for t in trials], [len(t.windows) for t in trials]))
            times.append(np.linspace(0, 1, len(labels[-1])))
    if not times:
        return None
    x, y = np.concatenate(times)[:, None], np.concatenate(labels)
    tree = DecisionTreeClassifier(
        max_leaf_nodes=len(set(y)), class_weight="balanced", random_state=0
    )
    return float(balanced_accuracy_score(y, tree.fit(x, y).predict(x)))


def time_warning(examples: Sequence[Example]) -> str | None:
    """What to tell a user whose labels are confounded with time."""
    score, chance = time_alone(examples), 1 / len({example.label for example in examples})
    if score is None or score < chance + _TOO_WELL * (1 - chance):
        return None
    return (
        f"The labels are confounded with time: in the order given, time in the session alone "
        f"scores {score:.0%}. A model may learn drift or fatigue in place of the state, and no "
        "test on these recordings can tell. Alternate the labels, or vary their order "
        "between people."
    )
