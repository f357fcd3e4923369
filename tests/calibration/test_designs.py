from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from calibration import Optimizer, ssvep_space
from calibration.strategies.orthogonal import orthogonal_array


@pytest.mark.parametrize(("levels", "power"), [(2, 3), (3, 2), (3, 3), (4, 2), (5, 2)])
def test_every_two_columns_hold_every_pair_equally(levels, power):
    for a, b in combinations(orthogonal_array(levels, power).T, 2):
        assert list(Counter(zip(a, b, strict=True)).values()) == [levels ** (power - 2)] * levels**2


def test_a_latin_hypercube_fills_every_slice():
    design = Optimizer(ssvep_space(), method="latin", budget=10).design()
    for factor in ssvep_space().factors[:4]:
        unit = (np.sort([p[factor.name] for p in design]) - factor.low) / (factor.high - factor.low)
        assert unit == pytest.approx(np.arange(0.05, 1, 0.1), abs=0.055)
    assert Counter(p["shape"] for p in design) == {"square": 5, "circle": 5}


@pytest.mark.parametrize(
    ("method", "screen", "budget"), [("latin", 20, 25), ("orthogonal", 25, 32)]
)
def test_the_second_stage_returns_to_the_best_levels(search, people, method, screen, budget):
    optimizer = search(people[0], budget, method=method, two_stage=True)
    tried = [seen.point for seen in optimizer.history]
    assert optimizer.design() == tried[:screen]
    shares = [people[0].share(point) for point in tried]
    assert np.mean(shares[screen:]) > np.mean(shares[:screen]) + 0.1


def test_the_orthogonal_design_recovers_effects_and_their_interaction():
    optimizer = Optimizer(ssvep_space(), method="orthogonal")
    for point in optimizer.design():
        assert optimizer.interaction() is None
        cross = (point["size_deg"] - 0.5) / 9.5 * point["spacing_deg"] / 10
        score = 9 - abs(point["frequency_hz"] - 11) / 2 + point["colour"] / 100 + 3 * cross
        optimizer.tell(point, score)
    assert optimizer.interaction() == pytest.approx(3, abs=0.1)
    best = optimizer.recommend()
    assert (best["frequency_hz"], best["size_deg"], best["spacing_deg"]) == (11, 9.05, 9)
