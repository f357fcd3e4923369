"""A whole session with a virtual participant, and the truth to judge it by."""

import itertools
import os
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np

from bci_online.session import runner
from bci_online.session.events import Opened, Part, Point
from bci_online.session.folder import EventLog, Session, create_session, study_digest
from bci_online.session.live import Desk, start
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.runner import Operator, UseRequest
from bci_online.session.search import allowed, earlier_blocks
from bci_online.session.study_file import StudyFile
from bci_online.simulation.amplifier import amplify
from bci_online.simulation.person import NAME, VirtualPerson, true_response
from bci_online.simulation.surfaces import LOWER, UPPER, participant
from bci_online.streams.network import confine_to_this_machine

SPELLING = UseRequest(speller=True, copy="HELLO")


def simulate_session(
    file: StudyFile,
    folder: Path,
    seed: int,
    operator: Operator,
    *,
    person: VirtualPerson | None = None,
    use: UseRequest | None = None,
    speed: float | None = None,
) -> str | None:
    """Run any study in this process, on a virtual clock. It repeats exactly."""
    opened = Opened(
        participant=f"virtual-{seed}",
        seed=file.study.seed + seed,
        study_sha256=study_digest(file.text),
    )
    if file.study.search.learn_from_earlier:
        opened = opened.model_copy(update={"earlier": earlier_blocks(file, virtual=True)})
    equipment = SimulatedEquipment(file.study, person or _person(file, seed), speed=speed)
    create_session(folder, file.text, [opened], file.state_model)
    with EventLog(folder) as log:
        return runner.run(folder, log, equipment, operator, use)


def show_session(file: StudyFile, folder: Path, seed: int, desk: Desk) -> str | None:
    """Run a study in a real window, with the virtual participant as an LSL amplifier."""
    confine_to_this_machine()
    name, stop = f"Virtual participant {os.getpid()}", threading.Event()
    amplifier = threading.Thread(target=amplify, args=(_person(file, seed, name), stop))
    table = file.study.amplifier.model_copy(update={"stream": name})
    named = replace(file, study=file.study.model_copy(update={"amplifier": table}))
    amplifier.start()
    try:
        return start(named, f"virtual-{seed}", folder, desk, SPELLING)
    finally:
        stop.set()
        amplifier.join()


def _person(file: StudyFile, seed: int, name: str = NAME) -> VirtualPerson:
    return VirtualPerson(seed, mains_hz=file.study.amplifier.mains_hz, name=name)


def true_fraction(session: Session, seed: int, interface: Point) -> float:
    """An interface's share of the virtual person's best response within the limits."""
    surface, may_show = participant(seed), allowed(session.study, session.all(Part)[0].display)
    hz, colour, size, spacing, circle = surface.optimum
    # Only size, spacing and shape meet the limits, and they leave the best of the rest unmoved.
    sizes, spacings = (np.linspace(LOWER[k], UPPER[k], 201) for k in (2, 3))
    rows = np.array([(size, spacing, circle), *itertools.product(sizes, spacings, (0, 1))])
    responses = surface.response(np.column_stack([np.tile([hz, colour], (len(rows), 1)), rows]))
    best = next(
        responses[row]
        for row in np.argsort(-responses)
        if may_show(
            {
                "frequency_hz": hz,
                "colour": colour,
                "size_deg": rows[row, 0],
                "spacing_deg": rows[row, 1],
                "shape": "circle" if rows[row, 2] else "square",
            }
        )
    )
    return min(1.0, true_response(surface, interface) / float(best))
