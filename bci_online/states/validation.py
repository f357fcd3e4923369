"""Feature vectors with labels and groups, how they are split, and how they are scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from bci_online.arrays import BoolArray, FloatArray, IntArray
from bci_online.states.dataset import Example
from bci_online.states.method import Method, vectors
from bci_online.states.names import Smoothing
from bci_online.states.tracking import Track, Tracker, clean_rows

_INNER_FOLDS = 5


@dataclass(frozen=True)
class Labelled:
    """``vectors`` (windows, features), and each window's class, group and trial number.

    ``targets`` (windows, classes) is what a classifier should answer: 1 for the class, or a
    rating's shares. The ``own`` windows are of the person whom the model is for.
    """

    vectors: FloatArray
    labels: IntArray
    groups: IntArray
    trials: IntArray
    targets: FloatArray
    own: BoolArray

    def __getitem__(self, rows: BoolArray | IntArray) -> "Labelled":
        return Labelled(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def clean(self) -> BoolArray:
        """Which windows were not rejected."""
        return clean_rows(self.vectors)

    @property
    def weights(self) -> FloatArray:
        """They sum to 1. Classes count alike, and in each, own windows as much as all others."""
        cells = 2 * self.labels + self.own
        weights = 1 / np.bincount(cells)[cells]
        weights /= np.bincount(self.labels, weights)[self.labels]
        return np.asarray(weights / weights.sum())

    def thinned(self, most: int) -> "Labelled":
        """About ``most`` clean windows at most, evenly spaced, with no class thinned to nothing."""
        data = self[self.clean]
        cells = 2 * data.labels + data.own
        members = [np.flatnonzero(cells == cell) for cell in np.unique(cells)]
        if len(cells) <= most:
            return data
        return data[np.concatenate([r[:: -(-len(r) * len(members) // most)] for r in members])]


def labelled(
    examples: Sequence[Example], classes: Sequence[str], method: Method, person: str | None = None
) -> Labelled:
    """The examples' windows in one table. Those of the group ``person`` are its own."""
    groups = sorted({example.group for example in examples})
    facts = [(classes.index(e.label), groups.index(e.group), i) for i, e in enumerate(examples)]
    labels, numbers, trials = np.repeat(facts, [len(e.windows) for e in examples], axis=0).T
    targets = [
        e.rating.scale.shares(e.rating.value) if e.rating else np.eye(len(classes))[label]
        for e, (label, _, _) in zip(examples, facts, strict=True)
    ]
    own = np.array([example.group == person for example in examples])
    values = np.vstack([vectors(example.windows, method) for example in examples])
    return Labelled(values, labels, numbers, trials, np.array(targets)[trials], own[trials])


def playings(runs: Sequence[Sequence[Example]]) -> list[Sequence[Sequence[Example]]]:
    """The recordings as streams: each alone, and then each group's joined, in both directions.

    Joined streams have the changes of state that live use meets, and favour neither order.
    """
    found = [runs]
    for order in (runs, runs[::-1]):
        streams: dict[str, list[Example]] = {}
        for run in order:
            streams.setdefault(run[0].group, []).extend(run)
        found += [list(streams.values())] * (len(streams) < len(runs))
    return found


def follow(
    runs: Sequence[Sequence[Example]], method: Method, start: Callable[[], Tracker]
) -> dict[int, Track]:
    """A track for each example, by its ``id``. Each run is one stream, as decoding would meet it.

    The smoother, as in the paper, takes each example by itself.
    """
    tracks = {}
    for run in runs:
        tracker = start()
        for example in run:
            if method.smoothing == Smoothing.SMOOTHER:
                tracker = start()
            elif example.lead:
                tracker(vectors(example.lead, method))
            tracks[id(example)] = tracker(vectors(example.windows, method))
    return tracks


def group_scores(
    right: ArrayLike, total: ArrayLike, labels: IntArray, groups: IntArray
) -> FloatArray:
    """Each group's balanced accuracy: the mean recall of the classes that it has.

    The arrays have one entry for each window or trial: how many of its ``total`` windows were
    ``right``, its class and its group.
    """
    shape = groups.max() + 1, labels.max() + 1
    cells = np.ravel_multi_index((groups, labels), shape)
    hits, sizes = (
        np.bincount(cells, np.asarray(n, float), np.prod(shape)).reshape(shape)
        for n in (right, total)
    )
    classes = (sizes > 0).sum(axis=1)
    recalls = (hits / np.maximum(sizes, 1e-12)).sum(axis=1)
    return np.asarray(recalls[classes > 0] / classes[classes > 0])


def inner_folds(data: Labelled) -> list[BoolArray]:
    """Validation masks that each hold every class and leave every class to train on.

    Whole groups are held out where there are enough, or else whole trials, or else one unbroken
    part of each trial.
    """
    return _whole(data, data.groups) or _whole(data, data.trials) or _parts(data)


def _whole(data: Labelled, units: IntArray) -> list[BoolArray]:
    clean = data.clean
    # Units with the same labels are dealt out in turn, so that each fold gets its share.
    dealt = sorted(np.unique(units), key=lambda unit: tuple(np.unique(data.labels[units == unit])))
    for count in range(min(_INNER_FOLDS, len(dealt)), 1, -1):
        folds = [np.isin(units, dealt[fold::count]) for fold in range(count)]
        if all(set(data.labels[fold & clean]) == set(data.labels) for fold in folds):
            return folds
    return []


def _parts(data: Labelled) -> list[BoolArray]:
    clean = data.clean
    position = np.zeros(len(clean))
    for label in np.unique(data.labels):
        rows = np.flatnonzero(data.labels == label)
        sizes = np.bincount(data.trials[rows], clean[rows])
        runs = data.trials[rows] if sizes.max() >= _INNER_FOLDS else np.zeros(len(rows))
        for run in np.unique(runs):
            before = np.cumsum(clean[rows[runs == run]]) - clean[rows[runs == run]]
            position[rows[runs == run]] = before / max(1, clean[rows[runs == run]].sum())
    part = np.minimum(position * _INNER_FOLDS + 1e-9, _INNER_FOLDS - 1).astype(int)
    return [part == fold for fold in range(_INNER_FOLDS)]
