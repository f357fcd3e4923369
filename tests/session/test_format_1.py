"""Simulated sessions that version 0.1 stored in format 1, which every later version must open.

``format_1`` was stopped, resumed and then used. ``format_1_unfinished`` has a veto, a rating and a
repeat. ``format_1_square`` has square waves and a narrowed range, and leans on the defaults of its
day. In ``format_1_vetoed`` the last allowed interface was vetoed. Never regenerate them: a new
format gets folders of its own.
"""

import shutil
from pathlib import Path

import mne
import pytest

from bci_online.decoding.model import Model
from bci_online.errors import UserError
from bci_online.results.summary import summarise
from bci_online.session.events import Block, Note, Selection, Step, Trial, Use
from bci_online.session.log.folder import DECODER, LOG, STUDY, load_session
from bci_online.session.replay import recompute
from bci_online.session.use_request import UseRequest
from benchmarks.lab import live_run
from tests.session.cast import Person, resume


@pytest.fixture
def stored(tmp_path):
    """A stored session as participant P1 of its own study file."""

    def copy(name):
        folder = shutil.copytree(Path(__file__).with_name(name), tmp_path / "sessions/P1")
        shutil.copy(folder / STUDY, tmp_path)
        return folder

    return copy


def test_it_opens_whole(stored):
    session = load_session(folder := stored("format_1"))
    assert len(session.events) == 42
    assert len({type(event) for event in session.events}) == 13
    assert session.all(Note)[0].text == "A note, 中文"
    result = summarise(session)
    assert [block["score"] for block in result["blocks"]] == pytest.approx([4.303393, 0.9848017])
    assert result["recommended"]["frequency_hz"] == 16.2
    assert result["free_use"][0]["text"] == "2"
    assert len(Model.load(folder / DECODER).trials) == 10


def test_it_replays_to_the_same_scores_and_can_be_used_again(stored):
    session = load_session(folder := stored("format_1"))
    found = recompute(session)
    assert len(found.computed) == len(session.all(Step)) - len(session.all(Use))
    assert not any("score" in difference.fields for difference in found.differences)
    used = resume(folder, Person(channels=2), use=UseRequest(copy="1"))
    assert used.last(Selection).text == "1"


def test_it_is_reported_and_exported(stored, cli):
    folder = stored("format_1")
    assert "16.2" in Path(cli("report", folder, "--json").json["report"]).read_text("utf-8")
    fif = Path(cli("export", folder, "--format", "fif", "--json").json["fif"])
    runs = [mne.io.read_raw_fif(path, verbose=False) for path in sorted(fif.iterdir())]
    assert [raw.ch_names for raw in runs] == [["Oz", "O2"]] * 2


def test_its_controls_name_what_they_were_about(stored):
    course = load_session(stored("format_1_unfinished")).course
    assert course.vetoes == [course.proposals[0].interface]
    assert (course.comfort, course.discarded) == ({0: 6}, {1})
    assert course.unfinished[0].interface == course.blocks[1].interface


def test_it_keeps_the_defaults_of_its_day_and_a_comment_blocks_nothing(stored):
    path = stored("format_1_square") / STUDY
    path.write_bytes(b"# Pilot\n" + path.read_bytes())
    study = load_session(path.parent).study
    assert (study.search.objective, study.search.blocks, study.search.minutes) == ("ersp", 15, None)
    assert (study.protocol.trials, study.protocol.flicker_s) == (8, 4)
    assert study.factors.space["frequency_hz"].prior.mean == 15


def test_one_whose_last_interface_was_vetoed_opens_and_shows_no_flicker(stored, cli):
    folder, person = stored("format_1_vetoed"), Person(channels=2)
    assert cli("report", folder).status == cli("replay", folder).status == 0
    with pytest.raises(UserError, match="has been vetoed"):
        resume(folder, person)
    assert person.flickers == []


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        pytest.param("format_1_unfinished", None, id="repeated block"),
        pytest.param("format_1_square", None, id="square waves"),
        pytest.param("format_1", 4, id="background"),
        pytest.param("format_1", 24, id="end of search"),
        pytest.param("format_1", 30, id="confirmation"),
        pytest.param("format_1", 35, id="calibration"),
    ],
)
def test_an_unfinished_one_resumes_with_its_unchanged_study(stored, cli, chair, name, lines):
    log = (folder := stored(name)) / LOG
    log.write_bytes(before := b"".join(log.read_bytes().splitlines(keepends=True)[:lines]))
    (folder / DECODER).unlink(missing_ok=True)
    assert cli("export", folder, "--format", "csv").status == 0
    chair(Person(channels=2))
    study = folder.parents[1] / STUDY
    result = cli(*live_run(study, "--resume", "--no-console", "--json")).json
    assert result["finished"]
    assert result["chosen"]
    assert result["report"]
    assert log.read_bytes().startswith(before)
    session = load_session(folder)
    for block in session.all(Block):
        shown = [t for t in session.all(Trial) if t.block == block.block and not t.shown.cut]
        assert {(str(t.interface), t.arm) for t in shown} == {(str(block.interface), block.arm)}
        assert block.trials_used == shown[0].planned
    assert cli("replay", folder, "--json").json["mismatches"] == 0
