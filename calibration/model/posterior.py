"""The default model fitted to one person, in the terms that a search needs."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from calibration.coding import KNOTS, Coding
from calibration.model.curves import LIBRARY_SIZE
from calibration.model.gp import TuningModel
from calibration.model.kernel import WarpedKernel
from calibration.model.sampler import Draws, noise_growth, posterior_draws, prior_draws
from calibration.numerics import Array, Rng
from calibration.scores import Scores

_ATTEMPTS = 2
_CONFLICT = (
    0.45  # a curve below this share of its peak at the prior's best conflicts with the prior
)
_BATCH = 512  # rows whose g is sampled jointly


class TuningPosterior:
    """Posterior draws of the rested response, each as a share of its own peak.

    Shares have no unit, and no draw outweighs the others by believing in a larger scale. An
    interface's share is the mean over its targets, which lie at the coding's offsets.
    """

    failed = False  # whether the draws are the prior's although there are scores

    def __init__(
        self, coding: Coding, libraries: Sequence[Array], scores: Scores, rng: Rng
    ) -> None:
        """``libraries`` hold each factor's prior, as (knots, curves)."""
        self.coding, self.scores, kernel = coding, scores, WarpedKernel(coding)
        self.draws = self._fit(libraries, kernel, rng)
        self.curves = [t.take(k, 1) for t, k in zip(libraries, self.draws.curves, strict=False)]
        fitted = Scores.blank(coding) if self.failed or not len(scores) else scores
        self.model = TuningModel(coding, fitted, self.curves, self.draws, kernel)
        self._seed = int(rng.integers(2**62))

    def _fit(self, libraries: Sequence[Array], kernel: WarpedKernel, rng: Rng) -> Draws:
        rows = self.scores.rows
        tables = [self.coding.read(table, rows, axis) for axis, table in enumerate(libraries)]
        conflicts = np.zeros((len(libraries), LIBRARY_SIZE), np.float32)
        for axis, factor in enumerate(self.coding.factors):
            if getattr(factor, "prior", None):
                expected = self.coding.read(libraries[axis], self.coding.prior_best[None], axis)
                conflicts[axis] = expected[0] < _CONFLICT
        for _ in range(_ATTEMPTS if len(rows) else 0):
            try:
                with np.errstate(all="ignore"), torch.no_grad():
                    seen = kernel.features(torch.from_numpy(rows))
                    parts = kernel.parts(seen, seen).numpy()
                    correlations = np.moveaxis(parts, -1, 0)[: 1 + kernel.has_rough_part]
                    return posterior_draws(self.scores, tables, conflicts, correlations, rng)
            except (FloatingPointError, ValueError) as error:  # LinAlgError is a ValueError
                logging.getLogger(__name__).warning("The model's fit failed: %s", error)
        self.failed = bool(len(rows))
        return prior_draws(len(libraries), rng)

    def target_shares(self, rows: Array, *, sampled: bool = True) -> Array:
        """The share of each target of these interfaces, as (rows, targets, draws)."""
        targets = self.coding.targets(rows)
        flat = torch.from_numpy(targets.reshape(len(rows) * targets.shape[1], -1))
        generator, count = torch.Generator().manual_seed(self._seed), len(self.draws.peak)
        parts = [
            self.model.shares(
                some, torch.randn(len(some), count, generator=generator) if sampled else None
            )
            for some in flat.split(_BATCH // targets.shape[1] * targets.shape[1])
        ]
        return torch.cat(parts).numpy().reshape(*targets.shape[:2], count)

    def shares(self, rows: Array) -> Array:
        """The (rows, draws) responses as shares of each draw's peak."""
        return self.target_shares(rows).mean(1)

    def mean_share(self, rows: Array) -> Array:
        return self.target_shares(rows, sampled=False).mean((1, 2))

    def responses(self, rows: Array) -> Array:
        """The (rows, draws) responses in the score's units."""
        values = self.draws.offset + self.draws.peak * self.shares(rows)
        return self.scores.origin + self.scores.unit * values.astype(float)

    def optima(self, count: int, rng: Rng) -> Array:
        """Where the curves of some of the draws peak."""
        some = rng.choice(len(self.draws.peak), count, replace=False)
        knots = np.array([curves[:, some].argmax(0) for curves in self.curves]).reshape(-1, count).T
        return self.coding.snap(np.where(self.coding.ranged, knots / (len(KNOTS) - 1), knots))

    def next_noise(self, shares: Array) -> Array:
        """The noise to expect of one more observation at these shares, in the peak's unit."""
        scores, draws = self.scores, self.draws
        good = scores.values >= np.median(scores.values)
        known, learned = (np.median(v[good]) for v in (scores.known_variance, scores.noise_share))
        noise = np.median(draws.noise) ** 2 * noise_growth(draws.growth.mean(), shares)
        return np.sqrt(known + learned * noise)
