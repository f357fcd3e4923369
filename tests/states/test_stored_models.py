"""format_1 holds models of simulated people that version 0.1 stored, and what it decoded."""

import json
from pathlib import Path

import numpy as np
import pytest

from bci_online.recordings.reader import read
from bci_online.states.rest import RestState
from tests.recordings.made import raw_of
from tests.states.made import CHANNELS, eeg_uv

FORMAT_1 = Path(__file__).with_name("format_1")
DECODED = json.loads((FORMAT_1 / "decoded.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", DECODED)
def test_a_model_of_the_first_release_decodes_as_it_did(cli, tmp_path, name):
    file, model = tmp_path / "a_raw.fif", FORMAT_1 / f"{name}.npz"
    samples = np.vstack([eeg_uv("calm", 4, seed=7), eeg_uv("busy", 4, seed=8)])
    raw_of(samples, CHANNELS, 200).save(file, verbose="error")
    found = cli("state", "decode", file, "--model", model, "--json").json["estimates"]
    assert list(found[0]) == ["onset_s", "label", "probabilities", "rejected"]
    calm = [estimate["probabilities"]["calm"] for estimate in found]
    assert calm == pytest.approx(DECODED[name]["calm"], abs=1e-4)
    recording = read(file)
    rest = RestState(recording.info, model=model, mains_hz=None)
    estimate = rest.estimate(np.vstack([chunk.samples for chunk in recording.blocks()]))
    assert estimate.probabilities["calm"] == pytest.approx(DECODED[name]["rest"], abs=1e-4)
