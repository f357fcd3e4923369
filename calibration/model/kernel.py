"""The default model's kernel: the published warped kernel, and a rough part along frequency."""

from typing import Any

import numpy as np
import torch
from gpytorch.kernels import Kernel, MaternKernel, RBFKernel

from calibration.coding import KNOTS, Coding, prior_cdf
from calibration.space import Continuous

Features = tuple[torch.Tensor, torch.Tensor]
WARP_STRENGTH = 0.5  # the full warp would leave no resolution where a prior is wrong
_ROUGH_HZ = 2.0  # real responses at neighbouring frequencies differ; assumed
_ROUGH_SHARE = 0.25  # the same for a factor of unknown kind, as a share of its range
_FULL_FACTORS = 5  # with more, length scales grow so that points stay correlated


def interpolation_weights(column: torch.Tensor, count: int, *, ranged: bool) -> torch.Tensor:
    """Weights (..., count) that interpolate a table of knots or of levels at these values."""
    position = (column * (count - 1) if ranged else column).clamp(0, count - 1)
    return (1 - (position[..., None] - torch.arange(count, dtype=column.dtype)).abs()).clamp(min=0)


class WarpedKernel(Kernel):
    """k = s₁² exp(−‖w(x) − w(x′)‖² / 2) + s₂² exp(−‖r(x) − r(x′)‖), on coded rows.

    w passes each factor through a blend of its prior's CDF and the identity, over its length scale.
    r keeps the factors whose real curves are rough. ``variances`` are s₁² and s₂².
    """

    variances: torch.Tensor

    def __init__(self, coding: Coding) -> None:
        super().__init__()
        self.smooth, self.rough = RBFKernel().double(), MaternKernel(nu=0.5).double()
        self.smooth.lengthscale = self.rough.lengthscale = 1.0
        self.register_buffer("variances", torch.ones(2, dtype=torch.float64))
        self._ranged = coding.ranged.tolist()
        scales = coding.length_scales * max(1, np.sqrt(len(coding.factors) / _FULL_FACTORS))
        self._tables, rough = [], np.zeros(len(coding.factors))
        for axis, factor in enumerate(coding.factors):
            if isinstance(factor, Continuous):
                table = (KNOTS + WARP_STRENGTH * (prior_cdf(factor, KNOTS) - KNOTS))[:, None]
                per_range = {
                    "frequency": (factor.high - factor.low) / _ROUGH_HZ,
                    "general": 1 / _ROUGH_SHARE,
                }
                rough[axis] = per_range.get(factor.curve, 0)
            else:
                table = np.eye(len(factor.levels)) / 2**0.5
            self._tables.append(torch.from_numpy(table / scales[axis]))
        self._rough_scales, self.has_rough_part = torch.from_numpy(rough), bool(rough.any())

    def features(self, x: torch.Tensor) -> Features:
        """w(x) and r(x)."""
        columns = [
            interpolation_weights(x[..., axis], len(table), ranged=ranged) @ table
            for axis, (table, ranged) in enumerate(zip(self._tables, self._ranged, strict=True))
        ]
        return torch.cat([x.new_zeros(*x.shape[:-1], 1), *columns], dim=-1), x * self._rough_scales

    def parts(self, these: Features, those: Features, diag: bool = False) -> torch.Tensor:
        """The smooth and the rough correlation, stacked on a last axis."""
        smooth = self.smooth.forward(these[0], those[0], diag=diag)
        rough = self.rough.forward(these[1], those[1], diag=diag)
        return torch.stack([smooth, rough * self.has_rough_part], dim=-1)

    def between(self, these: Features, those: Features, diag: bool = False) -> torch.Tensor:
        """The covariance of points whose features are at hand."""
        return self.parts(these, those, diag) @ self.variances

    def forward(
        self, x1: torch.Tensor, x2: torch.Tensor, diag: bool = False, **_: Any
    ) -> torch.Tensor:
        return self.between(self.features(x1), self.features(x2), diag)
