"""Training a deep belief network (Hinton and Salakhutdinov 2006; Zheng and Lu 2015).

1. Each RBM learns from the one below by CD-1, with momentum and weight decay.
2. The stack is unrolled into an autoencoder and fine-tuned on reconstruction.
3. A label layer is added and everything is fine-tuned on labels.

All randomness comes from the seed; PyTorch's global generator is neither used nor changed.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from bci_online.dbn.network import Network

Loss = Callable[[Tensor, Tensor], Tensor]
"""From a batch's logits and labels to one number."""
Validation = tuple[ArrayLike, ArrayLike] | None
"""Features and labels that are held out for validation."""


@dataclass(frozen=True)
class Schedule:
    """How long and how fast each stage learns. A stage with no epochs is skipped."""

    pretrain_epochs: int = 15
    unroll_epochs: int = 10
    label_epochs: int = 60
    patience: int = 10  # label epochs without a better validation loss before stopping
    batch: int = 64
    gaussian_rate: float = 0.003
    bernoulli_rate: float = 0.05
    momentum: float = 0.9
    weight_decay: float = 2e-4
    unroll_rate: float = 1e-3
    label_rate: float = 2e-3
    label_decay: float = 0.01  # AdamW's decoupled weight decay
    # Added while labels are learnt, in standard deviations: one for all the inputs, or one each.
    input_noise: tuple[float, ...] = ()
    anneal: bool = False  # whether the label rate falls by equal steps, towards 0 at the end


class BernoulliRBM(nn.Module):
    """Binary visible and hidden units: E = −a·v − b·h − vᵀWh."""

    def __init__(self, visible: int, hidden: int, generator: torch.Generator) -> None:
        super().__init__()
        self.generator = generator
        start = torch.randn(visible, hidden, generator=generator) / (visible + hidden) ** 0.5
        self.weight = nn.Parameter(start)
        self.visible_bias = nn.Parameter(torch.zeros(visible))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))

    def forward(self, visible: Tensor) -> Tensor:
        """P(h = 1 | v)."""
        return torch.sigmoid(visible @ self.weight + self.hidden_bias)

    def reconstruct(self, hidden: Tensor) -> Tensor:
        """E[v | h]."""
        return self.visible_mean(hidden @ self.weight.T + self.visible_bias)

    def visible_mean(self, drive: Tensor) -> Tensor:
        """The visible units' mean, given their total input."""
        return torch.sigmoid(drive)

    @torch.no_grad()
    def fit(self, visible: Tensor, rate: float, schedule: Schedule) -> list[float]:
        """CD-1 on rows of ``visible``. Returns each epoch's mean squared reconstruction error."""
        groups: list[dict[str, Any]] = [
            {"params": [self.weight], "weight_decay": schedule.weight_decay},
            {"params": [self.visible_bias, self.hidden_bias]},
        ]
        optimiser = torch.optim.SGD(groups, lr=rate, momentum=schedule.momentum)
        errors = []
        for _ in range(schedule.pretrain_epochs):
            error = 0.0
            for rows in torch.randperm(len(visible), generator=self.generator).split(
                schedule.batch
            ):
                data = visible[rows]
                hidden = self(data)
                dream = self.reconstruct(torch.bernoulli(hidden, generator=self.generator))
                dreamt = self(dream)
                self.weight.grad = (dream.T @ dreamt - data.T @ hidden) / len(rows)
                self.visible_bias.grad = (dream - data).mean(0)
                self.hidden_bias.grad = (dreamt - hidden).mean(0)
                optimiser.step()
                error += float((dream - data).square().mean()) * len(rows)
            errors.append(error / len(visible))
        return errors


class GaussianRBM(BernoulliRBM):
    """Real visible units of unit variance: E = ½‖v − a‖² − b·h − vᵀWh."""

    def visible_mean(self, drive: Tensor) -> Tensor:
        """The visible units' mean, given their total input."""
        return drive


