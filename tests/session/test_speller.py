"""Free use and the speller."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bci_online
from bci_online.errors import UserError
from bci_online.session import keyboard, runner
from bci_online.session.events import Rest, Selection
from bci_online.session.folder import load_session
from bci_online.session.free_use import summarise_uses
from bci_online.session.study_file import demo_study
from bci_online.simulation.devices import DISPLAY
from bci_online.simulation.person import VirtualPerson
from benchmarks.lab import logged, running, wait_for

STUDY = demo_study().study
SENTENCE = "BRAINS CAN SPELL 42."
CALIBRATED = {
    "factors": {"frequency_hz": {"range": [15, 18]}, "colour": {"fixed": 255}},
    "protocol": {"background_s": 20, "trials": 8, "flicker_s": 4, "calibration_trials": 16},
}


def plan(hz=15.0, size_deg=5.5, spacing_deg=5.0, copy=None):
    chosen = {"frequency_hz": hz, "colour": 240.0, "size_deg": size_deg, "spacing_deg": spacing_deg}
    chosen["shape"] = "square"
    return keyboard.plan_use(STUDY, DISPLAY, chosen, speller=True, copy=copy, max_selections=None)


@given(st.floats(5, 25), st.floats(0.5, 10), st.floats(0, 10))
def test_the_speller_always_fits_and_says_what_it_changed(hz, size_deg, spacing_deg):
    use = plan(hz, size_deg, spacing_deg)
    scene = keyboard.scene_of(STUDY, use)
    assert STUDY.stimulus_limits.objection(scene, DISPLAY) is None
    assert len(set(scene.frequencies_hz)) == 40
    assert use.interface["colour"] == 240
    asked = {"frequency_hz": hz, "size_deg": size_deg, "spacing_deg": spacing_deg}
    assert len(use.changes) == sum(use.interface[name] != asked[name] for name in asked)


def test_the_speller_keeps_an_interface_that_fits():
    assert plan(15, 2, 1).changes == []


def test_the_speller_cues_backspace_after_a_slip():
    use = plan(copy="a b")
    a, x, backspace = (use.labels.index(label) for label in "AX⌫")
    assert keyboard.next_cue(use, [a, x]) == backspace
    keys = keyboard.after(use, [a, x], backspace)
    assert keyboard.text_of(use, [*keys, keyboard.next_cue(use, keys)]) == "A "
    with pytest.raises(UserError, match="has é, but the keys are"):
        plan(copy="café")


def test_free_use_has_the_studys_labels_its_rests_and_a_rate_with_every_pause_counted(simulate):
    session = simulate(
        person=VirtualPerson(0, intent="nsew"),
        use=runner.UseRequest(max_selections=4),
        targets={"labels": ["N", "E", "S", "W"]},
        limits={"max_stretch_s": 4},
        **CALIBRATED,
    )
    selections, (use,) = session.all(Selection), summarise_uses(session.events)
    assert use.text == "N S E W"
    assert session.last(Rest).rested.start_s > selections[0].shown.end_s - 1
    assert 60 * use.minutes == selections[-1].shown.end_s - selections[0].shown.start_s
    assert runner.replay(session).differences == []


@pytest.mark.usefixtures("screen")
@pytest.mark.timeout(400)
def test_speller_copies_a_sentence_through_lsl_and_is_silent_while_looking_away(simulate):
    folder = simulate(use=None, **CALIBRATED).folder
    use = "use", folder, "--speller", "--photosensitive", "no", "--no-console", "--json"
    with running("simulate"), ThreadPoolExecutor(1) as program:
        with running(*use, "--copy", SENTENCE) as run:
            received = program.submit(lambda: list(bci_online.selections(wait_s=90)))
            out, errors = run.communicate(timeout=300)
        assert run.returncode == 0, errors
        (copied,) = json.loads(out)["free_use"]
        assert copied["text"] == received.result()[-1].text == SENTENCE
        assert copied["accuracy"] >= 0.95
        assert len(received.result()) == copied["selections"]
        before = logged(folder, '"event":"selection"')
        with running(*use) as run:
            wait_for(lambda: logged(folder, '"event":"selection"') > before)
            subprocess.run(["xdotool", "mousemove", "640", "360", "key", "Escape"], check=True)
            out, errors = run.communicate(timeout=60)
    assert run.returncode == 0, errors
    assert json.loads(out)["free_use"][-1]["selections"] == 0
    assert load_session(folder).all(Selection)[before].shown.flicker_s > 14
    assert runner.replay(load_session(folder)).differences == []
