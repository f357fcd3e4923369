"""One list of what is right and wrong with a rig, before anyone is shown anything."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bci_online.errors import UserError
from bci_online.session.checks import eeg, plan, screen
from bci_online.session.checks.reading import Reading, read
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.session.log.folder import IMAGES
from bci_online.session.rigs.live import LiveEquipment, connect, open_window
from bci_online.session.state.study import AnyStudy
from bci_online.streams.discovery import Found
from bci_online.streams.listening import listen
from bci_online.streams.signal import SignalInfo
from stimuli import StimulusError
from stimuli.presenter import Measured, Presenter


class CheckedRig(NamedTuple):
    """The check list, how the amplifier is read, and the equipment if nothing failed."""

    checks: list[Check]
    reading: Reading | None
    equipment: LiveEquipment | None


@dataclass(frozen=True)
class Needs:
    """A kind of session's own window, lines in the check list and way of reading the EEG.

    ``private`` and ``decides`` are as in ``LiveEquipment``.
    """

    window: Callable[[], Presenter]
    of_screen: Callable[[Measured], Iterable[Check]]
    of_eeg: Callable[[Found, Reading, Presenter | None], Iterable[Check]]
    of_plan: Callable[[SignalInfo | None], Iterable[Check]]
    adjusted: Callable[[Reading], Reading] = lambda reading: reading
    private: bool = False
    decides: bool = True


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
) -> contextlib.AbstractContextManager[CheckedRig]:
    """Check the rig for an SSVEP session.

    Equipment for ``spelling`` keeps its markers and selections off LSL, unless the study asks.
    """
    private = spelling and not study.use.speller_on_lsl
    window = partial(
        open_window,
        study,
        study.stimulus_limits,
        screened=screened,
        private=private,
        exposure_s=exposure_s,
        image_folder=study.code_folder or data_folder / IMAGES,  # a stored session has copies
    )

    needs = Needs(
        window,
        partial(screen.check, study),
        partial(eeg.check, study, state_model=state_model),
        partial(plan.check, study, data_folder),
        private=private,
    )
    return checked(study, needs, notify, wait_s=wait_s, began=began)


@contextlib.contextmanager
def checked(
    study: AnyStudy,
    needs: Needs,
    notify: Callable[[str], None],
    *,
    wait_s: float | None,
    began: SignalInfo | None,
) -> Iterator[CheckedRig]:
    """Check the rig, for a new session or one that ``began`` with this reading of the stream."""
    checks: list[Check] = []
    with contextlib.ExitStack() as stack:
        presenter = inlet = reading = equipment = None
        notify("Measuring the screen")
        with _failure_of("Screen", checks):
            presenter = stack.enter_context(needs.window())
            checks += needs.of_screen(presenter.measured)
        with _failure_of("Stream", checks):
            # There is no point in a long wait for the amplifier once the screen has failed.
            inlet = connect(study, notify, 0 if failures(checks) else wait_s)
            notify(f"Listening to {inlet.stream}")
            reading = needs.adjusted(read(inlet.xml, study.amplifier, listen(inlet), began))
            checks += needs.of_eeg(inlet.stream, reading, presenter)
        checks += needs.of_plan(reading.info if reading else None)
        if presenter and inlet and reading and not failures(checks):
            equipment = LiveEquipment(
                *(study, presenter, inlet, reading.info, checks),
                chunk_s=reading.excerpt.chunk_s,
                private=needs.private,
                decides=needs.decides,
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
