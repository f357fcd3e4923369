import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from stimuli import PALETTE, Arrangement, Display, Interface, Limits, Scene, StimulusError
from stimuli.colour import LUMINANCE, linear_rgb, srgb_to_linear
from stimuli.flicker import luminance_frames, still_shares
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


@given(
    st.sampled_from(["row", "column", "cross", "ring"]),
    st.integers(2, 12),
    st.floats(0.5, 2),
    st.floats(0, 1),
)
def test_in_any_layout_the_nearest_targets_are_one_gap_apart(layout, count, size_deg, spacing_deg):
    scene = Scene(Interface(15, 255, size_deg, spacing_deg), Arrangement(count, layout=layout))
    centres = (
        np.degrees(np.arctan(np.array(boxes(scene, DISPLAY)) / 60)).reshape(-1, 2, 2).mean(axis=2)
    )
    assert pdist(centres, "chebyshev").min() >= size_deg + spacing_deg - 1e-6
    assert layout == "cross" or pdist(centres, "chebyshev").min() == pytest.approx(
        size_deg + spacing_deg
    )


@given(st.integers(1, 8), st.floats(0.5, 5), st.booleans())
def test_targets_at_the_edges_fit_with_labels_and_a_photodiode(count, size_deg, photodiode):
    scene = Scene(
        Interface(15, 255, size_deg, 0), Arrangement(count, layout="edges"), ("A",) * count
    )
    display = Display(53, 30, 60, 60, photodiode=photodiode)
    assert Limits().objection(scene, display) is None
    assert min(box.left for box in boxes(scene, display)) < -24


@given(st.floats(8, 29), st.floats(0.05, 0.95), st.sampled_from(["plain", "checkerboard"]))
def test_no_pulse_or_reversal_puts_light_below_its_own_frequency(hz, duty, pattern):
    scene = Scene(
        Interface(hz, 255, 3, 3, duty=duty, pattern=pattern), Arrangement(1, waveform="square")
    )
    frames = luminance_frames(scene, 60, 1200)[:, 0]
    spectrum = np.abs(np.fft.rfft((frames - frames.mean()) * np.blackman(1200)))
    below = np.fft.rfftfreq(1200, 1 / 60) < scene.light_per_response * hz - 0.5
    assert spectrum[below][3:].max() < 0.01 * spectrum.max()
    assert still_shares(scene, 60) == pytest.approx(
        np.average(frames, weights=np.blackman(1200)), abs=0.01
    )


@pytest.mark.parametrize(
    ("changes", "limits", "reason"),
    [
        ({"pattern": "motion"}, {"min_frequency_hz": 10}, "the pattern's light at 6.75 Hz"),
        ({"pattern": "grating", "check_deg": 0.1}, {"max_stripe_pairs": 5}, "max_stripe_pairs"),
        ({"background": 200}, {"max_background": 100}, "max_background"),
    ],
)
def test_patterns_and_backgrounds_pass_through_the_limits(changes, limits, reason):
    plain = Scene(Interface(15, 255, 3, 3))
    assert Limits(**limits).objection(plain, DISPLAY) is None
    assert reason in Limits(**limits).objection(plain.changed(**changes), DISPLAY)
