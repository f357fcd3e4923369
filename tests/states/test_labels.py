import mne
import numpy as np
import pytest

from bci_online.errors import UserError
from bci_online.states.dataset import examples_of
from bci_online.states.labels import (
    Labelling,
    is_table,
    marker_rows,
    parse_markers,
    settled,
    table_rows,
)
from bci_online.states.names import Numbers
from tests.recordings.made import raw_of
from tests.states.made import CHANNELS, eeg_uv

MARKERS = {2: "Stimulus/S 11", 6: "key", 10: "Stimulus/S 12", 15: "end", 17: "Stimulus/S 11"}


def quiet(_):
    pass


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    raw = raw_of(eeg_uv("calm", 24), CHANNELS, 200)
    raw.set_annotations(mne.Annotations(list(MARKERS), 0, list(MARKERS.values())))
    raw.save(path := tmp_path_factory.mktemp("marked") / "sub-07_raw.fif", verbose="error")
    return path


def from_table(file, text, **options):
    (path := file.with_name("table.csv")).write_text(text, encoding="utf-8")
    return settled(table_rows(path, Labelling(**options), None, quiet), Labelling(**options), quiet)


def numbered(file, labels, column="label"):
    lines = [f"{file.name};{label};p;{2 * i};{2 * i + 2}" for i, label in enumerate(labels)]
    return "\n".join([f"file;{column};group;start_s;stop_s", *lines])


@pytest.mark.parametrize(("trial_s", "stops"), [(None, [6, 15, 24]), (7.5, [9.5, 17, 24])])
def test_a_trial_lasts_until_the_next_marker_or_as_long_as_asked(file, trial_s, stops):
    labelling = Labelling(markers=parse_markers(["11=rest", "12 = sums"]), trial_s=trial_s)
    rows = marker_rows(file, labelling, None, quiet)
    assert [(row.label, row.start_s) for row in rows] == [("rest", 2), ("sums", 10), ("rest", 17)]
    assert [row.stop_s for row in rows] == pytest.approx(stops, abs=0.01)
    assert {row.group for row in rows} == {"sub-07"}


def test_the_eeg_between_trials_is_kept_so_that_the_file_runs_as_in_decoding(file):
    rows = from_table(file, f"file,group\n{file.name},ann", markers={"11": "a", "12": "b"})
    trials = examples_of(rows, notify=quiet)
    onsets_s = np.concatenate([part.onsets_s for t in trials for part in (t.lead, t.windows)])
    assert (onsets_s.tolist(), trials[0].group) == (list(range(24)), "ann")


def test_markers_that_match_nothing_are_listed(file):
    with pytest.raises(UserError, match=r"No marker .* It has 2 × Stimulus/S 11, 1 × key"):
        marker_rows(file, Labelling(markers={"7": "rest"}), None, quiet)
    with pytest.raises(UserError, match='cannot be "1=b"'):
        parse_markers(["1=a", "1=b"])


def test_a_csv_is_a_recording_only_where_markers_are_named_and_no_column_is_file(tmp_path):
    (samples := tmp_path / "a.csv").write_text("time,O1,marker\n0,1,0\n")
    (listed := tmp_path / "b.csv").write_text("File,group\na.csv,p\n")
    marked = Labelling(markers={"1": "rest"})
    assert [is_table(path, marked) for path in (samples, listed)] == [False, True]


def test_numbers_are_a_scale_unless_they_are_few_or_called_classes(file):
    table = numbered(file, ["1", "2,5", "7", "9"])
    rows = from_table(file, table)
    assert [(row.label, row.rating.value) for row in rows][1:3] == [("low", 2.5), ("high", 7)]
    assert len({row.label for row in from_table(file, table, numbers=Numbers.CLASSES)}) == 4
    assert [row.label for row in from_table(file, numbered(file, [-1, 0, 1]))] == ["-1", "0", "1"]
    rows = from_table(file, numbered(file, [1, 3], "Valence"), rating="valence")
    assert [row.label for row in rows] == ["low", "high"]
    with pytest.raises(UserError, match=r'Line 6 .* "n/a" where a rating should be'):
        from_table(file, numbered(file, [1, 2, 7, 9, "n/a"]))
