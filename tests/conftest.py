import atexit
import json
import os
import shutil
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from bci_online.streams import network
from benchmarks.lab import virtual_screen

# LSL stays on 127.0.0.1, and each test process sees only the streams of its own LSL session.
_scratch = tempfile.TemporaryDirectory()
atexit.register(_scratch.cleanup)
_settings = network.LOCAL_CONFIG.read_text().replace("[lab]", f"[lab]\nSessionID = {os.getpid()}")
network.LOCAL_CONFIG = Path(_scratch.name, "lsl_api.cfg")
network.LOCAL_CONFIG.write_text(_settings)
network.confine_to_this_machine()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children ignore it
os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings."""
    folder = os.environ.get("BCI_ONLINE_DATA")
    if not folder:
        pytest.skip("set BCI_ONLINE_DATA to the folder of public recordings")
    return Path(folder).resolve()


def pytest_collection_modifyitems(items):
    """Files that run in real time start first, so that the last workers do not wait for them."""
    slow = {item.path for item in items if "screen" in item.fixturenames}
    slow |= {item.path for item in items if item.get_closest_marker("timeout")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI skips nothing."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def screen():
    """A virtual screen, so that no test flashes a real one."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with virtual_screen():
        yield


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run `bci-online` in this process."""
    from bci_online.cli.app import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bci-online", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run
