"""State sessions on a virtual clock: their order, controls, faults, resuming and other commands."""

import contextlib
import csv
import json
from collections import Counter
from itertools import pairwise

import mne
import mne_bids
import numpy as np
import pytest
import tomlkit

from bci_online.errors import UserError
from bci_online.recordings.reader import read
from bci_online.results.state_trials import is_state_session, state_trials
from bci_online.session.checks import CheckedRig
from bci_online.session.checks.state import flashes, of_training
from bci_online.session.events import Note, Rest, Screening
from bci_online.session.log.folder import LOG, load_state_session
from bci_online.session.operator import OF_STATES, Controls, Observer, Operator
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.state import order, running
from bci_online.session.state.entries import Item
from bci_online.session.state.study_file import StateStudyFile
from bci_online.simulation.devices import DISPLAY
from bci_online.simulation.states import StatePerson, StimulusDevices
from benchmarks.lab import write_study
from stimuli.codes import code_of, state_code_table
from tests.stimuli.clips import ffmpeg, flashing, plain, write_clip

TASKS = [
    {"label": "rest", "seconds": 6, "repeats": 2},
    {"label": "<b>=sums", "seconds": 6, "repeats": 2, "text": "{number} − {step}"},
]
MOOD = [{"name": "mood", "question": "How was it?", "low": 0, "high": 4}]
BRIEF = {"instructions_s": 1, "hint_s": 1, "rest_s": 2, "answer_s": 5, "order": "listed"}


def state_study(where, **changes):
    keys = {"protocol": BRIEF, "stimuli": TASKS, "ratings": MOOD} | changes
    return write_study(where, short=False, **keys)


class Person(StatePerson):
    """Keeps every marker and answer. The amplifier is flat during ``flat_s``."""

    def __init__(self, flat_s=(0, 0)):
        super().__init__(0, labels=("Fz", "Pz", "Oz"), rate_hz=128)
        self.markers, self.flat_s = [], flat_s

    def see(self, time_s, marker):
        self.markers.append((time_s, marker))
        super().see(time_s, marker)

    def eeg(self, times_s):
        flat = (times_s >= self.flat_s[0]) & (times_s < self.flat_s[1])
        return np.where(flat[:, None], 0, super().eeg(times_s))


class Script(Observer):
    """An operator who uses each control once, when the status first holds its cue."""

    def __init__(self, *steps):
        self.controls, self.steps, self.text = Controls(OF_STATES), list(steps), ""

    def status(self, text):
        self.text = text

    def chunk(self, chunk):
        if self.steps and self.steps[0][0] in self.text:
            self.controls.submit(*self.steps.pop(0)[1:])


def recorded(where, *steps, person=None, **changes):
    file, script = StateStudyFile.load(state_study(where, **changes)), Script(*steps)
    folder = file.data_folder / "P1"
    running.simulate(file, folder, person or Person(), "P1", Operator(script.controls, script))
    assert not script.steps
    return load_state_session(folder)


@pytest.fixture
def seated(monkeypatch):
    """Seats a virtual participant at `state record`, in place of a window and an amplifier."""

    def rig(file, *_, **__):
        return contextlib.nullcontext(
            CheckedRig([], None, SimulatedEquipment(file.study, Person()))
        )

    monkeypatch.setattr(running, "checked_state_rig", rig)


def items(*labels):
    return [Item(name=str(n), label=s, kind="task", seconds=30) for n, s in enumerate(labels)]


def test_three_tasks_come_in_rounds_that_leave_no_trace_of_time_and_differ_between_people():
    used = []
    for seed in range(6):
        trials = order.balanced(items(*"abc"), [6] * 3, used, seed)
        used.append(labels := [item.label for item in trials])
        assert all(sorted(labels[k : k + 3]) == [*"abc"] for k in range(0, 18, 3))
        assert all(one != other for one, other in pairwise(labels))
        assert {np.mean([k for k in range(18) if labels[k] == s]) for s in "abc"} == {8.5}
    assert len(set(map(tuple, used))) == 6


