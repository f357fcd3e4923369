import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stimuli import PALETTE, Arrangement, Display, Interface, Scene, StimulusError
from stimuli.colour import LUMINANCE, linear_rgb, srgb_to_linear
from stimuli.flicker import luminance_frames
from stimuli.layout import boxes

DISPLAY = Display(53, 30, 60, 60)


@given(st.floats(0, 255), st.floats(0.34, 1))
def test_a_colour_has_its_greys_luminance_and_no_more_red_than_allowed(colour, red_share):
    rgb = linear_rgb(colour, PALETTE, red_share)
    assert rgb @ LUMINANCE == pytest.approx(srgb_to_linear(colour), abs=1e-9)
    assert rgb[0] <= red_share * rgb.sum() + 1e-9


@pytest.mark.parametrize(("colour", "gun"), [(66, 2), (106, 1), (125, 0)])
def test_the_hue_passes_blue_green_and_red(colour, gun):
    rgb = linear_rgb(colour, PALETTE, 1.0)
    assert rgb[gun] / rgb.sum() > 0.95


@given(st.floats(0.5, 10), st.floats(0, 10))
def test_sizes_and_gaps_are_true_visual_angles(size_deg, spacing_deg):
    left, right, *_ = boxes(Scene(Interface(10, 255, size_deg, spacing_deg)), DISPLAY)
    edges = [math.degrees(math.atan(cm / 60)) for cm in (*left[:2], *right[:2])]
    assert np.diff(edges) == pytest.approx([size_deg, spacing_deg, size_deg], abs=1e-9)


@given(st.floats(5, 27), st.sampled_from([59.94, 60, 144]), st.sampled_from(["sine", "square"]))
def test_flicker_has_each_targets_frequency_at_any_refresh_rate(hz, refresh_hz, waveform):
    scene = Scene(Interface(hz, 255, 3, 3), Arrangement(waveform=waveform))
    frames = luminance_frames(scene, refresh_hz, round(20 * refresh_hz))
    spectrum = np.abs(np.fft.rfft(frames - frames.mean(axis=0), axis=0))
    peaks_hz = np.fft.rfftfreq(len(frames), 1 / refresh_hz)[spectrum.argmax(axis=0)]
    assert peaks_hz == pytest.approx(scene.frequencies_hz, abs=0.051)


def test_depth_is_the_michelson_contrast():
    frames = luminance_frames(Scene(Interface(10.3, 255, 3, 3, depth=0.4)), 60, 600)
    assert np.ptp(frames) / (frames.max() + frames.min()) == pytest.approx(0.4, abs=1e-3)


@pytest.mark.parametrize("factors", [(0, 255, 1, 1), (10, 300, 1, 1), (10, 255, math.nan, 1)])
def test_an_impossible_interface_is_refused(factors):
    with pytest.raises(StimulusError, match="positive frequency"):
        Interface(*factors)
