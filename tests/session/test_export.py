"""Exports, read back by the tools that they are for."""

import csv
import json
import os
import shutil
import subprocess
import tracemalloc
import uuid
from dataclasses import replace
from pathlib import Path

import bids_validator_deno
import mne
import mne_bids
import numpy as np
import pytest
from deno import find_deno_bin
from hypothesis import given
from hypothesis import strategies as st

from bci_online.errors import UserError
from bci_online.recordings.reader import read
from bci_online.recordings.xdf_writer import signal_header
from bci_online.results.export.bundle import write_export
from bci_online.results.export.tables import answers
from bci_online.results.export.timeline import Timeline
from bci_online.results.summary import summarise
from bci_online.session import runner
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.events import Block, Note, Opened, Part, Proposal, Trial
from bci_online.session.log.folder import EventLog, Session, load_session
from bci_online.session.log.recorder import Recorder
from bci_online.session.operator import Controls, Observer
from bci_online.session.rigs.recorded import part_chunks
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.use_request import UseRequest
from bci_online.simulation.person import Traits, VirtualPerson
from bci_online.streams.signal import Chunk, SignalInfo
from benchmarks.lab import write_study

HOST, FORMULA = "lab-pc-17", '=HYPERLINK("x"),\n请'
STUDY = {
    "search": {"blocks": 3},
    "protocol": {"confirmation_pairs": 1, "calibration_trials": 2},
    "targets": {"labels": ["+1", "-1", "@go", "=A1"]},
    "amplifier": {"stream": f"EEG on {HOST}"},
}


def person():
    return VirtualPerson(
        4, name=f"EEG on {HOST}", display_delay_s=0.02, traits=Traits(strength=5, lapse_share=0)
    )


