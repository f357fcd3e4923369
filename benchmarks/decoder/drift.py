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
        net += _net(chair, scene, key)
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


def next_day(seed: int) -> list[float]:
    """After calibration, and in two runs on the next day from that calibration alone.

    By then the delay has shifted, the gain is 30% higher, and every electrode has slid a third of
    the way to the next one in the list.
    """
    chair = Chair(seed, head=BorrowedHead(donor(recording_of(seed)), seed))
    scene, model = calibrated_keys(chair), replace(chair.decoder.model)
    first = rate(chair, scene, SELECTIONS, seed)
    chair, same = Chair(seed, head=BorrowedHead(donor(recording_of(seed)), seed + 1)), np.eye(8)
    eeg, mixing = chair.person.eeg, 1.3 * (2 * same + np.roll(same, 1, axis=0)) / 3
    chair.person.eeg, chair.delay_s = lambda times_s: eeg(times_s) @ mixing, 0.02
    chair.restart(model)
    return [first, *(rate(chair, scene, SELECTIONS, seed + run) for run in range(2))]


def an_hour(seed: int) -> list[float]:
    """The rate in each quarter of an hour, over which the delay drifts by 20 ms.

    The person does not tire, so that any fall is the decoder's.
    """
    chair = Chair(seed, head=BorrowedHead(donor(recording_of(seed)), seed))
    chair.person.surface = replace(chair.person.surface, fatigue_per_block=0.0)
    scene, start_s = calibrated_keys(chair), chair.now_s
    net, keys = np.zeros(4), np.random.default_rng(seed)
    while (hours := (chair.now_s - start_s) / 3600) < 1:
        chair.delay_s, key = 0.02 * hours, int(keys.integers(40))
        net[int(4 * hours)] += _net(chair, scene, key)
    return (net / 15).tolist()


def lasting() -> Iterator[list[str]]:
    """Use with no new calibration: on the next day, and for an hour."""
    yield ["Net selections a minute", "People", "At first", "Later, and as a share of that"]
    for title, work, people in (
        ("The next day", next_day, PEOPLE),
        ("An hour", an_hour, PEOPLE[::4]),
    ):
        first, *later = np.mean(list(each(work, people)), axis=0)
        shares = ", ".join(f"{one:.1f} ({one / first:.2f})" for one in later)
        yield [title, str(len(people)), f"{first:.1f}", shares]


def _net(chair: Chair, scene: Scene, key: int) -> int:
    target = chair.select(scene, key, _PAUSE_S).target
    return (target == key) - (target not in (key, None))


def table() -> Iterator[list[str]]:
    """The same keys are selected each time. In brackets is the share of the first rate."""
    yield ["Net selections a minute", "After calibration", "After the shift", "After a restart too"]
    for shift_s in (0.0, 0.02):
        first, *later = np.mean(list(each(partial(rates, shift_s=shift_s), PEOPLE)), axis=0)
        shares = (f"{one:.1f} ({one / first:.2f})" for one in later)
        yield [f"A shift of {1000 * shift_s:g} ms", f"{first:.1f}", *shares]
