import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online.errors import UserError
from bci_online.recordings import table
from bci_online.recordings.reader import ReadOptions, contents, read
from tests.recordings.made import events, everything, microvolts, noise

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
    assert "truncated" in recording.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,Oz\n0,1\n0.004,oops\n", 'Line 3 .* "oops" under Oz'),
        ("time,Oz\n0,1\n#REF!,2\n", 'Line 3 .* "#REF!" under time'),
        ("time,Oz,O1\n0,1,1\n0.004,1\n0.008,1,1\n", "Line 3 .* 2 values where 3"),
        ("time,Oz\n1.5E+09,1\n1.5E+09,2\n", "spreadsheet may have rounded"),
        ("time,Oz\n0,1\n1,2\n2,1\n", "samples or milliseconds.*--rate"),
        ("time,Oz\n0,1\n7,2\n14,1\n", "no usual EEG rate.*--rate"),
        ("time (s),Oz\n0,1\n0.5,2\n1,1\n", "2 samples a second"),
        ("time,Oz\n0.008,1\n0.004,2\n0,1\n", "not in time order"),
        ("time,Oz\n0,1\n0.004,2,5\n0.008,1\n", "Line 3 .* 3 values where 2"),
        ("time,Oz (uV),O1 (mV)\n0,1,1\n0.004,2,1\n", "different units"),
        ("0," * 2000 + "0\n", "If each row is a channel"),
        ("0,1,05,2,50\n1,3,25,4,75\n", "decimal marks"),
        ('time,Oz\n0,"1\n0.004,2\n', "quotation mark"),
        ("Oz,O1\n1,2\n3,4\n", "no time column.*--rate"),
        ("time," + ",".join(f"E{i}" for i in range(513)) + "\n0" + ",1" * 513, "limits are 512"),
        ("time,Oz\n0,1\n0.0625,2\n0.125,1\n", "no usual EEG rate.*--rate"),
        ("time,site,value\n0,O1,1\n0,O2,2\n0.004,O1,1\n", "rows .* seem to be channels"),
        (("1.5," * 300 + "2\n") * 8, "rows .* seem to be channels"),
    ],
    ids=range(18),
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(written(tmp_path, text))


def table_text(header, *columns, separator=","):
    rows = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join([header, *rows] if header else rows) + "\n"


def eeg(recording):
    return everything(recording)[0][:, recording.info.eeg]


