"""A lab's own factor, score and decoder, from the files in examples/."""

import csv
import shutil
import sys

import pytest

import bci_online
from bci_online.errors import UserError
from bci_online.results.export.tables import cell
from bci_online.session.config.study_file import StudyFile
from bci_online.session.events import Block, Selection, Trial
from benchmarks.lab import live_run, write_study
from tests.session.cast import STRONG, Person, single_trials
from tests.test_contracts import EXAMPLES

OWN = {
    "factors": STRONG | {"hue_deg": "own_factor:hue"},
    "search": {"blocks": None, "minutes": 0.4, "objective": "own_score:correlation"},
    "decoder": {"name": "own_decoder:Riemann"},
}


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory):
    lab, person = tmp_path_factory.mktemp("lab"), Person()
    shutil.copytree(EXAMPLES, lab, dirs_exist_ok=True)
    study = write_study(lab, **single_trials(0.4, calibration_trials=16) | OWN)
    return study, person, bci_online.rehearse(study, lab / "P1", person)


@pytest.mark.parametrize("name", ["own_factor.py", "own_score.py", "own_decoder.py"])
def test_an_example_is_short(name):
    assert len((EXAMPLES / name).read_text(encoding="utf-8").splitlines()) < 40


def test_all_three_work_in_one_session_and_the_report_says_who_decided(rehearsed):
    study, person, result = rehearsed
    session = bci_online.load_session(result["session"])
    trials = session.all(Trial)
    assert [m["interface"]["hue_deg"] for *_, m in person.flickers] == [
        trial.interface["hue_deg"] for trial in trials
    ]
    assert len({trial.scene.arrangement.palette for trial in trials}) > 3
    assert 0 <= result["recommended"]["hue_deg"] <= 300
    assert all(block.score != block.ersp and block.trials for block in session.all(Block))
    assert (trials[0].decoder, trials[-1].decoder) == ("dbn", "own_decoder:Riemann")
    page = (study.parent / "P1/report.html").read_text(encoding="utf-8")
    assert f"Of {len(trials)} decisions, dbn made {result['decided_by']['dbn']}, where" in page
    assert "hue (0–300°, prior 120 ± 100)" in page
    assert "own_score:correlation" in page


def test_replay_runs_the_code_only_when_asked(rehearsed, cli):
    study, _, result = rehearsed
    asked = cli("replay", result["session"], "--study", study, "--json").json
    assert (asked["mismatches"], sum(asked["explained"].values()), asked["not_run"]) == (0, 0, [])
    assert min(asked["decisions"], asked["scores"], asked["proposals"]) > 5
    plain = cli("replay", result["session"], "--json").json
    assert (plain["mismatches"], len(plain["not_run"])) == (0, 3)
    assert plain["decisions"] == plain["scores"] == plain["proposals"] == 0


