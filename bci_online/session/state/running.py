"""Starting and resuming a state session, with a person in the chair or a virtual one."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from bci_online.errors import UserError
from bci_online.session import admission, parts
from bci_online.session.admission import Prompts
from bci_online.session.checks import CheckedRig, failures
from bci_online.session.checks.state import checked_state_rig, flashes, scored_everywhere
from bci_online.session.events import Note, Opened
from bci_online.session.log.folder import LOG, EventLog, create_session, load_state_session
from bci_online.session.operator import Operator
from bci_online.session.rigs.live import choose_network
from bci_online.session.rigs.present import Wiring
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.rigs.stimuli import StimulusRig
from bci_online.session.state import order
from bci_online.session.state.course import StateCourse
from bci_online.session.state.entries import Item, Plan
from bci_online.session.state.protocol import StateExperiment
from bci_online.session.state.signal import SignalWatch
from bci_online.session.state.study_file import StateStudyFile
from bci_online.simulation.participant import AnyParticipant


def check_state_rig(
    file: StateStudyFile, notify: Callable[[str], None], wait_s: float
) -> CheckedRig:
    """The check list and the reading of the EEG. No clip can be shown meanwhile."""
    choose_network(file.study)
    trials = _trials(file, file.study.seed, file.data_folder)
    with checked_state_rig(file, trials, notify, wait_s=wait_s) as checked:
        return checked._replace(equipment=None)


def start(
    file: StateStudyFile, participant: str, folder: Path, prompts: Prompts, *, day: int = 1
) -> str | None:
    """Run a new session in ``folder``, which is made once the checks have passed."""
    days = admission.earlier_days(file.data_folder, participant, folder, day, load_state_session)
    opened = _opened(file, days[0].opened.participant if days else participant, day)
    asked = [admission.screen_new(folder, file.text, opened, prompts)] if file.clips else []
    if any(material.media for material in file.materials):
        prompts.notify("Reading the media files")
    plan = Plan(trials=_trials(file, opened.seed, folder.parent))
    choose_network(file.study)
    rig = checked_state_rig(file, plan.trials, prompts.notify, screened=bool(asked))
    with admission.ready(rig, prompts) as equipment:
        create_session(folder, file.text, [opened, *asked, plan])
        with EventLog(folder) as log, prompts.operator() as operator:
            return run(file, folder, log, equipment, operator)


def resume(file: StateStudyFile, folder: Path, prompts: Prompts) -> str | None:
    """Continue a session where its log ends."""
    session = admission.to_resume(folder, prompts, load_state_session)
    admission.refuse_changes(session, file.study)
    if not (trials := session.course.plan):
        raise UserError(
            f"The order of trials is lost from {folder / LOG}, so the session cannot go on. Its "
            "trials so far are kept. Record the rest with --day."
        )
    if changed := {item.name for item in {*trials} ^ {own.item for own in file.materials}}:
        raise UserError(
            f"The files of these stimuli have changed since this session began: "
            f"{', '.join(sorted(changed))}. Restore them."
        )
    if session.finished:
        prompts.notify(f"{folder} is already finished.")
        return None
    with EventLog(folder) as log:
        if file.clips:
            admission.screen_again(folder, log, prompts)
        choose_network(file.study)
        began = next((part.signal for part in session.parts), None)
        rig = checked_state_rig(
            file, trials, prompts.notify, screened=bool(file.clips), began=began
        )
        with admission.ready(rig, prompts) as equipment, prompts.operator() as operator:
            return run(file, folder, log, equipment, operator)


def simulate(
    file: StateStudyFile,
    folder: Path,
    person: AnyParticipant,
    participant: str,
    operator: Operator | None = None,
    *,
    day: int = 1,
    speed: float | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> str | None:
    """Run a study in this process on a virtual clock, paced at ``speed`` if that is given."""
    equipment = SimulatedEquipment(file.study, person, speed=speed)
    equipment.info = scored_everywhere(equipment.info)
    equipment.checks = list(flashes(file, equipment.display, notify))
    for check in failures(equipment.checks):
        raise UserError(f"{check.found}. {check.remedy}".replace(".. ", ". ").strip())
    opened = _opened(file, participant, day)
    plan = Plan(trials=_trials(file, opened.seed, folder.parent))
    create_session(folder, file.text, [opened, plan])
    with EventLog(folder) as log:
        return run(file, folder, log, equipment, operator or Operator())


def run(
    file: StateStudyFile,
    folder: Path,
    log: EventLog,
    equipment: parts.Equipment,
    operator: Operator,
) -> str | None:
    """Go on from where the log ends, with this equipment. Returns why, if it was stopped."""
    session = load_state_session(folder)
    study, course = file.study, StateCourse(session.events)
    record = parts.recorder_of(session, log, equipment, course.apply, operator.observer)

    def tell(fault: str | None, time_s: float) -> None:
        text = f"Check the cap and the amplifier: {fault}." if fault else "The signal is back."
        record(Note(kind="fault" if fault else "back", text=text, time_s=time_s))

    signal = SignalWatch(equipment.info, study.amplifier.mains_hz, tell)
    with contextlib.ExitStack() as stack, threadpool_limits(1):
        wiring = Wiring(study, signal.push, record, **vars(operator))
        rig = parts.begin(stack, StimulusRig, session, equipment, wiring)
        seed = session.opened.seed
        experiment = StateExperiment(file, seed, course, rig, signal, record, **vars(operator))
        return parts.carry_out(rig, experiment.conduct, study.text.finished)


def _opened(file: StateStudyFile, participant: str, day: int) -> Opened:
    seed = file.study.seed + zlib.crc32(participant.encode()) + day - 1
    return Opened(participant=participant, seed=seed, study=file.study.settings(), day=day)


def _trials(file: StateStudyFile, seed: int, data_folder: Path) -> list[Item]:
    items = [material.item for material in file.materials]
    repeats = [material.table.repeats for material in file.materials]
    if file.study.protocol.order == "listed":
        return order.listed(items, repeats)
    return order.balanced(items, repeats, _orders_in(data_folder), seed)


def _orders_in(data_folder: Path) -> list[list[str]]:
    """Those of the state sessions there in which anything was shown."""
    orders = []
    for log in data_folder.glob(f"[!.]*/{LOG}"):
        with contextlib.suppress(OSError, UserError):
            course = load_state_session(log.parent).course
            orders += [[item.label for item in course.plan]] * bool(course.plan and course.showings)
    return orders