ROW = np.arange(1000)
TIME, CODE, (O1, O2) = (ROW / 250).round(3), 2 * (ROW == 250), SAMPLES.T[:2]
PLAIN = table_text("time,O1,O2,marker", TIME, O1, O2, CODE)
CLOCK = [f"23:59:{58 + t:06.3f}" if t < 2 else f"00:00:{t - 2:06.3f}" for t in TIME]
OTHERS = ROW % 256, SAMPLES[:, 2], 90 - ROW // 400
LAYOUTS = {
    "milliseconds": table_text("timestamp,O1,O2,marker", 4 * ROW, O1, O2, CODE),
    "microseconds": table_text("ts,O1,O2,Event", 2 * 10**9 + 4000 * ROW, O1, O2, CODE),
    "nanoseconds": table_text("time_ns,O1,O2,TRIG", 17 * 10**17 + 4_000_000 * ROW, O1, O2, CODE),
    "dates": table_text("Time,O1,O2,marker", [f"1/2/2024 {c}" for c in CLOCK], O1, O2, CODE),
    "time in German": table_text("Zeit,O1,O2,Marker", TIME, O1, O2, CODE),
    "a unit of time": table_text("Zeit [ms],O1,O2,Marker", 4 * ROW, O1, O2, CODE),
    "minutes": table_text("Time (min),O1,O2,marker", TIME / 60, O1, O2, CODE),
    "a board's pins": table_text("time,O1,O2,A0,D11,marker", TIME, O1, O2, *OTHERS[1:], CODE),
    "a counter as EEG": table_text("time,EEG 1,EEG 2,EEG 3,marker", TIME, O1, O2, ROW, CODE),
    "an idle channel": table_text("time,ch1,ch2,ch3,marker", TIME, O1, O2, ROW // 900, CODE),
    "a column of rates": table_text("time,O1,O2,sfreq,marker", TIME, O1, O2, 250 + 0 * ROW, CODE),
    "rate above": "Sampling rate (Hz),250\n" + table_text("O1,O2,label", O1, O2, CODE),
    "rate in header": PLAIN.replace("time", "Time:250Hz"),
    "row of units": PLAIN.replace("marker\n", "marker\ns,µV,µV,\n"),
    "full-width": PLAIN.replace("O1,O2", "O1（uV）,O2（uV）"),
    "unit in words": PLAIN.replace("O1,O2", "O1 (micro volts),O2_uV"),
    "a numbered title": "Sample 3\n" + PLAIN,
    "numpy": "# " + PLAIN,
    "spaces": PLAIN.replace(",", "  "),
    "pandas": table_text(",time,O1,O2,marker", ROW, TIME, O1, O2, CODE),
    "quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in PLAIN.splitlines()),
    "header again": PLAIN.replace("\n2.0,", "\ntime,O1,O2,marker\n# a pause\n2.0,"),
    "a stray stamp": PLAIN.replace("\n2.0,", "\n900,"),
    "other columns": table_text(
        "time,seq,Alpha_O1,pack,EEG.O1,RAW_O2,MarkerIndex,MarkerValue",
        *(TIME, *OTHERS, O1, O2, 7 * CODE, CODE),
    ),
    "numbered": table_text("time,ch1,ch2,ch3,stim_freq", TIME, O1, O2, OTHERS[0], CODE),
    "rows of events": table_text("time,O1,O2,Elements", TIME, O1, O2, [""] * 1000).replace(
        "\n1.0,", "\n1.0,,,2\n1.0,"
    ),
    "late markers": table_text("time,O1,O2", TIME[:200], O1[:200], O2[:200])
    + table_text("", TIME[200:], O1[200:], O2[200:], CODE[200:]),
    "no header": table_text("", ROW % 256, O1, O2, 0 * ROW, 1.7e9 + TIME, CODE, separator="\t"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_recording(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(table, "_BLOCK_CHARACTERS", 9000)
    recording = read(written(tmp_path, LAYOUTS[layout]))
    assert (recording.info.rate_hz, events(recording)) == (250, [(1, "2")])
    assert np.array_equal(eeg(recording), SAMPLES[:, :2])
    assert np.allclose(everything(recording)[1], TIME, atol=1e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings(tmp_path, encoding):
    text = PLAIN.replace("O1,O2", "O1 (µV),O2 (µV)").replace(",2\n", ",öffnen\n")
    (tmp_path / "a.csv").write_text(text, encoding=encoding)
    recording = read(tmp_path / "a.csv")
    assert (recording.info.microvolts_per_unit, events(recording)) == (1, [(1, "öffnen")])
    (tmp_path / "a.csv").write_text(text, encoding="cp1252")
    with pytest.raises(UserError, match="Save it as CSV UTF-8"):
        read(tmp_path / "a.csv")


def test_what_was_inferred_is_said(tmp_path):
    assert "read as milliseconds" in read(written(tmp_path, LAYOUTS["milliseconds"])).notes[0]
    assert "Alpha_O1" in read(written(tmp_path, LAYOUTS["other columns"])).notes[0]
    assert "states no unit" in read(written(tmp_path, muse_text())).notes[0]


def test_openbcis_decimal_commas_and_row_of_zeros(tmp_path):
    rows = table_text("", ROW % 256, *SAMPLES.T, *[0.0 * ROW] * 3, separator=", ")
    head = "%OpenBCI Raw EEG Data\n%Sample Rate = 250.0 Hz\n"
    for body in (rows.replace(".", ","), "0.0," * 11 + "0.0\n" + rows):
        assert np.array_equal(microvolts(read(written(tmp_path, head + body))), SAMPLES)


def test_options_say_what_the_table_does_not(tmp_path):
    path = written(tmp_path, table_text("", O1, O2, SAMPLES[:, 2] / 1000, CODE))
    with pytest.raises(UserError, match=r"--channels column1,column2$"):
        read(path)
    options = ReadOptions(channels="1-2", rate_hz=250, unit="0.5", marker_column="4")
    recording = read(path, options=options)
    assert np.array_equal(microvolts(recording), SAMPLES[:, :2] / 2)
    assert events(recording) == [(1, "2")]


def test_a_given_rate_overrules_the_stamps_aloud(tmp_path):
    recording = read(written(tmp_path, PLAIN), options=ReadOptions(rate_hz=500))
    assert events(recording) == [(0.5, "2")]
    assert "suggest 250 Hz" in recording.notes[0]


def test_a_given_rate_reads_times_in_any_unit(tmp_path):
    path = written(tmp_path, table_text("time,O1,marker", 45000 + TIME / 86400, O1, CODE))
    with pytest.raises(UserError, match="--rate"):
        read(path)
    assert events(read(path, options=ReadOptions(rate_hz=250))) == [(1, "2")]


@pytest.mark.parametrize(
    ("markers", "message"),
    [
        ("time,marker\n1,a\n2,b\n3,a\n", "span only 0.002 s"),
        ("onset,marker\n0,a\n1000,b\n2000,a\n", "Only 1 of the 3"),
    ],
)
def test_markers_in_another_unit_are_refused(tmp_path, markers, message):
    options = ReadOptions(marker_file=written(tmp_path, markers, "log.csv"))
    with pytest.raises(UserError, match=message):
        read(written(tmp_path, LAYOUTS["milliseconds"]), options=options)


def test_epochs_in_a_table_each_get_their_marker(tmp_path):
    text = table_text(
        "time,condition,epoch,O1", (ROW % 500 - 125) / 250, "a" * 1000, ROW // 500, O1
    )
    assert events(read(written(tmp_path, text))) == [(0.5, "a"), (2.5, "a")]


@pytest.mark.parametrize(
    "markers",
    [
        "TimeStamp,Code\n1001,2\n",
        "onset\tduration\tvalue\n1\t2\t2.0\n",
        "Run 1\nsample;marker\n250;2\n",
        "Time (ms),label\n1000,2\n",
    ],
)
def test_markers_in_a_file_of_their_own(tmp_path, markers):
    path = written(tmp_path, table_text("time,O1", 1000 + TIME, O1), "run_ExG.csv")
    written(tmp_path, markers, "run_ExG.log.txt")
    assert events(read(path, options=ReadOptions(marker_file="{stem}.log.txt"))) == [(1, "2")]
    written(tmp_path, markers, "run_Marker.csv")
    assert events(read(path)) == [(1, "2")]
    written(tmp_path, "time,marker\n5000,2\n", "run_Marker.csv")
    assert "was not used" in read(path).notes[-1]


@given(
    rate_hz=st.sampled_from([128, 250, 256, 500]),
    burst=st.sampled_from([2, 8, 12, 30, 120, 256]),
    unit=st.sampled_from([1, 1000]),
    lost_s=st.sampled_from([0, 6]),
    seed=st.integers(0, 9),
)
def test_bunched_stamps_give_way_to_the_count_between_real_gaps(
    tmp_path_factory, rate_hz, burst, unit, lost_s, seed
):
    row = np.arange(30 * rate_hz // burst * burst)
    lost = lost_s * (row >= len(row) // burst // 2 * burst)
    late_s = np.random.default_rng(seed).exponential(0.002, len(row))[row // burst]
    sent_s = np.maximum.accumulate((row // burst + 1) * burst / rate_hz + late_s)
    stamps = unit * (1.7e9 + sent_s + lost + 1e-5 * (row % burst))
    text = table_text("timestamp,Oz,marker", stamps, row % 7, 1 * (row % 1000 == 999))
    recording = read(written(tmp_path_factory.mktemp("bunched"), text))
    times_s = everything(recording)[1]
    assert recording.info.rate_hz == rate_hz
    assert np.allclose(times_s, row / rate_hz + lost, atol=0.012)
    assert np.sum(np.abs(np.diff(times_s) * rate_hz - 1) > 0.01) == bool(lost_s)
    assert [marker.time_s for marker in recording.markers] == times_s[999::1000].tolist()


@given(st.integers(0, 900), st.integers(0, 40), st.text('0.,;"\n\t -#e:é', max_size=6))
def test_a_damaged_table_is_read_or_refused_with_a_message(tmp_path_factory, at, cut, junk):
    text = PLAIN[:at] + junk + PLAIN[at + cut : 1500]
    try:
        recording = read(written(tmp_path_factory.mktemp("damaged"), text))
    except UserError:
        return
    assert len(eeg(recording)) == recording.samples
    assert recording.info.rate_hz == pytest.approx(250, rel=0.05)