def test_opening_someone_elses_session_runs_nothing(rehearsed, tmp_path, cli, monkeypatch):
    session = shutil.copytree(rehearsed[2]["session"], tmp_path / "theirs")
    for name in ("own_factor", "own_score", "own_decoder"):
        (session / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.chdir(session)
    monkeypatch.syspath_prepend(session)
    for command in ("report", "export", "replay"):
        assert cli(command, ".").status == 0
    assert "--study" in cli("use", ".", "--photosensitive", "no").err
    (targets := tmp_path / "t.toml").write_text(
        "stop_s = 2\ntargets = [{marker = 'a', frequency_hz = 9}, {marker = 'b', frequency_hz = 8}]"
        "\nphase_locked = true"
    )
    assert "--decoder" in cli("decode", "streams-1.xdf", "--targets", targets, "--model", ".").err
    assert not (tmp_path / "ran").exists()
    with (session / "export/csv/trials.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert all(0 <= float(row["hue_deg"]) <= 300 for row in rows)
    assert rows[-1]["decoder"] == "own_decoder:Riemann"


def test_free_use_draws_the_labs_factor(rehearsed, tmp_path, cli, chair):
    study, _, result = rehearsed
    session, person = shutil.copytree(result["session"], tmp_path / "P1"), chair()
    options = "--copy", "2 1", "--photosensitive", "no", "--no-console", "--json"
    assert cli("use", session, "--study", study, *options).json["free_use"][0]["selections"] == 2
    assert bci_online.load_session(session).last(Selection).decoder == "own_decoder:Riemann"
    assert person.flickers[-1][2]["interface"]["hue_deg"] == result["chosen"]["hue_deg"]


def test_suggest_searches_the_labs_factor(rehearsed, cli):
    assert 0 <= cli("suggest", "--study", rehearsed[0], "--json").json["next"]["hue_deg"] <= 300


def test_a_failing_score_names_its_line_and_the_session_resumes(tmp_path, cli, chair):
    source = tmp_path / "my_lab.py"
    source.write_text("def score(trial):\n    return trial.eeg.nonsense\n")
    study = write_study(tmp_path, search={"objective": "my_lab:score"})
    chair()
    failed = cli(*live_run(study, "--no-console"))
    assert "my_lab:score failed in line 2 of" in " ".join(failed.err.split())
    source.write_text("def score(trial):\n    return trial.frequency_hz + len(trial.eeg)\n")
    assert cli(*live_run(study, "--no-console", "--resume", "--json")).json["finished"]
    blocks = bci_online.load_session(tmp_path / "sessions/P1").all(Block)
    assert [score for b in blocks for _, score in b.trials] == pytest.approx(
        [hz + 3 for b in blocks for hz, _ in b.trials]
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"search": {"objective": "nowhere:score"}}, "There is no nowhere.py in"),
        ({"search": {"objective": "own_score:other"}}, 'nothing called "other"'),
        ({"decoder": {"name": "own_score:correlation"}}, "is no decoder"),
        ({"factors": {"hue": "own_factor:hue"}}, 'named "hue" as its key'),
        ({"factors": {"hue_deg": {"range": [0, 9]}}}, "hue_deg is not a factor"),
        ({"factors": {"phase": "own_factor:hue"}}, "phase cannot name your own factor"),
    ],
)
def test_a_wrong_name_is_refused_before_anything_starts(tmp_path, changes, message):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    with pytest.raises(UserError, match=message):
        StudyFile.load(write_study(tmp_path, **changes))


def test_a_score_in_decibels_is_searched_as_well(tmp_path):
    (tmp_path / "db.py").write_text(
        "import math\n"
        "def score(trial):\n"
        "    return -60 - 10 * math.log10(1 + (trial.interface['size_deg'] - 3) ** 2)\n"
    )
    study = single_trials(0.6) | {"factors": STRONG | {"size_deg": {"range": [1, 9]}}}
    study["search"]["objective"] = "db:score"
    result = bci_online.rehearse(write_study(tmp_path, **study), tmp_path / "P", Person())
    assert result["recommended"]["size_deg"] == pytest.approx(3, abs=0.7)
    assert result["estimate"]["mean"] == pytest.approx(-60, abs=2)


def test_two_studies_may_each_have_a_module_of_the_same_name(tmp_path):
    for value in (1, 2e-11):
        study = write_study(tmp_path / f"{value}", search={"objective": "my_lab:score"})
        (study.parent / "my_lab.py").write_text(f"def score(trial):\n    return {value}\n")
        result = bci_online.rehearse(study, study.parent / "P", Person())
        assert {block["score"] for block in result["blocks"]} == {value}
    assert "2e−11" in (study.parent / "P/report.html").read_text(encoding="utf-8")
    assert cell(value) == "2e-11"


def test_evaluate_takes_a_labs_decoder(data, cli, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    files, name = sorted((data / "kalunga").glob("s03_*.fif"))[:2], "own_decoder:Riemann"
    options = "--targets", data / "kalunga/targets.toml", "--decoder", name, "--json"
    found = cli("evaluate", *files, *options).json["decoders"][name]
    assert found["accuracy"] > 0.7
    assert found["decided_by"] == {name: 48}
