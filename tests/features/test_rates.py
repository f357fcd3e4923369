import pytest
from scipy.stats import binomtest

from bci_online.features.rates import accuracy_interval, itr_bits_per_min


def test_itr_follows_wolpaw():
    assert itr_bits_per_min(1, 4, 2) == 60
    assert itr_bits_per_min(0.9, 2, 60) == pytest.approx(0.531, abs=1e-3)
    assert itr_bits_per_min(0.25, 4, 1) == itr_bits_per_min(0, 4, 1) == 0


@pytest.mark.parametrize(("right", "trials"), [(0, 5), (7, 10), (64, 64)])
def test_interval_is_wilsons(right, trials):
    expected = binomtest(right, trials).proportion_ci(method="wilson")
    assert accuracy_interval(right / trials, trials) == pytest.approx(tuple(expected))
