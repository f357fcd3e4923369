import pytest

from bci_online.errors import UserError
from bci_online.session.folder import LOG, EventLog, load_session
from bci_online.session.study_file import participant_folder
from benchmarks.lab import live_run, write_study


@pytest.mark.parametrize("name", ["../P1", "/tmp/P1", "a\\b", "..", "", "P1.", "NUL", "C:x"])
def test_an_id_cannot_escape_the_data_folder(tmp_path, name):
    with pytest.raises(UserError, match="cannot be a participant ID"):
        participant_folder(tmp_path, name)


def test_a_participant_is_never_overwritten_in_any_letter_case(simulate, cli, tmp_path):
    log = simulate("P1").folder / LOG
    before = log.read_bytes()
    outcome = cli(*live_run(tmp_path / "study.toml", participant="p1"))
    assert "never overwritten" in outcome.err
    assert log.read_bytes() == before


def test_two_runs_cannot_share_a_folder(simulate, cli):
    folder = simulate().folder
    with EventLog(folder):
        assert "Another run is using" in cli("use", folder, "--photosensitive", "no").err


def test_a_yes_to_the_screening_is_recorded_and_cannot_be_taken_back(cli, tmp_path):
    study = write_study(tmp_path)
    assert cli("run", study, "--participant", "P1", "--photosensitive", "Yes").status == 1
    assert load_session(tmp_path / "sessions/P1").events[-1].at_risk
    assert "No flicker is shown" in cli(*live_run(study, "--resume")).err


def test_resume_names_what_changed_in_the_study(simulate, cli, tmp_path):
    simulate("P1")
    study = write_study(tmp_path, protocol={"trials": 3}, amplifier={"stream": "another"})
    assert "began: protocol.trials. Undo" in cli(*live_run(study, "--resume")).err


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (LOG, b'"format":1', b'"format":2', "from a later bci-online"),
        (LOG, b'"event":"block"', b'"event:"block"', r"Line \d+ .* is damaged"),
        ("study.toml", b"trials = 2", b"trials = 3", "has been edited"),
    ],
)
def test_a_damaged_session_is_refused_with_the_cause(simulate, name, old, new, message):
    path = simulate(search={"blocks": 1}).folder / name
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(UserError, match=message):
        load_session(path.parent)
