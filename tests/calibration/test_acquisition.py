"""The default model as BoTorch sees it, and the choice of the next interface."""

import gpytorch
import numpy as np
import pytest
import torch
from botorch.acquisition import (
    LogExpectedImprovement,
    PosteriorMean,
    UpperConfidenceBound,
    qLogNoisyExpectedImprovement,
)
from botorch.optim import optimize_acqf
from scipy.stats import truncnorm

from calibration import Continuous, Normal, Optimizer, Space, ssvep_space
from calibration.coding import Coding
from calibration.model.acquisition import candidate_rows, knowledge_gradient
from calibration.model.kernel import WarpedKernel

UNIT = torch.tensor([[0.0] * 5, [1.0] * 5], dtype=torch.float64)
pytestmark = pytest.mark.filterwarnings("ignore:Optimization failed:RuntimeWarning")


def unit(space, point):
    return [
        (point[f.name] - f.low) / (f.high - f.low)
        if isinstance(f, Continuous)
        else f.levels.index(point[f.name]) / (len(f.levels) - 1)
        for f in space.free
    ]


def test_the_model_is_an_exact_gp_whose_posterior_is_what_predict_says(searched):
    optimizer = searched[0]
    points = [seen.point for seen in optimizer.history]
    rows = torch.tensor([unit(optimizer.space, point) for point in points], dtype=torch.float64)
    posterior = optimizer.model.posterior(rows)
    mean, low, high = np.array(optimizer.predict_many(points)).T
    assert isinstance(optimizer.model, gpytorch.models.ExactGP)
    assert posterior.mean[:, 0].numpy() == pytest.approx(mean, abs=0.02 * mean.max())
    assert posterior.variance[:, 0].sqrt().numpy() == pytest.approx((high - low) / 2.88, rel=0.3)


def test_its_gradient_is_that_of_its_mean(searched):
    x = torch.tensor([[0.43, 0.81, 0.52, 0.37, 0.6]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: searched[0].model.posterior(x).mean, x)


def test_botorch_optimises_its_own_acquisitions_on_it(searched):
    optimizer, model = searched[0], searched[0].model
    best = optimizer.predict(optimizer.recommend()).mean
    tried = torch.tensor([unit(optimizer.space, seen.point) for seen in optimizer.history]).double()
    torch.manual_seed(0)
    options = {"num_restarts": 3, "raw_samples": 64, "options": {"maxiter": 30}}
    _, found = optimize_acqf(PosteriorMean(model), UNIT, q=1, **options)
    assert float(found) == pytest.approx(best, rel=0.04)
    for value, q in (
        (LogExpectedImprovement(model, best), 1),
        (UpperConfidenceBound(model, 2.0), 1),
        (qLogNoisyExpectedImprovement(model, tried), 2),
    ):
        rows, found = optimize_acqf(value, UNIT, q=q, **options)
        assert rows.shape == (q, 5)
        assert torch.isfinite(found)


def test_its_inputs_span_the_searched_ranges_whatever_was_tried_outside_them():
    space = ssvep_space().narrow("frequency_hz", 18, 22).fix("colour", 200)
    far = {"frequency_hz": 9.0, "colour": 255.0, "size_deg": 5, "spacing_deg": 5, "shape": "circle"}
    optimizer = Optimizer(space, tried=[far])
    for point, score in ((far, 9), (optimizer.start(), 4), (far | {"size_deg": 2}, 5)):
        optimizer.tell(point, score)
    point = optimizer.start() | {"frequency_hz": 21.0}
    mean = optimizer.model.posterior(torch.tensor([unit(space, point)])).mean
    assert float(mean) == pytest.approx(optimizer.predict(point).mean, rel=0.08)


def test_the_kernel_is_the_half_warped_one_plus_a_rough_part():
    kernel = WarpedKernel(Coding(Space((Continuous("f", 5, 25, Normal(15, 4), "frequency"),))))
    kernel.variances = torch.tensor([2.0, 3.0], dtype=torch.float64)
    hz = np.array([6.0, 14.0, 15.0, 22.0])
    warped = (truncnorm.cdf(hz, -2.5, 2.5, 15, 4) + (hz - 5) / 20) / 2
    smooth = np.exp(-0.5 * ((warped[:, None] - warped) / 0.25) ** 2)
    expected = 2 * smooth + 3 * np.exp(-abs(hz[:, None] - hz) / 2)
    found = kernel(torch.from_numpy((hz[:, None] - 5) / 20)).to_dense().detach()
    assert found.numpy() == pytest.approx(expected, abs=2e-3)


def test_a_black_target_is_worth_less_than_an_open_question(searched):
    optimizer = searched[0].after(1)
    posterior, start = optimizer._search.posterior, optimizer.start()
    rows = posterior.coding.rows([start | {"colour": 0}, start | {"frequency_hz": 18}])
    choices = candidate_rows(posterior, optimizer._search.region, rows[1], np.random.default_rng(0))
    rows = np.vstack([rows, choices])
    black, other, *_ = knowledge_gradient(posterior, rows, np.arange(len(rows)) > 1)
    assert 0 <= black < other / 3
