import numpy as np
import pytest
from scipy.stats import norm, truncnorm

from calibration import Continuous, Normal, Optimizer, ssvep_space
from calibration.coding import Coding, prior_cdf
from calibration.scores import Scores
from calibration.strategies.published import MARGIN, PublishedModel


def test_the_papers_worked_example():
    sd = (7 - 3) / (norm.ppf(0.84) - norm.ppf(0.05))
    factor = Continuous("v", 0, 11, Normal(7 - sd * norm.ppf(0.84), sd))
    assert prior_cdf(factor, np.array([3, 7]) / 11) == pytest.approx([0.05, 0.84], abs=0.002)


def kernel(a, b, length, warped):
    """The paper's equation 8 for unit variance, from the points themselves."""
    value = float(a["shape"] == b["shape"])
    for f in ssvep_space().factors[:4]:
        ends = (np.array([f.low, f.high]) - f.prior.mean) / f.prior.sd
        pair = np.array([a[f.name], b[f.name]])
        unit = truncnorm.cdf(pair, *ends, f.prior.mean, f.prior.sd)
        value *= np.exp(-(np.ptp(unit if warped else pair / (f.high - f.low)) ** 2) / 2 / length**2)
    return value


@pytest.mark.parametrize("warped", [True, False])
def test_posterior_and_expected_improvement_follow_the_equations(searched, warped):
    coding, history = Coding(ssvep_space()), searched[0].history[:7]
    model = PublishedModel(coding, Scores.of(coding, history, True), warped=warped)
    length = model.gp.covar_module.base_kernel.lengthscale.item()
    signal, noise = model.gp.covar_module.outputscale.item(), model.gp.likelihood.noise.item()
    tried, new = [seen.point for seen in history], [s.point for s in searched[0].history[7:10]]
    gram, cross = (
        signal * np.array([[kernel(a, b, length, warped) for b in tried] for a in points])
        for points in (tried, new)
    )
    y = np.array([seen.score for seen in history])
    inverse = np.linalg.inv(gram + noise * np.eye(len(y)))
    weights = inverse @ (y - y.mean()) / y.std(ddof=1)
    mean, sd = cross @ weights, np.sqrt(signal - (cross @ inverse * cross).sum(1))
    lead = mean - (gram @ weights).max() - MARGIN
    assert model.mean(coding.rows(new)) == pytest.approx(mean, abs=5e-3)
    assert np.exp(model.log_improvement(coding.rows(new))) == pytest.approx(
        lead * norm.cdf(lead / sd) + sd * norm.pdf(lead / sd), abs=2e-3
    )


def test_five_random_blocks_come_first(search, people):
    one, other = (search(someone, 6, method="published").history for someone in people[:2])
    assert [a.point == b.point for a, b in zip(one, other, strict=True)] == [True] * 5 + [False]


def test_only_the_published_start_follows_the_priors():
    def mean_colour(method):
        firsts = [Optimizer(ssvep_space(), seed=seed, method=method).ask() for seed in range(100)]
        return np.mean([point["colour"] for point in firsts])

    assert mean_colour("published") == pytest.approx(truncnorm.mean(-255 / 90, 0, 255, 90), abs=15)
    assert mean_colour("unwarped") == pytest.approx(127.5, abs=20)
