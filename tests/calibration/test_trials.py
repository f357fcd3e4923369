"""Searching on single trials, each at its own target's frequency."""

import numpy as np
import pytest

from benchmarks.search.parts import table
from calibration import DEPTH, Continuous, Normal, Optimizer, Space, ssvep_space

OFFSETS_HZ = (-1.5, -0.5, 0.5, 1.5)
FREQUENCY = Space((Continuous("frequency_hz", 5, 25, Normal(15, 4), "frequency"),))


def told(curve, centres_hz, spread=0.0):
    optimizer, rng = Optimizer(FREQUENCY, offsets_hz=OFFSETS_HZ), np.random.default_rng(0)
    for centre in centres_hz:
        hz = centre + np.array(OFFSETS_HZ)
        scores = curve(hz) * (1 + spread * rng.standard_normal(4)) + rng.normal(0, 0.02, 4)
        optimizer.tell(
            {"frequency_hz": centre}, scores.mean(), trials=[*zip(hz, scores, strict=True)]
        )
    return optimizer


def bump(hz, at, width):
    return np.exp(-0.5 * ((hz - at) / width) ** 2)


def test_the_recommendation_is_for_the_whole_set_of_targets():
    def curve(hz):
        return 0.1 + 1.1 * bump(hz, 10, 0.7) + 0.8 * bump(hz, 19, 3)

    optimizer = told(curve, np.arange(6, 25, 1.25))
    best = optimizer.recommend()
    assert best["frequency_hz"] == pytest.approx(19, abs=1)
    truth = curve(best["frequency_hz"] + np.array(OFFSETS_HZ)).mean()
    assert optimizer.predict(best).mean == pytest.approx(truth, rel=0.12)


def test_noise_is_learnt_to_grow_with_the_response():
    optimizer = told(lambda hz: 0.05 + bump(hz, 18, 2.5), [*np.arange(6, 25, 1.5)] * 2, spread=0.35)
    posterior = optimizer._search.posterior
    noise, hz = posterior.draws.precision**-0.5, 3.5 + 23 * posterior.scores.rows[:, 0]
    assert np.median(noise[abs(hz - 18) < 1.5]) > 2.5 * np.median(noise[hz < 10])


def test_single_noisy_trials_find_nearly_the_best(people):
    shares = []
    for seed, someone in enumerate(people[:5]):
        optimizer = Optimizer(ssvep_space(), seed=seed, offsets_hz=OFFSETS_HZ)
        rng = np.random.default_rng(seed)
        for _ in range(40):
            point = optimizer.ask()
            hz = point["frequency_hz"] + rng.choice(OFFSETS_HZ)
            mean = someone.share(point | {"frequency_hz": hz}) * (rng.random() > 0.04)
            score = mean * rng.gamma(9, 1 / 9) + rng.normal(0, 0.12)
            optimizer.tell(point, score, trials=[(hz, score)])
        shares.append(someone.share(optimizer.recommend()))
    assert np.mean(shares) > 0.86


def test_the_gentlest_is_gentler_in_every_way_and_nearly_as_good(people, searched):
    shares, light = [], []
    for someone, optimizer in zip(people[:8], searched, strict=False):
        best, gentle = optimizer.recommend(), optimizer.gentlest()
        assert gentle["colour"] <= best["colour"]
        assert gentle["size_deg"] <= best["size_deg"]
        assert gentle["frequency_hz"] >= best["frequency_hz"]
        shares.append(someone.share(gentle) / someone.share(best))
        light.append(gentle["colour"] * gentle["size_deg"] / best["colour"] / best["size_deg"])
    assert np.mean(shares) > 0.87
    assert np.mean(light) < 0.85


def test_the_gentlest_is_shallower_where_depth_saturates():
    optimizer = Optimizer(Space((DEPTH,)))
    for depth in np.linspace(0.1, 1, 12):
        optimizer.tell({"depth": depth}, depth**2 / (depth**2 + 0.2**2))
    assert 0.35 < optimizer.gentlest()["depth"] < 0.75 < optimizer.recommend()["depth"]


def test_a_default_prior_is_dropped_on_a_range_far_from_it_and_a_written_one_is_kept():
    high = ssvep_space().narrow("frequency_hz", 30, 60)
    assert high["frequency_hz"].prior is None
    assert Optimizer(high).start()["frequency_hz"] == 45
    assert ssvep_space().narrow("frequency_hz", 8, 30)["frequency_hz"].prior == Normal(15, 4)
    own = ssvep_space().with_prior("frequency_hz", Normal(20, 2)).narrow("frequency_hz", 30, 60)
    assert own["frequency_hz"].prior == Normal(20, 2)


def test_it_gains_on_measured_frequency_tables(data):
    with np.load(data / "responses/frequency.npz") as tables:
        curves = tables["snr_db"].mean(axis=2)
    varied = np.argsort(-curves.std(axis=1))[:4]  # where there is most to gain
    possible = np.mean(curves[varied].max(axis=1) - curves[varied].mean(axis=1))
    assert np.mean([table(number, "whole")["gain"] for number in varied]) > 0.6 * possible
