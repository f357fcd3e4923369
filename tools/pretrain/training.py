"""Building the shipped network from synthetic people.

It has two outputs per target. A softmax of the first picks the target. The second is the log
likelihood ratio of a response to that target against rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bci_online.arrays import FloatArray, IntArray
from bci_online.dbn.network import Network
from bci_online.dbn.training import DBN, Schedule
from bci_online.decoding.entropy_drop.features import DropFeatures
from bci_online.files import save_arrays
from bci_online.jobs import each
from tools.pretrain.examples import session_examples

PEOPLE = 800
HIDDEN = (32, 16)
_SLOTS = 6  # targets kept per example
_STRONGEST = 4
_RBM_ROWS = 60_000
_SCHEDULE = Schedule(
    pretrain_epochs=5,
    unroll_epochs=5,
    label_epochs=40,
    patience=15,
    batch=512,
    label_rate=4e-3,
    label_decay=0.05,
)


@dataclass(frozen=True)
class Examples:
    """Each keeps its cued target, the strongest rivals, and a weighted sample of the others."""

    features: FloatArray  # (examples, slots, views)
    log_weights: FloatArray  # how many targets each slot stands for; −∞ where it is empty
    resting: IntArray  # otherwise the cued target is in slot 0

    @classmethod
    def of(cls, cases: Iterable[tuple[DropFeatures, int | None]], rng: np.random.Generator) -> Self:
        """Pack views with their cues."""
        features, log_weights, resting = [], [], []
        for views, cued in cases:
            order = np.argsort(-np.where(np.arange(len(views.drop)) == cued, np.inf, views.drop))
            others = rng.permutation(order[_STRONGEST:])
            kept = np.r_[order[:_STRONGEST], others][:_SLOTS]
            weights = np.where(np.arange(_SLOTS) < len(kept), 0.0, -np.inf)
            weights[_STRONGEST:] += np.log(max(1, len(others) / (_SLOTS - _STRONGEST)))
            features.append(views.features[np.resize(kept, _SLOTS)].astype(np.float32))
            log_weights.append(weights)
            resting.append(cued is None)
        return cls(np.array(features), np.array(log_weights), np.array(resting, np.int64))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Several people's examples, in order."""
        columns = zip(*((p.features, p.log_weights, p.resting) for p in parts), strict=True)
        return cls(*(np.concatenate([part for part in column if len(part)]) for column in columns))


def synthetic_examples(people: int, seed: int) -> Iterator[Examples]:
    """Each synthetic person's examples."""
    return each(_person_examples, [(seed, person) for person in range(people)])


def _person_examples(seed: tuple[int, int]) -> Examples:
    return Examples.of(session_examples(seed), np.random.default_rng(seed))


def save_network(network: Network, path: Path) -> None:
    """Write a new file of the kind that ships as ``WEIGHTS``."""
    save_arrays(path, {k: v.astype(np.float32) for k, v in network.to_arrays().items()})


def train_network(examples: Examples, seed: int) -> Network:
    """All three stages. The last tenth of the people decide when to stop."""
    log_weights = torch.tensor(examples.log_weights, dtype=torch.float32)
    resting = torch.tensor(examples.resting, dtype=torch.float32)

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        weights, rest = log_weights[rows], resting[rows]
        which = (logits[..., 0] + weights).logsumexp(1) - logits[:, 0, 0]
        response = (logits[..., 1] + weights).logsumexp(1) - weights.logsumexp(1)
        prior = (1 / resting.mean() - 1).log()
        whether = functional.binary_cross_entropy_with_logits(response + prior, 1 - rest)
        return (which * (1 - rest)).mean() + whether

    features, rows = examples.features, np.arange(len(examples.features))
    split = len(rows) * 9 // 10
    dbn = DBN([features.shape[2], *HIDDEN, 2], seed=seed, schedule=_SCHEDULE)
    unlabelled = features[:split][np.isfinite(examples.log_weights[:split])]
    unlabelled = np.random.default_rng(seed).permutation(unlabelled)[:_RBM_ROWS]
    dbn.pretrain(unlabelled)
    dbn.unroll(unlabelled)
    validation = features[split:], rows[split:]
    dbn.fine_tune(features[:split], rows[:split], validation=validation, loss=loss)
    dbn.schedule = Schedule(label_epochs=4, batch=256, label_rate=4e-4)
    dbn.fine_tune(features[:split], rows[:split], validation=validation, loss=loss)
    return dbn.to_network()
