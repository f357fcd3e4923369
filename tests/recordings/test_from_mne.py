import struct

import edfio
import eeglabio.raw
import mne
import mne_bids
import numpy as np
import pytest

from bci_online.errors import UserError
from bci_online.recordings.reader import ReadOptions, contents, read
from tests.recordings.made import LABELS, events, everything, microvolts, noise, raw_of

SAMPLES = noise(2500)


def annotated():
    return raw_of(SAMPLES).set_annotations(mne.Annotations([1, 4], [0, 0], ["left", "right"]))


def save(raw, path):
    if path.suffix in (".fif", ".gz"):
        raw.save(path, buffer_size_sec=1, verbose="error")
    else:
        raw.export(path, verbose="error")
    return path


def write_edf(path, unit="uV", extra=(), texts=((1, "left"),)):
    signals = [
        edfio.EdfSignal(SAMPLES[:, i], 250, label=label, physical_dimension=unit)
        for i, label in enumerate(LABELS)
    ]
    notes = [edfio.EdfAnnotation(onset_s, None, text) for onset_s, text in texts]
    edfio.Edf([*signals, *extra], annotations=notes).write(path)
    return path


@pytest.mark.parametrize("name", ["a.fif", "a.fif.gz", "a.edf", "a.bdf", "a.vhdr", "a.set"])
def test_each_format_gives_the_same_microvolts_and_markers(tmp_path, name):
    recording = read(save(annotated(), tmp_path / name))
    assert (recording.info.labels, recording.info.rate_hz) == (tuple(LABELS), 250)
    assert recording.info.microvolts_per_unit == (1e6 if "fif" in name else 1)
    assert np.allclose(microvolts(recording), SAMPLES, atol=0.01)
    found = [(time_s, text.removeprefix("Comment/")) for time_s, text in events(recording)]
    assert found == [(1, "left"), (4, "right")]
    assert recording.notes == ()


def test_a_packed_fif_in_several_parts_is_unpacked_once(tmp_path):
    samples = noise(200_000)
    parts = raw_of(samples).save(tmp_path / "a_raw.fif.gz", split_size="2MB", verbose="error")
    recording = read(parts[0])
    for part in parts:
        part.write_bytes(b"")
    assert len(parts) > 1
    assert np.allclose(microvolts(recording), samples, atol=0.01)


def test_eeglab_in_matlabs_newer_format_with_a_join(tmp_path):
    annotations = [["cue", "boundary"], np.array([1.0, 4.0]), np.zeros(2)]
    path = tmp_path / "a.set"
    eeglabio.raw.export_set(str(path), SAMPLES.T / 1e6, 250, LABELS, None, annotations, fmt="v7.3")
    recording = read(path)
    assert np.allclose(microvolts(recording), SAMPLES, atol=0.01)
    assert "1 join(s)" in recording.notes[0]


@pytest.mark.parametrize("idle", [0, 0xFF00])
def test_biosemis_status_bits_are_not_markers(tmp_path, idle):
    status = np.full(2500, 0x1C0000 + idle)
    status[500:510] += 9
    status[1000:] += 0x10000
    limits = (-(2**23), 2**23 - 1)
    signals = [
        edfio.BdfSignal(SAMPLES[:, 0], 250, label="A1", physical_dimension="uV"),
        edfio.BdfSignal(status.astype(float), 250, label="Status", physical_range=limits),
    ]
    edfio.Bdf(signals).write(tmp_path / "a.bdf")
    assert events(read(tmp_path / "a.bdf")) == [(2, "9")]


def test_gdf(tmp_path):
    fixed = b"GDF 1.25" + b" " * 176 + struct.pack("<q44xqIII", 1280, 10, 1, 1, 4)
    fields = [label.encode().ljust(16) for label in LABELS] + [b" " * 320, b"uV      " * 4]
    fields += [np.repeat([-327.0, 327.0], 4).tobytes(), np.repeat([-32700, 32700], 4).tobytes()]
    fields += [b" " * 320, np.repeat([250, 3], 4).astype("<i4").tobytes(), b" " * 128]
    records = np.round(100 * SAMPLES).astype("<i2").reshape(10, 250, 4).transpose(0, 2, 1)
    table = b"\1\xfa\0\0" + struct.pack("<IIH", 1, 251, 769)
    (tmp_path / "a.gdf").write_bytes(b"".join([fixed, *fields, records.tobytes(), table]))
    recording = read(tmp_path / "a.gdf")
    assert np.allclose(microvolts(recording), SAMPLES)
    assert events(recording) == [(1, "769")]


