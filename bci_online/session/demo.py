"""A whole session with a virtual participant, on a virtual clock or in a real window."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bci_online.errors import UserError
from bci_online.session import runner
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile
from bci_online.session.live import Prompts, start
from bci_online.session.log.folder import EventLog, Session
from bci_online.session.opening import Opening
from bci_online.session.protocol.feasibility import obstacle
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.runner import Operator
from bci_online.session.use_request import UseRequest
from bci_online.simulation.amplifier import amplify
from bci_online.simulation.participant import AnyParticipant
from bci_online.simulation.person import VirtualPerson
from bci_online.speller.keys import page
from bci_online.streams.network import confine_to_this_machine

_WORD = "HELLO"


def spelling(study: Study) -> UseRequest:
    """What the demo spells: a word or, on other keys, the first few of them."""
    keys = [key.label for key in page(study.use.speller_keys) if key.text]
    possible = set(_WORD) <= {key.upper() for key in keys}
    return UseRequest(speller=True, copy=_WORD if possible else "".join(keys[: len(_WORD)]))


def simulate_session(
    file: StudyFile,
    folder: Path,
    seed: int,
    operator: Operator,
    *,
    person: AnyParticipant | None = None,
    name: str | None = None,
    use: UseRequest | None = None,
    speed: float | None = None,
    notify: Callable[[str], None] = lambda _: None,
    earlier: Session | None = None,
    search: bool = False,
) -> str | None:
    """Run any study in this process, on a virtual clock. It repeats exactly.

    After an ``earlier`` session it is the same person's next day.
    """
    day = earlier.opened.day + 1 if earlier else 1
    opening = Opening(file, name or f"virtual-{seed}", seed, day, earlier, search)
    study = opening.study
    person = person or VirtualPerson(seed, mains_hz=study.amplifier.mains_hz)
    equipment = SimulatedEquipment(study, person, speed=speed)
    if reason := obstacle(study, equipment.display):
        raise UserError(reason)
    opening.create(folder, virtual=True, notify=notify)
    with EventLog(folder) as log:
        return runner.run(folder, log, equipment, operator, use, study.code_folder)


def show_session(
    file: StudyFile, folder: Path, seed: int, person: VirtualPerson, prompts: Prompts
) -> str | None:
    """Run a study in a real window, with the virtual participant as an LSL amplifier."""
    confine_to_this_machine()
    name, stop = f"Virtual participant {os.getpid()}", threading.Event()
    person.info = replace(person.info, name=name)
    amplifier = threading.Thread(target=amplify, args=(person, stop))
    table = file.study.amplifier.model_copy(update={"stream": name})
    named = replace(file, study=file.study.model_copy(update={"amplifier": table}))
    amplifier.start()
    try:
        return start(named, f"virtual-{seed}", folder, prompts, spelling(file.study))
    finally:
        stop.set()
        amplifier.join()
