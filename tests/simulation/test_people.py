"""Virtual participants, simulated and borrowed, and the whitened response measured on them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bci_online import Traits, UserError, VirtualPerson
from bci_online.recordings.reader import read
from bci_online.recordings.targets import load_targets
from bci_online.simulation.borrowed import Donor
from bci_online.simulation.person import true_response
from benchmarks.search import realism
from benchmarks.search.chair import STUDY, Chair
from benchmarks.search.people import person, recordings
from benchmarks.trials import Trials
from stimuli import Trial
from stimuli.orders import phase_marker

STEADY = Traits(spread=0, lapse_share=0, adaptation=0, after_effect=0, carry_over_s=0)
POINT = {"frequency_hz": 15.0, "colour": 255.0, "size_deg": 5.5, "spacing_deg": 5.0}
POINT["shape"] = "circle"
FLICKER = phase_marker("flicker", Trial(STUDY.scene(POINT), 1, 0, 0, 2.0), 60)


def scores(someone, centres_hz):
    chair = Chair(someone, 0)
    return np.array([chair.trial(POINT | {"frequency_hz": hz}) for hz in centres_hz]).T


def response(traits, trials=1):
    """The power of the response alone in each half second, for trials 3 s apart."""
    eeg = []
    for strength in (traits.strength, 0):
        someone, pieces = (
            VirtualPerson(0, channels=2, traits=replace(traits, strength=strength)),
            [],
        )
        for start in 3 * np.arange(trials):
            someone.see(start, FLICKER)
            pieces.append(someone.eeg(start + np.arange(500) / 250))
            someone.see(start + 2, {"event": "end", "flicker_s": 2.0})
            pieces.append(someone.eeg(start + 2 + np.arange(250) / 250))
        eeg.append(np.vstack(pieces))
    return (np.subtract(*eeg) ** 2).reshape(trials, 6, -1).mean(axis=2)


@pytest.mark.parametrize("borrowed", [False, True])
def test_the_whitened_response_measures_the_power_that_the_surface_sets(borrowed, request):
    head = borrowed and request.getfixturevalue("data") and person(4, "typical").head
    someone = VirtualPerson(0, traits=STEADY, head=head or None)
    hz, found = scores(someone, np.random.default_rng(0).uniform(5, 25, 50))
    truth = np.array([true_response(someone.surface, POINT, [one]) for one in hz])
    assert found.sum() / truth.sum() == pytest.approx(someone.head.strengths.sum(), rel=0.25)
    assert np.corrcoef(found, truth)[0, 1] > 0.7


@pytest.mark.parametrize("channels", [1, 8])
def test_without_a_response_it_is_zero_at_any_frequency(channels):
    someone = VirtualPerson(1, channels=channels, traits=Traits(strength=0))
    hz, found = scores(someone, np.linspace(6, 24, 60))
    assert abs(found.mean()) < 1  # a usual person's best is 34
    assert abs(found[abs(hz - 10) < 2].mean()) < 1.5


def test_a_response_adapts_outlasts_its_trial_wavers_and_lapses():
    plain, usual = response(STEADY)[0], response(Traits(spread=0, lapse_share=0), 2)
    assert plain[5] < 1e-4 * plain[2] < 0.01 * usual[0, 5]
    assert usual[0, 3] < 0.95 * plain[3]
    assert usual[1, 2] < 0.98 * usual[0, 2]
    many = response(Traits(), 150)[:, 3]
    lapses = many < 0.05 * np.median(many)
    assert 0.01 < lapses.mean() < 0.09
    assert many[~lapses].std() / many[~lapses].mean() == pytest.approx(0.3, abs=0.06)


def test_people_differ_in_strength_and_a_few_have_no_response():
    strengths = np.array([VirtualPerson(s, channels=1).head.strengths.sum() for s in range(100)])
    assert 1 <= np.sum(strengths == 0) <= 10
    assert np.quantile(strengths, 0.9) > 2.5 * np.quantile(strengths, 0.1)


@settings(max_examples=8)
@given(st.lists(st.integers(1, 400), min_size=1, max_size=4))
def test_the_eeg_does_not_depend_on_how_it_is_drawn(sizes):
    times_s, drawn = np.arange(700) / 250, []
    for cuts in ([], np.cumsum(sizes)):
        someone = VirtualPerson(2, channels=3)
        someone.see(0.0, FLICKER)
        drawn.append(np.vstack([someone.eeg(t) for t in np.split(times_s, cuts) if len(t)]))
    assert drawn[1] == pytest.approx(drawn[0], abs=1e-3)


def test_simulated_people_are_as_hard_as_the_real_ones(data):
    real = np.median([realism.measures(read(path)) for path in recordings()[::3]], axis=0)
    made = np.median([realism.measures(realism.Run(s, "simulated")) for s in range(7)], axis=0)
    assert made[:3] == pytest.approx(real[:3], rel=0.6)
    assert made[3:] == pytest.approx(real[3:], abs=0.12)


def test_a_borrowed_head_keeps_the_rest_before_the_first_trial_apart(data):
    head = person(0, "typical").head
    early, _, late = (
        head.draw(n, flickered=f) for n, f in ((9000, False), (600, True), (20000, True))
    )
    shared = np.intersect1d(abs(early[:, 0]), abs(late[:, 0]))
    assert len(shared) == 0 < len(early) - len(np.unique(abs(early[:, 0])))


def test_a_recording_without_rest_trials_lends_its_pauses_or_is_refused(data, tmp_path):
    targets = load_targets(data / "kalunga/targets.toml").model_copy(update={"rest_marker": None})
    assert Donor.of(recordings()[1], targets).strengths.sum() > 5
    busy = Trials(4, 250, 4)
    with pytest.raises(UserError, match="0 s of EEG without flicker"):
        VirtualPerson.borrowing(
            busy.write(tmp_path / "a.xdf", 12), busy.write_targets(tmp_path / "t")
        )