@pytest.mark.parametrize("file_format", ["BrainVision", "EDF"])
def test_bids_by_folder_or_by_file(tmp_path, file_format):
    raw = annotated()
    raw.info["line_freq"] = 50
    for subject in ("01", "02"):
        place = mne_bids.BIDSPath(subject, "a", "ssvep", root=tmp_path, datatype="eeg")
        written = mne_bids.write_raw_bids(
            raw, place, format=file_format, allow_preload=True, verbose="error"
        )
    with pytest.raises(UserError, match=r"(?s)2 recordings.*sub-01.*sub-02.*--eeg"):
        read(tmp_path)
    for recording in (
        read(tmp_path, stream="sub-02"),
        read(tmp_path / "sub-01"),
        read(written.fpath),
    ):
        assert np.allclose(microvolts(recording), SAMPLES, atol=0.01)
        assert (events(recording), recording.mains_hz) == ([(1, "left"), (4, "right")], 50)


def test_companion_files_and_capitals(tmp_path):
    save(annotated(), tmp_path / "a.vhdr")
    assert contents(tmp_path / "a.eeg").format == "BrainVision"
    assert read(write_edf(tmp_path / "b.edf").rename(tmp_path / "C.EDF")).samples == 2500
    (tmp_path / "a.eeg").unlink()
    with pytest.raises(UserError, match="companion files"):
        read(tmp_path / "a.vhdr")


@pytest.mark.parametrize(
    ("unit", "scale"), [("uV", 1), ("UV", 1), ("nV", 1e-3), ("mV", 1e3), ("V", 1e6), ("", None)]
)
def test_edf_samples_keep_the_files_unit(tmp_path, unit, scale):
    recording = read(write_edf(tmp_path / "a.edf", unit))
    assert recording.info.microvolts_per_unit == scale
    assert np.allclose(everything(recording)[0], SAMPLES, atol=0.01)


def test_edf_with_other_sensors_rates_and_units(tmp_path):
    extra = [
        edfio.EdfSignal(SAMPLES[:, 0] / 1000, 250, label="Cz", physical_dimension="mV"),
        edfio.EdfSignal(SAMPLES[:100, 0], 10, label="SaO2", physical_dimension="%"),
    ]
    recording = read(write_edf(tmp_path / "a.edf", extra=extra))
    assert np.allclose(microvolts(recording), SAMPLES[:, [0, 1, 2, 3, 0]], atol=0.01)


def test_edf_annotations_in_a_windows_code_page_do_not_stop_the_reading(tmp_path):
    path = write_edf(tmp_path / "a.edf", texts=[(1, "Augen_offnen"), (2, "zu ü")])
    path.write_bytes(path.read_bytes().replace(b"_offnen", b" \xf6ffnen"))
    assert events(read(path)) == [(1, "Augen \ufffdffnen"), (2, "zu ü")]


def test_the_pauses_of_a_discontinuous_edf_are_kept(tmp_path):
    path = write_edf(tmp_path / "a.edf", texts=[(9.5, "late")])
    content = path.read_bytes().replace(b"EDF+C", b"EDF+D")
    path.write_bytes(content.replace(b"+9\x14\x14\0+9.5\x14late", b"+29\x14\x14\0+29.5\x14la"))
    recording = read(path)
    assert everything(recording)[1][[2249, 2250]] == pytest.approx([8.996, 29])
    assert events(recording) == [(29.5, "la")]
    assert recording.notes == ("The EEG has 1 gap(s), 20.0 s in all.",)


def test_a_trigger_channel_gives_markers_from_the_first_sample_kept(tmp_path):
    trigger = np.zeros(2500)
    trigger[1000:1005] = 5e6
    raw = raw_of(np.c_[SAMPLES, trigger], [*LABELS, "STI 014"], types=["eeg"] * 4 + ["stim"])
    raw.set_annotations(mne.Annotations([3], [0], ["cue"])).crop(2)
    assert events(read(save(raw, tmp_path / "a.fif"))) == [(1, "cue"), (2, "5")]


