import shutil

import pytest

from bci_online.results.state_trials import state_trials
from tests.session.test_states import TASKS, recorded


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tasks = [task | {"seconds": 8, "repeats": 4} for task in TASKS]
    return recorded(tmp_path_factory.mktemp("lab"), stimuli=tasks).folder


def test_a_session_is_evaluated_with_no_table_and_a_copy_counts_once(cli, folder, tmp_path):
    shutil.copytree(folder, tmp_path / "copy")
    command = "state", "evaluate", "--classifier", "logistic", "--folds", 2
    outcome = cli(*command, folder.parent, tmp_path / "copy", "--permutations", 2, "--json")
    assert "8 trial(s) that are copies" in outcome.err
    result = outcome.json
    assert (result["classes"], list(result["groups"])) == (["<b>=sums", "rest"], ["P1"])
    assert (result["virtual"], result["permutation"]["shuffles"]) == (True, 2)
    assert "Simulated" in cli(*command, folder).out


def test_a_rating_is_learnt_on_its_scale_and_decoded_as_a_number(cli, folder, tmp_path):
    command = "state", "train", folder, "--classifier", "svm", "--out", tmp_path / "m", "--rating"
    assert 'no rating called "joy". It has mood.' in cli(*command, "joy").err
    scale = cli(*command, "mood", "--json").json["scale"]
    assert (scale["name"], scale["low"], scale["high"]) == ("mood", 0, 4)
    file = state_trials(folder)[0].file
    found = cli("state", "decode", file, "--model", tmp_path / "m", "--json").json["estimates"]
    assert len({estimate["rating"] for estimate in found}) > 10
    for estimate in (estimate for estimate in found if estimate["label"]):
        assert 0 <= estimate["rating"] <= 4
        assert estimate["label"] == ("high" if estimate["rating"] > scale["middle"] else "low")
