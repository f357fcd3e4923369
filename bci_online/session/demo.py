"""A whole session with a virtual participant, on a virtual clock or in a real window."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bci_online.session import runner
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile
from bci_online.session.events import Opened
from bci_online.session.live import Prompts, start
from bci_online.session.log.folder import EventLog, create_session
from bci_online.session.protocol.keyboard import BACKSPACE
from bci_online.session.protocol.search import earlier_blocks
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.runner import Operator, UseRequest
from bci_online.simulation.amplifier import amplify
from bci_online.simulation.participant import AnyParticipant
from bci_online.simulation.person import VirtualPerson
from bci_online.streams.network import confine_to_this_machine

_WORD = "HELLO"


def spelling(study: Study) -> UseRequest:
    """What the demo spells: a word or, on other keys, the first few of them."""
    keys = [key for key in study.use.speller_keys if key != BACKSPACE]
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
) -> str | None:
    """Run any study in this process, on a virtual clock. It repeats exactly."""
    study = file.study
    person = person or VirtualPerson(seed, mains_hz=study.amplifier.mains_hz)
    equipment = SimulatedEquipment(study, person, speed=speed)
    learning = study.search.learn_from_earlier
    opened = Opened(
        participant=name or f"virtual-{seed}",
        seed=study.seed + seed,
        study=study.settings(),
        earlier=earlier_blocks(file, virtual=True, notify=notify) if learning else [],
    )
    create_session(folder, file.text, [opened], file.state_model)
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
