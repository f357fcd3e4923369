"""What the tested trials add up to: accuracy, its interval, and what chance would give."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from scipy import stats

from bci_online.arrays import FloatArray, IntArray
from bci_online.states.validation import group_scores

LEVEL = 0.95
_DRAWS = 2000


@dataclass(frozen=True)
class Tested:
    """One trial's seconds by estimate, ``counts`` (classes + 1,), whose last entry is "none".

    ``joined`` is the same where the group's files run as one stream. A rated trial has its
    ``rating``, the mean ``estimate`` of it, and the training trials' mean as a ``guess``.
    """

    group: str
    label: int
    counts: IntArray
    joined: FloatArray
    rating: float | None = None
    estimate: float | None = None
    guess: float | None = None


@dataclass(frozen=True)
class Permutation:
    """Balanced accuracy with the trials' labels shuffled: its mean and 95th percentile.

    ``p`` is the share of shuffles that scored as well as the true labels. If ``retrained``, each
    had a model of its own; otherwise the estimates stayed as they were.
    """

    mean: float
    threshold: float
    p: float
    shuffles: int
    retrained: bool

    @classmethod
    def of(cls, score: float, shuffled: Sequence[float], *, retrained: bool) -> "Permutation":
        """From the true labels' score and the shuffles' scores."""
        as_good = int(np.sum(np.array(shuffled) >= score - 1e-12))
        threshold = float(np.quantile(shuffled, LEVEL, method="higher"))
        p = (1 + as_good) / (1 + len(shuffled))
        return cls(float(np.mean(shuffled)), threshold, p, len(shuffled), retrained)


def shuffles(labels: IntArray, groups: IntArray, count: int, seed: int) -> IntArray:
    """(count, trials): whose label each trial takes.

    That is a trial of its own group, unless no group has two labels: then groups trade labels.
    """
    random = np.random.default_rng(seed)
    firsts = np.unique(groups, return_index=True)[1]
    if (labels == labels[firsts][groups]).all():
        return random.permuted(np.tile(firsts, (count, 1)), axis=1)[:, groups]
    donors = np.empty((count, len(labels)), np.int64)
    donors[:, np.argsort(groups, kind="stable")] = np.argsort(groups + random.random(donors.shape))
    return donors


@dataclass
class Scores:
    """One classifier's tested trials, and the settings ``chosen`` in each fold.

    Each recording is decoded by itself, so no figure depends on the order of the files.
    """

    trials: list[Tested] = field(default_factory=list)
    chosen: list[dict[str, object]] = field(default_factory=list)

    @property
    def groups(self) -> dict[str, float]:
        """Each group's balanced accuracy."""
        names = dict.fromkeys(trial.group for trial in self.trials)
        return dict(zip(names, _balanced(*self._arrays()).tolist(), strict=True))

    @property
    def mean(self) -> float:
        """Over groups."""
        return float(_balanced(*self._arrays()).mean())

    @property
    def joined_mean(self) -> float:
        """With each group's files run as one stream, forwards and in reverse."""
        counts = np.array([trial.joined for trial in self.trials])
        return float(_balanced(counts, *self._arrays()[1:]).mean())

    @property
    def standard_error(self) -> float | None:
        """Of the mean, where there are several groups."""
        scores = list(self.groups.values())
        return float(stats.sem(scores)) if len(scores) > 1 else None

    @property
    def interval(self) -> tuple[float, float]:
        """Of the mean, at 95%: Student's over groups, or over one person's trials of each label."""
        if (error := self.standard_error) is not None:
            freedom = len(self.groups) - 1
        else:
            counts, labels, _ = self._arrays()
            recalls = counts[np.arange(len(labels)), labels] / counts.sum(axis=1)
            parts = [recalls[labels == label] for label in np.unique(labels)]
            freedom = len(labels) - len(parts)
            if min(map(len, parts)) < 2:
                return 0.0, 1.0
            error = float(np.linalg.norm([stats.sem(part) for part in parts])) / len(parts)
        margin = float(stats.t.ppf((1 + LEVEL) / 2, freedom)) * error
        return max(0.0, self.mean - margin), min(1.0, self.mean + margin)

    @property
    def confusion(self) -> IntArray:
        """Seconds by true class and estimate. The last column is "none"."""
        counts, labels, _ = self._arrays()
        return np.eye(counts.shape[1] - 1, dtype=np.int64)[labels].T @ counts

    @property
    def accuracy(self) -> float:
        """The share of all windows that were right, with no balancing."""
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing."""
        return 1 / len(self.confusion)

    @property
    def ratings(self) -> dict[str, float | None] | None:
        """Over rated trials: the estimates' correlation and mean error, and the guesses' error."""
        rated = [(t.rating, t.estimate, t.guess) for t in self.trials if t.estimate is not None]
        if not rated:
            return None
        true, estimated, guessed = np.array(rated).T
        varied = len(true) > 2 and np.ptp(true) > 0 and np.ptp(estimated) > 0
        return {
            "correlation": float(np.corrcoef(true, estimated)[0, 1]) if varied else None,
            "mean_error": float(np.abs(estimated - true).mean()),
            "guessing_error": float(np.abs(guessed - true).mean()),
        }

    def permutation(self, seed: int = 0) -> Permutation:
        """Score the same estimates against shuffled labels. Whole trials are shuffled."""
        counts, labels, groups = self._arrays()
        draws = labels[shuffles(labels, groups, _DRAWS, seed)]
        right, total = counts[np.arange(len(labels)), draws], np.tile(counts.sum(axis=1), _DRAWS)
        apart = groups + (groups.max() + 1) * np.arange(_DRAWS)[:, None]  # each draw's own groups
        each = group_scores(right.ravel(), total, draws.ravel(), apart.ravel())
        scores = each.reshape(_DRAWS, -1).mean(axis=1).tolist()
        return Permutation.of(self.mean, scores, retrained=False)

    def facts(self) -> dict[str, Any]:
        """As plain values for JSON."""
        return {
            "balanced_accuracy": self.mean,
            "standard_error": self.standard_error,
            "interval": self.interval,
            "permutation": asdict(self.permutation()),
            "joined_balanced_accuracy": self.joined_mean,
            "restarted_balanced_accuracy": self.mean,
            "groups": self.groups,
            "confusion": self.confusion.tolist(),
            "ratings": self.ratings,
            "chosen": self.chosen,
        }

    def _arrays(self) -> tuple[IntArray, IntArray, IntArray]:
        """Each trial's counts, class and group number."""
        numbers: dict[str, int] = {}
        groups = [numbers.setdefault(trial.group, len(numbers)) for trial in self.trials]
        labels = [trial.label for trial in self.trials]
        return np.array([t.counts for t in self.trials]), np.array(labels), np.array(groups)


def _balanced(counts: IntArray | FloatArray, labels: IntArray, groups: IntArray) -> FloatArray:
    right = counts[np.arange(len(labels)), labels]
    return group_scores(right, counts.sum(axis=1), labels, groups)
