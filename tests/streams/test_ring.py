import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online.streams.ring import OverwrittenError, RingBuffer


def filled(stamps_s, cuts=(), rate_hz=100.0):
    ring, samples = RingBuffer(1, rate_hz, 4), np.arange(len(stamps_s), dtype=float)[:, None]
    for part in np.split(np.arange(len(stamps_s)), sorted(cuts)):
        ring.append(samples[part], stamps_s[part])
    return ring


@given(st.lists(st.integers(0, 3000), max_size=20), st.floats(26.5, 28.5))
def test_a_window_is_the_same_however_the_samples_were_cut(cuts, start_s):
    stamps_s = np.arange(3000) / 100 + np.random.default_rng(0).exponential(0.002, 3000)
    window = filled(stamps_s, cuts).window(start_s, 100)
    assert np.array_equal(window, filled(stamps_s).window(start_s, 100))
    assert np.array_equal(np.diff(window[:, 0]), np.ones(99))
    assert abs(window[0, 0] - 100 * start_s) < 0.6


def test_a_window_is_whole_or_not_there():
    ring = filled(np.arange(500) / 100)
    assert ring.window(4.01, 100) is None
    assert ring.window(4.0, 100).shape == (100, 1)


def test_samples_that_have_left_are_not_passed_off_as_others():
    with pytest.raises(OverwrittenError):
        filled(np.arange(3000) / 100).read(0, 10)


def test_after_a_pause_a_window_is_whole_and_the_gap_is_told():
    ring = filled(np.r_[np.arange(400), 1000 + np.arange(300)] / 100)
    assert np.array_equal(ring.window(10.5, 100)[:, 0], 450 + np.arange(100))
    assert ring.has_gap(350, 450)
    assert not ring.has_gap(450, 700)
