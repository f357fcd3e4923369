"""The default model: a warped-kernel GP about a product of tuning curves, for BoTorch."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from botorch.models.ensemble import EnsembleModel

from calibration.cube import KNOTS, Cube
from calibration.curves import CURVES
from calibration.numerics import Array, Rng
from calibration.residual import WarpedFeatures
from calibration.sampler import Draws, posterior_draws, prior_draws
from calibration.scores import Scores

_ATTEMPTS = 2
_SURPRISE = 0.45  # a curve below this share of its peak at the prior's best belies the prior


class TuningModel(EnsembleModel):
    """An ensemble of posterior draws of the rested response, each as a share of its own peak.

    Shares have no unit, and no draw outweighs the others by believing in a larger scale.
    """

    _num_outputs = 1
    failed = False  # whether the draws are the prior's although there are scores

    def __init__(self, cube: Cube, libraries: Sequence[Array], scores: Scores, rng: Rng) -> None:
        """``libraries`` hold each factor's prior, as (knots, curves)."""
        super().__init__()
        self.cube, self.scores = cube, scores
        self._features = WarpedFeatures(cube, rng)
        self.draws = self._fit(libraries, rng)
        self.curves = [t.take(k, 1) for t, k in zip(libraries, self.draws.curves, strict=False)]

    def _fit(self, libraries: Sequence[Array], rng: Rng) -> Draws:
        rows = self.scores.rows
        tables = [self.cube.read(table, rows, axis) for axis, table in enumerate(libraries)]
        surprises = np.zeros((len(libraries), CURVES), np.float32)
        for axis, factor in enumerate(self.cube.factors):
            if getattr(factor, "prior", None):
                expected = self.cube.read(libraries[axis], self.cube.prior_best[None], axis)
                surprises[axis] = expected[0] < _SURPRISE
        for _ in range(_ATTEMPTS if len(rows) else 0):
            try:
                with np.errstate(all="ignore"):
                    return posterior_draws(
                        self.scores, tables, surprises, self._features(rows), rng
                    )
            except (FloatingPointError, ValueError) as error:  # LinAlgError is a ValueError
                logging.getLogger(__name__).warning("The model's fit failed: %s", error)
        self.failed = bool(len(rows))
        return prior_draws(len(libraries), rng)

    def shares(self, rows: Array) -> Array:
        """The (rows, draws) responses as shares of each draw's peak."""
        shares = self._features(rows) @ self.draws.weights
        shares += 1
        for axis, curves in enumerate(self.curves):
            shares *= self.cube.read(curves, rows, axis)
        return shares

    def mean_share(self, rows: Array) -> Array:
        return self.shares(rows).mean(1)

    def responses(self, rows: Array) -> Array:
        """The (rows, draws) responses in the score's units."""
        values = self.draws.offset + self.draws.peak * self.shares(rows)
        return self.scores.origin + self.scores.unit * values.astype(float)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """(..., q, factors) rows to (..., draws, q, 1) shares."""
        rows = X.detach().reshape(X.shape[:-1].numel(), X.shape[-1]).double().numpy()
        shares = torch.from_numpy(self.shares(rows)).reshape(*X.shape[:-1], -1)
        return shares.mT.unsqueeze(-1)

    def optima(self, count: int, rng: Rng) -> Array:
        """Where the curves of some of the draws peak."""
        some = rng.choice(len(self.draws.peak), count, replace=False)
        knots = np.array([curves[:, some].argmax(0) for curves in self.curves]).reshape(-1, count).T
        return self.cube.snap(np.where(self.cube.ranged, knots / (len(KNOTS) - 1), knots))

    def next_noise(self) -> float:
        """The noise to expect of a good block, in the unit of ``draws.peak``."""
        learned = float(np.median(self.draws.noise)) ** 2
        variances = self.scores.known_variance + self.scores.noise_share * learned
        return (
            float(np.median(variances[self.scores.values >= np.median(self.scores.values)])) ** 0.5
        )
