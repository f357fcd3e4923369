"""What ``state demo`` does: the steps of ``state record``, ``train`` and ``decode`` in turn."""

import contextlib
from pathlib import Path
from typing import Any

from bci_online.cli import state_sources
from bci_online.cli.output import stderr
from bci_online.cli.running import operator, report_of
from bci_online.cli.state_decode import read_with_notes, watched
from bci_online.errors import UserError
from bci_online.recordings.options import ReadOptions
from bci_online.results.state_trials import agreement, trials_of
from bci_online.session.config.study_file import participant_folder
from bci_online.session.log.folder import load_state_session
from bci_online.session.state.running import simulate
from bci_online.session.state.study_file import StateStudyFile
from bci_online.simulation.states import StatePerson
from bci_online.states.labels import Labelling
from bci_online.states.live import estimates
from bci_online.states.method import Method
from bci_online.states.names import Numbers
from bci_online.states.training import Trainer
from bci_online.views.state_trace import Paced

_WATCHING_SPEED = 10.0


def rehearse(file: StateStudyFile, folder: Path, seed: int, *, console: bool) -> dict[str, Any]:
    """Two visits and a model of the first in ``folder``, and how the model did on the second."""
    name, mains_hz = f"virtual-{seed}", file.study.amplifier.mains_hz
    first, second = (participant_folder(folder, name, day) for day in (1, 2))
    with operator(console=console, keys=console, of_states=True) as steering:
        person, speed = StatePerson(seed, mains_hz=mains_hz), _WATCHING_SPEED if console else None
        stopped = simulate(file, first, person, name, steering, speed=speed, notify=stderr.print)
    if stopped and not load_state_session(first).finished:
        raise UserError(f"{stopped}, so there is no model.")
    loaded = state_sources.load([first], Labelling(numbers=Numbers.CLASSES), ReadOptions())
    with stderr.status("Training"):
        model = Trainer(loaded.examples, Method(), seed).model()
    model.save(model_path := folder / "model.npz")

    stderr.print("Decoding a second visit, second by second as if it were live")
    simulate(file, second, StatePerson(seed, day=2, mains_hz=mains_hz), name, day=2)
    trials = trials_of(load_state_session(second))
    recording = read_with_notes(trials[0].file, ReadOptions())
    with contextlib.ExitStack() as stack:
        if console:
            found = list(
                watched(stack, Paced(recording, _WATCHING_SPEED), model, None, virtual=True)
            )
        else:
            found = list(estimates(recording, model, None, stderr.print))
    if not (shares := agreement(found, trials)):
        raise UserError("No whole second of a trial was decoded, so there is no result.")
    return {
        "virtual": True,
        "session": str(first),
        "report": report_of(load_state_session(first)),
        "model": str(model_path),
        "decoded": str(second),
        "by_label": shares,
        "balanced_accuracy": sum(shares.values()) / len(shares),
        "chance": 1 / len(model.classes),
    }
