import contextlib
from functools import partial

import pytest

from bci_online.session import live
from bci_online.session.rigs.simulated import SimulatedEquipment
from tests.session.cast import Person, simulated


@pytest.fixture
def simulate(tmp_path):
    return partial(simulated, tmp_path)


@pytest.fixture
def chair(monkeypatch):
    """Seats a virtual participant at `run` and `use`, in place of a window and an amplifier."""

    def seat(person=None):
        person = person or Person()

        def equipment(study, _folder, _model, _desk, exposure_s, _use, _began=None):
            return contextlib.nullcontext(SimulatedEquipment(study, person, exposure_s))

        monkeypatch.setattr(live, "_equipment", equipment)
        return person

    return seat
