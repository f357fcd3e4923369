"""A state session with a real window, real keys and real LSL, and the demo."""

import json
import os
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageGrab

from bci_online.recordings.reader import read
from bci_online.results.state_trials import state_trials
from bci_online.session.log.folder import load_state_session
from bci_online.states.model import load_model
from benchmarks.lab import logged, running, wait_for
from tests.amplifiers import Amplifier
from tests.session.test_states import BRIEF, MOOD, state_study
from tests.stimuli.clips import plain, write_clip

LABELS = ["Fz", "Pz", "Oz"]


def press(*keys):
    subprocess.run(["xdotool", "mousemove", "640", "360", "key", *keys], check=True)


def is_shown(colour):
    pixels = np.array(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).convert("RGB"))
    return (pixels == colour).all(axis=-1).sum() > 10_000


@pytest.mark.usefixtures("screen")
def test_a_clip_and_a_picture_are_shown_rated_from_the_keyboard_and_ended_by_escape(tmp_path):
    write_clip(tmp_path / "film.mov", plain([90] * 25))
    Image.new("RGB", (40, 30), (10, 120, 200)).save(tmp_path / "sea.png")
    study = state_study(
        tmp_path,
        stimuli=[
            {"label": "sad", "file": "film.mov", "tone": True},
            {"label": "calm", "file": "sea.png", "seconds": 600},
        ],
        ratings=MOOD,
        protocol=BRIEF | {"instructions_s": 0, "hint_s": 0.3, "rest_s": 0, "answer_s": 600},
        amplifier={"labels": LABELS},
        media={"sound_device": "no such output"},
    )
    folder = tmp_path / "state-sessions/P1"
    command = ("state", "record", study, "--participant", "P1", "--photosensitive", "no")
    with Amplifier(labels=("a", "b", "c")), running(*command, "--no-console") as run:
        wait_for(lambda: logged(folder, '"event":"stimulus"') or run.poll())
        wait_for(lambda: press("9", "3", "space") or logged(folder, '"rating"') or run.poll())
        wait_for(lambda: is_shown((10, 120, 200)) or run.poll())
        press("Escape")
        errors = run.communicate(timeout=90)[1]
    assert "Escape was pressed, so the session is unfinished" in errors
    session, (trial,) = load_state_session(folder), state_trials(folder)
    results = {check.name: check.result for check in session.parts[0].checks}
    assert (results["Flashes"], results["Sound"], results["Labels"]) == ("pass", "warn", "pass")
    assert (trial.label, trial.ratings) == ("sad", {"mood": 3})
    assert session.course.showings[-1].presented.shown.cut == "escape"
    recording = read(trial.file)
    onset = next(m for m in recording.markers if json.loads(m.text)["event"] == "stimulus")
    assert trial.start_s == pytest.approx(onset.time_s, abs=0.25)
    assert trial.stop_s - trial.start_s > 0.95
    assert [*recording.info.labels] == LABELS


def test_the_demo_learns_one_visit_and_tells_the_states_of_the_next(tmp_path, cli):
    tasks = [{"label": label, "seconds": 15, "repeats": 3} for label in ("rest", "eyes closed")]
    study = state_study(tmp_path, stimuli=tasks, protocol=BRIEF | {"order": "balanced"})
    command = ("state", "demo", "--study", study, "--out", tmp_path / "demo")
    result = cli(*command, "--json").json
    assert result["virtual"]
    assert result["balanced_accuracy"] > 0.75 > result["chance"]
    assert load_model(tmp_path / "demo/model.npz").classes == ("eyes closed", "rest")
    assert "nothing is overwritten" in cli(*command).err