def test_single_trials_take_turns_in_every_place_and_rare_labels_are_spread():
    used = []
    for _ in range(6):
        used.append([item.label for item in order.balanced(items(*"abc"), [1] * 3, used, 0)])
    assert set(Counter(place for own in used for place in enumerate(own)).values()) == {2}
    trials = order.balanced(items(*"aab"), [4, 4, 3], [], 0)
    assert Counter(item.name for item in trials) == {"0": 4, "1": 4, "2": 3}
    assert order.drift(trials) < 0.02 < 0.3 < order.drift(items(*"aaaaaaaabbb"))


def test_a_study_that_could_not_be_trained_on_is_warned_of_before_the_session():
    brief = Item(name="face", label="a", kind="picture", seconds=2)
    assert not [*of_training(items(*"ab"))]
    assert [check.result for check in of_training([brief, *items(*map(str, range(20)))])] == [
        "warn"
    ] * 2


def test_trials_lie_at_their_markers_in_the_recording_with_the_keys_that_were_pressed(tmp_path):
    session = recorded(tmp_path, person=(person := Person()))
    trials = state_trials(session.folder)
    assert session.finished
    assert is_state_session(session.folder)
    assert [trial.label for trial in trials] == ["rest", "<b>=sums"] * 2
    markers = [(m.time_s, json.loads(m.text)) for m in read(trials[0].file).markers]
    for event, name in (("stimulus", "start_s"), ("stimulus_end", "stop_s")):
        times_s = [time_s for time_s, marker in markers if marker["event"] == event]
        assert [getattr(trial, name) for trial in trials] == pytest.approx(times_s, abs=1e-3)
    digits = [int(m["key"]) for _, m in person.markers if m.get("key", "").isdigit()]
    assert [(t.ratings, t.scales) for t in trials] == [
        ({"mood": d}, {"mood": (0, 4)}) for d in digits
    ]
    sums = [own.presented.text for own in session.course.showings[1::2]]
    assert sums[0] != sums[1]
    assert all(part.isdigit() for text in sums for part in text.split(" − "))


def test_the_operator_can_repeat_skip_pause_and_answer(tmp_path):
    session = recorded(
        tmp_path,
        ("1 of 4: rating", "rate", "4"),
        ("Rest", "repeat"),
        ("2 of 4", "skip"),
        ("3 of 4", "pause"),
        ("", "resume"),
        ("4 of 4: rating", "repeat"),
    )
    showings = session.course.showings
    assert [(s.presented.trial, s.presented.shown.cut, s.counts) for s in showings] == [
        *[(0, None, False), (0, None, True), (1, "skip", False)],
        *[(2, "pause", False), (2, None, True), (3, None, False), (3, None, True)],
    ]
    assert (showings[0].ratings, showings[0].answers["mood"].by) == ({"mood": 4}, "operator")
    assert session.finished
    assert len(state_trials(session.folder)) == 3


def test_an_unanswered_question_runs_out_and_an_answer_off_its_scale_is_refused(tmp_path):
    (person := Person()).rate = None
    session = recorded(tmp_path, person=person)
    answer = session.course.kept[0].answers["mood"]
    assert (answer.value, answer.shown.end_s - answer.shown.start_s) == (
        None,
        pytest.approx(5, 0.03),
    )
    assert [trial.ratings for trial in state_trials(session.folder)] == [{}] * 4
    with pytest.raises(UserError, match="mood is a whole number from 0 to 4"):
        recorded(tmp_path / "other", ("rating", "rate", "5"))


def test_a_dead_cap_flags_its_trial_and_the_next_waits_for_the_signal(tmp_path):
    session = recorded(tmp_path, person=Person(flat_s=(2, 25)))
    first, second = (own.presented for own in session.course.showings[:2])
    assert (first.flags, set(first.electrode_faults.values())) == (["artefact"], {"flat"})
    assert [note.kind for note in session.all(Note)] == ["fault", "back"]
    assert "signal" in [rest.purpose for rest in session.all(Rest)]
    assert second.shown.start_s > 25
    assert not second.flags


@pytest.mark.parametrize(("silent_s", "cut"), [(4, None), (20, "silence")])
def test_only_a_long_silence_ends_a_stimulus(tmp_path, monkeypatch, silent_s, cut):
    monkeypatch.setattr(StimulusDevices, "silent", property(lambda d: 5 < d.now_s() < 5 + silent_s))
    session = recorded(tmp_path, stimuli=[{"label": "film", "seconds": 30}])
    assert [own.presented.shown.cut for own in session.course.showings] == [*{cut: 0, None: 0}]


