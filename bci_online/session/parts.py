"""One run of the program on a session's folder: its recording, its log and its end."""

import contextlib
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from platform import python_version
from typing import Protocol, TypeVar

from bci_online.errors import UserError
from bci_online.session.events import Check, Entry, Part, facts
from bci_online.session.log.folder import AnySession, EventLog
from bci_online.session.log.recorder import Recorder
from bci_online.session.operator import Observer
from bci_online.session.rigs.base import Stopped
from bci_online.session.rigs.present import Devices, PresentRig, Publish, Wiring
from bci_online.streams.signal import SignalInfo
from stimuli import Display

R = TypeVar("R", bound=PresentRig)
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


def recorder_of(
    session: AnySession,
    log: EventLog,
    equipment: Equipment,
    apply: Callable[[Entry], None],
    observer: Observer,
) -> Callable[[Entry], None]:
    """Refuse equipment that has changed, tell the observer the log so far, and give the function
    that logs each new entry, then passes it to ``apply`` and to the observer."""
    if session.parts:
        _check_unchanged(session.parts[0], equipment)
    for event in session.events:
        observer.event(event)

    def record(event: Entry) -> None:
        log.append(event)
        apply(event)
        observer.event(event)

    return record


def begin(
    stack: contextlib.ExitStack,
    kind: type[R],
    session: AnySession,
    equipment: Equipment,
    wiring: Wiring,
    exposure_s: float = 0.0,
    code: Mapping[str, str] | None = None,
) -> R:
    """Start a new XDF file, on a clock that carries on from the last part's.

    ``code`` has the digests of a lab's own code.
    """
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
        exposure_s=exposure_s,
        versions=library_versions() | dict(code or {}),
        checks=equipment.checks,
    )
    wiring.note(part)
    return kind(devices, recorder, publish, part, wiring)


def carry_out(rig: PresentRig, work: Callable[[], None], farewell: str) -> str | None:
    """Do a part's work, and log how it ended. Returns why, if it was stopped."""
    reason = "Finished"
    try:
        work()
        rig.finish(farewell)
    except Stopped as stopped:
        return (reason := str(stopped))
    except BaseException as error:
        reason = str(error) if isinstance(error, UserError) else f"Ended by {error!r}"
        raise
    finally:
        rig.close(reason)
    return None


def library_versions() -> dict[str, str]:
    """Those of this program and of what its results depend on."""
    return {"python": python_version()} | {name: version(name) for name in _LIBRARIES}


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
