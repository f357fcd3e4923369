import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online.streams.clock import find_breaks, sample_times
from benchmarks.alignment import worst_error_s

RATES = st.sampled_from([128.0, 250.0, 1000.0])
SEEDS = st.integers(0, 1000)


def stamped(true_s, burst, seed):
    """Every sample of a burst gets the time at which the burst arrived."""
    ends = np.minimum(np.arange(len(true_s)) // burst * burst + burst - 1, len(true_s) - 1)
    return true_s[ends] + np.random.default_rng(seed).exponential(0.001, len(true_s))[ends]


@given(RATES, st.floats(0.995, 1.005), st.integers(1, 16), SEEDS)
def test_bursts_jitter_and_a_wrong_rate_are_no_gap_and_are_evened_out(rate_hz, ratio, burst, seed):
    true_s = 1e5 + np.arange(8 * rate_hz) / (rate_hz * ratio)
    stamps_s = stamped(true_s, burst, seed)
    assert not len(find_breaks(stamps_s, rate_hz))
    assert np.abs(sample_times(stamps_s, rate_hz) - true_s).max() < max(1 / rate_hz, 0.002)


@given(RATES, st.sampled_from([-3.5, -0.05, 0.05, 0.2, 3.5]), st.integers(1, 8), SEEDS)
def test_a_gap_or_a_jump_backwards_is_found_and_kept(rate_hz, jump_s, burst, seed):
    true_s, at = np.arange(8 * rate_hz) / rate_hz, int(4 * rate_hz) // burst * burst
    true_s[at:] += jump_s
    stamps_s = stamped(true_s, burst, seed)
    (found,) = find_breaks(stamps_s, rate_hz)
    assert abs(found - at) <= burst
    errors_s = np.abs(sample_times(stamps_s, rate_hz) - true_s)
    assert np.sum(errors_s > max(1 / rate_hz, 0.002)) <= burst


def test_one_wild_stamp_moves_nothing():
    for wild_s in (-1e6, 1e6):
        stamps_s = np.arange(2000) / 250
        stamps_s[700] += wild_s
        assert sample_times(stamps_s, 250) == pytest.approx(np.arange(2000) / 250, abs=1e-4)


@pytest.mark.parametrize("foreign", [False, True])
def test_markers_stay_within_a_sample_of_a_drifting_clock(foreign):
    assert worst_error_s(250.0, 300, foreign=foreign) < 1 / 250
