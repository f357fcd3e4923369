"""A simulated session stored in format 1, which every later version must open whole.

It was stopped, resumed and then used. Never regenerate it: a new format gets a folder of its own.
"""

import shutil
from pathlib import Path

import mne
import pytest

from bci_online.decoding.model import Model
from bci_online.session import runner
from bci_online.session.events import Note, Selection, Step
from bci_online.session.folder import EventLog, load_session
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.summary import summarise
from bci_online.simulation.person import VirtualPerson


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "session")


def test_it_opens_whole(folder):
    session = load_session(folder)
    assert len(session.events) == 42
    assert len({type(event) for event in session.events}) == 13
    assert session.all(Note)[0].text == "A note, 中文"
    result = summarise(session)
    assert [block["score"] for block in result["blocks"]] == pytest.approx([4.303393, 0.9848017])
    assert result["recommended"]["frequency_hz"] == 16.2
    assert result["free_use"][0]["text"] == "2"
    assert len(Model.load(folder / "decoder.npz").trials) == 10


def test_it_replays_to_the_same_scores_and_can_be_used_again(folder):
    session = load_session(folder)
    journal = runner.replay(session)
    assert len(journal.computed) == len(session.all(Step))
    assert not any("score" in difference.fields for difference in journal.differences)
    equipment = SimulatedEquipment(session.study, VirtualPerson(0, channels=2, rate_hz=128))
    with EventLog(folder) as log:
        runner.run(folder, log, equipment, runner.Operator(), runner.UseRequest(copy="1"))
    assert load_session(folder).last(Selection).text == "1"


def test_it_is_reported_and_exported(folder, cli):
    assert "16.2" in Path(cli("report", folder, "--json").json["report"]).read_text("utf-8")
    fif = Path(cli("export", folder, "--format", "fif", "--json").json["fif"])
    runs = [mne.io.read_raw_fif(path, verbose=False) for path in sorted(fif.iterdir())]
    assert [raw.ch_names for raw in runs] == [["Oz", "O2"]] * 2
