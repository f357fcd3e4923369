"""Replay and resume, which both go through the log again."""

import errno
import json
import os
import platform
import shutil

import numpy as np
import pytest
import pyxdf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bci_online.errors import UserError
from bci_online.recordings.xdf_writer import XdfWriter
from bci_online.session.events import Block, Part, Proposal, Selection, Step, Trial, Use
from bci_online.session.log.folder import LOG, load_session
from bci_online.session.replay import recompute
from bci_online.session.rigs import recorded
from bci_online.session.use_request import UseRequest
from bci_online.simulation.person import VirtualPerson
from bci_online.streams.signal import Chunk
from benchmarks.lab import running
from tests.session.cast import STRONG, Person, resume, single_trials


def test_any_chunking_of_the_samples_gives_the_same_decisions(simulate, monkeypatch):
    use = UseRequest(copy="2 1")
    session = simulate(person=Person(), decoder={"dynamic_stopping": True}, use=use)
    whole = list(recorded.part_chunks(session.folder, session.last(Part)))
    samples, times_s = np.vstack([c.samples for c in whole]), np.hstack([c.times_s for c in whole])

    @settings(max_examples=6, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.integers(1, 700), min_size=1, max_size=5))
    def check(sizes):
        cuts = np.cumsum(np.resize(sizes, len(times_s)))
        pieces = (np.split(whole, cuts[cuts < len(times_s)]) for whole in (samples, times_s))
        chunks = (Chunk(*piece) for piece in zip(*pieces, strict=True))
        monkeypatch.setattr(recorded, "part_chunks", lambda *_: chunks)
        journal = recompute(session)
        assert len(journal.computed) == len(session.all(Step)) - len(session.all(Use))
        assert journal.differences == []

    assert session.last(Selection).text == "2 1"
    check()


def test_a_session_cut_anywhere_resumes_with_its_order_and_optimiser_intact(simulate, tmp_path):
    whole = simulate(person=Person())
    log = (whole.folder / LOG).read_bytes()
    for cut in np.random.default_rng(0).integers(log.index(b"\n") + 1, len(log) - 300, 5):
        folder = shutil.copytree(whole.folder, tmp_path / str(cut))
        (folder / LOG).write_bytes(log[:cut])
        kept, resumed = load_session(folder), resume(folder)
        assert resumed.finished
        assert resumed.events[: len(kept.events)] == kept.events
        assert [t.cue for t in resumed.all(Trial)] == [t.cue for t in whole.all(Trial)]
        known = len(kept.all(Block)) + 1
        proposals = ([p.interface for p in s.all(Proposal)[:known]] for s in (resumed, whole))
        assert next(proposals) == next(proposals)
        assert recompute(resumed).differences == []


def test_a_full_disk_loses_no_finished_block(simulate, tmp_path, monkeypatch):
    append = XdfWriter._append

    def limited(writer, data):
        if writer.path.stat().st_size > 125_000:
            raise OSError(errno.ENOSPC, "No space left on device")
        append(writer, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):  # noqa: PT012
        patch.setattr(XdfWriter, "_append", limited)
        simulate()
    (finished,) = load_session(tmp_path / "sessions/session").all(Block)
    resumed = resume(tmp_path / "sessions/session", VirtualPerson(0))
    assert resumed.all(Block)[0] == finished
    assert resumed.finished
    assert recompute(resumed).differences == []


def test_a_changed_stream_is_refused_on_resume(simulate):
    with pytest.raises(UserError, match=r"sampling rate was 250\.0 .* now 500"):
        resume(simulate().folder, VirtualPerson(0, rate_hz=500))


def test_pyxdf_reads_the_eeg_markers_decisions_and_clock_offsets(simulate):
    session = simulate()
    (eeg, markers, decisions), _ = pyxdf.load_xdf(session.folder / "streams-1.xdf")
    assert eeg["time_series"].shape[1] == 8
    assert len(eeg["clock_values"]) > 0
    assert len(decisions["time_series"]) == len(session.all(Trial))
    texts = [text for (text,) in markers["time_series"]]
    onsets_s = markers["time_stamps"][['"event": "flicker"' in text for text in texts]]
    assert onsets_s == pytest.approx([trial.shown.onset_s for trial in session.all(Trial)])


def test_replay_notices_changed_eeg_and_a_short_recording(simulate, cli):
    folder = simulate().folder
    assert cli("replay", folder, "--json").json["mismatches"] == 0
    shutil.copy(simulate("other", person=VirtualPerson(5)).folder / "streams-1.xdf", folder)
    outcome = cli("replay", folder)
    assert outcome.status == 1
    assert "Not reproduced" in outcome.out
    (folder / "streams-1.xdf").write_bytes((folder / "streams-1.xdf").read_bytes()[:60_000])
    assert "but the log needs" in cli("replay", folder).out


def test_replay_notices_a_changed_score_or_proposal(simulate, cli):
    session = simulate(person=Person())
    log = (session.folder / LOG).read_text(encoding="utf-8")
    score, hz = session.last(Block).score, session.all(Proposal)[1].interface["frequency_hz"]
    for old, new, event in (
        (f'"score":{score}', f'"score":{score * 1.01}', "block"),
        (f'"frequency_hz":{hz},', f'"frequency_hz":{hz + 1},', "proposal"),
    ):
        (session.folder / LOG).write_text(log.replace(old, new, 1), encoding="utf-8")
        outcome = cli("replay", session.folder, "--json")
        assert outcome.status == 1
        assert json.loads(outcome.out)["first_mismatches"][0]["event"] == event


@pytest.mark.skipif(platform.machine() != "x86_64", reason="picks one of OpenBLAS's x86 kernels")
def test_another_processors_rounding_is_no_mismatch(simulate):
    session = simulate(use=UseRequest(copy="1"), **single_trials(0.4))
    older = os.environ | {"OPENBLAS_CORETYPE": "Sandybridge"}
    with running("replay", session.folder, "--json", env=older) as process:
        out, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    assert json.loads(out)["mismatches"] == 0 < json.loads(out)["scores"] == len(session.all(Block))


def test_use_starts_from_the_saved_decoder_and_reads_no_earlier_eeg(simulate, monkeypatch):
    session = simulate(person=Person(), use=UseRequest(copy="1 2"), factors=STRONG)
    with monkeypatch.context() as patch:
        patch.setattr(recorded, "part_chunks", lambda *_: pytest.fail("earlier EEG was read"))
        used = resume(session.folder, use=UseRequest(copy="3"))
    assert used.last(Selection).text == "3"
    assert recompute(used).differences == []


def test_rescoring_says_what_would_have_changed_and_leaves_the_session_alone(simulate, cli):
    folder = simulate().folder
    before = {path: path.read_bytes() for path in folder.iterdir()}
    options = "--decoder", "cca", "--window", 0.5, "--objective", "snr"
    result = cli("replay", folder, *options, "--json").json
    assert result["changed"]["scores"] == 2
    assert result["replayed"]["scores"] != result["logged"]["scores"]
    assert "Choose one of dbn" in cli("replay", folder, "--decoder", "svm").err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
