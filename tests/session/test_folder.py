from unittest import mock

import pytest

from bci_online.errors import UserError
from bci_online.session.config.study_file import participant_folder
from bci_online.session.events import Note
from bci_online.session.log.folder import LOG, EventLog, load_session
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


def test_ctrl_c_just_after_a_write_loses_no_entry(tmp_path):
    def write_and_be_interrupted(line):
        file.write(line)
        raise KeyboardInterrupt

    with EventLog(tmp_path) as log:
        file = log._file
        log._file = mock.Mock(wraps=file, write=write_and_be_interrupted)
        with pytest.raises(KeyboardInterrupt):
            log.append(Note(kind="first", time_s=0))
        log._file = file
        log.append(Note(kind="second", time_s=0))
    lines = (tmp_path / LOG).read_bytes().splitlines()
    assert [Note.model_validate_json(line).kind for line in lines] == ["first", "second"]


def test_a_yes_to_the_screening_is_recorded_and_cannot_be_taken_back(cli, tmp_path):
    study = write_study(tmp_path)
    assert cli("run", study, "--participant", "P1", "--photosensitive", "Yes").status == 1
    assert load_session(tmp_path / "sessions/P1").events[-1].at_risk
    for options in ([], ["--resume"]):
        errors = cli(*live_run(study, *options)).err
        assert "No flicker is shown" in errors
        assert "another ID" not in errors


def test_resume_names_what_changed_in_the_study(simulate, cli, tmp_path):
    simulate("P1")
    study = write_study(tmp_path, protocol={"trials": 3}, amplifier={"stream": "another"})
    assert "began: protocol.trials. Undo" in cli(*live_run(study, "--resume")).err


def test_a_later_format_is_refused(simulate):
    log = simulate(search={"blocks": 1}).folder / LOG
    log.write_bytes(log.read_bytes().replace(b'"format":2', b'"format":3'))
    with pytest.raises(UserError, match="from a later bci-online"):
        load_session(log.parent)