class Repeater(Observer):
    """Has the second block run again, with a rating and a note."""

    def __init__(self):
        self.controls = Controls()

    def event(self, event):
        if isinstance(event, Block) and event.block == 1:
            for control in (("comfort", "2"), ("repeat",), ("note", FORMULA)):
                self.controls.submit(*control)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Killed in its last block, resumed, and then used."""
    file, steering = StudyFile.load(write_study(tmp_path_factory.mktemp("s"), **STUDY)), Repeater()
    folder, operator = file.data_folder / "one", runner.Operator(steering.controls, steering)
    simulate_session(file, folder, 4, operator, person=person())
    lines = (folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "events.jsonl").write_bytes(b"".join(lines[:-4]))
    with EventLog(folder) as log:
        equipment, use = SimulatedEquipment(file.study, person()), UseRequest(copy="=A1 -1")
        runner.run(folder, log, equipment, runner.Operator(), use)
    return load_session(folder)


@pytest.fixture(scope="module")
def out(session, tmp_path_factory):
    twin = [Opened(**session.opened.model_dump() | {"participant": "张三"}), *session.events[1:]]
    write_export([session, replace(session, events=twin)], out := tmp_path_factory.mktemp("out"))
    return out


def rows_of(out, name):
    with (out / f"csv/{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if row["participant"] == "virtual-4"]


def read_back(out, kind, subject="01", run="01"):
    if kind == "fif":
        name = f"fif/sub-{subject}_task-ssvep_run-{run}_raw.fif"
        return mne.io.read_raw_fif(out / name, verbose="warning")
    path = mne_bids.BIDSPath(subject, task="ssvep", run=run, datatype="eeg", root=out / "bids")
    return mne_bids.read_raw_bids(path, verbose="warning")


@pytest.mark.parametrize("kind", ["bids", "fif"])
def test_mne_reads_back_every_sample_and_onset_of_each_run(session, out, kind):
    onsets_s, cues = [], []
    for number, part in enumerate(session.all(Part), 1):
        raw, chunks = read_back(out, kind, run=f"0{number}"), [*part_chunks(session.folder, part)]
        sent = np.concatenate([chunk.samples for chunk in chunks]).T
        np.testing.assert_allclose(raw.get_data("eeg", units="uV"), sent[:8], rtol=1e-6)
        np.testing.assert_allclose(raw.get_data("misc"), sent[8:], rtol=1e-6)
        assert (raw.ch_names, raw.info["line_freq"]) == (list(part.signal.labels), 50)
        assert ("BAD_unlogged" in raw.annotations.description) == (number == 1)
        for mark in raw.annotations:
            if mark["description"].startswith("flicker/") and "/use" not in mark["description"]:
                onsets_s.append(mark["onset"] + chunks[0].times_s[0])
                cues.append(int(mark["description"][-1]) - 1)
    assert onsets_s == pytest.approx([t.shown.onset_s for t in session.all(Trial)], abs=1e-4)
    assert cues == [trial.cue for trial in session.all(Trial)]


def test_the_bids_validator_accepts_it(out):
    validator = Path(bids_validator_deno.__file__).with_name("bids-validator.js")
    offline = "--allow-read", "--allow-env", "--allow-write", "--allow-sys", "--allow-run=git"
    done = subprocess.run(
        [find_deno_bin(), "run", *offline, validator, "--format", "json", out / "bids"],
        capture_output=True,
        env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"},
    )
    result = json.loads(done.stdout)
    assert [i for i in result["issues"]["issues"] if "RECOMMENDED" not in i["code"]] == []
    assert (done.returncode, sorted(result["summary"]["subjects"])) == (0, ["01", "02"])


def test_nothing_names_the_machine_and_everything_says_simulated(session, out):
    address = uuid.getnode().to_bytes(6)
    for path in (path for path in out.rglob("*") if path.is_file()):
        for private in (HOST.encode(), str(out.parent).encode(), address[:4], address[3::-1]):
            assert path.suffix == ".eeg" or private not in path.read_bytes()[:4000], path
    info = read_back(out, "fif").info
    assert not info["file_id"]["machid"].any()
    assert not info["meas_id"]["machid"].any()
    assert "simulated" in info["description"]
    assert "simulated" in (out / "bids/dataset_description.json").read_text(encoding="utf-8")


def test_the_tables_hold_the_log_and_keep_text_as_text(session, out):
    blocks, trials = rows_of(out, "blocks"), rows_of(out, "trials")
    scores = [block.score for block in session.all(Block)]
    assert [float(row["score"]) for row in blocks] == pytest.approx(scores, abs=1e-6)
    assert [(r["block"], r["comfort"]) for r in blocks if r["discarded"] == "1"] == [("2", "2")]
    right = [str(int(trial.cue == trial.decision)) for trial in session.all(Trial)]
    assert [row["correct"] for row in trials] == right
    assert [(r["text"], r["block"]) for r in rows_of(out, "notes")][-1] == (f"'{FORMULA}", "2")
    labels = [row["label"] for row in rows_of(out, "selections") if row["label"]]
    assert labels
    assert all(label.startswith("'") for label in labels)


def test_the_trials_own_scores_add_up_to_the_summary(session, out):
    trials, summary = rows_of(out, "trials"), summarise(session)
    for block in summary["blocks"] + summary["confirmation"]["blocks"]:
        own = [row for row in trials if row["block"] == str(block["block"] + 1)]
        scores = [float(row["whitened_score"]) for row in own]
        assert np.mean(scores) == pytest.approx(block["score"], abs=1e-5)
        assert {row["counted"] for row in own} == {"0" if block["discarded"] else "1"}
    flicker_s = sum(float(row["flicker_s"]) for row in trials + rows_of(out, "selections"))
    assert flicker_s == pytest.approx(summary["flicker_s"], abs=1e-4)


def test_a_veto_names_its_interface_and_a_missing_file_not_its_path(session, tmp_path):
    veto = Note(kind="veto", time_s=1, block=0, interface=session.all(Trial)[0].interface)
    lost = Note(kind="missing", time_s=2, text=r"C:\Users\Ann Lee\streams-1.xdf is missing.")
    write_export([replace(session, events=[*session.events, veto, lost])], tmp_path, ["csv"])
    vetoed, missing = rows_of(tmp_path, "notes")[-2:]
    assert (vetoed["block"], float(vetoed["size_deg"])) == ("1", veto.interface["size_deg"])
    assert missing["text"] == "streams-1.xdf is missing."


def test_each_trial_has_the_interface_that_its_marker_says_was_shown(session):
    markers = (m.text for p in session.all(Part) for m in read(session.folder / p.file).markers)
    shown = [json.loads(text)["interface"] for text in markers if '"flicker",' in text]
    del shown[len(session.all(Trial)) - 1]  # shown before the kill, but never logged
    assert [vars(scene.interface) for _, scene in answers(session)] == shown


def recorded(session, folder, info, chunks):
    """The session's log, with other EEG in its first part."""
    part = session.all(Part)[0].model_copy(update={"signal": info})
    with Recorder(folder / part.file, signal_header(info, "float32")) as recorder:
        for chunk in chunks:
            recorder.samples(chunk)
    steps = session.all(Proposal)[0], *session.all(Trial)[:4]
    return Session(folder, session.study, [session.opened, part, *steps])


@pytest.mark.parametrize("kind", ["bids", "fif"])
def test_gaps_are_kept_and_a_drifting_clock_moves_no_onset(session, tmp_path, kind):
    times_s = np.arange(6000) / 300.1
    times_s = times_s[(times_s < 1) | ((times_s > 1.4) & (times_s < 8)) | (times_s > 8.05)]
    info = SignalInfo("EEG", 300, ("=O1", "EOG, left"), ("eeg", "eog"), None)
    chunks = [Chunk(np.column_stack([times_s + 1, -times_s]), times_s)]
    gappy, out = recorded(session, tmp_path, info, chunks), tmp_path / "out"
    with pytest.raises(UserError, match="--unit"):
        write_export([gappy], out, [kind])
    write_export([gappy], out, [kind], microvolts_per_unit=1e6)
    raw = read_back(out, kind, "virtual4")
    marks, clock_s = raw.annotations, raw.get_data()[0] - 1
    assert (raw.ch_names, raw.get_channel_types()) == (["'=O1", "EOG, left"], ["eeg", "eog"])
    skips = marks[marks.description == "BAD_ACQ_SKIP"]
    assert skips.duration == pytest.approx([0.4, 0.05], abs=0.004)
    assert np.count_nonzero(clock_s == -1) == 6000 - len(times_s)
    onsets_s = [mark["onset"] for mark in marks if mark["description"].startswith("flicker")]
    expected_s = [trial.shown.onset_s for trial in gappy.all(Trial)]
    assert np.interp(onsets_s, raw.times, clock_s) == pytest.approx(expected_s, abs=1e-4)


