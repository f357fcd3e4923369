"""Running the loop on a session folder: from its start, after a crash, or for free use."""

import contextlib
import itertools
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from bci_online import lab_code
from bci_online.errors import UserError
from bci_online.session import parts
from bci_online.session.config.study import Study
from bci_online.session.events import Calibration, Closed, Part, Use, facts
from bci_online.session.log.course import Course
from bci_online.session.log.folder import DECODER, EventLog, Session, load_session
from bci_online.session.operator import Operator
from bci_online.session.parts import Equipment
from bci_online.session.protocol.experiment import Experiment
from bci_online.session.protocol.free_use import use_freely
from bci_online.session.protocol.loop import conduct
from bci_online.session.protocol.search import Search
from bci_online.session.protocol.steps import Steps
from bci_online.session.retrace import Retrace, fresh_steps
from bci_online.session.rigs.present import PresentRig, Wiring
from bci_online.session.use_request import UseRequest, allowance_s

NEW_SITTING = timedelta(hours=8)  # after this long away, exposure is counted afresh


def exposure_s(session: Session) -> float:
    """The flicker shown in the present sitting. A trial that a crash hid counts in full."""
    study, shown_s, hidden_s = session.study, 0.0, 0.0
    longest_s, last = max(s.protocol.flicker_s for s in (study, *study.searches.values())), None
    for event in session.events:
        if isinstance(event, Use):
            longest_s = event.timeout_s
        if source := facts(event) or (event if isinstance(event, Part | Closed) else None):
            shown_s, last = source.exposure_s, event
            hidden_s = 0.0 if isinstance(event, Closed) else longest_s
    if last is None or datetime.now(UTC) - last.at > NEW_SITTING:
        return 0.0
    return shown_s + hidden_s


def run(
    folder: Path,
    log: EventLog,
    equipment: Equipment,
    operator: Operator,
    use: UseRequest | None = None,
    code_folder: Path | None = None,
) -> str | None:
    """Go on from where the log ends, with this equipment. Returns why, if it was stopped.

    A lab's own code is imported from ``code_folder``.
    """
    stored, observer = load_session(folder), operator.observer
    session = stored.with_code(code_folder)
    study, course, finished = session.study, Course(session.events), session.finished
    observer.begin(stored.study)  # which another process can take, since it holds no code
    record = parts.recorder_of(session, log, equipment, course.apply, observer)
    with contextlib.ExitStack() as stack, threadpool_limits(1):
        steps, missing = _taught(session, equipment)
        # Entered first, so that no flicker goes on while its last thoughts are waited for.
        search = stack.enter_context(Search(study, steps.display, session.opened, course))
        wiring = Wiring(study, steps.analysis.push, record, **vars(operator))
        steps.rig = rig = parts.begin(
            stack, PresentRig, session, equipment, wiring, exposure_s(session), _digests(study)
        )
        steps.observer, steps.band_limited = observer, True
        opened, controls = session.opened, operator.controls
        experiment = Experiment(steps, search, course, opened, record, controls, rig.obey)

        def work() -> None:
            for text in missing:
                experiment.tell("missing", f"{text} The decoder has learnt from what is left.")
            if not finished:
                conduct(experiment)
                _save_decoder(steps, folder)
            if use and course.chosen:
                planned = use.plan(study.arm(course.chosen_arm), steps.display, course.chosen)
                allowed = planned.model_copy(update={"allowance_s": allowance_s(session)})
                use_freely(experiment, allowed, use.context(session))

        return parts.carry_out(rig, work, study.text.finished)


def _taught(session: Session, equipment: Equipment) -> tuple[Steps, list[str]]:
    """Steps that know what the session has learnt, and what is missing of its EEG.

    A finished session starts from its saved decoder, which is first made again if it is lost.
    """
    first = next(iter(session.parts), None)
    rig = (first.signal, first.display) if first else (equipment.info, equipment.display)
    fresh = partial(fresh_steps, session, session.study, *rig)
    if session.finished:
        with contextlib.suppress(UserError):
            return fresh(saved_decoder=True), []
    if first:
        retrace = Retrace(session, session.study)
        for event, _ in retrace:
            if isinstance(event, Calibration | Use):
                break
        steps, missing = retrace.steps, retrace.missing
    else:
        steps, missing = fresh(saved_decoder=False), []
    if session.finished:
        _save_decoder(steps, session.folder)
        steps = fresh(saved_decoder=True)
    return steps, missing


def _save_decoder(steps: Steps, folder: Path) -> None:
    """Any file in its place is damaged or out of date, and is kept under another name."""
    if (path := folder / DECODER).exists():
        names = (path.with_stem(f"{path.stem}-replaced-{n}") for n in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))
    steps.analysis.decoder.save(path)


def versions(study: Study) -> dict[str, str]:
    """Those of this program and of what its results depend on, with a digest of a lab's code."""
    return parts.library_versions() | _digests(study)


def _digests(study: Study) -> dict[str, str]:
    folder = study.code_folder
    return {name: lab_code.fingerprint(name, folder) for name in study.lab_code if folder}
