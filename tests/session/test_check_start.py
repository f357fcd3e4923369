"""The first check of a stream that is slow to start."""

import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bci_online.recordings.player import play
from bci_online.session.checks import eeg
from bci_online.session.checks.reading import read
from bci_online.session.config.study_file import StudyFile
from bci_online.session.rigs.live import connect
from bci_online.streams.listening import listen
from benchmarks.lab import write_study
from tests.decoding.eeg import take


def test_a_played_recording_passes_at_once_and_no_line_names_the_computer(tmp_path):
    study = StudyFile.load(write_study(tmp_path)).study
    recording = replace(take(1).keeping(slice(900)), markers=())
    with ThreadPoolExecutor(1) as player:
        player.submit(play, recording, "played", speed=1, wait_s=30, notify=print)
        inlet = connect(study, print)
        reading = read(inlet.xml, study.amplifier, listen(inlet))
    checks = eeg.check(study, inlet.stream, reading, None, None)
    found = {check.name: check.found for check in checks}
    assert found["Rate"] == "250.00 Hz measured, 250 Hz stated; 0 gaps"
    assert inlet.stream.host == socket.gethostname()
    assert found["Stream"] == '"played" (EEG, 6 channels, 250 Hz)'
