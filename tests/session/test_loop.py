"""The closed loop with the virtual participant."""

import shutil

import numpy as np
import pytest

from bci_online.results.truth import Truth
from bci_online.session.events import (
    Block,
    Calibration,
    Confirmation,
    Proposal,
    Rest,
    Trial,
)
from bci_online.session.replay import recompute
from bci_online.simulation.devices import DISPLAY
from benchmarks.trials import Trials
from tests.session.cast import Person


def jumping(eeg):
    return eeg + 2048 * np.sign(np.sin(np.arange(len(eeg)) / 3))[:, None]


def test_scores_follow_the_true_response_with_the_stated_noise(simulate):
    search = {"blocks": 24, "method": "random"}
    factors = {"colour": {"range": [120, 255]}, "size_deg": {"range": [2, 9]}}
    protocol = {"trials": 8, "background_s": 20, "cue_s": 0.5, "baseline_s": 0}
    session = simulate(
        person=(person := Person()), search=search, protocol=protocol, factors=factors
    )
    blocks, known = session.all(Block), Truth(person.surface, session.study, DISPLAY)
    truth = np.array([known.response(block.interface) for block in blocks])
    scores, errors = np.array([(block.score, block.standard_error) for block in blocks]).T
    assert np.corrcoef(truth, scores)[0, 1] > 0.8
    misses = scores - truth * scores.sum() / truth.sum()
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(np.std(misses), rel=0.35)


@pytest.mark.parametrize("objective", ["whitened", "ersp", "snr", "accuracy", "itr"])
def test_every_objective_tells_a_good_interface_from_a_weak_one(simulate, objective):
    def block(name, colour, size_deg):
        factors = {"colour": {"fixed": colour}, "size_deg": {"fixed": size_deg}}
        search, protocol = {"blocks": 1, "objective": objective}, {"trials": 16, "flicker_s": 3}
        return simulate(name, factors=factors, search=search, protocol=protocol).last(Block)

    good, weak = block("good", 255, 6), block("weak", 30, 0.5)
    assert good.score > 3 * (abs(weak.score) + weak.standard_error)
    assert good.accuracy > 0.85
    assert weak.accuracy < 0.55


def test_the_recommendation_is_confirmed_on_fresh_blocks_and_the_decoder_calibrated(simulate):
    closing = {"confirmation_pairs": 2, "calibration_trials": 8, "trials": 4}
    session = simulate(person=Person(), protocol=closing, search={"blocks": 3})
    proposal = session.last(Proposal)
    arms = {"start": proposal.start, "recommended": proposal.best}
    blocks = [block for block in session.all(Block) if block.phase == "confirmation"]
    assert [block.interface for block in blocks] == [arms[block.arm] for block in blocks]
    means = [np.mean([block.score for block in blocks if block.arm == arm]) for arm in arms]
    gain = session.last(Confirmation).gain
    assert gain.low < gain.mean == pytest.approx(means[1] - means[0])
    assert session.last(Calibration).go
    assert (session.folder / "decoder.npz").is_file()


def test_a_trial_with_an_artefact_is_repeated_a_bounded_number_of_times(simulate):
    trials = simulate(
        "once", person=Person(0, (5.5, 5.8), fault=jumping), search={"blocks": 1}
    ).all(Trial)
    assert [trial.flags for trial in trials] == [["artefact"], [], []]
    assert trials[2].cue == trials[0].cue
    person = Person(0, (4.5, 12), fault=jumping)
    session = simulate("often", person=person, search={"blocks": 1}, protocol={"max_repeats": 1})
    assert [trial.usable for trial in session.all(Trial)] == [False, False, True]
    assert session.finished


def test_rests_are_enforced_and_lengthened_when_the_participant_seems_tired(simulate):
    state = {"longer_rest_above": 0.01, "extra_rest_s": 7}
    session = simulate(protocol={"rest_s": 5}, state=state)
    trials = session.all(Trial)
    assert trials[2].shown.start_s - (trials[1].shown.onset_s + 1.5) >= 5 + 7
    assert all(rest.index > 0 for rest in session.all(Rest) if rest.purpose == "longer")


def test_a_study_learns_from_its_earlier_participants_and_a_backup_is_not_another(simulate):
    search = {"learn_from_earlier": True, "blocks": 4}
    first = simulate("a", person=Person(), search=search)
    shutil.copytree(first.folder, first.folder.with_name("a - Copy"))
    second = simulate("b", person=Person(), search=search)
    assert [len(blocks) for blocks in second.opened.earlier] == [4]
    assert second.all(Proposal)[1].estimate != first.all(Proposal)[1].estimate
    assert recompute(second).differences == []


def test_a_state_model_labels_each_rest_and_can_lengthen_it(simulate, cli, tmp_path):
    rows = ["file,label,group"]
    for seed in range(4):
        Trials(8, 250, 4, seed=seed).write(tmp_path / f"{seed}.xdf", 15)
        rows.append(f"{seed}.xdf,{'tired' if seed % 2 == 0 else 'alert'},{seed // 2}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    train = "state", "train", tmp_path / "labels.csv", "--classifier", "logistic"
    assert cli(*train, "--out", tmp_path / "state.npz").status == 0
    state = {"model": "state.npz", "longer_rest_on": "tired"}
    session = simulate(protocol={"rest_s": 5}, state=state)
    (tmp_path / "state.npz").unlink()
    rests = [rest for rest in session.all(Rest) if rest.purpose == "rest" and rest.state]
    tired = [rest.state for rest in rests].count("tired")
    assert len(rests) >= 2
    assert sum(rest.purpose == "longer" for rest in session.all(Rest)) == tired > 0
    assert recompute(session).differences == []
