"""Integer markers on LSL and TTL pulses through a pseudo-terminal, from a real window."""

import contextlib
import json
import os
import select
import subprocess
import time
from functools import partial

import pytest

from bci_online.session.rigs.markers import open_markers
from bci_online.streams.discovery import visible_streams
from bci_online.streams.inlet import Inlet
from bci_online.streams.network import local_clock
from benchmarks.lab import wait_for
from stimuli import Interface, Limits, Scene, Still, StimulusError, Trial
from stimuli.codes import code_table
from stimuli.presenter import Presenter, WindowSettings
from stimuli.triggers import TriggerPort

SETTINGS = WindowSettings(53, None, 60, 2.2, refresh_hz=60, virtual=True, window_px=(424, 240))


@pytest.fixture
def terminal():
    ends = os.openpty()
    yield ends[0], os.ttyname(ends[1])
    for end in ends:
        with contextlib.suppress(OSError):
            os.close(end)


def test_every_code_is_one_byte_with_one_meaning():
    table = code_table()
    assert set(table) <= set(range(1, 256))
    assert len(set(table.values())) == len(table) == 3 * 40 + 15


def test_a_port_that_is_missing_or_unplugged_is_named(terminal, tmp_path):
    with pytest.raises(StimulusError, match=r"nowhere cannot be opened.*\[triggers\]"):
        TriggerPort(str(tmp_path / "nowhere"), None)
    port = TriggerPort(terminal[1], None)
    os.close(terminal[0])
    with pytest.raises(StimulusError, match="has failed"):
        port.send(1)


def test_a_busy_computer_is_not_a_failed_port(terminal, monkeypatch):
    port, write = TriggerPort(terminal[1], None, pulse_s=60), os.write
    with monkeypatch.context() as patched:
        patched.setattr(os, "write", lambda *args: (write(*args), time.sleep(0.1))[0])
        port.send(7)
    arrived = b""
    while len(arrived) < 2:
        arrived += os.read(terminal[0], 100)
    assert list(arrived) == [0, 7]


def test_each_flip_sends_the_same_code_to_the_port_and_to_lsl(screen, terminal):
    port = {"serial": terminal[1], "parallel": None, "baud": 115200, "pulse_ms": 5}
    sink = partial(open_markers, private=False, **port)
    with Presenter(SETTINGS, Limits(), screened=True, clock=local_clock, open_sink=sink) as window:
        names = "bci-online-codes", "bci-online-markers"
        codes, texts = (
            Inlet(
                wait_for(lambda n=name: next((s for s in visible_streams() if s.name == n), None))
            )
            for name in names
        )
        for inlet in (codes, texts):
            inlet.subscribe()
        window.show(Trial(Scene(Interface(11, 255, 4, 2)), 2, 0.3, 0.3, 0.3))
        arrived = []
        while 151 not in dict(arrived):
            assert select.select([terminal[0]], [], [], 20)[0]
            arrived += [(code, local_clock()) for code in os.read(terminal[0], 100)]
        window.show(Still("Rest", countdown_s=5, progress=0.5, keys=("space", "4")))
        while window.report(10).marker["event"] != "still":
            pass
        subprocess.run(["xdotool", "mousemove", "640", "360", "key", "3", "4", "space"], check=True)
        assert [window.report(10).marker["key"] for _ in range(2)] == ["4", "space"]
        time.sleep(0.3)
        numbers, markers = codes.pull_markers(1), texts.pull_markers(1)
    assert [code for code, _ in arrived][:8] == [0, 53, 0, 150, 0, 3, 0, 151]
    assert [int(marker.text) for marker in numbers] == [53, 150, 3, 151, 160, 174, 170]
    assert [marker.time_s for marker in numbers] == [marker.time_s for marker in markers]
    assert json.loads(markers[2].text)["event"] == "flicker"
    assert 0 <= dict(arrived)[3] - markers[2].time_s < 0.25
