"""Whole sessions with random controls, amplifier faults and kills, each resumed to its end.

Set BCI_ONLINE_SEEDS to run more of them.
"""

import contextlib
import csv
import html
import io
import os
import re
from itertools import pairwise

import numpy as np
import pytest
from rich.console import Console as Terminal

from bci_online.errors import UserError
from bci_online.results.export.tables import write_tables
from bci_online.results.summary import summarise
from bci_online.session import runner
from bci_online.session.config.study_file import StudyFile
from bci_online.session.events import Note, Trial
from bci_online.session.log.folder import LOG, EventLog, load_session
from bci_online.session.opening import Opening
from bci_online.session.operator import OF_SSVEP, Controls, Observer, Observers
from bci_online.session.replay import recompute
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.use_request import UseRequest
from bci_online.views.console import Console
from bci_online.views.console.board import Board
from bci_online.views.report import write_report
from bci_online.views.terminal import Progress, print_result
from bci_online.views.words import interface_text
from benchmarks.lab import write_study
from tests.session.cast import FAULTS, Person, single_trials

LOW_HZ, HIGH_HZ, REST_S, STRETCH_S, SLACK_S = 9, 22, 4, 6, 0.05
DESIGNS = ("search", "search", "conditions", "arms", "search")
WEIGHTS = {"pause": 2, "stop": 0.6, "repeat": 2, "veto": 2, "comfort": 3, "note": 2, "kill": 1}


class Killed(BaseException):
    pass


class MortalLog(EventLog):
    """Writes nothing once its process counts as killed."""

    dead = False

    def append(self, event):
        if not self.dead:
            super().append(event)


class Run(Observer):
    """One start of the program, with an operator who acts at random times."""

    def __init__(self, random, every_s):
        self.random, self._every_s = random, every_s
        start_s = random.uniform(0, 60)
        self.fault_s = start_s, start_s + random.uniform(1, 40) * (random.random() < 0.6)
        self.person = Person(1, self.fault_s, fault=str(random.choice([*FAULTS])))
        self.controls, self.accepted = Controls(), []
        self.console = Console("", self.controls)
        self._now_s = 0.0

    def go(self, folder):
        session = load_session(folder)
        equipment = SimulatedEquipment(session.study, self.person, runner.exposure_s(session))
        progress = Progress(Terminal(file=io.StringIO()), chatty=True)
        operator = runner.Operator(self.controls, Observers(self, self.console, progress))
        with MortalLog(folder) as self.log, contextlib.suppress(Killed):
            use = UseRequest(copy="1 3 2 4")
            return runner.run(folder, self.log, equipment, operator, use) is None
        with (folder / LOG).open("ab") as file:
            file.write(b'{"at":"20')
        return False

    def chunk(self, chunk):
        self._now_s += (seconds := len(chunk.times_s) / self.person.rate_hz)
        if self.random.random() > seconds / (4 if self.controls.paused else self._every_s):
            return
        weights = WEIGHTS | {"resume": 10 * self.controls.paused}
        shares = np.array([*weights.values()]) / sum(weights.values())
        if (action := str(self.random.choice([*weights], p=shares))) == "kill":
            self.log.dead = True
            raise Killed
        text = str(self.random.integers(1, 8)) if action in ("comfort", "note") else ""
        about = self.controls.about
        with contextlib.suppress(UserError):
            self.controls.submit(action, text)
            self.accepted.append((self._now_s, action, text, about))


