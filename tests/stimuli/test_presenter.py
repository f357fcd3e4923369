"""The presenter in its own process, against callers that hang or die."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest
from PIL import ImageGrab

from benchmarks.lab import wait_for
from stimuli import Interface, Limits, Scene, StimulusError, Trial
from stimuli.presenter import Presenter, WindowSettings

SETTINGS = WindowSettings(53, 30, 60, 2.2, refresh_hz=60, window_px=(424, 240), virtual=True)
CALLER = """
import time
from stimuli import *
from stimuli.presenter import *
with Presenter({settings}, Limits(), screened=True) as presenter:
    presenter.show(Trial(Scene(Interface(15, 255, 8, 2, depth=0.5)), None, 0, 0, 55, free=True))
    print(presenter.report(60).marker["event"], flush=True)
    time.sleep(100)
"""
pytestmark = pytest.mark.usefixtures("screen")


def lit():
    return np.array(ImageGrab.grab(xdisplay=os.environ["DISPLAY"])).any()


def test_escape_works_while_the_caller_hangs_and_the_presenter_ends_when_it_dies():
    command = [sys.executable, "-c", CALLER.format(settings=SETTINGS)]
    for hang in (True, False):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as caller:
            try:
                assert caller.stdout.readline() == "flicker\n"
                children = psutil.Process(caller.pid).children()
                assert wait_for(lit)
                if hang:
                    caller.send_signal(signal.SIGSTOP)
                    subprocess.run(["xdotool", "mousemove", "640", "360", "key", "Escape"])
                    assert wait_for(lambda: not lit(), 10)
            finally:
                caller.kill()
        assert wait_for(lambda: not lit(), 10)
        _, left = psutil.wait_procs(children, 5)
        assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)


def test_the_presenter_itself_refuses_what_breaks_a_limit():
    with Presenter(SETTINGS, Limits(), screened=True, exposure_s=1197) as presenter:
        presenter.show(Trial(Scene(Interface(15, 255, 10, 1)), 0, 1, 1, 1))
        assert "max_area_share" in presenter.report(30).marker["reason"]
        presenter.show(Trial(Scene(Interface(15, 255, 5, 1)), 0, 1, 1, 4))
        assert presenter.report(30).marker["cut"] == "limit"
        assert not lit()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"virtual": False}, "has no vsync"),
        ({"screen": 3}, "no screen 3"),
        ({"height_cm": 40}, "not the shape"),
    ],
)
def test_a_screen_that_is_not_as_stated_is_refused(changes, message):
    with pytest.raises(StimulusError, match=message):
        Presenter(replace(SETTINGS, **changes), Limits(), screened=True)


def test_a_psychopy_monitor_profile_gives_the_geometry_and_gamma(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    save = "from psychopy.monitors import *; Monitor('lab', 40, 70, 2.05).save()"
    subprocess.run([sys.executable, "-c", save], check=True)
    settings = WindowSettings(monitor="lab", refresh_hz=60, window_px=(400, 300), virtual=True)
    with Presenter(settings, Limits(), screened=False) as presenter:
        display = presenter.measured.display
    assert (display.width_cm, display.height_cm, display.distance_cm) == (40, 30, 70)
    assert display.gamma == pytest.approx(2.05)
