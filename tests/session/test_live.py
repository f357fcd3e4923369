"""Whole sessions with real processes, windows and LSL."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest

from bci_online.session.events import Block, Note, Part, Proposal, Screening, Trial
from bci_online.session.log.folder import load_session
from bci_online.session.replay import recompute
from bci_online.simulation.amplifier import watching
from bci_online.simulation.person import VirtualPerson
from benchmarks import faults
from benchmarks.lab import live_run, logged, running, wait_for, write_study
from tests.amplifiers import Amplifier, bunched, in_unix_time
from tests.session.cast import CLEAR, STRONG, single_trials

pytestmark = [pytest.mark.usefixtures("screen"), pytest.mark.timeout(300)]


def test_run_waits_for_simulate_and_completes_a_search_in_short_blocks_that_replays(tmp_path):
    text = {"instructions": "请注视目标"}
    study = write_study(tmp_path, factors=STRONG, text=text, **single_trials(0.35))
    with running("run", study, "--participant", "P1", "--json", stdin=subprocess.PIPE) as run:
        run.stdin.write("no\n")
        run.stdin.flush()
        wait_for(lambda: "Waiting up to" in run.stderr.readline())
        with running("simulate", "--strength", 5):
            out, errors = run.communicate(timeout=200)
    assert run.returncode == 0, errors
    result, session = json.loads(out), load_session(tmp_path / "sessions/P1")
    assert result["virtual"]
    assert np.mean([block["score"] for block in result["blocks"] if block["trials_used"]]) > 2
    assert (result["response"], result["stop_reason"]) == (
        "shown",
        "the budget of 0.35 minutes is spent",
    )
    assert any(proposal.ahead for proposal in session.all(Proposal))
    assert not session.last(Screening).at_risk
    assert recompute(session).differences == []


def test_nothing_opens_until_the_screening_is_answered(tmp_path):
    for command in (["run", write_study(tmp_path), "--participant", "P1"], ["demo", "--window"]):
        with running(*command, cwd=tmp_path) as process:
            errors = process.communicate(timeout=60)[1]
        assert "No flicker is shown until" in errors
        assert "Measuring the screen" not in errors


def test_a_session_survives_an_unruly_amplifier_a_silence_ctrl_c_and_escape(tmp_path):
    person, folder = VirtualPerson(0, traits=CLEAR), tmp_path / "sessions/P1"
    study = write_study(tmp_path, factors=STRONG, search={"blocks": 3})

    def with_trigger(times_s, _channels):
        return np.column_stack([eeg(times_s) + 1e5, times_s.astype(int) % 2 * 255])

    with (
        watching(person) as eeg,
        Amplifier(
            kind="signal",
            labels=(*person.info.labels, "TRG"),
            rate_hz=250.3,
            stated_hz=250,
            packet_s=0.06,
            signal=with_trigger,
            stamp=lambda times_s: in_unix_time(bunched(times_s)),
        ) as amplifier,
    ):
        with running(*live_run(study, "--no-console")) as run:
            wait_for(lambda: logged(folder, '"event":"trial"'))
            amplifier.muted = True
            wait_for(lambda: logged(folder, '"kind":"silence"'))
            amplifier.muted = False
            wait_for(lambda: logged(folder, '"event":"block"'))
            run.send_signal(signal.SIGINT)
            errors = run.communicate(timeout=60)[1]
        assert "gone silent" in errors
        assert "--resume" in errors
        assert "Traceback" not in errors
        with running(*live_run(study, "--no-console", "--resume")) as run:
            wait_for(lambda: logged(folder, '"event":"part"') == 2)
            time.sleep(0.5)
            subprocess.run(["xdotool", "mousemove", "640", "360", "key", "Escape"], check=True)
            assert "Escape was pressed" in run.communicate(timeout=60)[1]
        with running(*live_run(study, "--no-console", "--resume")) as run:
            errors = run.communicate(timeout=200)[1]
    assert run.returncode == 0, errors
    session = load_session(folder)
    assert [note.kind for note in session.all(Note)][:2] == ["silence", "back"]
    assert session.all(Trial)[1].shown.cut == "silence"
    assert session.last(Part).signal.kinds[-1] == "other"
    assert [block.trials_used for block in session.all(Block)] == [2, 2, 2]
    assert np.mean([block.score for block in session.all(Block)]) > 2
    assert recompute(session).differences == []


def test_killing_each_process_loses_nothing_that_was_finished(tmp_path):
    tally = faults.survive(tmp_path, 3, seed=1)
    assert set(tally.kills) == set(faults.VICTIMS)
    assert tally.finished == tally.sessions
    assert tally.entries_lost == tally.mismatches == 0
    assert tally.most_eeg_lost_s < 1
