"""Running the loop on a session folder: from its start, after a crash, or for free use."""

import contextlib
import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Protocol

from threadpoolctl import threadpool_limits

from bci_online import lab_code
from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.events import Calibration, Check, Closed, Entry, Part, Use, facts
from bci_online.session.log.course import Course
from bci_online.session.log.folder import DECODER, EventLog, Session, load_session
from bci_online.session.log.recorder import Recorder
from bci_online.session.operator import Controls, Observer
from bci_online.session.protocol.experiment import Experiment
from bci_online.session.protocol.free_use import use_freely
from bci_online.session.protocol.loop import conduct
from bci_online.session.protocol.search import Search
from bci_online.session.protocol.steps import Steps
from bci_online.session.retrace import Retrace, fresh_steps
from bci_online.session.rigs.base import Stopped
from bci_online.session.rigs.present import Devices, PresentRig, Publish, Wiring
from bci_online.session.use_request import UseRequest, allowance_s
from bci_online.streams.signal import SignalInfo
from stimuli import Display

NEW_SITTING = timedelta(hours=8)  # after this long away, exposure is counted afresh
_LIBRARIES = ("bci-online", "botorch", "numpy", "psychopy-lib", "pylsl", "scipy", "torch")


class Equipment(Protocol):
    """A checked screen and amplifier, live or simulated, ready to start."""

    info: SignalInfo
    display: Display
    virtual: bool
    eeg_header: str
    checks: list[Check]

    def start(
        self, recorder: Recorder
    ) -> contextlib.AbstractContextManager[tuple[Devices, Publish]]:
        """Begin recording."""


@dataclass(frozen=True)
class Operator:
    """Whoever steers and watches."""

    controls: Controls = field(default_factory=Controls)
    observer: Observer = field(default_factory=Observer)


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
    if session.parts:
        _check_unchanged(session.parts[0], equipment)
    observer.begin(stored.study)  # which another process can take, since it holds no code
    for event in session.events:
        observer.event(event)

    def record(event: Entry) -> None:
        log.append(event)
        course.apply(event)
        observer.event(event)

    with contextlib.ExitStack() as stack, threadpool_limits(1):
        steps, missing = _taught(session, equipment)
        # Entered first, so that no flicker goes on while its last thoughts are waited for.
        search = stack.enter_context(Search(study, steps.display, session.opened, course))
        wiring = Wiring(study, steps.analysis.push, record, **vars(operator))
        steps.rig = rig = _begin_part(stack, session, equipment, wiring)
        steps.observer, steps.band_limited, reason = observer, True, "Finished"
        opened, controls = session.opened, operator.controls
        experiment = Experiment(steps, search, course, opened, record, controls, rig.obey)
        try:
            for text in missing:
                experiment.tell("missing", f"{text} The decoder has learnt from what is left.")
            if not finished:
                conduct(experiment)
                _save_decoder(steps, folder)
            if use and course.chosen:
                planned = use.plan(study.arm(course.chosen_arm), steps.display, course.chosen)
                allowed = planned.model_copy(update={"allowance_s": allowance_s(session)})
                use_freely(experiment, allowed, use.background(session))
            rig.finish(study.text.finished)
        except Stopped as stopped:
            return (reason := str(stopped))
        except BaseException as error:
            reason = str(error) if isinstance(error, UserError) else f"Ended by {error!r}"
            raise
        finally:
            rig.close(reason)
    return None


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


def _begin_part(
    stack: contextlib.ExitStack, session: Session, equipment: Equipment, wiring: Wiring
) -> PresentRig:
    """Start a new XDF file, on a clock that carries on from the last part's."""
    names = (f"streams-{number}.xdf" for number in range(len(session.parts) + 1, 100_000))
    logged = {part.file for part in session.parts}
    name = next(n for n in names if n not in logged and not (session.folder / n).exists())
    recorder = stack.enter_context(Recorder(session.folder / name, equipment.eeg_header))
    devices, publish = stack.enter_context(equipment.start(recorder))
    start_s = 0.0
    for event in session.events:
        if done := facts(event):
            start_s = done.end_s + max(10.0, (datetime.now(UTC) - event.at).total_seconds())
    part = Part(
        file=name,
        saved_decoder=session.finished,
        shift_s=start_s - devices.now_s(),
        signal=equipment.info,
        display=equipment.display,
        virtual=equipment.virtual,
        exposure_s=exposure_s(session),
        versions=versions(session.study),
        checks=equipment.checks,
    )
    wiring.note(part)
    return PresentRig(devices, recorder, publish, part, wiring)


def versions(study: Study) -> dict[str, str]:
    """Those of this program and of what its results depend on, with a digest of a lab's code."""
    folder = study.code_folder
    own = {name: lab_code.fingerprint(name, folder) for name in study.lab_code if folder}
    return {"python": python_version()} | {name: version(name) for name in _LIBRARIES} | own


def _check_unchanged(first: Part, equipment: Equipment) -> None:
    was, now = first.signal, equipment.info
    for what, before, after in (
        ("channels", was.labels, now.labels),
        ("choice of EEG channels", was.kinds, now.kinds),
        ("sampling rate", was.rate_hz, now.rate_hz),
        ("unit, in µV,", was.microvolts_per_unit, now.microvolts_per_unit),
        ("being simulated", first.virtual, equipment.virtual),
    ):
        if before != after:
            raise UserError(
                f"The stream's {what} was {before} when the session began and is now {after}. "
                "Restore the amplifier's settings, or start a new session."
            )
    began, display = first.display, equipment.display
    if any(abs(value - vars(display)[key]) > 0.01 * value for key, value in vars(began).items()):
        raise UserError(
            f"The screen was {began} when the session began and is now {display}. Restore its "
            "settings, or start a new session."
        )
