"""Reports on sessions in every state, and on groups."""

import base64
import html
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from bci_online.session import runner
from bci_online.session.demo import simulate_session
from bci_online.session.events import (
    Block,
    Calibration,
    Confirmation,
    Note,
    Part,
    Proposal,
    Rest,
    Screening,
    Trial,
)
from bci_online.session.folder import EventLog, load_session
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.study_file import StudyFile
from bci_online.simulation.person import VirtualPerson
from bci_online.views.report import figures, person, write_report
from bci_online.views.report.plates import paper_style
from bci_online.views.report.scalp import scalp
from bci_online.views.words import interface_text
from benchmarks.lab import write_study

MARKUP = '<script>document.title="x"</script> $\\frac$ {{ 7 * 7 }} 请'
STUDY = {
    "search": {"blocks": 4},
    "protocol": {"trials": 4, "rest_s": 4, "confirmation_pairs": 1, "calibration_trials": 4},
    "targets": {"labels": [MARKUP, "b", "c", "d"]},
}


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    file = StudyFile.load(write_study(tmp_path_factory.mktemp("study"), **STUDY))
    for seed in (4, 3):
        operator, use = runner.Operator(), runner.UseRequest(copy=f"'{MARKUP}' c")
        operator.controls.submit("note", MARKUP)
        simulate_session(file, file.data_folder / str(seed), seed, operator, use=use)
    return [load_session(file.data_folder / name) for name in "43"]


def text_of(sessions, folder):
    page = write_report(sessions, folder / "page.html", replace=True).read_text(encoding="utf-8")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def until(session, kind, count=1):
    ends = [at for at, event in enumerate(session.events, 1) if isinstance(event, kind)]
    return replace(session, events=session.events[: ends[count - 1]])


def changed(session, kind, **fields):
    events = [e.model_copy(update=fields) if isinstance(e, kind) else e for e in session.events]
    return replace(session, events=events)


