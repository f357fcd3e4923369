"""The limits hold for the light in the frames, not only for the stated frequencies."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import signal

from bci_online.decoding.entropy_drop.bases import luminance
from bci_online.decoding.flicker import Flicker
from stimuli import Arrangement, Display, Interface, Limits, Scene
from stimuli.flicker import luminance_frames


def amplitudes(frames, refresh_hz):
    """The frequencies, and each target's amplitude spectrum as a share of its peak."""
    taper = signal.windows.blackmanharris(len(frames))[:, None]
    spectrum = np.abs(np.fft.rfft((frames - 0.5) * taper, axis=0))
    return np.fft.rfftfreq(len(frames), 1 / refresh_hz), spectrum / spectrum.max(axis=0)


@settings(max_examples=150)
@given(
    place=st.floats(0, 1),
    refresh_hz=st.sampled_from([59.94, 60, 75, 120, 144, 240]) | st.floats(30, 360),
    step_hz=st.floats(0.05, 1),
    depth=st.floats(0.05, 1),
    waveform=st.sampled_from(["sine", "square"]),
)
@example(place=0.58, refresh_hz=120, step_hz=1, depth=1, waveform="square")
def test_no_light_flickers_below_the_floor(place, refresh_hz, step_hz, depth, waveform):
    hz = np.interp(place, [0, 1], [3.5, refresh_hz / 2 - 1.6])
    arrangement = Arrangement(step_hz=step_hz, waveform=waveform)
    scene = Scene(Interface(hz, 255, 3, 3, depth=depth), arrangement)
    limits = Limits(min_frequency_hz=scene.frequencies_hz[0], max_frequency_hz=refresh_hz)
    assert limits.objection(scene, Display(53, 30, 60, refresh_hz)) is None
    frames = luminance_frames(scene, refresh_hz, round(20 * refresh_hz))
    assert np.abs(frames - 0.5).max() <= depth / 2 + 1e-12
    assert 0 <= frames.min() <= frames.max() <= 1
    # Any stretch starts at another phase. The taper spreads a line over 4 bins each way.
    for stretch in (frames, frames[round(7.3 * refresh_hz) :]):
        bins_hz, shares = amplitudes(stretch, refresh_hz)
        below = bins_hz < limits.min_frequency_hz - 4 * bins_hz[1]
        assert np.linalg.norm(shares[below], axis=0).max() < 0.001


@pytest.mark.parametrize("hz", [5, 7.5, 12, 25])
def test_a_square_wave_keeps_its_depth_and_the_harmonics_that_the_screen_can_show(hz):
    scene = Scene(Interface(hz + 1.6, 255, 3, 3), Arrangement(waveform="square"))
    frames = luminance_frames(scene, 60, 1200)[:, :1]
    assert np.ptp(frames) == pytest.approx(1, abs=0.01)
    bins_hz, shares = amplitudes(frames, 60)
    for order in range(1, int(30 / (hz + 0.1)) + 1):
        share = np.interp(order * (hz + 0.1), bins_hz, shares[:, 0])
        assert share == pytest.approx(order % 2 / order, abs=0.001)


def test_the_decoder_knows_both_our_square_wave_and_the_plain_one():
    scene = Scene(Interface(9.2, 255, 3, 3), Arrangement(waveform="square"))
    ours, plain = (
        luminance(Flicker(scene.frequencies_hz, scene.phases_deg, waveform), 60, 200)
        for waveform in ("band-limited square", "square")
    )
    assert np.allclose(ours.T, luminance_frames(scene, 60, 200))
    assert plain[0, :8].tolist() == [1, 1, 1, 1, 0, 0, 0, 0]
