import numpy as np
import pytest

from bci_online.errors import UserError
from bci_online.recordings.reader import contents, read
from tests.recordings.made import events, microvolts, noise

SAMPLES = noise(1000, 8)


def muse_text():
    rows = [
        f"{1.5e9 + i / 256:.3f},{','.join(map(str, row[:5]))},{2 if i == 256 else 0}"
        for i, row in enumerate(SAMPLES)
    ]
    return "\n".join(["timestamps,TP9,AF7,AF8,TP10,Right AUX,Marker0", *rows, ""])


def written(tmp_path, text, name="a.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: "Run 1, eyes open\n\n" + text.replace("\n", "\n,,,,,,\n", 3),
    ],
)
def test_muse_as_recorded_and_as_a_spreadsheet_saves_it(tmp_path, change):
    recording = read(written(tmp_path, change(muse_text())))
    assert (recording.info.rate_hz, events(recording)) == (256, [(1, "2")])
    assert np.array_equal(microvolts(recording), SAMPLES[:, :5])


def test_public_muse_file(data):
    path = data / "muse" / "run1.csv"
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    recording = read(path)
    assert np.array_equal(microvolts(recording), table[:, 1:6])
    assert len(recording.markers) == np.count_nonzero(table[:, 6])


@pytest.mark.parametrize("version", ["gui3", "gui4", "gui6", "brainflow"])
def test_openbci_layouts(tmp_path, version):
    head = ["%OpenBCI Raw EEG Data", "%Number of channels = 8", "%Sample Rate = 250.0 Hz"]
    if version == "gui6":
        names = ["Sample Index", *(f"EXG Channel {i}" for i in range(8))]
        names += [f"Accel Channel {i}" for i in range(3)] + ["Not Used", "Digital Channel 0 (D11)"]
        head.append(", ".join([*names, "Timestamp", "Marker Channel", "Timestamp (Formatted)"]))
    rows = []
    for i, row in enumerate(SAMPLES):
        time_s, marker = 1.7e9 + i // 10 / 25, 3.0 * (i == 250)
        tail = {
            "gui3": ["12:00:00.000"],
            "gui4": ["12:00:00.000", round(1000 * time_s)],
            "gui6": [192.0, 0.0, time_s, marker, "2023-11-14 12:00:00.000"],
            "brainflow": [*[0.0] * 10, time_s, marker],
        }[version]
        cells = map(str, [i % 256, *row, 0.01, 0.02, 0.98, *tail])
        rows.append(("\t" if version == "brainflow" else ", ").join(cells))
    path = written(tmp_path, "\n".join(head * (version != "brainflow") + rows), "a.txt")
    recording = read(path)
    assert (contents(path).format, recording.info.rate_hz) == ("OpenBCI", 250)
    assert np.array_equal(microvolts(recording), SAMPLES)
    assert events(recording) == ([(1, "3")] if version in ("gui6", "brainflow") else [])


def test_a_plain_table_takes_its_units_from_the_header(tmp_path):
    rows = "".join(f"{4 * i},{row[0]}\n" for i, row in enumerate(SAMPLES))
    assert read(written(tmp_path, "time,Oz\n0,1\n0.004,2\n")).info.microvolts_per_unit is None
    info = read(written(tmp_path, "Time (ms),Oz (mV)\n" + rows)).info
    assert (info.labels, info.rate_hz, info.microvolts_per_unit) == (("Oz",), 250, 1e3)


def test_labels_are_markers_and_remarks_are_left_out(tmp_path):
    text = "time,Oz,Remarks,Label,trial\n0,1,fine,open,1\n0.004,2,,open,1\n0.008,3,,shut,2\n"
    recording = read(written(tmp_path, text))
    assert (recording.info.eeg, events(recording)) == ([0], [(0, "open"), (0.008, "shut")])
    assert recording.notes == ("Columns without numbers were left out: Remarks.",)


def test_a_cut_last_row_is_left_out_and_reported(tmp_path):
    recording = read(written(tmp_path, muse_text()[:-25]))
    assert recording.samples == 999
    assert "truncated" in recording.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,Oz\n0,1\n0.004,oops\n", 'Line 3 .* "oops" under Oz'),
        ("time,Oz\n0,1\n#REF!,2\n", 'Line 3 .* "#REF!" under time'),
        ("time,Oz,O1\n0,1,1\n0.004,1\n0.008,1,1\n", "Line 3 .* 2 values where 3"),
        ("time,Oz\n1.5E+09,1\n1.5E+09,2\n", "spreadsheet may have rounded"),
        ("Oz,O1\n1,2\n3,4\n", "column called timestamps"),
        ("time," + ",".join(f"E{i}" for i in range(513)) + "\nnever read", "limits are 512"),
    ],
    ids=range(6),
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(written(tmp_path, text))
