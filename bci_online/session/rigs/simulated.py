"""The virtual participant in this process, on a virtual clock."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from bci_online.recordings.xdf_writer import signal_header
from bci_online.session.events import Check
from bci_online.session.recorder import Recorder
from bci_online.session.rigs.present import Devices, Publish
from bci_online.session.study import Study
from bci_online.simulation.devices import DISPLAY, VirtualDevices
from bci_online.simulation.person import VirtualPerson
from stimuli.limits import Guard


class SimulatedEquipment:
    """No window and no LSL. ``speed`` paces the virtual clock, for someone who is watching."""

    virtual = True

    def __init__(
        self,
        study: Study,
        person: VirtualPerson,
        exposure_s: float = 0.0,
        speed: float | None = None,
    ) -> None:
        # Where the study leaves something to be measured, the usual desktop screen stands in.
        given = {key: value for key, value in study.display if value and key in vars(DISPLAY)}
        self.display = replace(DISPLAY, **given)
        self.info, self.eeg_header = person.info, signal_header(person.info, "float32")
        self.checks: list[Check] = []
        self._person, self._speed = person, speed
        self._guard = Guard(
            study.stimulus_limits, self.display, screened=True, exposure_s=exposure_s
        )

    @contextlib.contextmanager
    def start(self, recorder: Recorder) -> Iterator[tuple[Devices, Publish]]:
        yield VirtualDevices(self._person, self._guard, recorder, self._speed), lambda *_: None
