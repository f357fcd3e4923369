from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online.errors import UserError
from bci_online.features.rejection import Fault
from bci_online.states.arrays import feature_arrays
from bci_online.states.dataset import Example
from bci_online.states.live import estimates
from bci_online.states.method import Method
from bci_online.states.names import Feature, Kind
from bci_online.states.rest import RestState
from bci_online.states.seed import CHANNELS as SEED_CHANNELS
from bci_online.states.training import Trainer
from bci_online.states.windows import all_windows
from bci_online.streams.channels import describe
from bci_online.streams.signal import Chunk
from tests.recordings.made import noise
from tests.states.made import CHANNELS, eeg_uv


@dataclass
class Made:
    samples: np.ndarray
    unit: str = "uV"
    cuts: tuple = ()
    labels: tuple = CHANNELS
    rate_hz: float = 200
    late_s: np.ndarray | float = 0.0

    @property
    def info(self):
        return describe("made", self.rate_hz, self.labels, [], [self.unit])

    def feed(self):
        times_s = np.arange(len(self.samples)) / self.rate_hz + self.late_s
        for start, stop in pairwise([0, *sorted(self.cuts), len(times_s)]):
            yield Chunk(self.samples[start:stop], times_s[start:stop])


@pytest.fixture(scope="module")
def model():
    made = [Example("", s, "p", all_windows(Made(eeg_uv(s, seed=1)))) for s in ("calm", "busy")]
    return Trainer(made, Method()).model(Kind.LOGISTIC)


def test_features_have_the_papers_sizes():
    arrays = feature_arrays(all_windows(Made(noise(600, 62), labels=SEED_CHANNELS)))
    sizes = {feature.value: arrays[feature][0].size for feature in Feature}
    assert sizes == {"de": 310, "psd": 310, "dasm": 135, "rasm": 135, "dcau": 115}
    assert np.allclose(arrays["de"], 0.5 * np.log(2 * np.pi * np.e * arrays["psd"]))
    assert np.array_equal(arrays["dasm"][:, 0], arrays["de"][:, 0] - arrays["de"][:, 2])


@given(cuts=st.lists(st.integers(0, 1600), max_size=12), unit=st.sampled_from(["uV", ""]))
def test_chunking_and_later_samples_change_no_estimate(model, cuts, unit):
    samples = np.vstack([eeg_uv("calm", 8), eeg_uv("busy", 3)])
    part = list(estimates(Made(samples[:1600], unit, cuts), model, notify=lambda _: None))
    assert part == list(estimates(Made(samples), model))[:8]


@pytest.mark.parametrize(("unit", "scale"), [("µV", 1), ("mV", 1e3), ("V", 1e6)])
def test_a_missing_unit_is_taken_from_the_amplitude_aloud(unit, scale):
    notes = []
    windows = all_windows(Made(eeg_uv("calm") / scale, ""), notify=notes.append)
    assert np.allclose(windows.power, all_windows(Made(eeg_uv("calm"))).power, rtol=1e-3)
    assert f"fits {unit};" in notes[0]


def test_counts_and_slow_rates_are_refused():
    with pytest.raises(UserError, match="--unit"):
        all_windows(Made(50 * eeg_uv("calm"), ""))
    with pytest.raises(UserError, match="at least 90 Hz"):
        all_windows(Made(eeg_uv("calm"), rate_hz=64))


def test_blinks_in_the_eog_and_gaps_are_rejected():
    samples = np.c_[eeg_uv("calm"), noise(4000, 1)]
    samples[2070:2130, 6] += 300 * np.hanning(60)
    late_s = 0.4 * (np.arange(4000) > 3100)
    windows = all_windows(Made(samples, labels=(*CHANNELS, "VEOG"), late_s=late_s))
    assert windows.channels == CHANNELS
    assert windows.faults[~windows.clean].tolist() == [Fault.BLINK, Fault.GAP]
    assert windows.onsets_s[[10, 16]] == pytest.approx([10, 16.4])


def test_a_rejected_second_keeps_the_last_estimate(model):
    samples = eeg_uv("calm")
    samples[:200] = samples[2000:2200] = 0
    found = list(estimates(Made(samples), model))
    assert (found[0].label, found[9].label, found[10].rejected) == (None, "calm", "flat")
    assert found[10].probabilities == found[9].probabilities


def test_another_scale_or_cap_is_refused(model):
    with pytest.raises(UserError, match="times the amplitude"):
        list(estimates(Made(eeg_uv("calm"), "mV"), model))
    with pytest.raises(UserError, match="needs O2"):
        list(estimates(Made(eeg_uv("calm")[:, :5], labels=CHANNELS[:5]), model))


def test_a_rest_gets_the_index_and_the_models_label(model, tmp_path):
    model.save(tmp_path / "model")
    info = Made(eeg_uv("calm")).info
    plain, trained = (RestState(info, model=m, mains_hz=50) for m in (None, tmp_path / "model"))
    assert plain.estimate(eeg_uv("busy")).index == pytest.approx((4 + 6) / 17, rel=0.15)
    assert plain.estimate(np.zeros((1000, 6))) is None
    assert [trained.estimate(eeg_uv(s)).label for s in ("calm", "busy")] == ["calm", "busy"]
