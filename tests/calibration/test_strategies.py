"""The contract that every strategy keeps."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration import DEPTH, METHODS, Normal, Optimizer, ssvep_space
from calibration.strategies import STRATEGIES

START = {"frequency_hz": 15.0, "colour": 255.0, "size_deg": 5.5, "spacing_deg": 5.0}
START |= {"shape": "circle"}

pytestmark = pytest.mark.parametrize("method", sorted({*STRATEGIES, *METHODS}))


def points(optimizer):
    return [seen.point for seen in optimizer.history]


def tight(point):
    return 2 * point["size_deg"] + point["spacing_deg"] < 7 and not 13 < point["frequency_hz"] < 20


def test_state_is_rebuilt_from_history_and_seed(search, people, method):
    live = search(people[0], 8, method=method, seed=3)
    live.predict(START)
    rebuilt = Optimizer(ssvep_space(), method=method, seed=3)
    for seen in live.history:
        rebuilt.tell(seen.point, seen.score)
    assert (rebuilt.recommend(), rebuilt.ask()) == (live.recommend(), live.ask())
    assert rebuilt.predict(START) == live.predict(START)
    assert rebuilt.after(6).ask() == live.history[6].point


@settings(max_examples=6)
@given(scores=st.lists(st.none() | st.floats() | st.just(0.0), min_size=6, max_size=8))
def test_any_scores_give_points_of_the_space(method, scores):
    space = ssvep_space()
    optimizer = Optimizer(space, method=method)
    for score in scores:
        optimizer.tell(space.check(optimizer.ask()), score)
    best = optimizer.recommend()
    assert space.check(best) == best


def test_narrowed_fixed_and_added_factors(search, people, method):
    space = ssvep_space().narrow("frequency_hz", 28, 45).fix("colour", 200).fix("shape", "square")
    space = space.with_factor(DEPTH).with_prior("size_deg", Normal(2, 1))
    optimizer = search(people[0], 7, space=space.with_prior("spacing_deg", None), method=method)
    for point in (*points(optimizer), optimizer.recommend()):
        assert 28 <= point["frequency_hz"] <= 45
        assert 0.1 <= point["depth"] <= 1
        assert (point["colour"], point["shape"]) == (200, "square")


def test_every_factor_fixed(search, people, method):
    space = ssvep_space()
    for name, value in START.items():
        space = space.fix(name, value)
    assert search(people[0], 7, space=space, method=method).recommend() == START


def test_constraints_hold_for_every_point(search, people, method):
    optimizer = search(people[0], 12, method=method, constraints=[tight], budget=10, two_stage=True)
    assert all(tight(seen.point) for seen in optimizer.history)
    assert all(tight(optimizer.after(blocks).recommend()) for blocks in (0, 1, 6, 12))
    assert tight(optimizer.start())


def test_a_forbidden_block_is_learned_from_but_not_recommended(method):
    optimizer = Optimizer(ssvep_space(), method=method, constraints=[tight])
    optimizer.tell(Optimizer(ssvep_space()).start(), 100)
    assert tight(optimizer.recommend())


def test_before_any_score_it_recommends_the_start(method):
    assert Optimizer(ssvep_space(), method=method).recommend() == START


def test_asking_changes_nothing_and_a_copy_leaves_the_original_alone(search, people, method):
    optimizer = search(people[0], 6, method=method)
    answers = optimizer.ask(), optimizer.recommend()
    other = optimizer.after(6)
    other.veto(other.recommend())
    assert other.recommend() != answers[1]
    assert other.ask() != answers[1]
    assert (optimizer.ask(), optimizer.recommend()) == answers


def test_a_constraint_that_tightens_is_obeyed_at_once(search, people, method):
    banned = []
    optimizer = search(people[0], 6, method=method, constraints=[lambda p: p not in banned])
    banned.append(optimizer.recommend())
    assert optimizer.recommend() not in banned
