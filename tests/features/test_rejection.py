import numpy as np
import pytest

from bci_online.features.bands import DELTA, GAMMA
from bci_online.features.rejection import Fault, Rejector


def background():
    """Four EEG channels and one of EOG, in µV²."""
    return np.random.default_rng(0).uniform(15, 25, (30, 5, 5))


@pytest.mark.parametrize("in_microvolts", [True, False])
def test_each_artefact_is_named(in_microvolts):
    power = background()
    power[10, 4, DELTA] = power[13, 2, GAMMA] = 5000
    power[16, 1, DELTA], power[19, 3], power[22] = 1e5, 0, 0
    faults = Rejector(5, 4, [4], in_microvolts)(power)[1]
    assert {int(row): faults[row] for row in np.flatnonzero(faults)} == {
        10: Fault.BLINK,
        13: Fault.MUSCLE,
        16: Fault.MOVEMENT,
        19: Fault.FLAT,
        22: Fault.FLAT,
    }


def test_a_channel_that_is_always_dead_or_noisy_does_not_spoil_every_window():
    power = background()
    power[:, 0], power[:, 1] = 0, 100 * power[:, 1]
    assert not Rejector(5, 4, [4], True)(power)[1][3:].any()
