import mne
import numpy as np
import pytest
from scipy.stats import spearmanr

from bci_online.decoding.objectives.built_in import OBJECTIVES
from benchmarks.search.realism import cells


def scores(cli, path, targets, *options):
    return cli("score", path, "--targets", targets, "--json", *options).json["trials"]


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_objective_is_high_at_the_led_that_was_watched(cli, data, tmp_path, objective):
    path, targets = data / "kalunga/s03_run1_raw.fif", data / "kalunga/targets.toml"
    wrong = targets.read_text().replace("= 13", "= 14.3").replace("= 17", "= 18.3")
    (tmp_path / "wrong.toml").write_text(wrong.replace("= 21", "= 22.3"))
    right, off = (
        scores(cli, path, file, "--objective", objective.upper())
        for file in (targets, tmp_path / "wrong.toml")
    )
    assert len(right) == 24
    assert [t["onset_s"] for t in right] == sorted(t["onset_s"] for t in right)
    assert {t["marker"] for t in right} == {"13Hz", "17Hz", "21Hz"}
    seen, unseen = (np.mean([t["score"] for t in trials]) for trials in (right, off))
    # A quarter of a second cannot tell frequencies this close apart, and ERSP's baseline is short.
    assert seen > {"accuracy": 1, "itr": 1, "ersp": 2}.get(objective, 4) * abs(unseen)


def test_the_whitened_response_is_the_same_in_any_unit(cli, data, tmp_path):
    path, targets = data / "kalunga/s01_run1_raw.fif", data / "kalunga/targets.toml"
    raw = mne.io.read_raw_fif(path, preload=True, verbose=False)
    raw.apply_function(lambda x: x * 2.0**-10).save(tmp_path / "small_raw.fif", verbose=False)
    usual, small = (
        [t["score"] for t in scores(cli, p, targets)] for p in (path, tmp_path / "small_raw.fif")
    )
    assert small == pytest.approx(usual, rel=1e-3)


def test_one_trials_score_says_how_well_its_led_decodes(data):
    paths = sorted((data / "kalunga").glob("*.fif"))[:8]
    found = np.array([cell for path in paths for cell in cells(path, "whitened", 2.0)])
    assert np.mean([spearmanr(*one.T)[0] for one in found.transpose(2, 0, 1)]) > 0.63


def test_mistakes_are_named_and_the_plain_output_has_means(cli, data):
    path, targets = data / "kalunga/s01_run1_raw.fif", data / "kalunga/targets.toml"
    assert "of whitened, ersp" in cli("score", path, "--targets", targets, "--objective", "x").err
    assert "no file" in cli("score", "absent.fif", "--targets", targets).err
    assert "Mean whitened score of 17Hz" in cli("score", path, "--targets", targets).out
