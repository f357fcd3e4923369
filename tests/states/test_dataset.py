import pytest

from bci_online.errors import UserError
from bci_online.states.dataset import load_examples
from bci_online.states.labels import read_labels
from tests.states.made import write_study

CALM, BUSY = "p0 calm_raw.fif", "p0 busy_raw.fif"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("study")).parent

    def write(text):
        (folder / "table.csv").write_bytes(text.encode())
        return folder / "table.csv"

    return write


def test_a_table_as_a_spreadsheet_saves_it(table):
    text = f"\ufeffMy study;;\r\nGroup;File;Label\r\n;;\r\nP0;.\\{CALM};calm \r\np0;{BUSY};busy\r\n"
    rows = [(row.file.name, row.label, row.group) for row in read_labels(table(text))]
    assert rows == [(CALM, "calm", "P0"), (BUSY, "busy", "P0")]


def test_rows_may_label_parts_of_one_file(table):
    path = table(f"file,label,group,start_s,stop_s\n{CALM},a,p,,8\n{CALM},b,p,8.5,\n")
    first, second = load_examples(path, notify=lambda _: None)
    assert (len(first.windows), second.windows.onsets_s.tolist()) == (8, list(range(9, 20)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (f"{CALM},calm,p\nlost.fif,busy,p", "Line 3 .*lost.fif, which does not exist"),
        (f"{CALM},calm,p\n{BUSY},,p", "Line 3 .* has no label"),
        (f"{CALM},calm,p\n{BUSY},Calm,p", "1 label"),
        (f"{CALM},calm,p\n{CALM},busy,q", "Lines 2 and 3 .* same EEG"),
        pytest.param(f"{CALM},calm,p\n" * 5001, "over 5000 rows", id="long"),
    ],
)
def test_mistakes_are_named(table, rows, message):
    with pytest.raises(UserError, match=message):
        read_labels(table("file,label,group\n" + rows))
