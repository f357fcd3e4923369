import numpy as np
import pytest

from bci_online.features.entropy_drop import WhiteWindow, sinusoid_drop

ANGLE = 2 * np.pi * 15 * np.arange(250) / 250


def entropy(samples):
    return len(samples) / 2 * np.linalg.slogdet(samples.T @ samples)[1]


def test_the_drop_is_the_fall_in_entropy_when_a_sinusoid_is_regressed_out():
    samples = np.random.default_rng(0).normal(size=(250, 4)) + np.outer(np.sin(ANGLE), [1, 0, 0, 1])
    samples = np.linalg.qr(samples)[0] * 250**0.5
    waves = np.column_stack([np.sin(ANGLE), np.cos(ANGLE)])
    residual = samples - waves @ np.linalg.lstsq(waves, samples)[0]
    window = WhiteWindow(samples, np.ones(250), np.eye(4), 250)
    assert sinusoid_drop(window.coefficients(np.array(15.0)), 250) == pytest.approx(
        entropy(samples) - entropy(residual)
    )


def test_a_template_match_is_the_product_and_energy_as_the_window_is_weighted():
    rng = np.random.default_rng(1)
    window, templates = WhiteWindow.of(rng.normal(size=(250, 4)), 250), rng.normal(size=(3, 301, 4))
    templates -= templates.mean(axis=1, keepdims=True)
    seen = templates[:, 30:280] @ window.mixing * window.weights[:, None]
    cross = window.cross_spectra(np.fft.rfft(templates, axis=1), 30, 301)
    product = 2 / 301 * cross.sum(axis=1).real
    assert product == pytest.approx((seen * window.samples).sum(axis=(1, 2)), abs=1e-2)
    energy = window.template_energy(templates[:, 30:280])
    assert energy == pytest.approx((seen**2).sum(axis=(1, 2)), rel=1e-4)


def test_a_burst_of_noise_is_weighted_down():
    samples = np.random.default_rng(2).normal(size=(250, 4)) + np.sin(ANGLE)[:, None]
    samples[100:120] *= 100
    drops = sinusoid_drop(WhiteWindow.of(samples, 250).coefficients(np.arange(8.0, 30)), 250)
    assert drops.argmax() == 7
    assert drops[7] > 3 * np.delete(drops, 7).max()
