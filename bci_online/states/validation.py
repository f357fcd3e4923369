"""Feature vectors with labels and groups, how they are split, and how they are scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
    scores = []
    for group in np.unique(data.groups):
        labels, guesses = data.labels[data.groups == group], predicted[data.groups == group]
        scores.append(np.mean([np.mean(guesses[labels == k] == k) for k in np.unique(labels)]))
    return np.array(scores)


def inner_folds(data: Labelled) -> list[BoolArray]:
    """Validation masks that each hold every class and leave every class to train on.

    Whole groups are held out where there are enough, and otherwise one unbroken part of each
    recording.
    """
    groups = np.unique(data.groups)
    # Groups with the same labels are dealt out in turn, so that each fold gets its share.
    dealt = sorted(groups, key=lambda group: tuple(np.unique(data.labels[data.groups == group])))
    for count in range(min(_INNER_FOLDS, len(groups)), 1, -1):
        folds = [np.isin(data.groups, dealt[fold::count]) for fold in range(count)]
        if _complete(data, folds):
            return folds
    clean = data.clean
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


def _complete(data: Labelled, folds: Sequence[BoolArray]) -> bool:
    classes, clean = len(np.unique(data.labels)), data.clean
    return all(len(np.unique(data.labels[fold & clean])) == classes for fold in folds)
