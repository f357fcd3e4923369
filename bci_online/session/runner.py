"""Running the loop on a session folder: from its start, after a crash, or again as a replay."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Protocol

from threadpoolctl import threadpool_limits

from bci_online.errors import UserError
from bci_online.session import keyboard
from bci_online.session.analysis import Analysis
from bci_online.session.bench import Bench
from bci_online.session.events import Check, Closed, Confirmation, Entry, Part, Use, facts
from bci_online.session.folder import DECODER, STATE_MODEL, EventLog, Session, load_session
from bci_online.session.free_use import use_freely
from bci_online.session.journal import EndOfLog, Journal
from bci_online.session.operator import Controls, Observer
from bci_online.session.protocol import conduct
from bci_online.session.recorder import Recorder
from bci_online.session.rigs.base import Rig, Stopped
from bci_online.session.rigs.present import Devices, PresentRig, Publish, Wiring
from bci_online.session.rigs.recorded import RecordedRig
from bci_online.session.search import Search
from bci_online.session.study import Study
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
class UseRequest:
    """Free use as asked for. With ``copy`` the participant is cued through that text."""

    speller: bool = False
    copy: str | None = None
    max_selections: int | None = None

    def plan(self, study: Study, display: Display, confirmation: Confirmation) -> Use:
        """What will be shown."""
        return keyboard.plan_use(study, display, confirmation.chosen, **vars(self))


@dataclass(frozen=True)
class Operator:
    """Whoever steers and watches."""

    controls: Controls = field(default_factory=Controls)
    observer: Observer = field(default_factory=Observer)


def exposure_s(session: Session) -> float:
    """The flicker shown in the present sitting. A trial that a crash hid counts in full."""
    study, shown_s, hidden_s = session.study, 0.0, 0.0
    longest_s, last = study.protocol.flicker_s, None
    for event in session.events:
        if isinstance(event, Use):
            longest_s = study.use.timeout_s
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
) -> str | None:
    """Go through what is logged, then on with the equipment. Returns why, if it was stopped."""
    session = load_session(folder)
    first = next(iter(session.all(Part)), None)
    if first:
        _check_unchanged(first, equipment)
    info, display = (first.signal, first.display) if first else (equipment.info, equipment.display)
    events: list[Entry] = []

    def announce(event: Entry) -> None:
        events.append(event)
        operator.observer.event(event)

    operator.observer.begin(session.study)
    journal = Journal(session.events, log.append, announce)
    with contextlib.ExitStack() as stack, threadpool_limits(1):
        live: list[PresentRig] = []

        def go_live() -> Rig:
            if not live:
                wiring = Wiring(session.study, bench.analysis.push, journal.note, **vars(operator))
                live.append(_begin_part(stack, session, equipment, wiring))
            return live[0]

        bench = _bench(session, session.study, info, display, journal, operator.observer, go_live)
        try:
            conduct(bench)
            if not (folder / DECODER).exists():
                bench.analysis.decoder.save(folder / DECODER)
            _go_through_uses(bench)
            if use:
                confirmation = next(event for event in events if isinstance(event, Confirmation))
                use_freely(bench, use.plan(session.study, display, confirmation))
        except Stopped as stopped:
            return str(stopped)
        for rig in live:
            rig.finish(session.study.text.finished)
    return None


def replay(
    session: Session, study: Study | None = None, observer: Observer | None = None
) -> Journal:
    """Compute every logged step again from the recorded EEG, as logged or under another study."""
    observer = observer or Observer()
    observer.begin(session.study)
    journal = Journal(session.events, None, observer.event)
    if parts := session.all(Part):
        info, display = parts[0].signal, parts[0].display
        with contextlib.suppress(EndOfLog), threadpool_limits(1):
            bench = _bench(session, study or session.study, info, display, journal, observer, None)
            conduct(bench)
            _go_through_uses(bench)
    return journal


def _go_through_uses(bench: Bench) -> None:
    while bench.journal.upcoming:
        use_freely(bench, bench.journal.expect(Use))


def _bench(
    session: Session,
    study: Study,
    info: SignalInfo,
    display: Display,
    journal: Journal,
    observer: Observer,
    go_live: Callable[[], Rig] | None,
) -> Bench:
    analysis = Analysis(study, info, session.folder / STATE_MODEL if study.state.model else None)
    rig = RecordedRig(session.folder, journal, analysis.push, go_live)
    search = Search(study, display, session.opened)
    return Bench(study, session.opened.seed, display, rig, analysis, search, journal, observer)


def _begin_part(
    stack: contextlib.ExitStack, session: Session, equipment: Equipment, wiring: Wiring
) -> PresentRig:
    """Start a new XDF file, on a clock that carries on from the last part's."""
    names = (f"streams-{number}.xdf" for number in range(1, 100_000))
    name = next(name for name in names if not (session.folder / name).exists())
    recorder = stack.enter_context(Recorder(session.folder / name, equipment.eeg_header))
    devices, publish = stack.enter_context(equipment.start(recorder))
    start_s = 0.0
    for event in session.events:
        if done := facts(event):
            start_s = done.end_s + max(10.0, (datetime.now(UTC) - event.at).total_seconds())
    part = Part(
        file=name,
        shift_s=start_s - devices.now_s(),
        signal=equipment.info,
        display=equipment.display,
        virtual=equipment.virtual,
        exposure_s=exposure_s(session),
        versions={"python": python_version()} | {name: version(name) for name in _LIBRARIES},
        checks=equipment.checks,
    )
    wiring.note(part)
    first_rest_s = max(session.study.protocol.rest_s, 3.0) if start_s else 0.0
    rig = PresentRig(devices, recorder, publish, part, wiring, first_rest_s)
    stack.callback(rig.close)
    return rig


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
