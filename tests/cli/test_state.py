import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.io import savemat

from bci_online.recordings.player import play
from bci_online.recordings.reader import read
from bci_online.states.method import Method
from bci_online.states.names import Kind
from bci_online.states.training import Trainer
from bci_online.streams.network import lsl
from tests.states.made import examples, write_study

SEED_LABELS = [1, 0, -1, -1, 0, 1, -1, 0, 1, 1, 0, -1, 0, 1, -1]


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


def test_features_of_public_eeg_show_alpha_with_the_eyes_closed(cli, data, tmp_path):
    alpha = {}
    for eyes in ("open", "closed"):
        file, out = data / "states" / f"eegmmidb_s003_eyes_{eyes}.edf", tmp_path / f"{eyes}.npz"
        result = cli("state", "features", file, "--out", out, "--json").json
        with np.load(out) as arrays:
            assert arrays["de"].shape == (61, 64, 5)
            alpha[eyes] = np.median(arrays["de"][:, arrays["channels"] == "Oz", 2])
    assert alpha["closed"] > alpha["open"] + 0.5
    assert result["missing_pairs"]["dasm"] == ["PO5-PO6", "CB1-CB2"]
    assert "never overwritten" in cli("state", "features", file, "--out", out).err


def test_smoothed_features_vary_less(cli, labels, tmp_path):
    spreads = []
    for smoothing in ("none", "causal", "smoother"):
        file, out = labels.with_name("p0 calm_raw.fif"), tmp_path / smoothing
        assert cli("state", "features", file, "--out", out, "--smoothing", smoothing).status == 0
        with np.load(out) as arrays:
            spreads.append(np.diff(arrays["de"], axis=0).std())
    assert spreads == sorted(spreads, reverse=True)


def test_train_then_decode(cli, labels, tmp_path):
    model, maps = tmp_path / "model", tmp_path / "maps.png"
    trained = cli("state", "train", labels, "--out", model, "--maps", maps, "--json").json
    assert trained["classifier"] == "dbn"
    assert "confounded with time" in trained["warnings"][0]
    assert trained["critical"]["bands"][0] == "alpha"
    assert maps.read_bytes().startswith(b"\x89PNG")
    result = cli("state", "decode", labels.with_name("p1 busy_raw.fif"), "--model", model, "--json")
    assert result.json["seconds"] == {"busy": 20, "calm": 0}
    assert "not a state model" in cli("state", "decode", labels, "--model", labels).err


def test_evaluate_gives_the_same_on_two_processes(cli, labels):
    command = "state", "evaluate", labels, "--classifier", "logistic", "--classifier", "knn"
    result = cli(*command, "--json").json
    assert result["balanced_accuracy"] > 0.8
    assert list(result["groups"]) == ["p0", "p1", "p2"]
    assert cli(*command, "--json", "--jobs", 2).json == result
    assert "label boundaries" in cli(*command, "--smoothing", "smoother").out


def test_caps(cli, labels):
    result = cli("state", "caps", labels, "--size", 2, "--json").json
    assert result["caps"]["best2"]["channels"] == ["O1", "O2"]
    assert "paper4 needs FT7, FT8." in result["notes"]


@pytest.mark.parametrize("extracted", [True, False])
def test_the_papers_protocol_on_files_in_seeds_layout(cli, tmp_path, extracted):
    random, clips = np.random.default_rng(0), {}
    for number, label in enumerate(SEED_LABELS, 1):
        gain = np.where(np.arange(62) % 3 == label + 1, 1.6, 1.0)[:, None]
        if extracted:
            clips[f"de_LDS{number}"] = 20 + gain[..., None] + 0.2 * random.normal(size=(62, 6, 5))
        else:
            clips[f"ab_eeg{number}"] = 10 * gain * random.normal(size=(62, 1201))
    savemat(tmp_path / "1_20131027.mat", clips)
    assert "lacks label.mat" in cli("state", "seed", tmp_path).err
    savemat(tmp_path / "label.mat", {"label": [SEED_LABELS]})
    result = cli(
        "state", "seed", tmp_path, "--classifier", "svm", "--cap", "paper12", "--json"
    ).json
    assert result["recordings"] == {"svm": {"1_20131027": 1.0}}


def test_a_played_recording_decodes_as_the_file_does_and_goes_out_over_lsl(cli, labels, tmp_path):
    (model := Trainer(examples(effect=0, calm_sd=0.4), Method()).model(Kind.LOGISTIC)).save(
        tmp_path / "model"
    )
    assert model.fluctuation
    file, name = labels.with_name("p2 calm_raw.fif"), f"state-{tmp_path.parent.name}"
    command = "state", "decode", "--model", tmp_path / "model", "--json"

    def play_and_listen():
        (outlet,) = lsl().resolve_byprop("name", f"{name}-out", timeout=30)
        inlet = lsl().StreamInlet(outlet)
        inlet.open_stream(30)
        play(read(file), name, speed=40, wait_s=30, notify=lambda _: None)
        return [json.loads(inlet.pull_sample(30)[0][0]) for _ in range(20)]

    with ThreadPoolExecutor() as pool:
        heard = pool.submit(play_and_listen)
        live = cli(*command, "--stream", name, "--outlet", f"{name}-out").json
    assert live == cli(*command, file).json
    assert heard.result() == live["estimates"]
