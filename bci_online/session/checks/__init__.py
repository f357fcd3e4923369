"""One list of what is right and wrong with a rig, before anyone is shown any flicker."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bci_online.errors import UserError
from bci_online.session.checks import eeg, plan, screen
from bci_online.session.checks.reading import Reading, read
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.session.log.folder import IMAGES
from bci_online.session.rigs.live import LiveEquipment, connect, open_window
from bci_online.streams.listening import listen
from bci_online.streams.signal import SignalInfo
from stimuli import StimulusError


class CheckedRig(NamedTuple):
    """The check list, how the amplifier is read, and the equipment if nothing failed."""

    checks: list[Check]
    reading: Reading | None
    equipment: LiveEquipment | None


@contextlib.contextmanager
def checked_rig(
    study: Study,
    data_folder: Path,
    state_model: Path | None,
    notify: Callable[[str], None],
    *,
    screened: bool = False,
    exposure_s: float = 0.0,
    wait_s: float | None = None,
    spelling: bool = False,
    began: SignalInfo | None = None,
) -> Iterator[CheckedRig]:
    """Check the rig, for a new session or for one that ``began`` with this reading of the stream.

    Equipment for ``spelling`` keeps its markers and selections off LSL, unless the study asks.
    """
    checks: list[Check] = []
    private = spelling and not study.use.speller_on_lsl
    with contextlib.ExitStack() as stack:
        presenter = inlet = reading = equipment = None
        notify("Measuring the screen")
        with _failure_of("Screen", checks):
            images = study.code_folder or data_folder / IMAGES  # a stored session has copies
            window = open_window(
                study, screened=screened, private=private, images=images, exposure_s=exposure_s
            )
            presenter = stack.enter_context(window)
            checks += screen.check(study, presenter.measured)
        with _failure_of("Stream", checks):
            # There is no point in a long wait for the amplifier once the screen has failed.
            inlet = connect(study, notify, 0 if failures(checks) else wait_s)
            notify(f"Listening to {inlet.stream}")
            reading = read(inlet.xml, study.amplifier, listen(inlet), began)
            checks += eeg.check(study, inlet.stream, reading, presenter, state_model)
        checks += plan.check(study, data_folder, reading.info if reading else None)
        if presenter and inlet and reading and not failures(checks):
            info, chunk_s = reading.info, reading.excerpt.chunk_s
            equipment = LiveEquipment(
                study, presenter, inlet, info, checks, chunk_s=chunk_s, private=private
            )
        yield CheckedRig(checks, reading, equipment)


def failures(checks: list[Check]) -> list[Check]:
    """The checks that stand in the way of a session."""
    return [check for check in checks if check.result == "fail"]


@contextlib.contextmanager
def _failure_of(name: str, checks: list[Check]) -> Iterator[None]:
    try:
        yield
    except (UserError, StimulusError) as error:
        checks.append(Check(name=name, result="fail", found=str(error)))
