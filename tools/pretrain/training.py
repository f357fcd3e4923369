"""Building the shipped network from real backgrounds with injected responses.

It has two outputs per target. A softmax of the first picks the target. The second is the log
likelihood ratio of a response to that target against rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bci_online.arrays import FloatArray, IntArray
from bci_online.dbn.network import Network
from bci_online.dbn.training import DBN, Schedule
from bci_online.decoding.entropy_drop.decoder import plain_log_odds
from bci_online.decoding.entropy_drop.features import DropFeatures
from bci_online.files import save_arrays
from bci_online.jobs import each
from tools.pretrain.examples import session_examples

PEOPLE = 800
HIDDEN = (48, 24)
_SLOTS = 6  # targets kept per example
_STRONGEST = 4
_REST_WEIGHT, _WHETHER_WEIGHT = 12.0, 0.5
# Injected responses are not real ones, so the first output pays for leaving the plain drop.
_RESIDUAL_PENALTY = 1.0
_RBM_ROWS = 60_000
_SCHEDULE = Schedule(
    pretrain_epochs=5,
    unroll_epochs=5,
    label_epochs=20,
    patience=8,
    batch=512,
    label_rate=4e-3,
    label_decay=0.2,
)
_SETTLING = Schedule(label_epochs=4, batch=512, label_rate=4e-4)


@dataclass(frozen=True)
class Examples:
    """Each keeps its cued target, the strongest rivals, and a weighted sample of the others."""

    features: FloatArray  # (examples, slots, views)
    log_weights: FloatArray  # how many targets each slot stands for; −∞ where it is empty
    plain: FloatArray  # (examples, slots): the log odds that the first output is added to
    resting: IntArray  # otherwise the cued target is in slot 0

    @classmethod
    def of(cls, cases: Iterable[tuple[DropFeatures, int | None]], rng: np.random.Generator) -> Self:
        """Pack views with their cues."""
        features, log_weights, plain, resting = [], [], [], []
        for views, cued in cases:
            order = np.argsort(-np.where(np.arange(len(views.drop)) == cued, np.inf, views.drop))
            others = rng.permutation(order[_STRONGEST:])
            kept = np.r_[order[:_STRONGEST], others][:_SLOTS]
            weights = np.where(np.arange(_SLOTS) < len(kept), 0.0, -np.inf)
            weights[_STRONGEST:] += np.log(max(1, len(others) / (_SLOTS - _STRONGEST)))
            features.append(views.features[np.resize(kept, _SLOTS)].astype(np.float32))
            log_weights.append(weights)
            plain.append(plain_log_odds(views.drop)[np.resize(kept, _SLOTS)])
            resting.append(cued is None)
        return cls(
            np.array(features), np.array(log_weights), np.array(plain), np.array(resting, np.int64)
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Several people's examples, in order."""
        columns = zip(
            *((p.features, p.log_weights, p.plain, p.resting) for p in parts), strict=True
        )
        return cls(*(np.concatenate([part for part in column if len(part)]) for column in columns))


def people_examples(people: int, seed: int, recordings: Path | None) -> Iterator[Examples]:
    """Each simulated person's examples."""
    work = partial(_person_examples, recordings=recordings)
    return each(work, [(seed, person) for person in range(people)])


def _person_examples(seed: tuple[int, int], recordings: Path | None) -> Examples:
    return Examples.of(session_examples(seed, recordings), np.random.default_rng(seed))


def save_network(network: Network, path: Path) -> None:
    """Write a new file of the kind that ships as ``WEIGHTS``."""
    save_arrays(path, {k: v.astype(np.float32) for k, v in network.to_arrays().items()})


def train_network(examples: Examples, seed: int, hidden: Sequence[int] = HIDDEN) -> Network:
    """All three stages. The last tenth of the people decide when to stop.

    With no ``hidden`` layer it is a linear layer, with the same inputs, loss and schedule.
    """
    log_weights, plain, resting = (
        torch.tensor(one, dtype=torch.float32)
        for one in (examples.log_weights, examples.plain, examples.resting)
    )
    # As in use, a response is weighed against a great deal of rest.
    importance = torch.where(resting > 0, _REST_WEIGHT, 1.0)
    prior = ((1 - resting).sum() / (importance * resting).sum()).log()

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        weights, rest, targets = log_weights[rows], resting[rows], logits[..., 0] + plain[rows]
        which = (targets + weights).logsumexp(1) - targets[:, 0]
        response = (logits[..., 1] + weights).logsumexp(1) - weights.logsumexp(1)
        whether = functional.binary_cross_entropy_with_logits(
            response + prior, 1 - rest, importance[rows]
        )
        shares = (targets + weights).softmax(1).detach()
        centred = logits[..., 0] - (shares * logits[..., 0]).sum(1, keepdim=True)
        which = which + _RESIDUAL_PENALTY * (shares * centred**2).sum(1)
        return (which * (1 - rest)).mean() + _WHETHER_WEIGHT * whether

    features, rows = examples.features, np.arange(len(examples.features))
    split = len(rows) * 9 // 10
    dbn = DBN([features.shape[2], *hidden, 2], seed=seed, schedule=_SCHEDULE)
    unlabelled = features[:split][np.isfinite(examples.log_weights[:split])]
    unlabelled = np.random.default_rng(seed).permutation(unlabelled)[:_RBM_ROWS]
    dbn.pretrain(unlabelled)
    if hidden:
        dbn.unroll(unlabelled)
    validation = features[split:], rows[split:]
    for dbn.schedule in (_SCHEDULE, _SETTLING):
        dbn.fine_tune(features[:split], rows[:split], validation=validation, loss=loss)
    return dbn.to_network()
