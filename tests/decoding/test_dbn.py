import numpy as np
import pytest
import torch

from bci_online.dbn.network import Network, softmax
from bci_online.dbn.training import DBN, Schedule

QUICK = Schedule(pretrain_epochs=8, unroll_epochs=5, label_epochs=40, label_rate=0.02, patience=3)


@pytest.fixture(scope="module")
def xor():
    rng = np.random.default_rng(0)
    hidden = rng.choice([-1.0, 1.0], (600, 2))
    features = 50 + 9 * (hidden @ rng.normal(size=(2, 10)) + 0.3 * rng.normal(size=(600, 10)))
    return features, (hidden.prod(axis=1) > 0).astype(int)


def test_each_stage_learns_and_the_result_solves_a_nonlinear_task(xor):
    features, labels = xor
    dbn = DBN([10, 24, 12, 2], schedule=QUICK)
    first, _ = dbn.pretrain(features[:400])
    unrolled = dbn.unroll(features[:400])
    dbn.fine_tune(features[:400], labels[:400])
    assert first[-1] < 0.8 * first[0]
    assert unrolled[-1] < unrolled[0]
    assert (dbn.to_network().logits(features[400:]).argmax(1) == labels[400:]).mean() > 0.95


def test_early_stopping_keeps_the_best_epoch(xor):
    features, labels = xor
    dbn = DBN([10, 24, 12, 2], schedule=QUICK)
    dbn.pretrain(features)
    losses = dbn.fine_tune(features, labels, validation=(features, 1 - labels))
    kept = -np.log(softmax(dbn.to_network().logits(features))[np.arange(600), 1 - labels]).mean()
    assert len(losses) < QUICK.label_epochs
    assert kept == pytest.approx(min(losses), rel=1e-4)


def test_seeded_and_the_arrays_give_torchs_output(xor):
    features, labels = xor
    state = torch.get_rng_state()
    one, two = (DBN([10, 6, 2], seed=3, schedule=Schedule(1, 1, 1)) for _ in range(2))
    assert one.fit(features, labels) == two.fit(features, labels)
    network = Network.from_arrays(one.to_network().to_arrays("a_"), "a_")
    for dbn in (one, two):
        expected = dbn(torch.tensor(features).float()).detach()
        assert np.allclose(network.logits(features), expected.numpy(), atol=1e-5)
    assert torch.equal(state, torch.get_rng_state())
