import json
from dataclasses import replace

import numpy as np
import pytest

from bci_online.decoding.flicker import DECODERS
from bci_online.decoding.model import Model
from bci_online.errors import UserError
from tests.decoding.eeg import TARGETS, accuracy, decisions, model, take


@pytest.fixture
def saved(tmp_path):
    model().save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("name", DECODERS)
def test_a_loaded_model_decides_as_the_saved_one(name, tmp_path):
    model(name).save(tmp_path / "model")
    loaded, source = Model.load(tmp_path / "model"), take(1, rounds=1, gain=0.2)
    assert (loaded.name, loaded.labels, loaded.rate_hz) == (name, source.info.labels, 250)
    for ours, theirs in zip(
        *(decisions(source, model=m) for m in (model(name), loaded)), strict=True
    ):
        assert ours.decision == theirs.decision
        assert ours.probability == pytest.approx(theirs.probability, abs=1e-4)


def test_a_model_is_never_overwritten(saved):
    with pytest.raises(UserError, match="already exists"):
        model().save(saved)


def test_another_version_is_refused(saved, tmp_path):
    with np.load(saved, allow_pickle=False) as arrays:
        header = json.loads(str(arrays["header"])) | {"version": 99}
        np.savez(tmp_path / "new.npz", header=json.dumps(header), samples=arrays["samples"])
    with pytest.raises(UserError, match="version 99"):
        Model.load(tmp_path / "new.npz")


@pytest.mark.parametrize("kept", [0, 10, 5000, -30])
def test_a_cut_file_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    with pytest.raises(UserError, match="damaged"):
        Model.load(saved)


def test_a_pickle_is_not_loaded(tmp_path):
    np.savez(tmp_path / "x.npz", header=np.array({"format": 1}, object), samples=np.zeros(1))
    with pytest.raises(UserError, match="not an SSVEP model"):
        Model.load(tmp_path / "x.npz")


def test_other_rates_and_channels_are_refused():
    with pytest.raises(UserError, match=r"250 Hz.*500 Hz"):
        decisions(take(1, rate_hz=500.0), model=model())
    with pytest.raises(UserError, match="E4, E5"):
        decisions(take(1, channels=4), model=model())


@pytest.mark.parametrize("name", ["dbn", "tdca"])
def test_channels_and_targets_are_found_in_any_order(name):
    source = take(1)
    info = replace(source.info, labels=tuple(map(str.lower, source.info.labels[::-1])))
    turned = replace(source, info=info, samples=source.samples[:, ::-1])
    targets = TARGETS.model_copy(update={"targets": TARGETS.targets[::-1]})
    assert accuracy(turned, targets, model=model(name)) == 1
