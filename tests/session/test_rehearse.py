"""``rehearse`` with participants that a lab might write."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import bci_online
from bci_online.errors import UserError
from benchmarks.lab import write_study
from tests.session.cast import single_trials


class Sine:
    """The least that a participant needs: a sinusoid at the cued frequency, in white noise."""

    labels, rate_hz = ("O1", "O2"), 200

    def __init__(self):
        self.random, self.hz, self.onset_s = np.random.default_rng(0), 0, 0

    def see(self, time_s, marker):
        self.hz = marker["frequencies_hz"][marker["cue"]] if marker["event"] == "flicker" else 0
        self.onset_s = time_s

    def eeg(self, times_s):
        wave = 6 * np.sin(2 * np.pi * self.hz * (times_s - self.onset_s))
        return wave[:, None] + self.random.normal(0, 5, (len(times_s), 2))


def test_any_object_with_the_four_members_is_searched_and_spells(tmp_path):
    study = write_study(tmp_path, use={"speller_keys": [*"HIJK_"]}, **single_trials(0.3))
    result = bci_online.rehearse(str(study), str(tmp_path / "sine"), Sine(), seed=1, spell="hi k")
    assert json.loads(json.dumps(result))["text"] == "HI K"
    assert (result["participant"], result["virtual"], result["response"]) == ("sine", True, "shown")
    assert result["recommended"]
    assert len(result["frequencies_hz"]) == 4
    with pytest.raises(UserError, match="nothing is overwritten"):
        bci_online.rehearse(study, tmp_path / "sine", Sine())


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"eeg": None}, "has no eeg"),
        ({"labels": ()}, "at least one label"),
        ({"labels": ("TRG", "AccX")}, "looks like EEG"),
        ({"rate_hz": float("nan")}, "rate_hz above 0"),
        ({"rate_hz": 20}, "20 Hz"),
        ({"eeg": lambda times_s: np.ones((2, len(times_s)))}, r"must give \(samples, channels\)"),
        ({"eeg": lambda times_s: None}, r"must give \(samples, channels\)"),
        ({"eeg": lambda times_s: np.full((len(times_s), 2), np.nan)}, "the EEG is flat"),
    ],
)
def test_a_participant_that_cannot_work_gets_a_message(tmp_path, members, message):
    whole = {name: getattr(Sine(), name) for name in ("labels", "rate_hz", "see", "eeg")}
    participant = SimpleNamespace(**{k: v for k, v in (whole | members).items() if v is not None})
    study = write_study(tmp_path, amplifier={"wait_s": 10})
    with pytest.raises(UserError, match=message):
        bci_online.rehearse(study, tmp_path / "out", participant)


def test_a_text_that_the_keys_cannot_spell_is_refused_before_the_search(tmp_path):
    with pytest.raises(UserError, match="has é"):
        bci_online.rehearse(write_study(tmp_path), tmp_path / "out", Sine(), spell="café")
    assert not (tmp_path / "out").exists()
