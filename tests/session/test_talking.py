"""A person talks through the speller: its keys, its pause, its allowance and its voice."""

import contextlib
import os
import shutil
import sys

import pytest

from bci_online.errors import UserError
from bci_online.session import live
from bci_online.session.config.study_file import StudyFile
from bci_online.session.events import Note, Selection, Use
from bci_online.session.log.folder import load_session
from bci_online.session.operator import Controls
from bci_online.session.protocol.pause import Pause
from bci_online.session.replay import recompute
from bci_online.session.runner import Operator
from bci_online.session.use_request import UseRequest, allowance_s
from bci_online.views.voice import Voice
from benchmarks.lab import write_study
from benchmarks.search.people import Unhurried
from tests.session.cast import STRONG, Person, resume, simulated

STUDY = {
    "factors": STRONG,
    "protocol": {"background_s": 20, "trials": 8, "flicker_s": 2, "calibration_trials": 8},
    "limits": {"max_use_s": 100},
}
PROMPTS = live.Prompts(lambda _: False, print, print, lambda: contextlib.nullcontext(Operator()))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    where = tmp_path_factory.mktemp("talking")
    (where / "names.txt").write_text("Nkemelu\n")
    return simulated(where, person=Person(), use_table={"word_list": "names.txt"}, **STUDY).folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "virtual-0")


class Looker(Person):
    """Looks at the keys with these captions in turn, uncued."""

    def __init__(self, *captions):
        super().__init__()
        self._captions = list(captions)

    def see(self, time_s, marker):
        if marker["event"] == "flicker":
            marker = {**marker, "cue": marker["labels"].index(self._captions[0])}
        elif marker["event"] == "still" and marker["chosen"] is not None:
            self._captions.pop(0)
        super().see(time_s, marker)


def test_copying_uses_completions_and_the_model_never_sees_the_goal(folder):
    text = "I want to see Nkemelu."
    first = resume(folder, use=UseRequest(True, text)).all(Selection)
    assert first[-1].text == text.upper()
    assert len(first) < len(text) / 2
    session = resume(folder, use=UseRequest(True, "I wax"))
    second = session.all(Selection)[len(first) :]
    assert [(s.words, s.prior) for s in second[:2]] == [(s.words, s.prior) for s in first[:2]]
    assert second[0].pause_s == first[-1].pause_s < first[0].pause_s
    assert recompute(session).differences == []


def test_someone_pauses_wakes_speaks_and_clears_by_gaze(folder, tmp_path, monkeypatch):
    (voice := tmp_path / "say").write_text(f'#!/bin/sh\n/bin/cat >> "{tmp_path}/heard"\n')
    voice.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    looks = "I_", "123…", "pause", "2", "1", "2", "123…", "$", "speak", "123…", "clear", "A"
    speaker, person = Voice(pytest.fail), Looker(*looks)
    use = UseRequest(True, max_selections=len(looks))
    session = resume(folder, person, use=use, operator=Operator(Controls(), speaker))
    speaker.close()
    assert (folder / "spelt-1.txt").read_text(encoding="utf-8") == "I $\nA\n"
    assert [len(marker["labels"]) for *_, marker in person.flickers[2:7]] == [40, 2, 2, 2, 40]
    assert recompute(session).differences == []
    if sys.platform != "win32":
        assert (tmp_path / "heard").read_text() == "i $"


def test_a_virtual_participant_finds_completions_and_digits_uncued(folder):
    session = resume(folder, Person(intent="you are 4"), use=UseRequest(True, max_selections=4))
    assert session.last(Selection).text == "YOU ARE 4"


def test_slow_eyes_get_a_longer_pause_and_type_nothing_twice(folder):
    session = resume(folder, Unhurried(Person(), 1.8), use=UseRequest(True, "Zaxx qoj wub"))
    selections = session.all(Selection)
    assert [selection.decision for selection in selections] == [s.cue for s in selections]
    assert selections[-1].pause_s > 1.3
    assert recompute(session).differences == []


def test_the_pause_follows_the_person_unless_the_study_fixes_it():
    ready, late, fixed = Pause(1, adapts=True), Pause(1, adapts=True), Pause(1, adapts=False)
    for _ in range(20):
        ready.heard(4, 5, deleted=False)
        late.heard(0, 5, deleted=False)
        fixed.heard(0, 5, deleted=True)
    assert (ready.seconds, fixed.seconds) == (0.5, 1)
    assert late.seconds > 3


def test_free_use_has_its_own_allowance_for_the_day_and_for_the_person(folder, finished):
    before_s = load_session(folder).course.exposure_s
    session = resume(folder, use=UseRequest())
    assert 96 <= session.course.exposure_s - before_s <= 100.1
    assert session.last(Use).allowance_s == 100
    assert "allowance" in session.last(Note).text
    for same_person in (folder, shutil.copytree(finished, folder.with_name("virtual-0-day2"))):
        with pytest.raises(UserError, match="reached max_use_s = 100"):
            live.use(same_person, UseRequest(), PROMPTS, stream=None, screen=None)


def test_use_in_a_renamed_copy_counts_for_the_person_and_a_backup_counts_nothing(folder):
    copy = resume(shutil.copytree(folder, folder.with_name("again")), use=UseRequest(copy="1 2"))
    shutil.copytree(copy.folder, folder.with_name("virtual-0-day2"))
    used_s = sum(selection.shown.flicker_s for selection in copy.all(Selection))
    assert allowance_s(load_session(folder)) == pytest.approx(100 - used_s)
    assert used_s > 1


def test_a_labs_own_limit_on_a_sitting_still_covers_free_use(tmp_path):
    own = StudyFile.load(write_study(tmp_path, limits={"max_total_s": 300})).study
    assert own.limits.max_use_s is None
    assert StudyFile.load(write_study(tmp_path)).study.limits.max_use_s == 3600


def test_the_keys_of_a_finished_session_can_be_changed(folder, tmp_path, chair):
    keys = {"speller_keys": [*"AÄEHJN_⌫", "<word>"], "language": "DE", "pause_s": 0.8}
    chair()
    study = write_study(tmp_path, use=keys)
    live.use(
        folder, UseRequest(True, "ja nähe"), PROMPTS, study_file=study, stream=None, screen=None
    )
    session = load_session(folder)
    assert session.last(Selection).text == "JA NÄHE"
    assert {selection.pause_s for selection in session.all(Selection)} == {0.8}
    assert recompute(session).differences == []


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ({"speller_keys": ["A", "<more>"]}, "second page has 40 keys and the first 2"),
        ({"more_keys": ["1", "2"]}, "needs <more> too"),
        ({"speller_keys": ["A", "B"], "more_keys": ["1"]}, "cannot be reached"),
        ({"speller_keys": ["A", "<claer>"]}, "Did you mean <clear>"),
        ({"language": "english"}, "one of ar, bg"),
        ({"word_list": "lost.txt"}, "no file .*lost.txt"),
    ],
)
def test_a_mistake_in_the_keys_is_named(tmp_path, use, message):
    with pytest.raises(UserError, match=message):
        StudyFile.load(write_study(tmp_path, use=use))
