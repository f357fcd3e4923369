import gzip
import json

import numpy as np
import pytest
import pyxdf
from hypothesis import given, settings
from hypothesis import strategies as st

from bci_online.errors import UserError
from bci_online.recordings.reader import contents, read
from bci_online.recordings.xdf_writer import XdfWriter, marker_header
from tests.recordings.made import LABELS, events, everything, header, noise, write_xdf

SAMPLES, TIMES_S = noise(2500), 1000 + np.arange(2500) / 250
EEG = (header(), SAMPLES, TIMES_S)
MARKERS = (marker_header("cues"), ["left", "rechts ü"], [1001.0, 1004.0])


@pytest.fixture
def made(tmp_path):
    return lambda *streams: write_xdf(tmp_path / "made.xdf", *streams)


def test_every_public_file_has_the_expected_streams_and_pyxdfs_samples(data):
    expected = json.loads((data / "xdf" / "expected.json").read_text(encoding="utf-8"))
    assert set(expected) == {path.name for path in (data / "xdf").glob("*.xdf")}
    for name, facts in expected.items():
        path = data / "xdf" / name
        streams = contents(path).streams
        found = [(s.name, s.type, s.channels, s.rate_hz, s.samples) for s in streams]
        assert sorted(found) == sorted(tuple(stream.values()) for stream in facts["streams"])
        for theirs in pyxdf.load_xdf(path, dejitter_timestamps=False)[0]:
            if theirs["info"]["type"] == ["EEG"]:
                samples, times_s = everything(
                    read(path, stream=f"id:{theirs['info']['stream_id']}")
                )
                assert np.array_equal(samples, theirs["time_series"])
                stamps_s = theirs["time_stamps"]
                assert np.allclose(times_s, stamps_s - stamps_s[0], atol=1e-3), name


@pytest.mark.parametrize("kind", ["EEG", "Data", "signal", ""])
@pytest.mark.parametrize("nominal_hz", [250, 0, 500])
def test_vague_types_and_wrong_rates(made, kind, nominal_hz):
    recording = read(made((header(kind=kind, rate_hz=nominal_hz), SAMPLES, TIMES_S), MARKERS))
    assert recording.info.rate_hz == 250
    assert events(recording) == [(1, "left"), (4, "rechts ü")]
    assert any("claims 500 Hz" in note for note in recording.notes) == (nominal_hz == 500)


def test_trigger_and_motion_channels_are_not_eeg(made):
    trigger = np.zeros(2500)
    trigger[500:510], trigger[1000:1010] = 7, 8
    samples = np.column_stack([SAMPLES + 1e5, trigger, noise(2500, 1)])
    recording = read(made((header(labels=[*LABELS, "TRG", "ACC_X"]), samples, TIMES_S)))
    assert recording.info.eeg == [0, 1, 2, 3]
    assert events(recording) == [(2, "7"), (4, "8")]
    assert np.array_equal(everything(recording)[0], samples)


@pytest.mark.parametrize(("number", "rate_hz"), [("int32", 0), ("float32", 100), ("int8", 0)])
def test_numeric_markers_also_where_they_claim_a_rate(made, number, rate_hz):
    codes = (
        header("codes", "Markers", ["code"], rate_hz, number),
        np.c_[[3, 3, 12]],
        TIMES_S[::1000],
    )
    assert events(read(made(EEG, codes))) == [(0, "3"), (4, "3"), (8, "12")]


def test_a_decoders_output_is_no_marker(made):
    states = marker_header("states", "Decisions"), ['{"label": "left"}'], [1002.0]
    assert len(read(made(EEG, MARKERS, states)).markers) == 2


def test_gaps_and_backward_jumps_are_kept(made):
    times_s = TIMES_S + 0.4 * (TIMES_S >= 1003) - 2 * (TIMES_S >= 1007)
    recording = read(made((header(), SAMPLES, times_s)))
    assert np.allclose(everything(recording)[1], times_s - 1000)
    assert recording.info.rate_hz == 250
    assert "1 gap(s)" in recording.notes[0]
    assert "backwards 1 time" in recording.notes[1]


def test_bursts_are_neither_gaps_nor_another_rate(made):
    recording = read(made((header(), SAMPLES, np.repeat(TIMES_S[49::50], 50))))
    assert (recording.info.rate_hz, recording.notes) == (250, ())


