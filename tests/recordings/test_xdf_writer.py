import numpy as np
import pytest
import pyxdf

from bci_online.errors import UserError
from bci_online.recordings.reader import read
from bci_online.recordings.xdf_writer import XdfWriter, marker_header, signal_header
from bci_online.streams.signal import SignalInfo
from tests.recordings.made import noise

INFO = SignalInfo("a <&> é", 250.0, ("O1", "V<EOG>", "light"), ("eeg", "eog", "other"), 1e6)


def test_pyxdf_opens_the_file_after_every_write(tmp_path):
    samples, times_s = noise(12_000, 3), np.arange(12_000) / 250
    with XdfWriter(tmp_path / "a.xdf") as writer:
        eeg, cues = writer.add_stream(signal_header(INFO)), writer.add_stream(marker_header("m"))
        for step, at in enumerate(range(0, 12_000, 4000), 1):
            writer.write_clock_offset(eeg, times_s[at], 0.0)
            writer.write_samples(eeg, samples[at : at + 4000], times_s[at : at + 4000])
            writer.write_marker(cues, "ü" * 200, times_s[at])
            signal, texts = pyxdf.load_xdf(writer.path, dejitter_timestamps=False)[0]
            assert np.array_equal(signal["time_series"], samples[: at + 4000])
            assert np.allclose(signal["time_stamps"], times_s[: at + 4000])
            assert texts["time_series"] == [["ü" * 200]] * step
    assert pyxdf.load_xdf(writer.path)[0][0]["footer"]["info"]["sample_count"] == ["12000"]
    recording = read(writer.path)
    assert (recording.info, recording.notes) == (INFO, ())


def test_a_file_is_never_overwritten(tmp_path):
    (tmp_path / "a.xdf").write_bytes(b"kept")
    with pytest.raises(UserError, match="never overwritten"):
        XdfWriter(tmp_path / "a.xdf")
    assert (tmp_path / "a.xdf").read_bytes() == b"kept"


def test_samples_of_the_wrong_shape_leave_the_file_whole(tmp_path):
    with XdfWriter(tmp_path / "a.xdf") as writer:
        eeg = writer.add_stream(signal_header(INFO))
        with pytest.raises(ValueError, match="do not fit"):
            writer.write_samples(eeg, noise(5, 2), np.arange(5) / 250)
        writer.write_samples(eeg, noise(5, 3), np.arange(5) / 250)
    assert read(writer.path).samples == 5
