"""The check list against real outlets."""

import numpy as np
import pytest

from bci_online.errors import UserError
from bci_online.session.checks import eeg
from bci_online.session.checks.reading import read
from bci_online.session.config.study_file import StudyFile
from bci_online.session.rigs.live import connect
from bci_online.streams.listening import listen
from benchmarks.lab import running, write_study
from tests.amplifiers import Amplifier, in_unix_time, noise


def checked(folder, **amplifier):
    study = StudyFile.load(write_study(folder, amplifier=amplifier)).study
    inlet = connect(study, print)
    reading = read(inlet.xml, study.amplifier, listen(inlet))
    checks = eeg.check(study, inlet.stream, reading, None, None)
    return {check.name: f"{check.result}: {check.found} {check.remedy}" for check in checks}


def humming(times_s, channels):
    samples = noise(times_s, channels) + 40 * np.sin(2 * np.pi * 60 * times_s)[:, None] + 1e5
    # White noise alone now and then seems to fall with frequency, as EEG does.
    samples += 9 * np.sin(2 * np.pi * 37 * times_s[:, None] + np.arange(channels))
    samples[:, 1] = 0
    return samples


def test_each_fault_gets_a_remedy_and_the_study_file_mends_it(tmp_path):
    faults = {"labels": ("", "None", "x", "x", "TRG"), "unit": "volts", "signal": humming}
    with Amplifier(stamp=in_unix_time, **faults):
        found = checked(tmp_path)
        assert found["Labels"].startswith("warn")
        assert "implausible" in found["Unit"]
        assert "Unix time" in found["Clock"]
        assert "ch2 (constant)" in found["Labels"]
        assert "ch1 noisy" in found["Electrodes"]
        assert found["Mains"].startswith("fail: the hum is at 60 Hz")
    with Amplifier(stated_hz=500, **faults):
        assert checked(tmp_path)["Rate"].startswith("fail: 250.00 Hz measured, 500 Hz stated")
        labels, channels = ["O1", "Oz", "O2", "Pz", "TRG"], ["o1", "O2", "Pz"]
        found = checked(
            tmp_path, labels=labels, channels=channels, unit="uV", rate_hz=250, mains_hz=60
        )
    assert all(line.startswith("pass") for line in found.values()), found
    assert "not decoded: Oz, TRG" in found["Labels"]


def test_a_stream_without_a_rate_or_with_other_channels_is_refused(tmp_path):
    with Amplifier(stated_hz=0):
        with pytest.raises(UserError, match=r"states no sampling rate.*\nrate_hz = 250$"):
            checked(tmp_path)
        with pytest.raises(UserError, match=r'no one channel "POz"\. It has O1, Oz'):
            checked(tmp_path, rate_hz=250, channels=["POz"])


@pytest.mark.usefixtures("screen")
def test_check_lists_every_failure_and_what_the_session_will_take(tmp_path, cli):
    outcome = cli("check", write_study(tmp_path, display={"virtual": False}), "--wait", 0)
    assert outcome.status == 1
    assert "not ready: Screen, Stream" in outcome.err
    assert all(word in outcome.out for word in ("vsync", "Did not find", "Duration", "Exposure"))


@pytest.mark.usefixtures("screen")
def test_check_measures_the_display_delay_with_a_photodiode(tmp_path, cli):
    study = write_study(tmp_path, amplifier={"photodiode": "photodiode"})
    with running("simulate", "--photodiode", 40):
        result = cli("check", study, "--wait", 60, "--json").json
    found = {check["name"]: check["found"] for check in result["checks"]}
    assert result["passed"]
    assert float(found["Photodiode"].split()[2]) == pytest.approx(40, abs=5)
    assert {"Screen", "Refresh", "Interfaces", "Rate", "Clock", "Disk"} <= set(found)
