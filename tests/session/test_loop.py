"""The closed loop with the virtual participant."""

import numpy as np
import pytest

from bci_online.session import runner
from bci_online.session.events import (
    Block,
    Calibration,
    Confirmation,
    Note,
    Proposal,
    Rest,
    Trial,
)
from bci_online.session.operator import Controls, Observer
from bci_online.session.search import Search
from bci_online.simulation.person import VirtualPerson, true_response
from bci_online.simulation.surfaces import participant
from benchmarks.trials import Trials

CLOSING = {"confirmation_pairs": 0, "calibration_trials": 0}


class Script(Observer):
    """An operator who uses each control once, when the status first holds its cue."""

    def __init__(self, *steps):
        self.controls, self._steps = Controls(), list(steps)

    def status(self, text):
        self._status = text

    def chunk(self, chunk):
        if self._steps and self._steps[0][0] in self._status:
            self.controls.submit(*self._steps.pop(0)[1:])

    @property
    def operator(self):
        return runner.Operator(self.controls, self)


class Fidget(VirtualPerson):
    """Someone whose every electrode jumps during these times."""

    def __init__(self, *spans_s):
        super().__init__(0)
        self._spans_s = spans_s

    def eeg(self, times_s):
        moving = sum((times_s > start) & (times_s < stop) for start, stop in self._spans_s)
        return super().eeg(times_s) + (2048 * moving * np.sign(np.sin(40 * times_s)))[:, None]


def test_scores_follow_the_true_response_with_the_stated_noise(simulate):
    search = {"blocks": 24, "method": "random"}
    factors = {"colour": {"range": [120, 255]}, "size_deg": {"range": [2, 9]}}
    blocks = simulate(short=False, search=search, protocol=CLOSING, factors=factors).all(Block)
    person = participant(0)
    truth = np.array([true_response(person, block.interface) for block in blocks]) / person.peak
    scores = np.array([block.score for block in blocks]) / person.peak
    assert np.corrcoef(truth, scores)[0, 1] > 0.8
    assert abs(np.mean(scores - truth)) < 0.06
    assert 0.08 < np.std(scores - truth) < 0.17
    errors = np.array([block.standard_error for block in blocks]) / person.peak
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(np.std(scores - truth), rel=0.35)


@pytest.mark.parametrize("objective", ["ersp", "snr", "accuracy", "itr"])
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
    session = simulate(protocol=closing, search={"blocks": 3})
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
    trials = simulate("once", person=Fidget((5.5, 5.8)), search={"blocks": 1}).all(Trial)
    assert [trial.flags for trial in trials] == [["artefact"], [], []]
    assert trials[2].cue == trials[0].cue
    session = simulate("always", person=Fidget((4.5, 1e9)), protocol={"max_repeats": 3})
    assert len(session.all(Trial)) == 2 * (2 + 3)
    assert [block.score for block in session.all(Block)] == [None, None]
    assert session.finished


def test_every_control_is_logged_obeyed_and_replayed(simulate):
    script = Script(
        ("Rest", "veto"),
        ("Block 1", "note", "=1+1 <b>"),
        ("Block 1", "comfort", "6"),
        ("Block 2", "pause"),
        ("Block 2", "resume"),
        ("Block 2", "repeat"),
    )
    session = simulate(operator=script.operator)
    kinds = [note.kind for note in session.all(Note)]
    assert kinds == ["veto", "note", "comfort", "pause", "resume", "repeat"]
    first, second, again = session.all(Block)
    assert first.interface != session.all(Proposal)[0].interface
    assert again.interface == second.interface
    assert [block.score for block in Search.of(session).blocks] == [first.score, again.score]
    assert [trial.shown.cut for trial in session.all(Trial)].count("pause") == 1
    assert runner.replay(session).differences == []


def test_the_search_ends_early_to_keep_within_the_limit_on_flicker(simulate):
    script = Script(("Block 1", "repeat"))
    session = simulate(operator=script.operator, limits={"max_total_s": 6})
    assert "limit on flicker" in session.last(Proposal).stop
    assert sum(trial.shown.flicker_s for trial in session.all(Trial)) == pytest.approx(6)


def test_rests_are_enforced_and_lengthened_when_the_participant_seems_tired(simulate):
    state = {"longer_rest_above": 0.01, "extra_rest_s": 7}
    session = simulate(protocol={"rest_s": 5}, state=state)
    trials = session.all(Trial)
    assert trials[2].shown.start_s - (trials[1].shown.onset_s + 1.5) >= 5 + 7
    assert all(rest.index > 0 for rest in session.all(Rest) if rest.purpose == "longer")


def test_a_study_learns_from_its_earlier_participants(simulate):
    search = {"learn_from_earlier": True, "blocks": 4}
    first, second = simulate("a", search=search), simulate("b", search=search)
    assert [len(blocks) for blocks in second.opened.earlier] == [4]
    assert second.all(Proposal)[1].estimate != first.all(Proposal)[1].estimate
    assert runner.replay(second).differences == []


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
    assert [rest.state for rest in rests][-2:] == ["tired", "tired"]
    assert sum(rest.purpose == "longer" for rest in session.all(Rest)) == len(rests)
    assert runner.replay(session).differences == []
