import numpy as np
import pytest

from bci_online.decoding.online.front_end import band_filter
from stimuli import Arrangement, Display, Interface, Limits, Scene, Trial
from stimuli.limits import Guard

DISPLAY = Display(53, 30, 60, 144)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_a_target_is_refused_just_where_the_decoders_notch_halves_its_power(mains_hz):
    each_hz = mains_hz + np.arange(-2.9, 3, 0.2)
    waves = np.sin(2 * np.pi * np.outer(np.arange(5000) / 250, each_hz))
    kept = 2 * band_filter(250, mains_hz)(waves)[2500:].var(axis=0)
    limits = Limits(max_frequency_hz=70, mains_hz=mains_hz)
    scenes = [Scene(Interface(hz, 255, 3, 3), Arrangement(3, step_hz=6)) for hz in each_hz]
    refused = [limits.objection(scene, DISPLAY) is not None for scene in scenes]
    assert refused == (kept < 0.5).tolist()


def test_the_guard_refuses_it_where_the_mains_frequency_is_known():
    trial = Trial(Scene(Interface(48.5, 255, 3, 3)), 0, 1, 2, 4)
    refusal = Guard(Limits(mains_hz=50), DISPLAY, screened=True).refusal(trial, 0)
    assert "49 Hz is within 1 Hz of the mains at 50 Hz" in refusal["reason"]
    for limits in (Limits(), Limits(mains_hz=60)):
        assert Guard(limits, DISPLAY, screened=True).refusal(trial, 0) is None
