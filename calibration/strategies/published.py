"""The published method (doi:10.13245/j.hust.210720): a warped-kernel GP and expected improvement.

    k(x, x') = σ₀² ∏ₐ exp(−(Φₐ(xₐ) − Φₐ(x'ₐ))² / 2l²)

Φₐ is the CDF of factor a's prior, and each level of a choice has a space of its own. Where the
paper is silent, or noisy scores force a choice:

- A noise variance is fitted along with l and σ₀, since l otherwise collapses.
- Improvement is measured from the best posterior mean at a tried point, plus ``MARGIN``.
- Each CDF is renormalised to its range, and the five random blocks are uniform on the warped space.
- Frequency starts at 5 Hz and size at 0.5°, not at 0.
- A target score is judged on the posterior, not on one observed score.
"""

from functools import lru_cache

import botorch
import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.models import SingleTaskGP
from gpytorch.kernels import RBFKernel, ScaleKernel
from gpytorch.likelihoods import GaussianLikelihood
from gpytorch.means import ZeroMean
from scipy.spatial.distance import cdist

from calibration.coding import Coding
from calibration.numerics import Array, Rng
from calibration.scores import Scores
from calibration.state import SearchState
from calibration.strategies.base import Strategy
from calibration.strategies.random import DRAWS

RANDOM_BLOCKS = 5
MARGIN = 0.01  # ξ, in standard deviations of the scores
_LENGTHS = np.geomspace(0.15, 2.0, 9)
_NOISE_RATIOS = np.geomspace(3e-3, 1.0, 8)  # noise variance over σ₀²
_APART = 0.02  # levels lie 50 apart, where the kernel is 0
_FENCE = 6.0  # scores are clipped this many units from their origin, for the sake of wild ones
# Expected improvement is maximised over rows near the tried ones and random rows, and then over
# small steps from the best. Spreads are shares of a range.
_NEAR_ROWS, _NEAR_SPREAD, _STEP_ROWS, _STEP_SPREAD = 300, 0.15, 100, 0.05


class Published(Strategy):
    """Five random blocks, then expected improvement. It recommends the posterior mean's maximum."""

    warped = True

    def propose(self, search: SearchState, rng: Rng) -> Array:
        coding, region = search.coding, search.region
        if len(search.scores) < RANDOM_BLOCKS:
            draw = coding.random_warped if self.warped else coding.random
            return region.first(draw(DRAWS, rng))
        value = _fitted(search, self.warped).log_improvement
        near = coding.jitter(rng.choice(search.scores.rows, _NEAR_ROWS), _NEAR_SPREAD, rng)
        rows = np.vstack([near, coding.random(DRAWS, rng), region.pool])
        row = region.best_row(rows, value(rows))
        rows = np.vstack([row, coding.jitter(np.tile(row, (_STEP_ROWS, 1)), _STEP_SPREAD, rng)])
        return region.best_row(rows, value(rows))

    def best(self, search: SearchState, rng: Rng) -> Array:
        return search.maximise(_fitted(search, self.warped).mean, search.scores.rows, rng)


@lru_cache(maxsize=1)
def _fitted(search: SearchState, warped: bool) -> "PublishedModel":
    return PublishedModel(search.coding, search.scores, warped=warped)


def _most_likely(squared_distances: Array, y: Array) -> tuple[float, float, float]:
    """l, σ₀² and the noise variance of highest marginal likelihood, on a grid that cannot fail."""
    fits: list[tuple[float, float, float, float]] = []
    for length in _LENGTHS:
        eigenvalues, vectors = np.linalg.eigh(np.exp(-squared_distances / (2 * length**2)))
        spectrum = eigenvalues.clip(0) + _NOISE_RATIOS[:, None]
        signal = ((y @ vectors) ** 2 / spectrum).mean(1).clip(0.05)
        cost = len(y) * np.log(signal) + np.log(spectrum).sum(1)
        fits += zip(
            cost.round(9), [length] * len(cost), signal, signal * _NOISE_RATIOS, strict=True
        )
    return min(fits)[1:]


class PublishedModel:
    """The GP on standardised scores. Without ``warped`` it is the paper's comparator."""

    def __init__(self, coding: Coding, scores: Scores, *, warped: bool) -> None:
        self._coding, self._strength = coding, float(warped)
        y = scores.values.astype(float).clip(-_FENCE, _FENCE)
        y = (y - y.mean()) / (y.std(ddof=1) if np.ptp(y) else 1)
        x = self.inputs(scores.rows)
        length, signal, noise = _most_likely(cdist(x, x, "sqeuclidean"), y)
        kernel, likelihood = ScaleKernel(RBFKernel()).double(), GaussianLikelihood().double()
        kernel.base_kernel.lengthscale, kernel.outputscale, likelihood.noise = length, signal, noise
        with botorch.settings.validate_input_scaling(False):
            self.gp = SingleTaskGP(
                x,
                torch.from_numpy(y)[:, None],
                likelihood=likelihood,
                covar_module=kernel,
                mean_module=ZeroMean(),
                outcome_transform=None,
            ).eval()
        self.gp.requires_grad_(False)
        self._x = x
        self._alpha = torch.linalg.solve(
            kernel(x).to_dense() + noise * torch.eye(len(y)), torch.from_numpy(y)
        )
        self._incumbent = self.mean(scores.rows).max()

    def inputs(self, rows: Array) -> torch.Tensor:
        scales = np.where(self._coding.ranged, 1, _APART)
        return torch.from_numpy(self._coding.embed(self._coding.warp(rows, self._strength), scales))

    def mean(self, rows: Array) -> Array:
        return (self.gp.covar_module.forward(self.inputs(rows), self._x) @ self._alpha).numpy()

    def log_improvement(self, rows: Array) -> Array:
        """The log of the expected improvement over f(x⁺) + ξ."""
        value = LogExpectedImprovement(self.gp, best_f=self._incumbent + MARGIN)
        return value(self.inputs(rows)[:, None]).numpy()
