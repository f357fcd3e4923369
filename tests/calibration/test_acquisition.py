import numpy as np
import pytest
import torch
from botorch.acquisition import qSimpleRegret
from botorch.optim import optimize_acqf_discrete

from calibration.acquisition import KnowledgeGradient


def test_the_model_works_with_botorchs_own_acquisition(searched):
    model = searched[0].model
    rows = torch.from_numpy(model.cube.random(30, np.random.default_rng(0)))
    best, value = optimize_acqf_discrete(qSimpleRegret(model), 1, rows)
    assert float(value) == pytest.approx(model.mean_share(rows.numpy()).max(), abs=0.03)
    assert best.shape == (1, 5)


def test_a_black_target_is_worth_less_than_an_open_question(searched):
    optimizer = searched[0].after(1)
    model, start = optimizer.model, optimizer.start()
    choices = model.optima(60, np.random.default_rng(0))
    rows = model.cube.rows([start | {"colour": 0}, start | {"frequency_hz": 18}])
    gain = KnowledgeGradient(model, torch.from_numpy(choices))
    black, other = gain(torch.from_numpy(rows)[:, None])
    assert 0 <= black < other / 3