@pytest.mark.parametrize("name", ["a.fif", "a.edf", "a.bdf", "a.vhdr"])
def test_a_truncated_file_gives_what_is_whole_and_says_so(tmp_path, name):
    path = save(annotated(), tmp_path / name)
    cut = path.with_suffix(".eeg") if name == "a.vhdr" else path
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 3 + 1])
    recording = read(path)
    assert 500 <= recording.samples < 1000
    assert np.allclose(microvolts(recording), SAMPLES[: recording.samples], atol=0.01)
    assert "truncated" in recording.notes[0]


@pytest.mark.parametrize("name", ["a.edf", "a.fif", "a.set", "a.docx", "a.xdf", "a.csv"])
def test_a_file_that_is_no_recording_gets_a_message(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(256)) * 8)
    with pytest.raises(UserError, match=name):
        read(tmp_path / name)


def test_only_electrodes_are_eeg_and_a_trigger_may_have_any_name(tmp_path):
    codes = 3.0 * (np.arange(2500) // 10 == 50)
    others = [edfio.EdfSignal(SAMPLES[:, 0], 250, label=n) for n in ("VEOGo", "EMGleft", "Chin")]
    for label, options in (("DIG DTRIG", None), ("port", ReadOptions(marker_column="PORT"))):
        trigger = edfio.EdfSignal(codes, 250, label=label, physical_dimension="uV")
        path = write_edf(tmp_path / "a.edf", extra=[*others, trigger], texts=())
        recording = read(path, options=options)
        assert (recording.info.eeg, events(recording)) == ([0, 1, 2, 3], [(2, "3")])
        assert "Chin" in recording.notes[0]
    assert read(path, options=ReadOptions(channels=["o1", "7"])).info.eeg == [2, 6]
    with pytest.raises(UserError, match="runs at 250 Hz"):
        read(path, options=ReadOptions(rate_hz=500))


def test_markers_in_an_edf_of_their_own(tmp_path):
    edfio.Edf([], annotations=[edfio.EdfAnnotation(4, None, "cue")]).write(tmp_path / "e.edf")
    with pytest.raises(UserError, match="markers and no EEG"):
        read(tmp_path / "e.edf")
    recording = read(write_edf(tmp_path / "a.edf"), options=ReadOptions(marker_file="e.edf"))
    assert events(recording) == [(4, "cue")]


def test_brainvision_files_that_were_renamed_or_lost(tmp_path):
    save(annotated(), tmp_path / "old.vhdr")
    for file in list(tmp_path.iterdir()):
        file.rename(file.with_stem("new"))
    assert len(read(tmp_path / "new.vhdr").markers) == 2
    (tmp_path / "new.vmrk").unlink()
    assert "old.vmrk is missing" in read(tmp_path / "new.vhdr").notes[-1]


@pytest.mark.parametrize("name", ["a-epo.fif", "a.set"])
def test_epochs_are_read_apart_with_a_marker_at_each_time_0(tmp_path, name):
    onsets = np.array([[250, 0, 1], [1000, 0, 2]])
    epochs = mne.Epochs(
        raw_of(SAMPLES), onsets, {"a": 1, "b": 2}, -0.2, 1.796, None, preload=True, verbose="error"
    )
    (epochs.save if "fif" in name else epochs.export)(tmp_path / name, verbose="error")
    recording = read(tmp_path / name)
    assert events(recording) == [(0.2, "a"), (3.2, "b")]
    assert np.allclose(microvolts(recording), SAMPLES[np.r_[200:700, 950:1450]], atol=0.01)


def test_an_array_gets_a_call_that_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("s1.npy", SAMPLES[:, :3].reshape(4, -1, 3).transpose(0, 2, 1))
    with pytest.raises(UserError) as refusal:
        read("s1.npy")
    exec("\n".join(line[2:] for line in str(refusal.value).splitlines() if line.startswith("  ")))
    assert np.allclose(microvolts(read("s1-epo.fif")), SAMPLES[:, :3], atol=0.01)
