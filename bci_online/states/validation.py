"""Feature vectors with labels and groups, how they are split, and how they are scored."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import recall_score

from bci_online.arrays import BoolArray, FloatArray, IntArray
from bci_online.features.smoothing import Dynamics
from bci_online.states.names import Smoothing
from bci_online.states.tracking import Track, Tracker, clean_rows

_INNER_FOLDS = 5


@dataclass(frozen=True)
class Labelled:
    """``vectors`` (windows, features), and each window's class, group and recording number."""

    vectors: FloatArray
    labels: IntArray
    groups: IntArray
    recordings: IntArray

    def __getitem__(self, rows: BoolArray) -> "Labelled":
        return Labelled(
            self.vectors[rows], self.labels[rows], self.groups[rows], self.recordings[rows]
        )

    @property
    def clean(self) -> BoolArray:
        """Which windows were not rejected."""
        return clean_rows(self.vectors)

    def track(self, dynamics: Dynamics, smoothing: Smoothing, *, restart: bool = False) -> Track:
        """Each group as one live run; with ``restart``, or the smoother, each recording."""
        runs = self.recordings if restart or smoothing == Smoothing.SMOOTHER else self.groups
        features, means = np.empty(self.vectors.shape), np.empty(self.vectors.shape)
        ready = np.empty(len(runs), bool)
        for run in np.unique(runs):
            rows = runs == run
            part = Tracker(dynamics, smoothing)(self.vectors[rows])
            features[rows], means[rows], ready[rows] = part.features, part.running_mean, part.ready
        return Track(features, means, ready)


def predictions(logits: FloatArray, track: Track) -> IntArray:
    """The likeliest class, or -1, which is always wrong, while there is no estimate."""
    return np.where(track.ready, logits.argmax(axis=1), -1)


def group_scores(predicted: IntArray, data: Labelled) -> FloatArray:
    """Each group's balanced accuracy: the mean recall of the classes that it has."""
    # Each class of each group counts as a class of its own, since one call per group is slow.
    cells = data.groups * (data.labels.max() + 1) + data.labels
    present, first = np.unique(cells, return_index=True)
    guessed = np.where(predicted == data.labels, cells, -1)
    recalls, groups = recall_score(cells, guessed, labels=present, average=None), data.groups[first]
    return np.array([recalls[groups == group].mean() for group in np.unique(groups)])


def inner_folds(data: Labelled) -> list[BoolArray]:
    """Validation masks that each hold every class and leave every class to train on.

    Whole groups are held out where there are enough, and otherwise one unbroken part of each
    recording.
    """
    groups, clean = np.unique(data.groups), data.clean
    # Groups with the same labels are dealt out in turn, so that each fold gets its share.
    dealt = sorted(groups, key=lambda group: tuple(np.unique(data.labels[data.groups == group])))
    for count in range(min(_INNER_FOLDS, len(groups)), 1, -1):
        folds = [np.isin(data.groups, dealt[fold::count]) for fold in range(count)]
        if all(set(data.labels[fold & clean]) == set(data.labels) for fold in folds):
            return folds
    position = np.zeros(len(clean))
    for label in np.unique(data.labels):
        rows = np.flatnonzero(data.labels == label)
        sizes = np.bincount(data.recordings[rows], clean[rows])
        runs = data.recordings[rows] if sizes.max() >= _INNER_FOLDS else np.zeros(len(rows))
        for run in np.unique(runs):
            before = np.cumsum(clean[rows[runs == run]]) - clean[rows[runs == run]]
            position[rows[runs == run]] = before / max(1, clean[rows[runs == run]].sum())
    part = np.minimum(position * _INNER_FOLDS + 1e-9, _INNER_FOLDS - 1).astype(int)
    return [part == fold for fold in range(_INNER_FOLDS)]