def random_study(folder, random, short, design):
    closing = {"confirmation_pairs": int(random.integers(3)), "calibration_trials": 4}
    protocol = {"rest_s": REST_S, "flicker_s": 2.5, "cue_s": 2, **closing}
    study = single_trials(0.8, **protocol)
    if not short:
        search = {"blocks": 3, "objective": str(random.choice(["whitened", "ersp"]))}
        study = {"search": search, "protocol": protocol | {"trials": 3}}
    if design == "arms":
        study["search"] |= {"minutes": 0.3} if short else {"blocks": 2}
        study["protocol"] |= {"ready_key": True, "practice_trials": 1}
        study["arms"] = [{"name": "a"}, {"name": "b", "search": {"method": "random"}}]
    elif design == "conditions":
        study["search"] |= {"method": "none", "repeats": 4 if short else 1}
        study["factors"] = {"size_deg": {"levels": [3, 5, 7]}}
    limits = {"min_frequency_hz": LOW_HZ, "max_frequency_hz": HIGH_HZ, "min_rest_s": REST_S}
    limits |= {"max_stretch_s": STRETCH_S, "max_total_s": int(random.choice([65, 90, 600]))}
    limits["max_total_s"] += 60 * (design == "arms")
    return StudyFile.load(write_study(folder, limits=limits, **study))


def check_limits(session, runs):
    """By the markers that the participant saw, as if each run began the moment the last ended."""
    study, vetoes = session.study, []
    assert (
        sum(run.person.flicker_s(0, np.inf) for run in runs) <= study.limits.max_total_s + SLACK_S
    )
    for number, run in enumerate(runs):
        assert run.person.flicker_s(*run.fault_s) <= 20
        end_s, stretch_s = 0 if any(r.person.flickers for r in runs[:number]) else -np.inf, np.inf
        for start_s, stop_s, marker in run.person.flickers:
            assert (
                LOW_HZ <= min(marker["frequencies_hz"]) < max(marker["frequencies_hz"]) <= HIGH_HZ
            )
            stretch_s = stop_s - start_s + (0 if start_s - end_s >= REST_S - SLACK_S else stretch_s)
            most_s = 60 * study.protocol.flicker_s / study.pace.trial_s
            assert stretch_s <= (STRETCH_S if marker["free"] else most_s) + 4 * SLACK_S
            assert marker["free"] or stop_s - start_s <= study.protocol.flicker_s + SLACK_S
            end_s = stop_s
            before = [control for control in run.accepted if control[0] < stop_s - SLACK_S]
            ruled_out = vetoes + [about.interface for _, what, _, about in before if what == "veto"]
            assert not any(veto.items() <= marker["interface"].items() for veto in ruled_out)
            halts = [what for _, what, *_ in before if what in ("pause", "resume", "stop")]
            assert "stop" not in halts
            assert halts[-1:] != ["pause"]
        vetoes += [about.interface for _, what, _, about in run.accepted if what == "veto"]


def check_controls(session, runs):
    accepted = [(what, text, about) for run in runs for _, what, text, about in run.accepted]
    logged = [
        (n.kind, n.text, n.block)
        for n in session.all(Note)
        if n.kind in (*OF_SSVEP.always, *OF_SSVEP.when)
    ]
    assert logged == [(what, text, about.block) for what, text, about in accepted]
    course, blocks = session.course, list(session.course.blocks.values())
    assert course.vetoes == [about.interface for what, _, about in accepted if what == "veto"]
    assert course.comfort == {a.block: int(text) for what, text, a in accepted if what == "comfort"}
    repeated = {about.block for what, _, about in accepted if what == "repeat"}
    assert {block.block for block in blocks if block.discarded} == repeated
    assert [block.block for block in blocks] == list(range(len(blocks)))
    for block in (course.blocks[number] for number in repeated):
        again = [b.interface for b in blocks[block.block + 1 :] if b.phase == "search"]
        assert (
            block.interface in again + course.vetoes
            or "limit" in course.searches[block.arm][-1].stop
        )
    for what, _, about in accepted:
        assert what not in ("comfort", "repeat") or course.blocks[about.block].phase == "search"
    assert course.chosen not in course.vetoes
    assert all(a.shown.end_s <= b.shown.start_s for a, b in pairwise(session.all(Trial)))