class DBN(nn.Module):
    """A Gaussian-Bernoulli RBM under Bernoulli RBMs, and a label layer.

    ``sizes`` is (inputs, *hidden layers, outputs). Features are (..., inputs) and unscaled.
    """

    mean: Tensor
    scale: Tensor

    def __init__(
        self, sizes: Sequence[int], *, seed: int = 0, schedule: Schedule | None = None
    ) -> None:
        super().__init__()
        self.schedule = schedule or Schedule()
        self.generator = torch.Generator().manual_seed(seed)
        self.rbms = [
            (BernoulliRBM if layer else GaussianRBM)(visible, hidden, self.generator)
            for layer, (visible, hidden) in enumerate(pairwise(sizes[:-1]))
        ]
        self.stack = nn.Sequential(*self.rbms)
        self.label_weight = nn.Parameter(0.01 * torch.randn(*sizes[-2:], generator=self.generator))
        self.label_bias = nn.Parameter(torch.zeros(sizes[-1]))
        self.register_buffer("mean", torch.zeros(sizes[0]))
        self.register_buffer("scale", torch.ones(sizes[0]))

    def forward(self, features: Tensor) -> Tensor:
        """The logits (..., outputs)."""
        return self.stack(self._standard(features)) @ self.label_weight + self.label_bias

    def fit(
        self, features: ArrayLike, labels: ArrayLike, validation: Validation = None
    ) -> list[float]:
        """All three stages. The arguments and the result are those of ``fine_tune``."""
        self.pretrain(features)
        self.unroll(features)
        return self.fine_tune(features, labels, validation=validation)

    def pretrain(self, features: ArrayLike) -> list[list[float]]:
        """Stage 1, which also fixes the standardisation. Returns each RBM's errors by epoch."""
        rows = _floats(features).flatten(end_dim=-2)
        spread = rows.std(0, correction=0)
        self.mean, self.scale = rows.mean(0), torch.where(spread > 0, spread, 1.0)
        units, errors = self._standard(rows), []
        for layer, rbm in enumerate(self.rbms):
            rate = self.schedule.bernoulli_rate if layer else self.schedule.gaussian_rate
            errors.append(rbm.fit(units, rate, self.schedule))
            units = rbm(units).detach()
        return errors

    def unroll(self, features: ArrayLike) -> list[float]:
        """Stage 2. The decoder starts as the RBMs' transpose, untied. Returns errors by epoch."""
        rows = self._standard(_floats(features).flatten(end_dim=-2))
        mirror = [copy.deepcopy(rbm) for rbm in reversed(self.rbms)]
        both = nn.ModuleList([*self.rbms, *mirror])
        optimiser = torch.optim.Adam(both.parameters(), self.schedule.unroll_rate, fused=True)

        def error(batch: Tensor) -> Tensor:
            units = self.stack(rows[batch])
            for rbm in mirror:
                units = rbm.reconstruct(units)
            return functional.mse_loss(units, rows[batch])

        return [
            self._epoch(len(rows), error, optimiser) for _ in range(self.schedule.unroll_epochs)
        ]

    def fine_tune(
        self,
        features: ArrayLike,
        labels: ArrayLike,
        *,
        validation: Validation = None,
        loss: Loss = functional.cross_entropy,
    ) -> list[float]:
        """Stage 3. Returns the loss by epoch: on the validation set where there is one.

        Args:
            features: (n, ..., inputs), unscaled.
            labels: (n,) integers.
            validation: With it, training stops early and keeps the best epoch's weights.
            loss: What is minimised.
        """
        x, y, schedule = _floats(features), _integers(labels), self.schedule
        optimiser = torch.optim.AdamW(
            self.parameters(), schedule.label_rate, weight_decay=schedule.label_decay, fused=True
        )
        losses: list[float] = []
        best = None

        spread = self.scale * _floats(schedule.input_noise or 0)

        def batch_loss(rows: Tensor) -> Tensor:
            inputs = x[rows]
            if schedule.input_noise:
                inputs = inputs + spread * torch.randn(inputs.shape, generator=self.generator)
            return loss(self(inputs), y[rows])

        for epoch in range(schedule.label_epochs):
            if schedule.anneal:
                left = 1 - epoch / schedule.label_epochs
                optimiser.param_groups[0]["lr"] = left * schedule.label_rate
            losses.append(self._epoch(len(x), batch_loss, optimiser))
            if validation is None:
                continue
            with torch.no_grad():
                losses[-1] = float(loss(self(_floats(validation[0])), _integers(validation[1])))
            waited = epoch - int(np.argmin(losses))
            if waited == 0:
                best = copy.deepcopy(self.state_dict())
            elif waited >= schedule.patience:
                break
        if best is not None:
            self.load_state_dict(best)
        return losses

    def to_network(self) -> Network:
        """A copy of the weights, for inference and saving."""
        weights = [*(rbm.weight for rbm in self.rbms), self.label_weight]
        biases = [*(rbm.hidden_bias for rbm in self.rbms), self.label_bias]
        return Network(
            self.mean.double().numpy(),
            self.scale.double().numpy(),
            tuple(weight.detach().double().numpy() for weight in weights),
            tuple(bias.detach().double().numpy() for bias in biases),
        )

    def _standard(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.scale

    def _epoch(
        self, count: int, loss: Callable[[Tensor], Tensor], optimiser: torch.optim.Optimizer
    ) -> float:
        total = 0.0
        for rows in torch.randperm(count, generator=self.generator).split(self.schedule.batch):
            optimiser.zero_grad()
            value = loss(rows)
            value.backward()
            optimiser.step()
            total += value.item() * len(rows)
        return total / count


def _floats(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32))


def _integers(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array(values, np.int64))
