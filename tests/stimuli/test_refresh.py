import math

import numpy as np
import pytest

from stimuli import StimulusError
from stimuli.presenter import WindowSettings, refresh


class Screen:
    """A simulated clock whose flips wait for the next frame, or merely take a while."""

    def __init__(self, rate_hz, vsync):
        self.rate_hz, self.vsync, self.now_s = rate_hz, vsync, 0.0
        self.random = np.random.default_rng(0)

    def flip(self):
        frames = self.now_s * self.rate_hz
        dropped = self.random.random() < 0.02
        self.now_s = ((math.floor(frames) if self.vsync else frames) + 1 + dropped) / self.rate_hz
        self.wait(self.random.uniform(1e-6, 2e-4))
        return self.now_s

    def wait(self, seconds):
        self.now_s += seconds


@pytest.mark.parametrize("rate_hz", [59.94, 60, 143.98, 240])
def test_the_rate_is_not_rounded(rate_hz):
    screen = Screen(rate_hz, vsync=True)
    assert refresh.measure(screen.flip, screen.wait) == pytest.approx(rate_hz, abs=0.01)


@pytest.mark.parametrize("rate_hz", [60, 240, 2000])
def test_flips_that_do_not_wait_are_no_vsync_at_any_rate(rate_hz):
    screen = Screen(rate_hz, vsync=False)
    assert refresh.measure(screen.flip, screen.wait) is None


def test_the_other_monitors_rate_is_refused():
    with pytest.raises(StimulusError, match=r"59\.940 Hz, but refresh_hz is 144"):
        refresh.settle(59.94, WindowSettings(refresh_hz=144))