def test_offsets_bridge_a_clock_reset(tmp_path):
    with XdfWriter(tmp_path / "reset.xdf") as writer:
        eeg = writer.add_stream(header())
        for at in range(0, 2500, 250):
            offset_s = 1e5 if at < 1250 else -40.0
            writer.write_clock_offset(eeg, TIMES_S[at] - offset_s, offset_s)
            writer.write_samples(eeg, SAMPLES[at : at + 250], TIMES_S[at : at + 250] - offset_s)
    recording = read(writer.path)
    assert np.allclose(everything(recording)[1], TIMES_S - 1000)
    assert "reset 1 time" in recording.notes[0]


def test_markers_on_another_clock_are_reported(made):
    assert "different clocks" in read(made((header(), SAMPLES, TIMES_S + 1.7e9), MARKERS)).notes[0]


def test_streams_that_share_a_name_are_chosen_by_id(made):
    path = made(EEG, (header(), -SAMPLES, TIMES_S), (header(), SAMPLES[:0], TIMES_S[:0]))
    with pytest.raises(UserError, match=r'(?s)2 streams.*id:1 "amp".*id:2 "amp".*--eeg id:1'):
        read(path)
    assert np.array_equal(everything(read(path, stream="id:2"))[0], -SAMPLES)
    with pytest.raises(UserError, match='no signal called "other"'):
        read(path, stream="other")


def test_too_many_channels_are_refused(made):
    with pytest.raises(UserError, match="limits are 512 channels"):
        contents(made((header(labels=range(513)), noise(2, 513), TIMES_S[:2])))


def test_a_compressed_file_reads_alike(made, tmp_path):
    (tmp_path / "a.xdfz").write_bytes(gzip.compress(made(EEG).read_bytes()))
    assert np.array_equal(everything(read(tmp_path / "a.xdfz"))[0], SAMPLES)


@pytest.mark.parametrize("length", [b"\xff\xff\xff\xff", b"\0\0\1\0"])
def test_reading_resumes_after_a_damaged_chunk(made, length):
    samples = noise(20_000)
    path = made((header(), samples, np.arange(20_000) / 250))
    whole = path.read_bytes()
    at = whole.index(samples[1000].tobytes()) - 21
    path.write_bytes(whole[:at] + length + whole[at + 4 :])
    recording = read(path)
    values, times_s = everything(recording)
    assert np.array_equal(values, samples[np.round(times_s * 250).astype(int)])
    assert times_s[-1] == 19_999 / 250
    assert "damaged bytes in 1 place" in recording.notes[0]


def test_a_cut_at_every_byte_gives_every_whole_sample_or_a_message(made, tmp_path):
    samples = noise(60, 1)
    whole = made((header(labels=["Oz"]), samples, TIMES_S[:60]), MARKERS).read_bytes()
    first = whole.index(np.float64(1000).tobytes())
    ends = [whole.index(time_s.tobytes(), first) + 16 for time_s in TIMES_S[:60]]
    cut = tmp_path / "cut.xdf"
    for size in range(len(whole)):
        cut.write_bytes(whole[:size])
        if count := sum(end <= size for end in ends):
            recording = read(cut)
            assert np.array_equal(everything(recording)[0], samples[:count])
            assert "truncated" in recording.notes[0]
        else:
            with pytest.raises(UserError, match=r"cut\.xdf"):
                read(cut)


@settings(max_examples=60)
@given(
    name=st.sampled_from(["minimal", "muse_same_names", "two_channel_markers", "empty_streams"]),
    share=st.floats(0, 1, exclude_max=True),
)
def test_a_public_file_cut_anywhere_opens_or_gets_a_message(data, tmp_path_factory, name, share):
    path, cut = data / "xdf" / f"{name}.xdf", tmp_path_factory.getbasetemp() / "public_cut.xdf"
    cut.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    try:
        recording = read(cut)
    except UserError as error:
        message = str(error)
    else:
        message = f"{cut} {recording.notes}"
        assert "truncated" in message
        samples = everything(recording)[0]
        assert np.array_equal(samples, everything(read(path))[0][: len(samples)])
    assert cut.name in message


def test_a_trigger_in_a_burst_of_stamps_keeps_its_samples_time(tmp_path):
    row = np.arange(3000)
    samples = np.c_[noise(3000, 1), np.isin(row, [250, 1000, 1765])]
    stream = header(labels=["Oz", "TRG"]), samples, (row // 30 * 30 + 29) / 250
    times_s = [marker.time_s for marker in read(write_xdf(tmp_path / "a.xdf", stream)).markers]
    assert np.allclose(np.diff(times_s), [3, 3.06], atol=0.001)
