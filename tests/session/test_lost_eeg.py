"""Sessions whose amplifier loses samples, or sticks."""

import numpy as np

from bci_online.session import runner
from bci_online.session.events import Block, Selection, Trial
from bci_online.simulation.person import VirtualPerson


class Failing(VirtualPerson):
    """Every two hundredth sample is missing, and from the second block on the EEG is flat."""

    stuck = False

    def see(self, report):
        super().see(report)
        self.stuck |= report.marker.get("block", 0) > 0

    def eeg(self, times_s):
        samples = super().eeg(times_s)
        samples[np.round(250 * times_s) % 200 == 0] = np.nan
        return np.full_like(samples, 80.0) if self.stuck else samples


def test_missing_samples_cost_no_trial_and_flat_eeg_selects_nothing(simulate):
    session = simulate(
        person=Failing(0),
        use=runner.UseRequest(copy="1"),
        protocol={"max_repeats": 0},
        limits={"max_total_s": 25},
    )
    first, second = session.all(Block)
    assert (first.trials_used, first.electrode_faults, second.trials_used) == (2, {}, 0)
    assert np.isfinite(first.score)
    assert [trial.decision is None for trial in session.all(Trial)] == [False, False, True, True]
    assert {selection.decision for selection in session.all(Selection)} == {None}
