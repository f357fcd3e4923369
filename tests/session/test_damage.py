"""A session that has lost a file or a line still gives everything that survives."""

import shutil

import numpy as np
import pytest

from bci_online.results.summary import summarise
from bci_online.session.events import Block, Note, Selection
from bci_online.session.log.folder import DECODER, LOG, STUDY, find_sessions, load_session
from bci_online.session.replay import replay
from bci_online.session.use_request import UseRequest
from benchmarks.lab import live_run
from tests.session.cast import STRONG, Person, Script, resume, simulated

UNATTENDED = "--photosensitive", "no", "--no-console", "--json"
STUDY_KEYS = {
    "factors": STRONG,
    "search": {"learn_from_earlier": True, "method": "random"},
    "protocol": {"confirmation_pairs": 1, "calibration_trials": 2},
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A session "stopped" in its search, and the same one resumed and "used"."""
    script = Script(("Block 1", "comfort", "5"), ("Rest", "veto"), ("2 (search), trial 2", "stop"))
    where = tmp_path_factory.mktemp("originals")
    stopped = simulated(where, "stopped", operator=script.operator, person=Person(), **STUDY_KEYS)
    used = shutil.copytree(stopped.folder, stopped.folder.with_name("used"))
    resume(used)
    resume(used, use=UseRequest(copy="2"))
    return where


@pytest.fixture
def copy(originals, tmp_path):
    shutil.copy(originals / STUDY, tmp_path)
    return lambda which, name="P1": shutil.copytree(
        originals / "sessions" / which, tmp_path / "sessions" / name
    )


def overwritten(data):
    middle = len(data) // 2
    return data[:middle] + np.random.default_rng(0).bytes(900) + data[middle + 900 :]


HARMS = {
    "missing": None,
    "cut": lambda data: data[: len(data) // 2],
    "overwritten": overwritten,
}


def harm(path, how):
    path.write_bytes(HARMS[how](path.read_bytes())) if HARMS[how] else path.unlink()


@pytest.mark.parametrize("how", HARMS)
def test_a_lost_recording_blocks_neither_resume_nor_replay(copy, cli, chair, tmp_path, how):
    harm((folder := copy("stopped")) / "streams-1.xdf", how)
    chair()
    result = cli(*live_run(tmp_path / STUDY, "--resume", "--no-console", "--json")).json
    assert result["finished"]
    assert "streams-1.xdf" in load_session(folder).all(Note)[-1].text
    replayed = cli("replay", folder, "--json").json
    assert "streams-1.xdf" in replayed["missing"][0]
    assert replayed["scores"] >= 4


@pytest.mark.parametrize("how", HARMS)
def test_a_lost_decoder_is_learnt_again(copy, cli, chair, how):
    whole = (folder := copy("used")).joinpath(DECODER).read_bytes()
    harm(folder / DECODER, how)
    assert cli("replay", folder, "--json").json["mismatches"] == 0
    chair()
    assert cli("use", folder, "--copy", "3", *UNATTENDED).json["text"] == "3"
    assert len((folder / DECODER).read_bytes()) == len(whole)
    assert len(list(folder.glob("decoder-replaced-*"))) == (how != "missing")
    replayed = cli("replay", folder, "--json").json
    assert (replayed["mismatches"], replayed["missing"]) == (0, [])


def test_a_session_with_only_its_log_is_used_and_learnt_from(copy, simulate):
    for path in (folder := copy("used")).iterdir():
        if path.name != LOG:
            path.unlink()
    assert resume(folder, use=UseRequest(copy="3")).last(Selection).text == "3"
    assert len(simulate("P2", person=Person(), **STUDY_KEYS).opened.earlier) == 1


def test_a_comment_in_the_stored_study_changes_nothing(copy):
    before = load_session(folder := copy("used"))
    (folder / STUDY).write_text("# Pilot\n" + (folder / STUDY).read_text())
    assert load_session(folder) == before


def garbled(folder, number, garble):
    lines = (folder / LOG).read_bytes().split(b"\n")
    lines[number - 1] = garble(lines[number - 1])
    (folder / LOG).write_bytes(b"\n".join(lines))
    return load_session(folder)


def line_numbers(folder):
    """Those of the last entry of each kind, and of the first part."""
    events = load_session(folder).events
    return {2, *{type(event): number for number, event in enumerate(events, 1)}.values()}


def test_any_one_garbled_line_leaves_a_session_to_use_replay_and_learn_from(copy):
    whole = load_session(copy("used"))
    for number in line_numbers(whole.folder):
        session = garbled(copy("used", f"{number}"), number, lambda line: line[:30] + b"\xff\0")
        assert session.damage == [
            f"Line {number} of {session.folder / LOG} is damaged and left out."
        ]
        assert session.finished
        assert summarise(session)["chosen"] == whole.course.chosen
        assert len(session.all(Block)) >= len(whole.all(Block)) - 1
        assert len(find_sessions([session.folder], lambda _: None)) == 1
        used = resume(session.folder, use=UseRequest(copy="3"))
        assert used.last(Selection).text == "3"
        assert replay(used)["mismatches"] == 0


def test_any_one_garbled_line_leaves_a_session_to_resume(copy):
    for number in line_numbers(copy("stopped")):
        session = resume(garbled(copy("stopped", f"{number}"), number, lambda line: b"{").folder)
        assert session.finished
        assert session.course.chosen


@pytest.mark.parametrize(
    ("old", "new"),
    [(b'"size_deg":5', b'"size_dec":5'), (b'"text":"5"', b'"text":"S"'), (b'"cue":1', b'"cue":7')],
)
def test_a_garbled_line_that_is_still_json_is_left_out_too(copy, old, new):
    log = copy("stopped") / LOG
    log.write_bytes(log.read_bytes().replace(old, new, 1))
    assert len(load_session(log.parent).lost_lines) == 1
    assert resume(log.parent).finished
