from dataclasses import replace

import numpy as np
import pytest

from bci_online.simulation.surfaces import participant
from benchmarks.optimiser.people import Person
from calibration import CalibrationError, Optimizer, Population, ssvep_space


def fast_person(seed):
    """Someone whose resonance is at 22 Hz, far from the written prior."""
    base = replace(participant(seed), resonance_hz=22.0, second_peak_height=0.0)
    return Person(base, base.response, 3.0 ** (seed % 4))


@pytest.fixture(scope="module")
def histories(search):
    return [search(fast_person(seed)).history for seed in range(2000, 2005)]


@pytest.fixture(scope="module")
def population(histories):
    return Population.fit(ssvep_space(), [*histories, histories[0][:2]])


def test_the_next_person_starts_where_the_others_ended(population):
    optimizer = Optimizer(ssvep_space(), population=population)
    assert len(population) == 5
    assert optimizer.ask()["frequency_hz"] == pytest.approx(22, abs=1.5)
    assert optimizer.start()["frequency_hz"] == 15


def test_someone_unlike_the_others_is_still_found(search, population, people):
    found = [p.share(search(p, 20, population=population).recommend()) for p in people[:3]]
    assert np.mean(found) > 0.82


def test_the_groups_best(population):
    best = population.best()
    assert np.mean([fast_person(seed).share(best) for seed in range(2000, 2005)]) > 0.75
    assert min(population.shares(best)) > 0.5
    assert best["frequency_hz"] == pytest.approx(22, abs=1.5)
    assert population.best([lambda point: point["frequency_hz"] <= 18])["frequency_hz"] <= 18


def test_histories_from_other_ranges(histories):
    space = ssvep_space().narrow("frequency_hz", 19, 30).fix("shape", "square")
    best = Population.fit(space, histories).best()
    assert best["shape"] == "square"
    assert best["frequency_hz"] == pytest.approx(22, abs=2)


def test_no_group_has_no_best():
    with pytest.raises(CalibrationError, match="run a session first"):
        Population.fit(ssvep_space(), []).best()
