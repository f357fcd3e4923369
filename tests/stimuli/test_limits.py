from dataclasses import replace

import pytest

from stimuli import Display, Interface, Limits, Scene, Trial
from stimuli.limits import Guard

DISPLAY = Display(53, 30, 60, 60)
SCENE = Scene(Interface(15, 255, 5, 5))
TRIAL = Trial(SCENE, 0, 1, 2, 4)


@pytest.mark.parametrize(
    ("interface", "limits", "reason"),
    [
        (Interface(28.5, 255, 5, 5), Limits(), "half the refresh rate"),
        (Interface(4, 255, 5, 5), Limits(), "min_frequency_hz"),
        (Interface(20, 255, 5, 5), Limits(max_frequency_hz=21), "max_frequency_hz"),
        (Interface(15, 255, 5, 5), Limits(max_depth=0.5), "max_depth"),
        (Interface(15, 255, 10, 10), Limits(), "do not fit"),
        (Interface(15, 255, 10, 1), Limits(), "max_area_share"),
    ],
)
def test_a_scene_past_a_limit_is_refused_by_name(interface, limits, reason):
    guard = Guard(limits, DISPLAY, screened=True)
    assert reason in guard.refusal(replace(TRIAL, scene=Scene(interface)), 0)["reason"]


def test_nothing_flickers_before_the_screening():
    assert (
        "photosensitivity" in Guard(Limits(), DISPLAY, screened=False).refusal(TRIAL, 0)["reason"]
    )


def test_the_guard_counts_trials_stretches_rests_and_the_total():
    guard = Guard(Limits(max_total_s=70), DISPLAY, screened=True)
    free = replace(TRIAL, free=True, flicker_s=57)
    assert "max_trial_s" in guard.refusal(replace(TRIAL, flicker_s=6), 0)["reason"]
    assert "without flicker" in guard.refusal(replace(TRIAL, cue_s=0, baseline_s=0), 0)["reason"]
    assert guard.refusal(free, 0) is None
    guard.spend(free, 57, 57)
    assert "max_stretch_s" in guard.refusal(replace(free, flicker_s=4), 58)["reason"]
    assert "min_rest_s" in guard.refusal(replace(TRIAL, block=1), 66)["reason"]
    assert guard.refusal(replace(TRIAL, block=1), 67) is None
    assert guard.refusal(replace(free, block=1, flicker_s=14), 67)["cut"] == "limit"
