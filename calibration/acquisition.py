"""The knowledge gradient, and the searches for the best and the most informative interface."""

from collections.abc import Callable

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction
from botorch.utils.transforms import t_batch_mode_transform

from calibration.model import TuningModel
from calibration.numerics import Array, Rng
from calibration.region import Region

_RIVALS = 47  # the choices most able to overtake the present best
_OUTCOMES = 5  # imagined scores per candidate


class KnowledgeGradient(AcquisitionFunction):
    """How much better the best of ``choices`` is expected to be after one more block at X.

    Each imagined score reweights the model's draws by its likelihood. Unlike a Gaussian update,
    this sees that one block can decide between two distant peaks.
    """

    def __init__(self, model: TuningModel, choices: torch.Tensor) -> None:
        super().__init__(model)
        shares = model.posterior(choices).values[..., 0]
        lead = shares - shares[:, [int(shares.mean(0).argmax())]]
        promise = lead.clamp(min=0).mean(0) + 0.02 * lead.mean(0)
        rivals = lead[:, promise.topk(min(_RIVALS, len(promise))).indices]
        # The last column of ones gives each weighted mean its denominator in the same product.
        self._leads = torch.cat([rivals, torch.ones(len(lead), 1)], dim=1)
        peak = model.draws.peak.clip(*np.quantile(model.draws.peak, [0.03, 0.97]).tolist())
        noise = model.next_noise()
        self._gain = torch.from_numpy(peak / noise)
        self._offset = torch.from_numpy(model.draws.offset / noise)
        self._jitter = torch.from_numpy(
            np.random.default_rng(0).standard_normal(len(peak), np.float32)
        )

    @t_batch_mode_transform(expected_q=1)  # type: ignore[arg-type]
    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """(candidates, 1, factors) rows to (candidates,) gains, as shares of the peak."""
        expected = self._offset + self._gain * self.model(X)[..., 0, 0]
        ranked = np.sort((expected + self._jitter).numpy(), axis=-1)
        picks = ((np.arange(_OUTCOMES) + 0.5) / _OUTCOMES * ranked.shape[-1]).astype(int)
        misfit = torch.from_numpy(ranked[:, picks])[..., None] - expected.contiguous()[:, None]
        weights = misfit.square_().clamp_(max=60).mul_(-0.5).exp_()
        sums = weights @ self._leads
        return (sums[..., :-1].amax(-1).clamp(min=0) / sums[..., -1]).mean(-1)


def maximise(value: Callable[[Array], Array], region: Region, starts: Array, rng: Rng) -> Array:
    """The allowed row of highest value: the best start, improved by sweeps and small steps."""
    cube = region.cube

    def better(rows: Array) -> Array:
        found = region.best(rows, value(rows))
        return region.pool[0] if found is None else rows[found]

    best = better(np.vstack([cube.snap(starts), region.pool[:8]]))
    for axis in range(len(cube.factors)):
        best = better(np.vstack([best, cube.sweep(best, axis, 33)]))
    for spread in (0.06, 0.02):
        best = better(np.vstack([best, cube.jitter(np.tile(best, (32, 1)), spread, rng)]))
    return best


def contenders(model: TuningModel, region: Region, best: Array, rng: Rng) -> Array:
    """Allowed rows that may beat ``best``: the draws' optima, sweeps, and mixtures of the two."""
    cube, optima = region.cube, model.optima(66, rng)
    optima[22:] = np.where(rng.random(optima[22:].shape) < 0.5, optima[22:], best)
    sweeps = [cube.sweep(best, a, int(4 / scale) + 1) for a, scale in enumerate(cube.length_scales)]
    rows = region.pull(np.vstack([best, optima, *sweeps]), best)
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])] if rows.size else rows[:1]


def most_informative(model: TuningModel, candidates: Array, choices: Array) -> Array:
    """The candidate whose score would most improve the pick among ``choices``."""
    gain = KnowledgeGradient(model, torch.from_numpy(choices))
    batches = torch.from_numpy(candidates)[:, None].split(48)  # each stays in the cache
    return candidates[int(torch.cat([gain(batch) for batch in batches]).argmax())]
