import math

import numpy as np
import pytest

from benchmarks.optimiser.people import person
from calibration import (
    CalibrationError,
    Choice,
    Continuous,
    Optimizer,
    Space,
    ssvep_space,
)
from calibration.optimizer import MAX_BLOCKS

START = {"frequency_hz": 15.0, "colour": 255.0, "size_deg": 5.5, "spacing_deg": 5.0}
START |= {"shape": "circle"}


def mean_share(people, optimizers):
    return np.mean([p.share(o.recommend()) for p, o in zip(people, optimizers, strict=True)])


def points(optimizer):
    return [seen.point for seen in optimizer.history]


def test_starts_at_the_priors_best():
    optimizer = Optimizer(ssvep_space())
    assert optimizer.ask() == optimizer.recommend() == optimizer.start() == START


def test_finds_nearly_the_best_in_fifteen_blocks(people, searched):
    assert mean_share(people, searched) > 0.9 > np.mean([p.share(START) for p in people])


@pytest.mark.parametrize("kind", ["misleading", "rising", "coupled", "dip"])
def test_other_kinds_of_people(search, kind):
    people = [person(seed, kind) for seed in range(2000, 2012)]
    assert mean_share(people, [search(someone) for someone in people]) > 0.8


@pytest.mark.parametrize("scale", [2.0**-40, 0.1, 37.0, 1e12])
def test_scale_changes_nothing(search, people, searched, scale):
    scaled = search(people[0], 8, alter=lambda _, score: score * scale)
    assert points(scaled) == points(searched[0])[:8]


def test_offset_changes_nothing_when_declared(search, people):
    plain, moved = (
        search(people[0], 8, zero_based=False, alter=lambda _, score, by=by: score + by)
        for by in (0, -500)
    )
    assert points(moved) == points(plain)


@pytest.mark.parametrize("offset", [-2000, 2000])
def test_an_undeclared_offset_is_noticed(search, people, offset):
    found = [search(someone, alter=lambda _, score: score + offset) for someone in people[:4]]
    assert mean_share(people[:4], found) > 0.85


@pytest.mark.parametrize("wild", [None, math.nan, math.inf, 1e6, -1e6])
def test_a_missing_or_wild_score_does_not_derail(search, people, wild):
    found = [
        search(someone, alter=lambda block, score, at=at: wild if block == at else score)
        for someone, at in zip(people, (0, 3, 9), strict=False)
    ]
    assert mean_share(people[:3], found) > 0.85


def test_a_failed_fit_falls_back_on_the_best_block(monkeypatch, caplog, searched):
    def fail(*_):
        raise np.linalg.LinAlgError("did not converge")

    monkeypatch.setattr(np.linalg, "eigh", fail)
    optimizer = searched[0].after(4)
    assert optimizer.recommend() == max(optimizer.history, key=lambda seen: seen.score).point
    assert set(optimizer.ask()) == set(START)
    assert "fit failed" in caplog.text


def test_a_point_that_never_scores_is_left():
    optimizer = Optimizer(ssvep_space())
    for _ in range(5):
        optimizer.tell(optimizer.ask(), None)
    assert points(optimizer).count(START) == 2


def test_standard_errors_weigh_the_blocks():
    def estimate(error_of_high, error_of_low):
        optimizer = Optimizer(ssvep_space())
        for _ in range(3):
            optimizer.tell(START, 12, error_of_high)
            optimizer.tell(START, 8, error_of_low)
        return optimizer.predict(START).mean

    assert estimate(0.3, 4) > 11
    assert estimate(4, 0.3) < 9.5


def test_a_late_block_is_not_mistaken_for_a_bad_interface():
    optimizer, late = Optimizer(ssvep_space()), START | {"frequency_hz": 19.0}
    for block in range(30):
        point, rested = (START, 10) if block < 20 else (late, 11.5)
        optimizer.tell(point, rested * 0.975**block, 0.2)
    assert max(s.score for s in optimizer.history[20:]) < optimizer.history[13].score
    assert optimizer.predict(late).mean > optimizer.predict(START).mean


def test_intervals_hold_most_truths(people, searched):
    held = [
        estimate.low <= someone.scale * someone.share(point) <= estimate.high
        for someone, optimizer in zip(people, searched, strict=True)
        for point, estimate in zip(
            points(optimizer), optimizer.predict_many(points(optimizer)), strict=True
        )
    ]
    assert 0.78 < np.mean(held) < 0.99


def test_stops_on_the_posterior_or_the_budget(people, searched):
    optimizer, peak = searched[0], people[0].scale
    assert optimizer.should_stop() is None
    assert "target" in optimizer.should_stop(target=0.5 * peak)
    assert optimizer.should_stop(target=1.3 * peak, min_gain=0.001) is None
    assert "left to gain" in optimizer.should_stop(min_gain=0.3)
    budgeted = Optimizer(ssvep_space(), budget=1)
    budgeted.tell(START, None)
    assert "budget" in budgeted.should_stop()


def test_one_lucky_block_does_not_meet_the_target():
    optimizer = Optimizer(ssvep_space())
    for score in (5, 5.5, 4.6, 5.2, 4.9, 9):
        optimizer.tell(START, score)
    assert optimizer.should_stop(target=8) is None


def test_a_space_of_unknown_factors():
    space = Space((Continuous("x", -3, 3), Choice("texture", ("plain", "dots", "checks"))))
    optimizer, rng = Optimizer(space), np.random.default_rng(0)
    for _ in range(20):
        point = optimizer.ask()
        height = 1 if point["texture"] == "checks" else 0.6
        optimizer.tell(point, height * np.exp(-((point["x"] - 1.7) ** 2) / 3) + rng.normal(0, 0.03))
    assert optimizer.recommend() == {"x": pytest.approx(1.7, abs=0.4), "texture": "checks"}


def test_blocks_from_before_a_range_was_narrowed():
    optimizer = Optimizer(ssvep_space().narrow("frequency_hz", 18, 22), tried=[START])
    optimizer.tell(START, 10)
    assert 18 <= optimizer.ask()["frequency_hz"] <= 22


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda _: Optimizer(ssvep_space(), method="best"), "use tuning"),
        (lambda _: Optimizer(ssvep_space(), budget=0), "budget is 0"),
        (lambda o: o.tell(START, "high"), "must be numbers"),
        (lambda o: o.tell(START, 1, -1), "cannot be negative"),
        (lambda o: o.tell(START | {"colour": 300}, 1), "from 0 to 255"),
        (lambda o: o.rate(START, 9), "from 1 to 7"),
        (lambda o: o.predict(START), "No block has a score"),
        (lambda o: o.design(), "no design"),
        (lambda o: [o.tell(START, 1) for _ in range(MAX_BLOCKS + 1)], "at most"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(CalibrationError, match=words):
        mistake(Optimizer(ssvep_space()))
