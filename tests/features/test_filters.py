import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online.features.filters import CausalFilter, decimation


def gain(hz, rate_hz, mains_hz):
    wave = np.sin(2 * np.pi * hz * np.arange(4 * rate_hz) / rate_hz)[:, None]
    out = CausalFilter(rate_hz, mains_hz=mains_hz, factor=decimation(rate_hz))(wave)
    return out[len(out) // 2 :].std() * 2**0.5


@pytest.mark.parametrize("rate_hz", [128, 250, 1000, 8000])
def test_passes_the_band_and_stops_drift_and_mains(rate_hz):
    assert gain(15, rate_hz, 50) == pytest.approx(1, abs=0.02)
    assert gain(0.5, rate_hz, 50) < 0.05
    assert gain(50, rate_hz, 50) < 0.01 < 0.8 < gain(60, rate_hz, 50)
    assert max(gain(50, rate_hz, None), gain(60, rate_hz, None)) < 0.01


def test_decimation_does_not_alias():
    assert gain(240, 1000, 60) < 0.02


@given(st.lists(st.integers(0, 300), max_size=8), st.integers(1, 5))
def test_chunks_make_no_difference_even_with_missing_samples(cuts, factor):
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(300, 3))
    samples[rng.random(samples.shape) < 0.1] = np.nan
    samples[:40, 1], samples[100, 2] = np.nan, np.inf
    whole = CausalFilter(1000, mains_hz=50, factor=factor)(samples)
    pieces = CausalFilter(1000, mains_hz=50, factor=factor)
    assert np.isfinite(whole).all()
    assert np.array_equal(whole, np.vstack([pieces(c) for c in np.split(samples, sorted(cuts))]))


def test_an_offset_does_not_ring():
    samples = np.random.default_rng(0).normal(size=(500, 2))
    plain = CausalFilter(250, mains_hz=60)(samples)
    assert np.allclose(CausalFilter(250, mains_hz=60)(samples + 1e6), plain, atol=1e-6)