@pytest.mark.usefixtures("seated")
def test_a_stopped_session_resumes_with_the_question_it_owes_and_only_unchanged(tmp_path, cli):
    session = recorded(tmp_path, ("2 of 4: rating", "stop"))
    assert not session.finished
    command = ("state", "record", tmp_path / "study.toml", "--participant", "p1", "--no-console")
    assert "never overwritten" in cli(*command).err
    state_study(tmp_path, protocol=BRIEF | {"rest_s": 3})
    assert "changed since this session began: protocol.rest_s" in cli(*command, "--resume").err
    state_study(tmp_path, media={"sound_device": 2})
    result = cli(*command, "--resume", "--json").json
    assert (result["finished"], result["labels"]["rest"]["trials"]) == (True, 2)
    trials = state_trials(session.folder)
    assert [trial.file.name[-5] for trial in trials] == [*"1122"]
    assert all(trial.ratings and 0 < trial.start_s < 30 for trial in trials)
    assert not load_state_session(session.folder).all(Screening)  # tasks cannot flash
    assert cli(*command, "--day", 2, "--json").json["participant"] == "P1"


@pytest.mark.parametrize("line", [0, 1, 2, 4])
def test_a_damaged_line_loses_no_other_trial(tmp_path, line):
    log = recorded(tmp_path).folder / LOG
    lines = log.read_bytes().split(b"\n")
    lost = b'"event":"stimulus"' in lines[line]
    lines[line] = lines[line][:40]
    log.write_bytes(b"\n".join(lines))
    assert is_state_session(log.parent)
    assert len(state_trials(log.parent)) == 4 - lost
    assert f"Line {line + 1} " in load_state_session(log.parent).damage[0]


@pytest.mark.usefixtures("seated")
def test_clips_need_screening_no_flashes_and_the_same_bytes_to_the_end(tmp_path, cli):
    write_clip(tmp_path / "a.mp4", plain([90] * 30))
    write_clip(tmp_path / "b[1].mp4", flashing(8))
    film = {"label": "film", "file": ".\\*.mp4"}
    with pytest.raises(UserError, match=r"b\[1\] has flashes .* at 0.0 to 2.0 s"):
        recorded(tmp_path, stimuli=[film])
    folder = recorded(tmp_path, ("2 of 2", "stop"), stimuli=[film | {"allow_flashes": True}]).folder
    file, told = StateStudyFile.load(tmp_path / "study.toml"), []
    assert [check.result for check in flashes(file, DISPLAY, told.append)] == ["warn", "pass"]
    assert not told  # which were remembered
    command = ("state", "record", tmp_path / "study.toml", "--no-console", "--participant")
    assert "photosensitive" in cli(*command, "P2", "--photosensitive", "yes").err
    assert "photosensitive" in cli(*command, "P2", "--day", 2, "--photosensitive", "no").err
    write_clip(tmp_path / "a.mp4", flashing(8, 1.2))
    assert "have changed since this session began: a." in cli(*command, folder.name, "--resume").err
    file = StateStudyFile.load(tmp_path / "study.toml")
    assert [check.result for check in flashes(file, DISPLAY, told.append)] == ["warn", "warn"]


