from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bci_online.errors import UserError
from bci_online.states import scores as scoring
from bci_online.states.classifiers import GRIDS
from bci_online.states.confounds import time_alone, time_warning
from bci_online.states.evaluation import evaluate, retrained_permutation
from bci_online.states.folds import group_folds, leaving_out, split
from bci_online.states.method import Method
from bci_online.states.names import Kind
from bci_online.states.scale import Scale
from benchmarks.states import people, with_rest
from tests.states.made import examples, session

ALTERNATING = ["calm", "busy", "busy", "calm"] * 2


def scored(used, *options, kind=Kind.LOGISTIC):
    return evaluate(*split(used, *options), [kind], Method())[kind]


def from_recalls(recalls):
    """Two trials of ten seconds for each group, with this many right."""
    counts = [
        np.array(c) for right in recalls for c in ([right, 10 - right, 0], [10 - right, right, 0])
    ]
    return scoring.Scores([scoring.Tested(f"{i // 2}", i % 2, c, c) for i, c in enumerate(counts)])


def test_the_default_recognises_arithmetic_in_real_people_whom_it_has_not_seen(data, monkeypatch):
    monkeypatch.setitem(GRIDS, Kind.DBN, GRIDS[Kind.DBN][:1])  # validation chooses it here anyway
    everyone = with_rest(people(data), slice(60))
    held = leaving_out(everyone, [str(person) for person in range(0, 24, 4)])
    scores = evaluate(everyone, [held], [Kind.AUTO], Method())[Kind.AUTO]
    assert scores.chosen[0]["model"] == Kind.DBN
    assert scores.chosen[0]["fluctuations"]
    assert scores.mean > 0.7
    assert scores.permutation().p < 0.05


def test_the_order_of_the_files_changes_no_figure():
    used = examples(3, 12, effect=0.3)
    forwards = scored(used).facts()
    assert 0.5 < forwards["balanced_accuracy"] < 1
    assert scored(used[::-1]).facts() == forwards


def test_one_person_is_tested_on_whole_trials_of_every_label():
    trials, folds = split(session(ALTERNATING))
    assert sorted(at for fold in folds for at in fold.test) == list(range(8))
    for fold in folds:
        assert {trials[at].label for at in fold.test} == {"calm", "busy"}
        assert sorted(fold.train + fold.test) == list(range(8))
    scores = scored(trials)
    assert 0.5 < scores.interval[0] < scores.mean
    assert scored(session(ALTERNATING, effect=0)).permutation().p > 0.05


def test_groups_with_one_label_each_are_dealt_evenly_and_shuffled_whole():
    used = [replace(example, group=str(at)) for at, example in enumerate(examples(4, 5))]
    assert [len({used[at].label for at in fold.test}) for fold in group_folds(used, 2)] == [2, 2]
    labels = np.array([0, 0, 1, 1, 0, 0])
    draws = set(map(tuple, labels[scoring.shuffles(labels, np.arange(6) // 2, 30, 0)]))
    assert draws == {(0, 0, 0, 0, 1, 1), (0, 0, 1, 1, 0, 0), (1, 1, 0, 0, 0, 0)}


def test_own_seconds_are_trained_on_and_kept_apart_from_those_tested():
    pieces, folds = split(examples(2, 30), own_s=5)
    own = [pieces[at] for at in folds[0].train if pieces[at].group == folds[0].person]
    assert [piece.windows.onsets_s.tolist() for piece in own] == [[0, 1, 2, 3, 4]] * 2
    assert [pieces[at].windows.onsets_s[0] for at in folds[0].test] == [21, 21]
    with pytest.raises(UserError, match='p0 has no "busy" left to test'):
        split(examples(2, 30), own_s=20)


def test_own_seconds_teach_what_other_people_cannot():
    used = examples(3, 40)
    calm, busy = used[:2]  # p0's alpha says the opposite, and frontal theta tells instead
    busy.windows.power[:, 4:, 2] *= 10
    calm.windows.power[:, :2, 1] *= 9
    pieces, folds = split(used, own_s=15)
    helped = evaluate(pieces, folds[:1], [Kind.LOGISTIC], Method())[Kind.LOGISTIC]
    alone = evaluate(used, group_folds(used)[:1], [Kind.LOGISTIC], Method())[Kind.LOGISTIC]
    assert alone.mean < 0.6 < 0.8 < helped.mean


def test_ratings_between_the_ends_are_estimated_between_the_ends():
    trials = session([1, 6, 3, 9, 4, 7, 2, 8, 5, 9, 1, 6], seconds=25, effect=1.5)
    scores = evaluate(trials, split(trials, 2)[1][:1], [Kind.DBN], Method())[Kind.DBN]
    assert scores.ratings["correlation"] > 0.9
    assert scores.ratings["mean_error"] < 0.5 * scores.ratings["guessing_error"]


def test_a_scale_is_split_at_its_middle_unless_the_ratings_lie_to_one_side():
    assert Scale.of("joy", [2, 4, 6, 7], (1, 9)) == Scale("joy", 1, 5, 9)
    assert (scale := Scale.of("joy", [6, 7, 8, 9], (1, 9))) == Scale("joy", 1, 7.5, 9)
    assert scale.rating(scale.shares(8.0)) == pytest.approx(8)
    with pytest.raises(UserError, match="Every joy rating is 5"):
        Scale.of("joy", [5, 5], (1, 9))


def test_the_interval_is_students_and_chance_is_that_of_swapping_each_persons_labels():
    scores = from_recalls([9, 8, 6, 7])
    expected = stats.ttest_1samp([0.9, 0.8, 0.6, 0.7], 0).confidence_interval()
    assert scores.interval == pytest.approx(tuple(expected))
    chance = scores.permutation()
    assert (chance.mean, chance.p) == pytest.approx((0.5, 1 / 16), abs=0.015)


def test_retraining_shuffles_labels_within_each_person():
    seen = []

    def score(shuffled):
        seen.append(tuple((example.group, example.label) for example in shuffled))
        return len(seen) / 10

    assert retrained_permutation(examples(3, 5), score, 0.8, 9).p == 0.3
    assert len(set(seen)) > 1
    assert {len(set(labels)) for labels in seen} == {6}


def test_labels_that_follow_the_clock_are_warned_of():
    same_order = examples(4, 5)
    assert time_alone(same_order) == 1
    assert "confounded with time" in time_warning(same_order)
    assert "confounded with time" in time_warning(session(sorted(ALTERNATING))[::-1])
    assert time_warning(same_order[:4] + same_order[:3:-1]) is None
    assert time_warning(session(ALTERNATING)) is None
    assert time_warning(session(["calm", "busy"] * 2)) is None
