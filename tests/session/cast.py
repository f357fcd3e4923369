"""Participants, amplifier faults and operators for sessions on a virtual clock."""

import numpy as np

from bci_online.session import runner
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.log.folder import EventLog, load_session
from bci_online.session.operator import Controls, Observer
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.simulation.person import Traits, VirtualPerson
from benchmarks.lab import SHORT, write_study

CLEAR = Traits(strength=5, lapse_share=0)
STRONG = {  # so that whatever the search tries evokes a strong response
    "frequency_hz": {"range": [14, 16]},
    "colour": {"fixed": 255},
    "size_deg": {"fixed": 5},
    "spacing_deg": {"fixed": 5},
}
FAULTS = {
    "railed": lambda eeg: np.full_like(eeg, 187_500.0),
    "flat": np.zeros_like,
    "400 µV": lambda eeg: eeg + np.random.default_rng(len(eeg)).normal(0, 400, eeg.shape),
}


def single_trials(minutes, **protocol):
    """The study keys for blocks of one brief trial."""
    brief = {"trials": 1, "cue_s": 0.5, "baseline_s": 0}
    return {
        "search": {"blocks": None, "minutes": minutes},
        "protocol": SHORT["protocol"] | brief | protocol,
    }


class Person(VirtualPerson):
    """Responds clearly on few channels, and keeps every marker.

    The amplifier has the ``fault`` during each of the ``spans_s``.
    """

    def __init__(self, seed=0, *spans_s, fault="flat", traits=CLEAR, **options):
        super().__init__(seed, traits=traits, **{"channels": 3, "rate_hz": 128} | options)
        self.markers, self.spans_s, self._fault = [], list(spans_s), FAULTS.get(fault, fault)

    def see(self, time_s, marker):
        self.markers.append((time_s, marker))
        super().see(time_s, marker)

    def eeg(self, times_s):
        eeg = super().eeg(times_s)
        for start_s, stop_s in self.spans_s:
            within = (times_s >= start_s) & (times_s < stop_s)
            eeg[within] = self._fault(eeg[within])
        return eeg

    @property
    def flickers(self):
        """The start, the end and the marker of each stretch of flicker that was seen."""
        ends_s = [time_s for time_s, _ in self.markers[1:]] + [None]
        return [
            (time_s, end_s or time_s + marker["planned_s"], marker)
            for (time_s, marker), end_s in zip(self.markers, ends_s, strict=False)
            if marker["event"] == "flicker"
        ]

    def flicker_s(self, start_s, stop_s):
        return sum(max(0, min(b, stop_s) - max(a, start_s)) for a, b, _ in self.flickers)


class Script(Observer):
    """An operator who uses each control once, when the status first holds its cue."""

    def __init__(self, *steps):
        self.controls, self.steps = Controls(), list(steps)

    def status(self, text):
        self._status = text

    def chunk(self, chunk):
        if self.steps and self.steps[0][0] in self._status:
            self.controls.submit(*self.steps.pop(0)[1:])

    @property
    def operator(self):
        return runner.Operator(self.controls, self)


def simulated(where, name="session", *, seed=0, operator=None, person=None, use=None, **study):
    """Run a short study with a virtual participant on a virtual clock, and load the session.

    ``use`` asks for free use, so the study's table of that name is ``use_table``.
    """
    study["use"] = study.pop("use_table", {})
    file = StudyFile.load(write_study(where, **study))
    folder = file.data_folder / name
    simulate_session(file, folder, seed, operator or runner.Operator(), person=person, use=use)
    return load_session(folder)


def resume(folder, person=None, *, operator=None, use=None, code_folder=None):
    """Go on with a session, or use it, and load it."""
    session = load_session(folder)
    equipment = SimulatedEquipment(session.study, person or Person(), runner.exposure_s(session))
    with EventLog(folder) as log:
        runner.run(folder, log, equipment, operator or runner.Operator(), use, code_folder)
    return load_session(folder)
