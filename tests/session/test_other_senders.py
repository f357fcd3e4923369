"""Real EEG that arrives over LSL, from our player and from mne-realtime's."""

import json
import subprocess
import sys

import pytest

from bci_online.session.events import Block, Part
from bci_online.session.log.folder import load_session
from bci_online.session.replay import recompute
from benchmarks.lab import live_run, running, write_study

MOCK = """
import sys, mne, mne_realtime
with mne_realtime.MockLSLStream("mock", mne.io.read_raw_fif(sys.argv[1]), "eeg"):
    sys.stdin.read()
"""


def test_play_and_decode_stream_give_the_decisions_of_the_file(data, cli):
    file, targets = data / "kalunga/s01_run1_raw.fif", data / "kalunga/targets.toml"
    with running("play", file, "--speed", 50):
        live = cli("decode", "--stream", file.stem, "--targets", targets, "--json").json
    stored = cli("decode", file, "--targets", targets, "--json").json
    assert len(stored["trials"]) == 32
    for key in ("onset_s", "marker", "decision"):
        assert [trial[key] for trial in live["trials"]] == [t[key] for t in stored["trials"]]


@pytest.mark.usefixtures("screen")
def test_mock_lsl_stream_serves_as_the_amplifier(data, tmp_path):
    mock = [sys.executable, "-c", MOCK, data / "kalunga/s01_run1_raw.fif"]
    study = write_study(tmp_path, search={"blocks": 1})
    with (
        subprocess.Popen(mock, stdin=subprocess.PIPE),
        running(*live_run(study, "--no-console", "--json")) as run,
    ):
        out, errors = run.communicate(timeout=150)
    assert run.returncode == 0, errors
    session = load_session(json.loads(out)["session"])
    assert not session.virtual
    assert "Oz" in session.last(Part).signal.labels
    assert session.last(Block).score is not None
    assert recompute(session).differences == []
