"""A score of your own: how well the EEG correlates with the cued flicker, beyond chance.

Put this file beside the study file, and add to that:

    [search]
    objective = "own_score:correlation"
"""

import numpy as np
from scipy import linalg, signal


def correlation(trial):
    eeg = signal.detrend(np.diff(np.delete(trial.eeg, trial.spoilt, axis=0)))
    phase = 2 * np.pi * np.arange(eeg.shape[1]) / trial.rate_hz

    def squared(frequency_hz):
        waves = [wave(k * frequency_hz * phase) for k in (1, 2) for wave in (np.sin, np.cos)]
        return np.cos(linalg.subspace_angles(eeg.T, np.transpose(waves)).min()) ** 2

    beside = [squared(trial.frequency_hz + step_hz) for step_hz in (-2.3, 2.3)]
    return squared(trial.frequency_hz) / np.mean(beside) - 1
