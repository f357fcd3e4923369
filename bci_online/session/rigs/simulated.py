"""The virtual participant in this process, on a virtual clock."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from bci_online.recordings.xdf_writer import signal_header
from bci_online.session.config.amplifier import AmplifierTable, recorded_header, signal_info
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.session.log.recorder import Recorder
from bci_online.session.rigs.present import Devices, Publish
from bci_online.session.state.study import AnyStudy
from bci_online.simulation.devices import DISPLAY
from bci_online.simulation.participant import AnyParticipant, signal_of
from bci_online.simulation.states import StimulusDevices
from stimuli.limits import Guard, Limits


class SimulatedEquipment:
    """No window and no LSL. ``speed`` paces the virtual clock, for someone who is watching."""

    virtual = True

    def __init__(
        self,
        study: AnyStudy,
        person: AnyParticipant,
        exposure_s: float = 0.0,
        speed: float | None = None,
    ) -> None:
        # Where the study leaves something to be measured, the usual desktop screen stands in.
        given = {key: value for key, value in study.display if value and key in vars(DISPLAY)}
        self.display = replace(DISPLAY, **given)
        sent = signal_header(signal_of(person), "float32")
        # The stream's faults that a study corrects are not the virtual amplifier's.
        known = {name.casefold() for name in person.labels}
        picked = study.amplifier.channels or ()
        channels = picked if picked and known >= {*map(str.casefold, picked)} else None
        table = AmplifierTable(mains_hz=study.amplifier.mains_hz, channels=channels)
        self.info = signal_info(sent, table)
        self.eeg_header = recorded_header(self.info, sent)
        self.checks: list[Check] = []
        self._person, self._speed = person, speed
        limits = study.stimulus_limits if isinstance(study, Study) else Limits()
        self._guard = Guard(limits, self.display, screened=True, exposure_s=exposure_s)

    @contextlib.contextmanager
    def start(self, recorder: Recorder) -> Iterator[tuple[Devices, Publish]]:
        yield StimulusDevices(self._person, self._guard, recorder, self._speed), lambda *_: None
