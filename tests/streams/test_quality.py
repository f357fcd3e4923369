import numpy as np
import pytest

from bci_online.streams import quality


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e3])
def test_each_fault_is_named_in_any_unit_and_an_offset_is_none(unit):
    eeg = np.random.default_rng(0).normal(0, 10, (1000, 9))
    eeg[:, 0] += 1e5
    eeg[:, 1] = 7
    eeg[:, 2] = np.clip(eeg[:, 2] * 50, -400, 400)
    eeg[:, 3] += 500 * np.sin(2 * np.pi * 50 * np.arange(1000) / 250)
    eeg[:, 4] *= 20
    eeg[500:, 5] = np.nan
    faults = [electrode.fault for electrode in quality.electrodes(eeg * unit, 250, 50)]
    assert faults == [None, "flat", "saturated", "mains", "noisy", "flat", None, None, None]


def test_a_channel_is_spoilt_by_a_brief_artefact_or_dropout():
    eeg = np.random.default_rng(0).normal(0, 10, (1000, 4))
    eeg[300:340, 1] += 2000
    eeg[500:800, 2] = 0
    eeg[900:, 3] = np.nan
    assert quality.spoilt(eeg, 250, np.full(4, 10.0)).tolist() == [False, True, True, True]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_few_missing_samples_condemn_no_channel(value):
    whole = np.random.default_rng(0).normal(1e5, 10, (1000, 4))
    eeg = whole.copy()
    eeg[0] = eeg[400:412] = eeg[::100, 2] = value
    judged = quality.electrodes(eeg, 250, 50)
    assert [electrode.fault for electrode in judged] == [None] * 4
    assert [electrode.spread for electrode in judged] == pytest.approx([10] * 4, rel=0.06)
    assert not quality.spoilt(eeg, 250, np.median(quality.spreads(eeg, 250), axis=0)).any()


def test_noise_on_every_channel_is_found_by_its_unit_also_under_hum():
    noise = np.random.default_rng(0).normal(0, 400, (1000, 4))
    hum = 1000 * np.sin(2 * np.pi * 50 * np.arange(1000) / 250)[:, None]
    for eeg, works in ((noise, False), (noise + hum, False), (noise / 40 + 3 * hum, True)):
        assert [e.works for e in quality.electrodes(eeg, 250, 50, 1.0)] == [works] * 4
