from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch

from bci_online.dbn.training import BernoulliRBM, GaussianRBM, Schedule
from bci_online.errors import UserError
from bci_online.states.caps import best_cap, importance, ranking
from bci_online.states.classifiers import LAYER_SIZES
from bci_online.states.evaluation import evaluate
from bci_online.states.folds import group_folds, leaving_out, split
from bci_online.states.method import Method
from bci_online.states.model import load_model
from bci_online.states.names import Kind
from bci_online.states.training import Trainer
from bci_online.states.validation import labelled
from tests.states.made import CHANNELS, examples

PEOPLE = examples(4)


@pytest.fixture(scope="module")
def trained():
    return cache(Trainer(PEOPLE[:6], Method()).model)


@torch.no_grad()
def log_likelihood(rbm, visible):
    """Exact, by summing over every hidden state."""
    hidden = torch.tensor(list(product([0.0, 1.0], repeat=len(rbm.hidden_bias))))
    drive = hidden @ rbm.weight.T + rbm.visible_bias
    joint = visible @ drive.T
    per_state = torch.nn.functional.softplus(drive).sum(1)
    if isinstance(rbm, GaussianRBM):
        joint -= visible.square().sum(1, keepdim=True) / 2
        per_state = (drive.square() + np.log(2 * np.pi)).sum(1) / 2
    prior = hidden @ rbm.hidden_bias
    return float((joint + prior).logsumexp(1).mean() - (per_state + prior).logsumexp(0))


@pytest.mark.parametrize("kind", [BernoulliRBM, GaussianRBM])
def test_a_tiny_rbm_learns_nearly_the_true_likelihood(kind):
    generator = torch.Generator().manual_seed(0)
    signs = torch.tensor([[1.0, 1, -1, -1], [-1, -1, 1, 1]]).repeat(256, 1)
    if kind is GaussianRBM:
        visible = 1.5 * signs + torch.randn(signs.shape, generator=generator)
        entropy = np.log(2) + 2 * np.log(2 * np.pi * np.e)
    else:
        visible = torch.bernoulli(0.5 + 0.45 * signs, generator=generator)
        entropy = np.log(2) - 4 * (0.95 * np.log(0.95) + 0.05 * np.log(0.05))
    rbm = kind(4, 3, generator)
    assert log_likelihood(rbm, visible) < -entropy - 1
    rbm.fit(visible, 0.01 if kind is GaussianRBM else 0.1, Schedule(pretrain_epochs=60))
    assert log_likelihood(rbm, visible) == pytest.approx(-entropy, abs=0.25)


@pytest.mark.parametrize("kind", [kind for kind in Kind if kind != Kind.AUTO])
def test_every_classifier_recognises_a_new_person_and_survives_saving(trained, kind, tmp_path):
    model = trained(kind)
    model.save(tmp_path / "m")
    test, loaded = labelled(PEOPLE[6:], model.classes, model.method), load_model(tmp_path / "m")
    chances = model.probabilities(model.tracker()(test.vectors))
    assert np.mean(chances.argmax(axis=1) == test.labels) > 0.8
    assert np.array_equal(loaded.probabilities(loaded.tracker()(test.vectors)), chances)
    assert kind != Kind.PAPER or tuple(model.settings["layers"]) in LAYER_SIZES


@pytest.mark.parametrize("kind", [Kind.DBN, Kind.LOGISTIC])
def test_the_weights_find_the_planted_band_and_channels(trained, kind):
    weights = importance(trained(kind))
    assert ranking(weights, CHANNELS)["bands"][0] == "alpha"
    assert set(np.argsort(-weights[:, 2])[:2]) == {4, 5}


def test_the_best_cap_is_chosen_without_the_tested_group():
    seen = []

    def cap(training):
        seen.append({example.group for example in training})
        return best_cap(training, 2)

    scores = evaluate(PEOPLE, group_folds(PEOPLE, 2), [Kind.SVM], Method(), cap=cap)[Kind.SVM]
    assert seen == [{"p1", "p3"}, {"p0", "p2"}]
    assert [chosen["channels"] for chosen in scores.chosen] == [("O1", "O2")] * 2


def test_a_tested_groups_labels_and_boundaries_change_no_estimate():
    def run(held):
        folds = [leaving_out([*PEOPLE[:6], *held], ["p3"])]
        scores = evaluate([*PEOPLE[:6], *held], folds, [Kind.LOGISTIC], Method())
        return scores[Kind.LOGISTIC].confusion

    calm, busy = PEOPLE[6:]
    pieces = [replace(calm, windows=calm.windows[s], file="a") for s in (slice(9), slice(9, None))]
    swapped = [replace(calm, label="busy"), replace(busy, label="calm")]
    assert np.array_equal(run([*pieces, busy]), run([calm, busy]))
    assert np.array_equal(run(swapped)[::-1], run([calm, busy]))


def test_labels_that_mean_nothing_score_chance():
    people = examples(8, 60, effect=0)
    scores = evaluate(people, group_folds(people, 2), [Kind.LOGISTIC], Method())
    assert scores[Kind.LOGISTIC].mean == pytest.approx(0.5, abs=0.12)


def test_splits_that_cannot_be_scored_are_refused():
    with pytest.raises(UserError, match="none can be left out"):
        split(PEOPLE[:2])
    with pytest.raises(UserError, match='"busy" occurs only in the group p0'):
        evaluate(PEOPLE[:3], group_folds(PEOPLE[:3]), [Kind.SVM], Method())
