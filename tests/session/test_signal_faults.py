"""Sessions whose amplifier loses samples, sticks or drowns in noise."""

import shutil

import numpy as np
import pytest

from bci_online.errors import UserError
from bci_online.session.events import Block, Closed, Note, Selection, Trial
from bci_online.session.log.folder import load_session
from bci_online.session.replay import recompute
from bci_online.session.use_request import UseRequest
from tests.session.cast import FAULTS, STRONG, Person, resume, simulated, single_trials

WAIT = {"wait_s": 45}
each_fault = pytest.mark.parametrize("fault", FAULTS)
REASONS = {"railed": ("flat", "saturated"), "flat": ("flat",), "400 µV": ("noisy",)}


def pauses_and_goes_on(session, fault):
    notes = session.all(Note)
    assert [note.kind for note in notes] == ["fault", "back"]
    return any(reason in notes[0].text for reason in REASONS[fault])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = {"factors": STRONG, "amplifier": WAIT, "use_table": {"timeout_s": 60}}
    protocol = {"calibration_trials": 12, "background_s": 10}
    return simulated(tmp_path_factory.mktemp("use"), person=Person(), protocol=protocol, **study)


@each_fault
@pytest.mark.parametrize("start_s", [0, 11])
def test_the_search_pauses_says_why_and_goes_on_with_the_signal(simulate, fault, start_s):
    person = Person(0, (start_s, 45), fault=fault)
    session = simulate(person=person, factors=STRONG, **single_trials(0.33))
    assert person.flicker_s(start_s, 45) <= (5 if start_s else 0)
    assert pauses_and_goes_on(session, fault)
    assert session.finished
    later = [trial for trial in session.all(Trial) if trial.shown.start_s > 45]
    assert all(trial.usable for trial in later)
    assert np.mean([trial.responses[trial.cue] for trial in later]) > 10
    assert sum(trial.usable for trial in session.all(Trial)) == 8


@each_fault
@pytest.mark.parametrize("start_s", [0, 6])
def test_a_signal_that_stays_away_never_ends_as_finished(simulate, tmp_path, fault, start_s):
    person = Person(0, (start_s, 1e9), fault=fault)
    with pytest.raises(UserError, match="For 45 s the EEG is"):
        simulate(person=person, amplifier=WAIT, factors=STRONG)
    assert person.flicker_s(start_s, 1e9) < 20
    session = load_session(tmp_path / "sessions/session")
    assert not session.finished
    assert "the EEG is" in session.last(Closed).reason
    resumed = resume(session.folder)
    assert resumed.finished
    assert resumed.last(Trial).usable


@each_fault
def test_a_background_that_was_faulty_until_near_its_end_is_recorded_again(simulate, fault):
    person = Person(0, (0, 11), fault=fault)
    session = simulate(person=person, protocol={"background_s": 20}, search={"blocks": 1})
    backgrounds = [rest for rest in session.course.rests if rest.purpose == "background"]
    assert [rest.fault is None for rest in backgrounds] == [False, True]


def test_a_signal_that_fails_in_every_trial_ends_the_run(simulate):
    class Loose(Person):
        def see(self, time_s, marker):
            super().see(time_s, marker)
            if marker["event"] == "flicker":
                self.spans_s.append((time_s, time_s + 1))

    with pytest.raises(UserError, match="keeps failing"):
        simulate(person=Loose(), search={"blocks": 9})


def test_a_noise_far_above_the_persons_eeg_is_never_got_used_to(simulate):
    def swaying(eeg):
        return eeg + 3000 * np.sin(np.arange(len(eeg)) / 3)[:, None]

    with pytest.raises(UserError, match="far from its usual amplitude"):
        simulate(person=Person(0, (6, 1e9), fault=swaying), amplifier=WAIT)


@each_fault
@pytest.mark.parametrize("start_s", [0, 5.2])
def test_free_use_pauses_and_selects_nothing_meanwhile(finished, tmp_path, fault, start_s):
    folder = shutil.copytree(finished.folder, tmp_path / "session")
    person = Person(0, (start_s, 40), fault=fault)
    session = resume(folder, person, use=UseRequest(copy="2 4 1"))
    assert person.flicker_s(start_s, 40) < 10
    assert pauses_and_goes_on(session, fault)
    made = [selection.label for selection in session.all(Selection) if selection.label]
    assert made == ["2", "4", "1"]
    assert recompute(session).differences == []


def test_missing_samples_cost_no_trial_and_flat_eeg_gives_no_decision(simulate):
    class Gappy(Person):
        def eeg(self, times_s):
            samples = super().eeg(times_s)
            samples[np.round(250 * times_s) % 200 == 0] = np.nan
            return samples

    session = simulate(person=Gappy(0, (10.5, 25), rate_hz=250), protocol={"max_repeats": 0})
    first, second = session.all(Block)
    assert (first.trials_used, first.electrode_faults, second.trials_used) == (2, {}, 0)
    assert np.isfinite(first.score)
    assert [trial.decision is None for trial in session.all(Trial)] == [False, False, True, True]
