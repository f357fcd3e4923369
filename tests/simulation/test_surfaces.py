import numpy as np
import pytest

from bci_online.simulation.surfaces import LOWER, POPULATIONS, UPPER, participant


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("seed", range(3))
def test_nothing_beats_the_optimum(seed, population):
    someone = participant(seed, population)
    stimuli = np.random.default_rng(0).uniform([*LOWER, 0], [*UPPER, 1], (20_000, 5))
    stimuli[:, 4] = stimuli[:, 4].round()
    assert 0.85 * someone.peak < someone.response(stimuli).max() <= someone.peak


def test_a_seed_is_one_person():
    assert participant(4) == participant(4) != participant(5)
    assert participant(4).response([15, 0, 5, 5, 1]) == 0


def test_blocks_have_the_stated_noise_and_fatigue():
    someone, blocks = participant(0), np.arange(400)
    scores = np.array([someone.observe(someone.optimum, block) for block in blocks])
    noise = scores / someone.peak - (1 - someone.fatigue_per_block) ** blocks
    assert noise.mean() == pytest.approx(0, abs=0.02)
    assert noise.std() == pytest.approx(someone.noise_fraction, rel=0.1)


def test_atypical_people_resonate_far_from_the_prior():
    assert all(abs(participant(s, "atypical").resonance_hz - 15) > 5 for s in range(20))
    with pytest.raises(ValueError, match="population"):
        participant(0, "usual")
