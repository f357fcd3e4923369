import numpy as np
import pytest
from scipy import signal

from bci_online.features.whitening import Whitener, autocovariance


@pytest.fixture(scope="module")
def coloured():
    rng = np.random.default_rng(0)
    sources = [signal.lfilter([1], [1, -a, 0.5], rng.normal(size=20_000)) for a in (1.2, 0.3, -0.6)]
    return np.array(sources).T @ rng.normal(size=(3, 3))


def test_background_comes_out_white_in_time_and_space(coloured):
    whitener = Whitener.fit(autocovariance(coloured, 6), len(coloured), 250)
    lagged = autocovariance(whitener(coloured, 6), 4)
    assert lagged[0] == pytest.approx(np.eye(3), abs=0.05)
    assert np.abs(lagged[1:]).max() < 0.05


def test_the_response_is_what_happens_to_a_sinusoid(coloured):
    whitener = Whitener.fit(autocovariance(coloured, 6), len(coloured), 250)
    wave, pattern = np.exp(2j * np.pi * 17 * np.arange(100) / 250), np.array([1, 2j, -0.5])
    expected = np.outer(wave[6:], whitener.response(np.array(17.0)) @ pattern).real
    assert whitener(np.outer(wave, pattern).real, 6) == pytest.approx(expected)
