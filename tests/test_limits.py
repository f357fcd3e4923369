"""Input past a stated limit is refused with a message, by a process that cannot afford it."""

import shutil

import numpy as np
import pytest

from bci_online.recordings.xdf_writer import XdfWriter
from bci_online.streams.network import lsl
from benchmarks.lab import running, write_study
from benchmarks.trials import Trials

HEADER = (
    "<info><name>big</name><type>EEG</type><channel_count>{}</channel_count>"
    "<nominal_srate>{}</nominal_srate><channel_format>float32</channel_format></info>"
)


def refusal(*arguments):
    if not shutil.which("prlimit"):
        pytest.skip("needs prlimit to cap memory")
    with running(*arguments, prefix=["prlimit", "--data=1000000000"]) as process:
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert "Traceback" not in errors
    return errors


@pytest.mark.parametrize(("channels", "rate_hz"), [(100_000, 250), (8, 1e9), (512, 32_000)])
def test_a_recording_with_too_many_channels_or_too_high_a_rate(tmp_path, channels, rate_hz):
    with XdfWriter(tmp_path / "big.xdf") as writer:
        stream = writer.add_stream(HEADER.format(channels, rate_hz))
        writer.write_samples(stream, np.zeros((4, channels)), np.arange(4) / rate_hz)
    assert "the limits are 512 channels" in refusal("play", tmp_path / "big.xdf")


def test_a_live_stream_past_the_limits(tmp_path):
    outlet = lsl().StreamOutlet(
        lsl().StreamInfo("big", "EEG", 20_000, 30_000, "float32", "big"), 0, 1
    )
    targets = Trials(8, 250, 4).write_targets(tmp_path / "targets.toml")
    assert "the limits are 512" in refusal("decode", "--stream", "big", "--targets", targets)
    assert not outlet.have_consumers()


def test_too_many_targets_or_blocks(tmp_path):
    study = write_study(tmp_path, targets={"count": 10**9}, search={"blocks": 10**9})
    errors = refusal("check", study)
    assert "less than or equal to 40" in errors
    assert "less than or equal to 200" in errors


@pytest.mark.parametrize(
    ("command", "name", "limit"),
    [
        ("check", "study.toml", "1 MB"),
        ("suggest", "a.csv", "1 MB"),
        ("replay", "events.jsonl", "200 MB"),
    ],
)
def test_a_file_of_ten_gigabytes(tmp_path, command, name, limit):
    with (tmp_path / name).open("wb") as file:
        file.truncate(10**10)
    assert limit in refusal(command, tmp_path if command == "replay" else tmp_path / name)
