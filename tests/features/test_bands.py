import numpy as np
import pytest
from scipy import signal

from bci_online.features.bands import BANDS_HZ, BandPower, differential_entropy

RATES_HZ = [128, 160, 200, 250, 256, 500, 1000, 2048]


def power_of(samples, rate_hz):
    return BandPower(rate_hz)(samples.reshape(-1, rate_hz, samples.shape[1]))


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_de_of_sines_is_the_closed_form(rate_hz):
    time_s = np.arange(12 * rate_hz)[:, None] / rate_hz
    sines = 10 * np.sin(2 * np.pi * np.array([2, 5.5, 10.5, 22, 40]) * time_s + 1)
    entropy = differential_entropy(power_of(sines + 1e5, rate_hz))[4:].mean(axis=0)
    assert np.diag(entropy) == pytest.approx(0.5 * np.log(2 * np.pi * np.e * 50), abs=0.02)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_de_of_white_noise_is_the_closed_form(rate_hz):
    noise = 10 * np.random.default_rng(0).normal(size=(40 * rate_hz, 32))
    widths_hz = np.array([high - low + 1 for low, high in BANDS_HZ.values()])
    expected = 0.5 * np.log(2 * np.pi * np.e * 100 * widths_hz / (rate_hz / 2))
    found = differential_entropy(power_of(noise, rate_hz).mean(axis=(0, 1)))
    assert found[:4] == pytest.approx(expected[:4], abs=0.04)
    assert found[4] == pytest.approx(expected[4], abs=0.08)  # less what lies under the 50 Hz hum


def test_it_equals_a_high_pass_and_a_256_point_hann_transform():
    samples = np.random.default_rng(0).normal(size=(4000, 1)).cumsum(axis=0)
    sections = signal.butter(2, 0.3, "high", fs=200, output="sos")
    passed = signal.sosfilt(sections, samples[:, 0] - samples[:200].mean()).reshape(-1, 200)
    hz, density = signal.periodogram(passed, 200, "hann", 256, detrend=False)
    expected = [
        density
        @ (np.minimum(hz + hz[1] / 2, b + 0.5) - np.maximum(hz - hz[1] / 2, a - 0.5)).clip(0)
        for a, b in BANDS_HZ.values()
    ]
    found = BandPower(200, mains_hz=())(samples.reshape(-1, 200, 1))
    assert np.allclose(found[:, 0].T, expected, rtol=1e-3)


@pytest.mark.parametrize("mains_hz", [50, 50.05, 60])
def test_mains_hum_does_not_enter_gamma(mains_hz):
    noise = 10 * np.random.default_rng(0).normal(size=(5000, 1))
    hum = 100 * np.sin(2 * np.pi * mains_hz * np.arange(5000) / 250)[:, None]
    assert np.allclose(power_of(noise + hum, 250)[2:, :, 4], power_of(noise, 250)[2:, :, 4], 0.05)


def test_a_missing_sample_or_stuck_channel_spoils_only_its_own_window():
    samples = np.random.default_rng(0).normal(size=(1000, 2))
    samples[250, 0], samples[600:800, 1] = np.nan, 3.0
    assert np.argwhere(~power_of(samples, 200).any(axis=2)).tolist() == [[1, 0], [3, 1]]