def check_views(session, last_run, scratch):
    result = summarise(session)
    print_result(Terminal(file=(printed := io.StringIO()), width=1000), session)
    (board := Board()).update(last_run.console.take(), 0)
    console, terminal = board.view(None, 0), printed.getvalue()
    journal = "\n".join(line["text"] for line in console["log"])
    page = write_report([session]).read_text(encoding="utf-8")
    report = html.unescape(re.sub(r"<[^>]*>", "", page)).replace("\xa0", " ").replace("−", "-")
    write_tables([session], scratch)
    exported = {
        path.stem: list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))
        for path in scratch.glob("*.csv")
    }

    blocks = [(b["block"] + 1, b["score"], b["discarded"]) for b in result["blocks"]]
    best_arms = [
        own for own, b in zip(blocks, result["blocks"], strict=True) if b["arm"] == result["arm"]
    ]
    assert [(b["number"], b["score"], b["discarded"]) for b in console["blocks"]] == best_arms
    rows = [row for row in exported["blocks"] if row["phase"] == "search"]
    listed = re.findall(r"<tr.*?</tr>", page.split('<table id="blocks"')[1], re.DOTALL)[1:]
    listed = [line for line in listed if "practice" not in line]
    for (number, score, discarded), row, line in zip(blocks, rows, listed, strict=False):
        assert (int(row["block"]), bool(int(row["discarded"]))) == (number, discarded)
        assert row["score"] == ("" if score is None else str(round(score, 6)))
        assert f">{number}<" in line
        assert ("discarded" in line) == discarded
        assert score is None or f"{score:.2f}" in line.replace("−", "-")
    assert len(rows) == len(blocks) <= len(listed)

    said = [interface_text(result[key]) for key in ("recommended", "chosen") if result[key]]
    confirmation, calibration = result["confirmation"], result["calibration"]
    if (
        confirmation["gain"]
        and result["response"] == "shown"
        and not (result["arm"] and result["chosen"] != result["recommended"])
    ):
        gain = pytest.approx([*confirmation["gain"].values()], rel=0.005, abs=0.005)
        for view in (terminal, journal, report):
            stated = re.findall(r"([-+][\d.e+-]+) \(([-+][\d.e+-]+) to ([-+][\d.e+-]+)\)", view)
            assert gain in [[*map(float, estimate)] for estimate in stated]
    if calibration["accuracy"]:
        said += [f"{value:.0%}" for value in calibration["accuracy"].values()]
        said.append(f"{calibration['trials']} trial")
        own = [
            int(row["correct"])
            for row in exported["trials"]
            if row["phase"] != "search" and row["counted"] == "1"
            if all(row[name] == str(value) for name, value in result["chosen"].items())
        ]
        assert (len(own), np.mean(own)) == (calibration["trials"], calibration["accuracy"]["mean"])
    for view in (terminal, journal, report):
        assert [text for text in said if text not in view] == []

    shown = exported["trials"] + exported["selections"]
    assert sum(float(row["flicker_s"]) for row in shown) == pytest.approx(result["flicker_s"], 1e-4)
    assert f"Flicker in all{result['flicker_s'] / 60:.1f} min" in report
    assert all(f"{result['minutes']:.1f} min" in view for view in (terminal, report))
    assert console["trials"] == len(exported["trials"])
    assert console["flagged"] == sum(bool(row["flags"]) for row in exported["trials"])
    assert len(exported["notes"]) == len(session.all(Note))
    if result["text"]:
        assert console["text"] == exported["selections"][-1]["text"] == result["text"]
        assert all(result["text"] in view for view in (terminal, report))


@pytest.mark.parametrize("seed", range(int(os.environ.get("BCI_ONLINE_SEEDS", 4))))
def test_limits_hold_no_control_is_lost_and_every_view_agrees(tmp_path, seed):
    random, folder = np.random.default_rng(seed), tmp_path / "session"
    file = random_study(tmp_path, random, short=seed % 2, design=DESIGNS[seed % 5])
    Opening(file, "P1", seed).create(folder, virtual=True, notify=print)
    runs = [Run(random, every_s=4)]
    while not runs[-1].go(folder):
        runs.append(Run(random, every_s=4 + len(runs)))
    session = load_session(folder)
    assert session.finished
    assert not session.damage
    check_limits(session, runs)
    check_controls(session, runs)
    check_views(session, runs[-1], tmp_path)
    assert recompute(session).differences == []
