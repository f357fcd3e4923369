import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.optimiser.people import person
from calibration import Optimizer, ssvep_space


def test_the_recommendation_is_the_best_that_is_comfortable():
    someone, sizes = person(2000, "rising"), {}
    for floor in (None, 4):
        optimizer = Optimizer(ssvep_space(), comfort_floor=floor)
        for block in range(14):
            point = optimizer.ask()
            optimizer.tell(point, someone.score(point, block))
            optimizer.rate(point, np.clip(round(8 - 0.8 * point["size_deg"]), 1, 7))
        sizes[floor] = optimizer.recommend()["size_deg"]
    assert 3.5 < sizes[4] < 5.7 < sizes[None]
    assert optimizer.comfort_chance(optimizer.recommend()) >= 0.75


def test_an_uncomfortable_search_does_not_stop_early(people, searched):
    optimizer = Optimizer(ssvep_space(), comfort_floor=7)
    for seen in searched[0].history:
        optimizer.tell(seen.point, seen.score)
        optimizer.rate(seen.point, 1)
    assert optimizer.should_stop(target=-people[0].scale) is None
    assert optimizer.comfort_chance(optimizer.recommend()) < 0.5


@given(ratings=st.lists(st.integers(1, 3), min_size=1, max_size=4), seed=st.integers(0, 99))
def test_it_still_proposes_when_nothing_is_comfortable(ratings, seed):
    optimizer = Optimizer(ssvep_space(), seed=seed, comfort_floor=4)
    for rating in ratings:
        point = optimizer.ask()
        optimizer.tell(point, 5 + rating)
        optimizer.rate(point, rating)
    assert optimizer.comfort_chance(optimizer.ask()) > optimizer.comfort_chance(optimizer.start())
