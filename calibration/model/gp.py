"""The default model: a GPyTorch GP on the warped kernel, about a product of tuning curves.

    score(x) = offset + peak · ∏ curveₐ(xₐ) + height(x) · g(x) + noise

The curves, the noise and the kernel's variances come from ``sampler``. Given them g is an exact GP,
and each observation has the noise that goes with its own response.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from botorch.models import SingleTaskGP
from botorch.models.transforms.input import InputTransform
from botorch.models.transforms.outcome import OutcomeTransform
from botorch.posteriors import GPyTorchPosterior, Posterior
from gpytorch.distributions import MultivariateNormal
from gpytorch.means import ZeroMean
from linear_operator import to_linear_operator
from linear_operator.utils.cholesky import psd_safe_cholesky

from calibration.coding import Coding
from calibration.model.kernel import WarpedKernel, interpolation_weights
from calibration.model.sampler import Draws
from calibration.numerics import Array
from calibration.scores import Scores

_LEAST_HEIGHT = 0.1  # of the peak: g keeps this much say where the curves expect nothing
_LEAST_NOISE, _JITTER = 1e-4, 1e-8  # variances of g


@dataclass(frozen=True)
class CurveProduct:
    """Draws of the product of curves. ``tables`` hold each factor's, as (knots, draws)."""

    tables: Sequence[torch.Tensor]
    ranged: Sequence[bool]
    peak: torch.Tensor
    offset: torch.Tensor

    def __call__(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each draw's product (..., draws), which peaks at 1, and the height (...) of g."""
        product = rows.new_ones(*rows.shape[:-1], len(self.peak))
        for axis, (table, ranged) in enumerate(zip(self.tables, self.ranged, strict=True)):
            weights = interpolation_weights(rows[..., axis], len(table), ranged=ranged)
            product = product * (weights @ table.to(rows))
        return product, self.peak.median() * product.mean(-1).clamp(min=_LEAST_HEIGHT)


class ResidualTransform(OutcomeTransform):
    """Between scores and g. Going back, it adds what is still unknown about the curves."""

    def __init__(self, curves: CurveProduct, scores: Scores, kernel: WarpedKernel) -> None:
        super().__init__()
        self.curves, self.kernel = curves, kernel
        self.origin, self.unit = scores.origin, scores.unit
        self.rows = torch.from_numpy(scores.rows)
        self.seen = kernel.features(self.rows)
        self.weights = torch.zeros(len(scores), len(curves.peak), dtype=torch.float64)

    def forward(
        self, Y: torch.Tensor, Yvar: torch.Tensor | None = None, X: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        draws, height = self._in_units(X)
        mean, height = draws.mean(-1, keepdim=True), height[..., None]
        return (Y - mean) / height, None if Yvar is None else Yvar / height**2

    def untransform(
        self, Y: torch.Tensor, Yvar: torch.Tensor | None = None, X: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        draws, height = self._in_units(X)
        mean, height = draws.mean(-1, keepdim=True), height[..., None]
        return mean + height * Y, None if Yvar is None else Yvar * height**2

    def untransform_posterior(
        self, posterior: Posterior, X: torch.Tensor | None = None
    ) -> GPyTorchPosterior:
        assert isinstance(posterior, GPyTorchPosterior)
        assert X is not None
        g, (draws, height) = posterior.distribution, self._in_units(X)
        cross = self.kernel.between(self.kernel.features(X.double().flatten(0, -2)), self.seen)
        given = draws + height[..., None] * (cross @ self.weights).view_as(draws)
        spread = (given - given.mean(-1, keepdim=True)) / given.shape[-1] ** 0.5
        covariance = g.covariance_matrix + _JITTER * torch.eye(X.shape[-2])
        covariance = height[..., None] * covariance * height[..., None, :] + spread @ spread.mT
        mean = draws.mean(-1) + height * g.mean
        covariance = covariance.expand(*mean.shape, -1)
        return GPyTorchPosterior(MultivariateNormal(mean, to_linear_operator(covariance)))

    def _in_units(self, rows: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        assert rows is not None
        product, height = self.curves(rows.double())
        draws = self.curves.offset + self.curves.peak * product
        return self.origin + self.unit * draws, self.unit * height


class FromUnitRanges(InputTransform):
    """From the searched factors, each scaled from its range to 0-1, to coded rows."""

    transform_on_train, transform_on_eval, transform_on_fantasize = False, True, True

    def __init__(self, coding: Coding) -> None:
        super().__init__()
        self._coding = coding

    def transform(self, X: torch.Tensor) -> torch.Tensor:
        origin, axes = map(torch.from_numpy, self._coding.unit_ranges)
        return origin + X.double() @ axes


class TuningModel(SingleTaskGP):
    """The rested person's true score of one target, in the scores' units.

    Its inputs are the searched factors in the space's order, each scaled from its range to 0-1. A
    choice's levels lie evenly from 0 to 1. The posterior is Gaussian and differentiable.
    """

    outcome_transform: ResidualTransform
    covar_module: WarpedKernel

    def __init__(
        self,
        coding: Coding,
        scores: Scores,
        tables: Sequence[Array],
        draws: Draws,
        kernel: WarpedKernel,
    ) -> None:
        """``tables`` hold each factor's curve in each of the ``draws``, as (knots, draws)."""
        peak, offset, misfit, precision, fatigue_gain, variances = (
            torch.from_numpy(np.asarray(values, float))
            for values in (
                *(draws.peak, draws.offset, draws.misfit),
                *(draws.precision, draws.fatigue_gain, draws.variances),
            )
        )
        drawn = [*map(torch.from_numpy, tables)]
        curves = CurveProduct(drawn, coding.ranged.tolist(), peak, offset)
        transform, kernel.variances = ResidualTransform(curves, scores, kernel), variances
        rows, height = transform.rows, curves(transform.rows)[1] * fatigue_gain
        residuals = misfit / height[:, None]
        noise = (1 / (precision * height**2)).clamp(min=_LEAST_NOISE)[:, None]
        super().__init__(
            rows,
            residuals.mean(1, keepdim=True),
            noise,
            covar_module=kernel,
            mean_module=ZeroMean(),
            outcome_transform=None,
            input_transform=FromUnitRanges(coding),
        )
        self.outcome_transform = transform
        self.requires_grad_(False).eval()
        prior = kernel.between(transform.seen, transform.seen)
        self._root = psd_safe_cholesky(prior + noise[:, 0].diag())
        transform.weights = torch.cholesky_solve(residuals, self._root)

    def shares(self, rows: torch.Tensor, normal: torch.Tensor | None = None) -> torch.Tensor:
        """The posterior (rows, draws) at coded rows, each draw as a share of its own peak.

        Unlike ``posterior`` this keeps distant peaks apart. With standard ``normal`` numbers
        (rows, draws) g is sampled jointly; without them it is at its mean given the curves.
        """
        transform, kernel = self.outcome_transform, self.covar_module
        product, height = transform.curves(rows.float())
        cross = kernel.between(own := kernel.features(rows), transform.seen)
        g = cross.float() @ transform.weights.float()
        if normal is not None:
            known = torch.linalg.solve_triangular(self._root, cross.T, upper=False)
            covariance = kernel.between(own, own) - known.T @ known
            covariance.diagonal().add_(1e3 * _JITTER)
            g += psd_safe_cholesky(covariance).float() @ normal
        return product + g * height.float()[:, None] / transform.curves.peak.float()
