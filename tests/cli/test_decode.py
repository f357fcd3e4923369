import json
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from bci_online.features.rates import itr_bits_per_min
from bci_online.streams.network import lsl
from tests.decoding.eeg import TARGETS_TOML, take


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for seed in (1, 2):
        take(seed, rest=True).raw().save(folder / f"{seed}_raw.fif", verbose=False)
    (folder / "t.toml").write_text(TARGETS_TOML, encoding="utf-8")
    return folder


@pytest.fixture
def run(cli, recordings, tmp_path, monkeypatch):
    shutil.copytree(recordings, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line):
        return cli(*line.split(), *["--targets", "t.toml"] * ("--targets" not in line))

    return run


def test_decode_lists_trials_in_file_and_time_order(run):
    result = run("decode 2_raw.fif 1_raw.fif --window 1 --json").json
    markers = take(2, rest=True).markers + take(1, rest=True).markers
    assert [(t["onset_s"], t["marker"]) for t in result["trials"]] == [
        (marker.time_s, marker.text) for marker in markers
    ]
    assert result["scored"] == 24
    assert result["accuracy"] > 0.9
    assert result["itr_bits_per_min"] == itr_bits_per_min(result["accuracy"], 3, 1.5)
    assert "8 rest trial(s) are not scored" in run("decode 2_raw.fif 1_raw.fif").out


def test_a_trained_model_answers_rest_and_serves_any_decoder(run, tmp_path):
    trained = run("train 1_raw.fif --out m --json").json
    assert trained["trials"] == {"a": 4, "b": 4, "c": 4, "rest": 4}
    for options in ("--plot c.png", "--decoder TDCA --window 1"):
        result = run(f"decode 2_raw.fif --model m --json {options}").json
        assert result["scored"] == 16
        assert result["accuracy"] > 0.85
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_tests_each_file_on_the_others(run):
    result = run("evaluate 1_raw.fif 2_raw.fif --json --plot c.svg").json
    assert list(result["decoders"]) == ["dbn", "dbn-uncalibrated", "cca", "fbcca", "etrca", "tdca"]
    run("train 1_raw.fif --out m --decoder etrca")
    by_hand = run("decode 2_raw.fif --model m --no-rest --json").json
    assert result["decoders"]["etrca"]["by_file"][1] == by_hand["accuracy"]
    assert np.sum(result["decoders"]["dbn"]["confusion"]) == 24


def test_jobs_change_no_result(run):
    line = "evaluate 1_raw.fif 2_raw.fif --decoder dbn --window 0.2 --rest --json"
    assert run(f"{line} --jobs 2").json == run(line).json


def test_one_file_is_evaluated_by_the_decoders_that_need_no_other(run):
    text = run("evaluate 1_raw.fif").out
    assert "fbcca" in text
    assert "0.5 s to shift the gaze" in text
    assert "Left out: tdca needs another file" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("decode", "either recordings or --stream"),
        ("decode 1_raw.fif --stream x", "either recordings or --stream"),
        ("decode nothing.fif", "no file nothing.fif"),
        ("decode 1_raw.fif --decoder svm", 'no decoder "svm"'),
        ("decode 1_raw.fif --decoder tdca", "needs a model"),
        ("decode 1_raw.fif --window 0", "window is 0 s"),
        ("decode 1_raw.fif --window nan", "window is nan s"),
        ("decode 1_raw.fif --confidence 90", "between 0 and 1"),
        ("decode 1_raw.fif --gaze-shift -1", "--gaze-shift"),
        ("decode 1_raw.fif --model t.toml", "not an SSVEP model"),
        ("decode 1_raw.fif --plot x.doc", ".png"),
        ("decode 1_raw.fif --targets other.toml", "4 × rest"),
        ("train 1_raw.fif --out t.toml", "never overwritten"),
        ("evaluate 1_raw.fif copy_raw.fif", "the same EEG"),
    ],
)
def test_a_mistake_ends_with_its_cause(run, tmp_path, line, message):
    shutil.copy("1_raw.fif", "copy_raw.fif")
    other = 'stop_s = 2\ntargets = [{ marker = "x", frequency_hz = 9 }]'
    (tmp_path / "other.toml").write_text(other, encoding="utf-8")
    outcome = run(line)
    assert outcome.status == 1
    assert message in outcome.err


def test_a_played_recording_gives_the_files_decisions_and_sends_them_out(run):
    name, sent = f"played-{os.getpid()}", []
    play = [
        sys.executable,
        "-m",
        "bci_online",
        "play",
        "2_raw.fif",
        "--name",
        name,
        "--speed",
        "30",
    ]

    def listen_and_play():
        inlet = lsl().StreamInlet(lsl().resolve_byprop("name", f"{name}-out", timeout=60)[0])
        inlet.open_stream(60)
        with subprocess.Popen(play):
            sent.extend(inlet.pull_sample(60)[0] for _ in range(16))
        inlet.close_stream()

    run("train 1_raw.fif --out m")
    listener = threading.Thread(target=listen_and_play)
    listener.start()
    live = run(f"decode --stream {name} --outlet {name}-out --model m --window 0.3 --json").json
    listener.join()
    stored = run("decode 2_raw.fif --model m --window 0.3 --json").json
    for ours, theirs in zip(live["trials"], stored["trials"], strict=True):
        assert ours["onset_s"] == pytest.approx(theirs["onset_s"], abs=2e-3)
        assert (ours["decision"], ours["probability"]) == (
            theirs["decision"],
            theirs["probability"],
        )
    assert [json.loads(text)["decision"] for (text,) in sent] == [
        trial["decision"] for trial in live["trials"]
    ]
