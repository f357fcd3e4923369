import numpy as np
import pytest

from bci_online.features.smoothing import fit_dynamics
from bci_online.states.fluctuation import Fluctuation
from bci_online.states.names import Smoothing
from bci_online.states.tracking import MEMORY_S, Tracker

RANDOM = np.random.default_rng(0)
APART = RANDOM.normal(size=(200, 4))
TOGETHER = 0.6 * APART + 0.8 * RANDOM.normal(size=(200, 1))


def tracker():
    dynamics = fit_dynamics([APART]).responsive(MEMORY_S)
    return Tracker(dynamics, Smoothing.CAUSAL, Fluctuation.fit([APART], 1, False))


def moves(vectors):
    """The mean variability and coupling."""
    return tracker()(vectors).features[20:, 4:].reshape(-1, 2, 4).mean(axis=(0, 2))


def test_variability_follows_the_spread_and_coupling_the_correlation_between_electrodes():
    assert moves(APART) == pytest.approx([0.78, 0], abs=0.06)
    assert moves(APART / 2) == pytest.approx([0.4, 0], abs=0.06)
    assert moves(TOGETHER)[1] == pytest.approx(0.23, abs=0.07)  # 0.64 × the mean of tanh²


def test_a_persons_offset_changes_neither():
    assert moves(TOGETHER + np.array([3, -1, 0, 2])) == pytest.approx(moves(TOGETHER))


def test_seconds_one_at_a_time_give_the_same_as_all_at_once_and_a_gap_changes_nothing():
    vectors, live = TOGETHER[:30].copy(), tracker()
    vectors[[0, 9]], vectors[:15, 2] = np.nan, np.nan
    whole = tracker()(vectors).features
    assert np.array_equal(np.vstack([live(row[None]).features for row in vectors]), whole)
    assert np.isfinite(whole).all()
    assert np.array_equal(whole[9], whole[8])
