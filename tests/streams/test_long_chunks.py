import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online.streams.clock import find_breaks
from bci_online.streams.long_chunks import LongChunks
from bci_online.streams.signal import Chunk

RATE_HZ = 250


def restamped(true_s, size, bunched, seed):
    """Each chunk is stamped a little late, as it is pushed, and is read in two pieces."""
    chunks, rng, stamps_s = LongChunks(RATE_HZ), np.random.default_rng(seed), []
    for own_s in true_s.reshape(-1, size):
        now_s = own_s[-1] + rng.uniform(0, 0.01)
        sent_s = now_s - np.arange(size)[::-1] * (1e-5 if bunched else 1 / RATE_HZ)
        for piece in np.array_split(np.arange(size), 2):
            chunks.add(Chunk(own_s[piece, None], sent_s[piece]), now_s)
            assert chunks.whole(now_s) is None
        whole = chunks.whole(now_s + 0.11)
        assert (whole.samples[:, 0] == own_s).all()
        stamps_s.append(whole.times_s)
    return np.concatenate(stamps_s)


@given(st.integers(100, 750), st.booleans(), st.floats(-1e-4, 1e-4), st.integers(0, 99))
def test_the_stamps_are_even_and_near_the_truth(size, bunched, drift, seed):
    true_s = 100 + np.arange(20 * size) / RATE_HZ * (1 + drift)
    stamps_s = restamped(true_s, size, bunched, seed)
    assert stamps_s == pytest.approx(true_s, abs=0.011)
    assert not len(find_breaks(stamps_s, RATE_HZ))


@given(st.booleans(), st.floats(0.07, 5), st.integers(1, 19))
def test_lost_samples_stay_a_gap(bunched, gap_s, chunk):
    true_s = 100 + np.arange(20 * 250) / RATE_HZ
    true_s[chunk * 250 :] += gap_s
    stamps_s = restamped(true_s, 250, bunched, 0)
    assert stamps_s == pytest.approx(true_s, abs=0.011)
    assert list(find_breaks(stamps_s, RATE_HZ)) == [chunk * 250]
