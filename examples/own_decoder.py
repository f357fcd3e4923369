"""A decoder of your own: pyRiemann's minimum distance to the mean, on one band for each target.

Put this file beside the study file, and add to that:

    [decoder]
    name = "own_decoder:Riemann"
"""

import numpy as np
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances
from scipy import signal
from sklearn.pipeline import make_pipeline

from bci_online import PipelineDecoder


class Riemann(PipelineDecoder):
    pipeline = make_pipeline(Covariances("oas"), MDM())
    needs_phase = False

    def features(self, window, flicker):
        bands = [
            signal.butter(2, [hz - 0.5, hz + 0.5], "bandpass", fs=window.rate_hz, output="sos")
            for hz in flicker.frequencies_hz
        ]
        return np.vstack([signal.sosfiltfilt(band, window.eeg) for band in bands])
