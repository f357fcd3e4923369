import numpy as np
import pytest
from scipy.stats import ttest_ind

from calibration import CalibrationError, Estimate
from calibration.confirmation import confirmation_order, confirmed_gain, weighed_gain


def test_the_order_is_random_and_cancels_a_steady_drift():
    orders = {tuple(confirmation_order(4, seed)) for seed in range(20)}
    assert len(orders) == 4
    for order in orders:
        assert np.flatnonzero(np.array(order) == "start").mean() == 3.5


def test_without_errors_it_is_students_interval():
    start, chosen = [4.0, 5.5, 5.1], [8.0, 7.1, 9.4]
    gain = confirmed_gain([(s, None) for s in [*start, None]], [(s, None) for s in chosen])
    assert gain[1:] == pytest.approx(ttest_ind(chosen, start).confidence_interval(0.9))


@pytest.mark.parametrize("pairs", [1, 2, 3])
def test_the_interval_holds_nine_gains_in_ten(pairs):
    rng = np.random.default_rng(0)
    trials = rng.normal(rng.normal(0, 0.75, (1000, 2, pairs, 1)), 3, (1000, 2, pairs, 8))
    blocks = np.stack([trials.mean(-1), trials.std(-1, ddof=1) / 8**0.5], -1)
    gains = [confirmed_gain(*arms.tolist()) for arms in blocks]
    assert 0.85 < np.mean([gain.low < 0 < gain.high for gain in gains]) < 0.95


@pytest.mark.parametrize(("start", "words"), [(None, "has a score"), (1.0, "run two pairs")])
def test_too_few_blocks(start, words):
    with pytest.raises(CalibrationError, match=words):
        confirmed_gain([(start, None)], [(2.0, None)])


def test_fresh_evidence_of_a_loss_outweighs_a_hopeful_search():
    fresh = Estimate(-1.43, -3.05, 0.19)
    assert weighed_gain(Estimate(1.5, -0.5, 3.5), fresh).gain.mean < 0
    assert weighed_gain(None, fresh).gain == pytest.approx(fresh, abs=0.03)


def test_a_sure_search_outweighs_a_few_vague_trials_and_leaves_little_to_regret():
    sure = weighed_gain(Estimate(5, 4, 6), Estimate(-1, -12, 10))
    unsure = weighed_gain(Estimate(0.2, -4, 4.4), Estimate(-1, -12, 10))
    assert sure.gain.low > 0
    assert sure.regret < 0.05 < 0.5 < unsure.regret
