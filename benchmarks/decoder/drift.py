"""Simulated spelling after the amplifier's delay has changed, with no new calibration.

The participants borrow the Kalunga recordings. They calibrate on four targets and then select on
40 keys, with no language model. A wrong selection takes another to undo.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bci_online.jobs import each
from bci_online.simulation.borrowed import BorrowedHead
from benchmarks.decoder.paced import Chair, calibrated_keys
from benchmarks.search.people import donor, recording_of
from stimuli import Scene

PEOPLE = range(0, 16, 2)  # designs were compared on seeds from 1000
SELECTIONS = 30
_PAUSE_S = 0.5


def rate(chair: Chair, scene: Scene, selections: int, seed: int) -> float:
    """Right selections less wrong ones, a minute."""
    start_s, net = chair.now_s, 0
    for key in np.random.default_rng(seed).integers(40, size=selections).tolist():
        target = chair.select(scene, key, _PAUSE_S).target
        net += (target == key) - (target not in (key, None))
    return 60 * max(net, 0) / (chair.now_s - start_s)


def rates(seed: int, shift_s: float, selections: int = SELECTIONS) -> list[float]:
    """Just after calibration, after a shift, and from the saved calibration with that shift."""
    chair = Chair(seed, head=BorrowedHead(donor(recording_of(seed)), seed))
    scene, model = calibrated_keys(chair), replace(chair.decoder.model)
    found = [rate(chair, scene, selections, seed)]
    chair.delay_s = shift_s
    found.append(rate(chair, scene, selections, seed))
    chair.restart(model)
    return [*found, rate(chair, scene, selections, seed)]


def table() -> Iterator[list[str]]:
    """The same keys are selected each time. In brackets is the share of the first rate."""
    yield ["Net selections a minute", "After calibration", "After the shift", "After a restart too"]
    for shift_s in (0.0, 0.02):
        first, *later = np.mean(list(each(partial(rates, shift_s=shift_s), PEOPLE)), axis=0)
        shares = (f"{one:.1f} ({one / first:.2f})" for one in later)
        yield [f"A shift of {1000 * shift_s:g} ms", f"{first:.1f}", *shares]
