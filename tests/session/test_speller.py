"""Free use and the speller."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bci_online
from bci_online.errors import UserError
from bci_online.session.config.study_file import StudyFile, demo_study
from bci_online.session.events import Rest, Selection
from bci_online.session.log.folder import load_session
from bci_online.session.log.uses import summarise_uses
from bci_online.session.protocol import keyboard
from bci_online.session.replay import recompute
from bci_online.session.use_request import UseRequest
from bci_online.simulation.devices import DISPLAY
from bci_online.simulation.person import VirtualPerson
from benchmarks.lab import logged, running, wait_for, write_study
from tests.session.cast import CLEAR, STRONG, Person

STUDY = demo_study().study
SENTENCE = "SPELL 42 ZEBUS, 7 OKAPIS AND A QUAGGA."  # long enough that one slip is under 5%
CALIBRATED = {
    "factors": {"frequency_hz": {"range": [15, 18]}, "colour": {"fixed": 255}},
    "protocol": {"background_s": 20, "trials": 8, "flicker_s": 4, "calibration_trials": 16},
}


def plan(hz=15.0, size_deg=5.5, spacing_deg=5.0, copy=None, study=STUDY, display=DISPLAY):
    chosen = {"frequency_hz": hz, "colour": 240.0, "size_deg": size_deg, "spacing_deg": spacing_deg}
    chosen["shape"] = "square"
    return keyboard.plan_use(study, display, chosen, speller=True, copy=copy, max_selections=None)


@given(st.floats(5, 25), st.floats(0.5, 10), st.floats(0, 10))
def test_the_speller_always_fits_and_says_what_it_changed(hz, size_deg, spacing_deg):
    use = plan(hz, size_deg, spacing_deg)
    scene = keyboard.scene_of(STUDY, use)
    assert STUDY.stimulus_limits.objection(scene, DISPLAY) is None
    assert len(set(scene.frequencies_hz)) == 40
    assert use.interface["colour"] == 240
    asked = {"frequency_hz": hz, "size_deg": size_deg, "spacing_deg": spacing_deg}
    assert len(use.changes) - bool(use.step_hz) == sum(
        use.interface[name] != asked[name] for name in asked
    )


def test_the_speller_keeps_an_interface_that_fits():
    assert plan(17, 2, 1).changes == []


def test_keys_in_a_row_are_far_apart_in_frequency_and_sessions_of_format_1_keep_their_order():
    use = plan(17)
    scene = keyboard.scene_of(STUDY, use)
    assert np.diff(np.reshape(scene.frequencies_hz, (5, 8))) == pytest.approx(1)
    assert scene.phases_deg[::8] == (0, 90, 180, 270, 0)
    old = keyboard.scene_of(STUDY, use.model_copy(update={"down_columns": False}))
    assert old.frequencies_hz == tuple(sorted(scene.frequencies_hz))


def test_the_keys_close_up_to_stay_above_alpha_unless_the_best_frequency_is_in_it():
    above, within = (keyboard.scene_of(STUDY, plan(hz)).frequencies_hz for hz in (14, 11))
    assert (above[0], above[-1]) == pytest.approx((12.5, 17.9))
    assert (within[0], within[-1]) == pytest.approx((7.1, 14.9), abs=1.2)


@pytest.mark.parametrize(
    ("low_hz", "high_hz", "hz"), [(25.1, 29.5, 25.1), (6, 14, 6), (40, 58, 52.6), (44, 56, 47)]
)
def test_the_speller_stays_in_the_studys_ranges_and_off_the_mains(tmp_path, low_hz, high_hz, hz):
    factors = {"frequency_hz": {"range": [low_hz, high_hz]}, "size_deg": {"range": [2.5, 6]}}
    study = StudyFile.load(write_study(tmp_path, factors=factors)).study
    use = plan(hz, study=study, display=replace(DISPLAY, refresh_hz=144))
    keys_hz = keyboard.scene_of(study, use).frequencies_hz
    assert low_hz <= keys_hz[0] < keys_hz[-1] <= high_hz
    assert min(abs(key_hz - 50) for key_hz in keys_hz) > 1
    assert use.interface["size_deg"] >= 2.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"factors": {"size_deg": {"range": [5, 8]}}}, "40 keys of 5° cannot be shown"),
        ({"factors": {"frequency_hz": {"fixed": 15}}, "targets": {"count": 2}}, "do not fit in"),
    ],
)
def test_a_speller_that_cannot_stay_in_them_is_refused(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        plan(study=StudyFile.load(write_study(tmp_path, **changes)).study)


@pytest.mark.parametrize(
    ("speller", "intent", "text"),
    [(True, "go on", "GO ON"), (False, "stop go left", "stop go left")],
)
def test_free_use_shows_the_participant_no_cue(simulate, speller, intent, text):
    person, count = Person(intent=intent), len(text if speller else text.split())
    session = simulate(
        person=person,
        use=UseRequest(speller, max_selections=count),
        use_table={"speller_keys": [*"GON_⌫"]},
        targets={"labels": ["left", "right", "stop", "go"]},
        factors=STRONG,
    )
    assert session.last(Selection).text == text
    first_s = session.all(Selection)[0].shown.start_s
    assert {m["cue"] for time_s, m in person.markers if time_s >= first_s and "cue" in m} == {None}


def test_free_use_has_the_studys_labels_its_rests_and_a_rate_with_every_pause_counted(simulate):
    session = simulate(
        person=Person(intent="nsew"),
        use=UseRequest(max_selections=4),
        targets={"labels": ["N", "E", "S", "W"]},
        limits={"max_stretch_s": 4},
        **CALIBRATED,
    )
    selections, (use,) = session.all(Selection), summarise_uses(session.events)
    assert use.text == "N S E W"
    assert session.last(Rest).rested.start_s > selections[0].shown.end_s - 1
    assert 60 * use.minutes == selections[-1].shown.end_s - selections[0].shown.start_s
    assert recompute(session).differences == []


@pytest.mark.usefixtures("screen")
@pytest.mark.timeout(400)
def test_speller_copies_a_sentence_through_lsl_and_is_silent_while_looking_away(simulate):
    folder = simulate(
        person=VirtualPerson(0, traits=CLEAR),
        use_table={"timeout_s": 6},
        targets={"step_hz": 2.4},
        **CALIBRATED,
    ).folder
    use = "use", folder, "--speller", "--photosensitive", "no", "--no-console", "--json"
    with running("simulate", "--strength", 5), ThreadPoolExecutor(1) as program:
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
    assert load_session(folder).all(Selection)[before].shown.flicker_s > 5.5
    assert recompute(load_session(folder)).differences == []