def test_the_report_shows_the_logs_results_in_a_browser_and_needs_no_other_file(
    cli, page, sessions, tmp_path
):
    session, asked = sessions[0], []
    assert cli("report", session.folder, "--json").json["report"].endswith("report.html")
    alone = shutil.copy(session.folder / "report.html", tmp_path / "alone.html")
    page.on("request", lambda request: asked.append(request.url))
    page.goto(alone.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [alone.as_uri()]
    confirmation = session.last(Confirmation)
    assert interface_text(confirmation.chosen) in page.inner_text("#recommended")
    assert f"to {confirmation.gain.high:+.2f})" in page.inner_text("#gain")
    assert f"{session.last(Calibration).accuracy.mean:.0%}" in page.inner_text("#decoder")
    assert page.locator("#blocks tbody tr").count() == len(session.all(Block))
    assert page.inner_text("#notes .text") == MARKUP
    assert page.inner_text("#uses .text") == session.events[-2].text
    assert page.title() == "Session report: virtual-4 (simulated)"
    assert "seed was 4" in page.inner_text("#methods")
    assert f"numpy {np.__version__}" in page.inner_text("#methods")
    drawn = page.eval_on_selector_all("img", "all => all.map(i => [i.naturalWidth, i.src])")
    assert len(drawn) == 8
    for width, uri in drawn:
        assert width > 300
        assert "Simulated" in ElementTree.fromstring(base64.b64decode(uri[26:])).itertext()
    with page.expect_download() as saved:
        page.click("#spectra a")
    assert saved.value.suggested_filename == "spectra.svg"
    assert "Frequency (Hz)" in ElementTree.parse(saved.value.path()).getroot().itertext()


def test_the_interface_is_drawn_to_scale(sessions):
    point = {"frequency_hz": 12, "colour": 255, "size_deg": 6, "spacing_deg": 4, "shape": "square"}
    (axes,) = figures.interface(person.picture(sessions[0], point)).axes
    assert (axes.get_xlim(), axes.get_ylim(), axes.get_aspect()) == ((-26.5, 26.5), (-15, 15), 1)
    near, far = 60 * np.tan(np.radians([2, 8]))
    assert axes.patches[1].get_bbox().extents == pytest.approx([near, near, far, far])
    assert [text.get_text() for text in axes.texts] == ["10.5", "11.5", "12.5", "13.5"]


@pytest.mark.parametrize(
    ("kind", "count", "expected"),
    [
        (Part, 1, "No interface can be recommended yet"),
        (Trial, 2, "2 shown, 0 in the scores"),
        (Block, 1, "4 shown, 4 in the scores"),
        (Proposal, 3, "Best interface so far"),
        (Trial, 22, "The session has not got that far"),
    ],
)
def test_a_killed_session_is_reported_as_far_as_it_got(sessions, tmp_path, kind, count, expected):
    text = text_of([until(sessions[0], kind, count)], tmp_path)
    assert expected in text
    assert "Unfinished" in text
    assert "1 of 1 runs of the program crashed" in text


def test_a_resumed_session_is_reported_whole(sessions, tmp_path):
    folder = shutil.copytree(sessions[0].folder, tmp_path / "resumed")
    lines = (folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "events.jsonl").write_bytes(b"".join(lines[:16]) + lines[16][:30])
    with EventLog(folder) as log:
        equipment = SimulatedEquipment(sessions[0].study, VirtualPerson(4))
        runner.run(folder, log, equipment, runner.Operator())
    text = text_of([load_session(folder)], tmp_path)
    assert "in 2 runs of the program" in text
    assert "Unfinished" not in text


def test_a_participant_at_risk_has_a_report_that_says_so(sessions, tmp_path):
    events = [sessions[0].opened, Screening(question="?", at_risk=True)]
    text = text_of([replace(sessions[0], events=events)], tmp_path)
    assert "may be photosensitive" in text
    assert "Simulated" not in text


def test_faults_states_and_a_worse_recommendation_are_all_told(sessions, tmp_path):
    session = changed(sessions[0], Part, virtual=False)
    session = changed(session, Trial, flags=["artefact"], display_delay_s=0.021)
    session = changed(session, Block, electrode_faults={MARKUP: "flat"})
    session = changed(session, Rest, index=2.0, state_probabilities={MARKUP: 0.3, "_tired": 0.7})
    start = session.last(Proposal).start
    text = text_of([changed(session, Confirmation, chosen=start)], tmp_path)
    for expected in (
        f"Starting interface, kept {interface_text(start)}",
        "artefact 28",
        "median 21.0 ms",
        f"{MARKUP} flat in 7 of 7",
        "Mental state at rest",
    ):
        assert expected in text
    assert "imulated" not in text


def test_the_rest_state_is_plotted_with_its_threshold_and_a_models_labels():
    rests = [
        {"index": index, "purpose": purpose, "probabilities": {"tired": (index or 0) / 10}}
        for index, purpose in ((2, "background"), (None, "rest"), (4, "rest"), (3, "longer"))
    ]
    index, model = figures.rest_state(rests, 1.5).axes
    assert [list(line.get_ydata()) for line in index.lines] == [[2, 4, 3], [3], [2, 2], [3, 3]]
    assert list(model.lines[0].get_ydata()) == [0.2, 0.4, 0.3]


@pytest.mark.parametrize(
    ("labels", "panels"),
    [("Oz", 3), ("Pz POz Oz", 3), ("O1 o1 EEG_O2-REF Fp1", 3), ("O1 O2 Fp1", 3), ("1 2 请$", 1)],
)
def test_there_is_a_scalp_map_where_positions_are_known(labels, panels):
    with paper_style():
        figure = scalp({label: float(n) for n, label in enumerate(labels.split())} | {"Cz": None})
        figure.draw_without_rendering()
    assert len(figure.axes) == panels


def test_a_folder_of_sessions_gives_the_groups_report(cli, page, sessions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "group-report.html").write_text("mine", encoding="utf-8")
    result = cli("report", sessions[0].folder.parent, sessions[0].folder, "--json").json
    assert (result["report"], len(result["sessions"])) == ("group-report-2.html", 2)
    page.goto((tmp_path / result["report"]).as_uri())
    gain = np.mean([session.last(Confirmation).gain.mean for session in sessions])
    assert f"{gain:+.2f}" in page.inner_text("#gain").replace("−", "-")
    assert "participants are virtual" in page.inner_text("header")
    assert page.locator("#people tbody tr").count() == 2
    assert page.locator("#spread tbody tr").count() == 4
    assert page.eval_on_selector_all("img", "all => all.filter(i => i.naturalWidth).length") == 4


def test_a_group_leaves_out_what_it_cannot_use_and_refuses_what_it_cannot_pool(sessions, tmp_path):
    first, second = sessions
    text = text_of([first, until(first, Block, 3), until(second, Block)], tmp_path)
    assert "fewer than 3 scored search blocks: virtual-3" in text
    assert "virtual-4 (2) (unfinished)" in text
    search = second.study.search.model_copy(update={"objective": "snr"})
    for other, reason in (
        (until(second, Note), "needs two sessions"),
        (changed(second, Part, virtual=False), "one is simulated"),
        (replace(second, study=second.study.model_copy(update={"search": search})), "objectives"),
    ):
        with pytest.raises(ValueError, match=reason):
            text_of([first, other], tmp_path)


def test_no_other_file_is_replaced_unasked(cli, sessions, tmp_path):
    folder, mine = sessions[0].folder, tmp_path / "mine.html"
    mine.write_text("mine", encoding="utf-8")
    assert "--force" in cli("report", folder, "--out", mine).err
    assert ".html" in cli("report", folder, "--out", folder / "events.jsonl", "--force").err
    assert "not a session folder" in cli("report", tmp_path / "nothing").err
    assert mine.read_text(encoding="utf-8") == "mine"


def test_a_report_that_fails_loses_nothing_of_the_session(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "sheet", lambda *_: 1 / 0)
    outcome = cli("demo", "--study", write_study(tmp_path), "--out", tmp_path / "s", "--json")
    assert (outcome.json["finished"], outcome.json["report"]) == (True, None)
    assert "bci-online report" in outcome.err