@given(st.floats(-2000, 2000).filter(lambda s: abs(s) > 0.02), st.integers(500, 19_500))
def test_any_jump_of_the_clock_is_one_break_and_is_filled_only_if_it_is_a_short_gap(jump_s, at):
    stamps_s = np.arange(20_000) / 250 + jump_s * (np.arange(20_000) >= at)
    timeline = Timeline.of(stamps_s, 250)
    assert timeline.breaks.tolist() == [at]
    filled_s = jump_s if 0 < jump_s <= 900 else 0
    assert timeline.duration_s == pytest.approx(80 + filled_s, abs=0.004)


def test_the_eeg_is_never_all_in_memory(session, tmp_path):
    info = SignalInfo("EEG", 1000, tuple(f"E{n}" for n in range(64)), ("eeg",) * 64, 1.0)
    chunks = (Chunk(np.ones((1000, 64)), s + np.arange(1000) / 1000) for s in range(400))
    long = recorded(session, tmp_path, info, chunks)
    tracemalloc.start()
    write_export([long], tmp_path / "out")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 0.5 * 400_000 * 64 * 4
    shutil.rmtree(tmp_path)


def test_a_recording_cut_short_is_exported_with_a_word_on_what_is_missing(cli, session, tmp_path):
    folder = shutil.copytree(session.folder, tmp_path / "copy")
    os.truncate(folder / "streams-1.xdf", (folder / "streams-1.xdf").stat().st_size // 2)
    os.truncate(folder / "streams-2.xdf", 0)
    outcome = cli("export", folder, "--format", "fif", "--json")
    assert [Path(file).suffix for file in outcome.json["files"]] == [".fif", ".txt"]
    for told in (outcome.err, " ".join(outcome.json["missing"])):
        assert told.count("is cut short") == 2
        assert "no EEG, and is left out" in told


def test_damage_costs_an_export_only_what_was_damaged(cli, session, tmp_path):
    ours = shutil.copytree(session.folder, tmp_path / "all/ours")
    shutil.copytree(ours, tmp_path / "all/ours-backup")
    old = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "all/old")
    for folder in (ours, tmp_path / "all/ours-backup"):
        (folder / "streams-1.xdf").unlink()
        (folder / "streams-2.xdf").write_bytes(b"no recording")
    lines = (old / "events.jsonl").read_bytes().splitlines(keepends=True)
    second = [n for n, line in enumerate(lines) if b'"event":"part"' in line][1]
    lines = [b"{\n" if n == second or b'"event":"use"' in s else s for n, s in enumerate(lines)]
    (old / "events.jsonl").write_bytes(b"".join(lines))
    out = tmp_path / "out"
    result = cli("export", tmp_path / "all", "--out", out, "--format", "csv,fif", "--json").json
    assert [path.name for path in (out / "fif").iterdir()] == [
        "sub-virtual0_task-ssvep_run-01_raw.fif"
    ]
    assert len(rows_of(out, "trials")) == len(session.all(Trial))
    assert "virtual-0" in (out / "csv/selections.csv").read_text(encoding="utf-8")
    listed = (out / "missing.txt").read_text(encoding="utf-8")
    for lost in ("1.xdf is missing", "2.xdf holds no EEG", "2.xdf has no entry", "are damaged"):
        assert lost in listed
        assert lost in " ".join(result["missing"])
    assert tmp_path.name not in listed


def test_the_command_never_overwrites_and_explains_each_refusal(cli, session, tmp_path):
    folder = shutil.copytree(session.folder, tmp_path / "copy")
    result = cli("export", folder, "--format", "CSV", "--json").json
    assert (result["csv"], len(result["files"])) == (str(folder / "export/csv"), 6)
    for recording in folder.glob("*.xdf"):
        recording.unlink()
    again = Path(__file__).with_name("format_1"), Path(__file__).with_name("format_1_unfinished")
    new = "--out", tmp_path / "new"
    for arguments, reason in (
        ((), "nothing is overwritten"),
        (("--format", "edf"), "Use bids, fif, csv"),
        (("--unit", "counts"), "no voltage"),
        ((*again, *new), "Several sessions have the participant"),
        ((*new, "--format", "fif"), "There is no EEG to export"),
        ((tmp_path / "nothing", *new), "not a session folder"),
    ):
        outcome = cli("export", folder, *arguments)
        assert outcome.status == 1
        assert reason in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]
