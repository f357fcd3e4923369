import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stimuli import StimulusError
from stimuli.presenter import WindowSettings, refresh


class Screen:
    """A simulated clock whose flips wait for the next frame, or merely take a while."""

    def __init__(self, rate_hz, vsync, jitter_s=1e-4, seed=0):
        self.jitter_s = jitter_s
        self.rate_hz, self.vsync, self.now_s = rate_hz, vsync, 0.0
        self.random = np.random.default_rng(seed)

    def flip(self):
        frames = self.now_s * self.rate_hz
        dropped = self.random.random() < 0.02
        self.now_s = ((math.floor(frames) if self.vsync else frames) + 1 + dropped) / self.rate_hz
        self.wait(1e-6 + self.random.exponential(self.jitter_s))
        return self.now_s

    def wait(self, seconds):
        self.now_s += seconds


@pytest.mark.parametrize("rate_hz", [59.94, 60, 143.98, 240])
def test_the_rate_is_not_rounded(rate_hz):
    screen = Screen(rate_hz, vsync=True)
    assert refresh.measure(screen.flip, screen.wait) == pytest.approx(rate_hz, abs=0.02)


@pytest.mark.parametrize("rate_hz", [60, 240, 2000])
def test_flips_that_do_not_wait_are_no_vsync_at_any_rate(rate_hz):
    screen = Screen(rate_hz, vsync=False)
    assert refresh.measure(screen.flip, screen.wait) is None


@given(st.floats(50, 240), st.floats(0, 8e-4), st.integers(0, 99))
def test_jitter_neither_hides_vsync_nor_passes_for_it(rate_hz, jitter_s, seed):
    good, bad = (Screen(rate_hz, vsync, jitter_s, seed) for vsync in (True, False))
    assert refresh.measure(good.flip, good.wait) == pytest.approx(rate_hz, rel=1e-3)
    assert refresh.measure(bad.flip, bad.wait) is None


def test_the_other_monitors_rate_is_refused():
    with pytest.raises(StimulusError, match=r"59\.940 Hz, but refresh_hz is 144"):
        refresh.settle(59.94, WindowSettings(refresh_hz=144))
