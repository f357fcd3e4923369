"""What another host can read of a speller. Both hosts are network namespaces made here."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import pyxdf

from bci_online.session.checks import checked_rig
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.runner import Operator
from bci_online.simulation.person import VirtualPerson
from bci_online.streams import network
from bci_online.streams.discovery import visible_streams
from benchmarks.lab import running, write_study
from benchmarks.lab_network import two_hosts
from tests.session.cast import CLEAR

pytestmark = pytest.mark.usefixtures("screen")
DESK_ADDRESS = "10.77.0.1"
FOLLOW = "import bci_online; print([selection.text for selection in bci_online.selections()])"
FLICKERING = {"frequency_hz": {"fixed": 15}, "colour": {"fixed": 255}}


@contextlib.contextmanager
def python_on(prefix, *arguments):
    command, pipe = [*prefix, sys.executable, *arguments], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(not shutil.which("ip") or os.geteuid(), reason="needs root and iproute2")
def test_another_host_reads_the_eeg_but_nothing_that_is_spelt(tmp_path):
    keys = {"speller_keys": ["A", "H", "I", "_"], "pause_s": 0.5}
    study = write_study(tmp_path, factors=FLICKERING, search={"blocks": 1}, use=keys)
    person = VirtualPerson(0, traits=CLEAR)
    simulate_session(
        StudyFile.load(study), folder := tmp_path / "session", 0, Operator(), person=person
    )
    settings = tmp_path / "far.cfg"
    local = network.LOCAL_CONFIG.read_text()
    settings.write_text(
        local.replace("KnownPeers = {127.0.0.1}", f"KnownPeers = {{{DESK_ADDRESS}}}")
    )
    use = "use", folder, "--speller", "--selections", 1, "--photosensitive", "no", "--no-console"
    with two_hosts() as hosts:
        desk, far = (["ip", "netns", "exec", host] for host in hosts)
        far += ["env", f"LSLAPICFG={settings}"]
        with (
            running("simulate", "--spell", "H", "--strength", 5, prefix=desk),
            python_on(desk, "-c", FOLLOW) as program,
            python_on(far, Path(__file__).with_name("other_host.py"), DESK_ADDRESS) as other,
            running(*use, prefix=desk) as run,
        ):
            errors = run.communicate(timeout=120)[1]
            assert run.returncode == 0, errors
            assert program.communicate(timeout=20)[0].strip() == "['H']"
            read = json.loads(other.communicate(timeout=20)[0])
    assert read.pop("Virtual participant") > 0
    names = "bci-online-markers-local", "bci-online-selections-local"
    assert read == {key: 0 for name in names for key in (name, f"port of {name}")}
    streams, _ = pyxdf.load_xdf(folder / "streams-2.xdf", select_streams=[2, 3])
    markers, decisions = ([json.loads(row[0]) for row in s["time_series"]] for s in streams)
    assert [m["chosen"] for m in markers if m.get("chosen") is not None] == [1]
    assert [decision["text"] for decision in decisions] == ["H"]


def test_a_study_can_ask_for_the_speller_on_lsl(tmp_path):
    study = StudyFile.load(write_study(tmp_path, use={"speller_on_lsl": True})).study
    with checked_rig(study, tmp_path, None, print, wait_s=0, spelling=True):
        assert {s.name for s in visible_streams()} == {"bci-online-markers", "bci-online-codes"}
