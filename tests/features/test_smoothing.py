import numpy as np
import pytest
from scipy.signal import lfilter

from bci_online.features.smoothing import Dynamics, filtered, fit_dynamics, smoothed

TRUE = Dynamics(*np.array([[3.0], [0.95], [0.04], [0.25]]))


def observed(length):
    drift, noise = np.random.default_rng(0).normal(size=(2, length, 1))
    return 3 + lfilter([0.2], [1, -0.95], drift, axis=0) + 0.5 * noise


def exact(x):
    """The posterior mean of z by least squares, with nothing known of its start."""
    steps = (np.eye(len(x))[1:] - 0.95 * np.eye(len(x))[:-1]) / 0.2
    seen = np.diag(np.isfinite(x[:, 0]) / 0.25)
    return 3 + np.linalg.solve(steps.T @ steps + seen, seen @ np.nan_to_num(x - 3))


def test_filter_and_smoother_are_the_exact_posterior_means():
    x = observed(30)
    x[10:13] = np.nan
    assert np.allclose(smoothed(x, TRUE), exact(x), atol=1e-4)
    assert np.allclose(filtered(x, TRUE), [exact(x[: t + 1])[-1] for t in range(30)], atol=1e-4)


def test_em_recovers_the_dynamics():
    fitted = fit_dynamics([observed(8000)], iterations=40)
    assert fitted.transition == pytest.approx(0.95, abs=0.02)
    assert np.r_[fitted.drift, fitted.noise] == pytest.approx([0.04, 0.25], rel=0.2)


def test_a_responsive_filter_follows_a_step_in_time():
    steady = Dynamics(*np.array([[0.0], [1], [1e-9], [1]]))
    step = np.repeat([0.0, 1.0], [200, 8])[:, None]
    assert filtered(step, steady.responsive(8))[-1] == pytest.approx(1 - 1 / np.e, abs=0.01)
