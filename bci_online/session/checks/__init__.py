"""One list of what is right and wrong with a rig, before anyone is shown any flicker."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from bci_online.errors import UserError
from bci_online.session.checks import eeg, plan, screen
from bci_online.session.config.amplifier import signal_info
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.session.log.folder import IMAGES
from bci_online.session.rigs.live import LiveEquipment, connect, open_window
from stimuli import StimulusError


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
) -> Iterator[tuple[list[Check], LiveEquipment | None]]:
    """The check list, and the equipment if nothing on it failed.

    Equipment for ``spelling`` keeps its markers and selections off LSL, unless the study asks.
    """
    checks: list[Check] = []
    private = spelling and not study.use.speller_on_lsl
    with contextlib.ExitStack() as stack:
        presenter = inlet = info = None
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
            info = signal_info(inlet.xml, study.amplifier)
            notify(f"Listening to {inlet.stream}")
            checks += eeg.check(study, inlet, info, presenter, state_model)
        checks += plan.check(study, data_folder, info)
        if presenter and inlet and not failures(checks):
            yield checks, LiveEquipment(study, presenter, inlet, checks, private=private)
        else:
            yield checks, None


def failures(checks: list[Check]) -> list[Check]:
    """The checks that stand in the way of a session."""
    return [check for check in checks if check.result == "fail"]


@contextlib.contextmanager
def _failure_of(name: str, checks: list[Check]) -> Iterator[None]:
    try:
        yield
    except (UserError, StimulusError) as error:
        checks.append(Check(name=name, result="fail", found=str(error)))
