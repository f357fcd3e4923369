"""Bad channels and flat EEG in files."""

from dataclasses import replace

import mne_bids
import numpy as np
import pytest

from tests.decoding.eeg import TARGETS_TOML, take


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.toml").write_text(TARGETS_TOML, encoding="utf-8")
    take(1, gain=1.0).raw().save("good_raw.fif", verbose=False)
    return lambda line: cli(*line.split(), "--targets", "t.toml")


def marked(seed):
    """A recording whose bad channel would lead any decoder to the wrong target."""
    source = take(seed, gain=1.0)
    samples = source.samples.copy()
    for marker in source.markers:
        during = (source.times_s > marker.time_s) & (source.times_s < marker.time_s + 1.7)
        hz = 15 if marker.text == "a" else 12
        samples[during, 2] += 15 * np.sin(2 * np.pi * hz * source.times_s[during])
    raw = replace(source, samples=samples).raw()
    raw.info["bads"], raw.info["line_freq"] = ["E2"], 50
    return raw


def test_channels_marked_bad_in_fif_or_bids_are_not_decoded(run, tmp_path):
    marked(2).save("bad_raw.fif", verbose=False)
    marked(2).drop_channels("E2").save("without_raw.fif", verbose=False)
    place = mne_bids.BIDSPath("01", task="ssvep", root=tmp_path / "bids", datatype="eeg")
    mne_bids.write_raw_bids(
        marked(2), place, format="BrainVision", allow_preload=True, verbose="error"
    )
    expected = [
        trial["probability"] for trial in run("decode without_raw.fif --json").json["trials"]
    ]
    for file in ("bad_raw.fif", "bids"):
        outcome = run(f"decode {file} --json")
        assert "marks E2 as bad" in outcome.err
        assert outcome.json["accuracy"] == 1
        found = [trial["probability"] for trial in outcome.json["trials"]]
        assert found == pytest.approx(expected, abs=1e-4)
    assert "E2" not in run("train bad_raw.fif --out m --json").json["channels"]
    scores = run("evaluate good_raw.fif bad_raw.fif --decoder dbn --json").json["decoders"]
    assert scores["dbn"]["by_file"] == [1, 1]


def test_flat_eeg_has_no_decision_in_decode_or_evaluate(run):
    flat = replace(take(2), samples=np.full_like(take(2).samples, 5.0))
    flat.raw().save("flat_raw.fif", verbose=False)
    assert run("decode flat_raw.fif").out.count("no decision") == 12
    compared = run("evaluate good_raw.fif flat_raw.fif --decoder fbcca")
    assert "50.0%" in compared.out
    assert "12 trial(s) of flat EEG have no decision" in compared.out
    result = run("decode flat_raw.fif --json").json
    assert [trial["decision"] for trial in result["trials"]] == [None] * 12
    assert (result["accuracy"], result["undecided"]) == (0, 12)