def test_a_sound_that_is_cut_short_is_found_before_the_session(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "anoisesrc=d=9:r=8000:seed=1", song := tmp_path / "song.flac")
    song.write_bytes(song.read_bytes()[: song.stat().st_size // 2])
    with pytest.raises(UserError, match=r"song.flac ends after \d.\d of 9 s"):
        recorded(tmp_path, stimuli=[{"label": "music", "file": "song.flac"}])
    assert not (tmp_path / "state-sessions/P1").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stimuli": [{"label": "a"}]}, r"stimuli\[1\]: A task needs seconds"),
        ({"stimuli": [{"label": "a", "file": "x/*.png"}]}, "No file matches"),
        ({"stimuli": [{"label": "a", "file": "clips\new.mp4"}]}, "backslash"),
        ({"stimuli": [TASKS[0], TASKS[0] | {"label": "Rest "}]}, '"rest" and "Rest" are too alike'),
        ({"stimuli": [TASKS[0] | {"repeats": 600}] * 2}, "over 1000 trials"),
        ({"stimuli": [TASKS[0] | {"second": 1}]}, "Did you mean seconds"),
        ({"ratings": [MOOD[0] | {"high": 10}]}, r"ratings\[1\].high = 10"),
    ],
)
def test_a_mistake_in_the_study_is_named(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        StateStudyFile.load(state_study(tmp_path, **changes))


def test_the_shipped_study_takes_under_ten_minutes_and_its_examples_are_valid(tmp_path, cli):
    path = tmp_path / "states.toml"
    assert cli("state", "init", path).status == 0
    assert "never overwritten" in cli("state", "init", path).err
    file = StateStudyFile.load(path)
    assert file.study.labels == ["rest", "eyes closed", "arithmetic"]
    protocol, trials = (
        file.study.protocol,
        [t for t in file.study.stimuli for _ in range(t.repeats)],
    )
    assert sum(protocol.hint_s + t.seconds + protocol.rest_s for t in trials) < 580
    assert "# virtual = false" in path.read_text(encoding="utf-8")
    *_, examples = path.read_text(encoding="utf-8").partition("# [[stimuli]]")
    lines = (line[2:] for line in examples.splitlines() if " = " in line or "[[" in line)
    keys = tomlkit.loads("[[stimuli]]\n" + "\n".join(lines)).unwrap()
    assert type(file.study).model_validate(file.study.settings() | keys).scales == {
        "valence": (1, 9)
    }


def test_every_command_takes_a_state_session_or_says_why_not(tmp_path, cli, simulate):
    session = recorded(tmp_path / "states", ("Rest", "repeat"), ("Rest", "note", "<i>sneezed"))
    folder, study = session.folder, tmp_path / "states/study.toml"
    for command in ("replay", "use"):
        assert "is a state session" in cli(command, folder).err
    assert "state record" in cli("run", study, "--participant", "P1", "--resume").err
    ssvep = simulate()
    assert (
        "no [[stimuli]]"
        in cli("state", "record", tmp_path / "study.toml", "--participant", "P").err
    )
    assert not is_state_session(ssvep.folder)
    mixed = cli("export", folder, ssvep.folder, "--format", "csv", "--json").json
    assert "is a state session" in mixed["missing"][0]

    page = (folder / "report.html").read_text("utf-8") if cli("report", folder).status == 0 else ""
    assert all(
        text in page for text in ("Simulated", "&lt;b&gt;=sums", "&lt;i&gt;sneezed", "2 of 2")
    )
    assert str(tmp_path) not in page

    assert cli("export", folder).status == 0
    trials = state_trials(folder)
    with (folder / "export/csv/trials.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["counted"] for row in rows] == [*"01111"]
    assert [int(row["rating_mood"]) for row in rows[1:]] == [t.ratings["mood"] for t in trials]
    path = mne_bids.BIDSPath("P1", task="states", run="01", root=folder / "export/bids")
    fif = mne.io.read_raw_fif(next(folder.glob("export/fif/*.fif")), verbose="error")
    for raw in (mne_bids.read_raw_bids(path, verbose="error"), fif):
        marks = [a for a in raw.annotations if a["description"].startswith("stimulus/")]
        assert [a["description"][9:] for a in marks] == [trial.label for trial in trials]
        assert [a["onset"] for a in marks] == pytest.approx([t.start_s for t in trials], abs=0.002)
        assert "BAD_repeated" in raw.annotations.description


def test_every_marker_has_a_code_that_the_export_explains(tmp_path):
    protocol, person = BRIEF | {"ready_key": True}, Person()
    session = recorded(tmp_path, ("2 of 4", "skip"), person=person, protocol=protocol)
    meanings = state_code_table(session.study.labels)
    told = {meanings[code_of(marker)] for _, marker in person.markers}
    assert {"A stimulus begins, with the label <b>=sums", "The stimulus ends early"} <= told
    assert meanings[code_of({"event": "key", "key": "0"})] == "The participant presses 0"
    assert session.finished
