"""Other optimisers behind the same ask, tell and recommend.

Each is set up for noisy scores, and recommends its posterior mean's maximum where it exposes a
model (Optuna does not, so it recommends its best trial).
"""

from typing import Any

import numpy as np
import torch
from botorch.acquisition import PriorGuidedAcquisitionFunction, qLogNoisyExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf_mixed
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.mlls import ExactMarginalLogLikelihood

from bci_online.simulation.surfaces import LOWER, UPPER, Array
from benchmarks.optimiser.people import NAMES, SHAPES, as_point, as_row

LOW, SPAN = np.append(LOWER, 0), np.append(UPPER - LOWER, 1)
PRIOR_MEAN = (np.array([15, 255, 5.5, 5]) - LOWER) / SPAN[:4]
PRIOR_SD = np.array([4, 90, 3, 2.5]) / SPAN[:4]
RANDOM_BLOCKS = 5
Point = dict[str, Any]


def around(seen: Array, rng: np.random.Generator) -> Array:
    """Unit-cube points among which to look for a posterior mean's maximum."""
    near = seen[rng.integers(len(seen), size=600)] + rng.normal(0, 0.1, (600, 5))
    points = np.vstack([seen, near, rng.random((200, 5))]).clip(0, 1)
    points[:, 4] = points[:, 4].round()
    return points


class _LogPrior(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return -0.5 * (((x[..., :4] - x.new(PRIOR_MEAN)) / x.new(PRIOR_SD)) ** 2).sum(-1)


class BoTorch:
    """``SingleTaskGP`` and qLogNEI; with ``prior``, a start drawn from the priors and πBO.

    ``quick`` shortens the acquisition's search, so that the comparison can afford more people.
    """

    def __init__(
        self, seed: int, *, prior: bool = False, quick: bool = True, beta: float = 4
    ) -> None:
        torch.manual_seed(seed)
        self.rng, self.prior, self.quick = np.random.default_rng(seed), prior, quick
        self.beta = beta
        self.x: list[Array] = []
        self.y: list[float] = []
        self.model: SingleTaskGP | None = None

    def fitted(self) -> SingleTaskGP:
        if self.model is None:
            scores = torch.tensor(self.y, dtype=torch.float64)[:, None]
            self.model = SingleTaskGP(torch.tensor(np.array(self.x)), scores)
            fit_gpytorch_mll(ExactMarginalLogLikelihood(self.model.likelihood, self.model))
        return self.model

    def _first(self) -> Array:
        unit = self.rng.random(5)
        if self.prior:
            draws = self.rng.normal(PRIOR_MEAN, PRIOR_SD * bool(self.x), (200, 4))
            unit[:4] = draws[((draws >= 0) & (draws <= 1)).all(1)][0]
        return unit

    def ask(self) -> Point:
        if len(self.y) < RANDOM_BLOCKS:
            return as_point(LOW + SPAN * self._first())
        sampler = SobolQMCNormalSampler(torch.Size([64])) if self.quick else None
        seen = torch.tensor(np.array(self.x))
        value: Any = qLogNoisyExpectedImprovement(self.fitted(), seen, sampler=sampler)
        if self.prior:  # β is a tenth of the budget, as the πBO paper advises
            exponent = self.beta / (len(self.y) - RANDOM_BLOCKS + 1)
            value = PriorGuidedAcquisitionFunction(
                value, _LogPrior(), log=True, prior_exponent=exponent
            )
        best, _ = optimize_acqf_mixed(
            value,
            torch.tensor([[0.0] * 5, [1.0] * 5], dtype=torch.float64),
            q=1,
            num_restarts=4 if self.quick else 10,
            raw_samples=128 if self.quick else 512,
            fixed_features_list=[{4: 0.0}, {4: 1.0}],
            options={"maxiter": 25} if self.quick else None,
            retry_on_optimization_warning=not self.quick,
        )
        return as_point(LOW + SPAN * best[0].numpy())

    def tell(self, point: Point, score: float) -> None:
        self.x.append((as_row(point) - LOW) / SPAN)
        self.y.append(score)
        self.model = None

    def recommend(self) -> Point:
        if len(self.y) < RANDOM_BLOCKS:
            return as_point(LOW + SPAN * self.x[int(np.argmax(self.y))])
        points, model = around(np.array(self.x), self.rng), self.fitted()
        with torch.no_grad():
            best = int(model.posterior(torch.tensor(points)).mean.argmax())
        return as_point(LOW + SPAN * points[best])


class BayesianOptimization:
    """The ``bayesian-optimization`` package with EI, on the unit cube and with a noise term."""

    def __init__(self, seed: int) -> None:
        import bayes_opt

        self.rng, self.keys = np.random.default_rng(seed), [*NAMES, "shape"]
        self.search = bayes_opt.BayesianOptimization(
            None,
            dict.fromkeys(self.keys, (0.0, 1.0)),
            acquisition_function=bayes_opt.acquisition.ExpectedImprovement(xi=0.01),
            random_state=seed,
            verbose=0,
            allow_duplicate_points=True,
        )
        self.search.set_gp_params(alpha=0.1, n_restarts_optimizer=1)

    def ask(self) -> Point:
        if len(self.search.space) < RANDOM_BLOCKS:
            return as_point(LOW + SPAN * self.rng.random(5))
        unit = self.search.suggest()
        return as_point(LOW + SPAN * np.array([unit[key] for key in self.keys]))

    def tell(self, point: Point, score: float) -> None:
        self.search.register(dict(zip(self.keys, (as_row(point) - LOW) / SPAN, strict=True)), score)

    def recommend(self) -> Point:
        points = around(self.search.space.params, self.rng)
        mean = self.search.predict([dict(zip(self.keys, row, strict=True)) for row in points])
        return as_point(LOW + SPAN * points[np.argmax(mean)])


class Optuna:
    """Optuna's TPE or GP sampler."""

    def __init__(self, seed: int, *, sampler: str) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        chosen = getattr(optuna.samplers, sampler)(seed=seed, n_startup_trials=RANDOM_BLOCKS)
        self.study = optuna.create_study(direction="maximize", sampler=chosen)

    def ask(self) -> Point:
        self.trial = self.study.ask()
        for name, low, high in zip(NAMES, LOWER, UPPER, strict=True):
            self.trial.suggest_float(name, low, high)
        self.trial.suggest_categorical("shape", SHAPES)
        return self.trial.params

    def tell(self, point: Point, score: float) -> None:
        self.study.tell(self.trial, score)

    def recommend(self) -> Point:
        return self.study.best_params


PEERS = {
    "botorch-pibo": lambda seed: BoTorch(seed, prior=True),
    "botorch": BoTorch,
    "optuna-gp": lambda seed: Optuna(seed, sampler="GPSampler"),
    "optuna-tpe": lambda seed: Optuna(seed, sampler="TPESampler"),
    "bayesian-optimization": BayesianOptimization,
}
