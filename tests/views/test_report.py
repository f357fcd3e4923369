"""Reports on sessions in every state, and on groups."""

import base64
import html
import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from bci_online.results.group import Group
from bci_online.results.outcome import ADVICE
from bci_online.results.progress import Progress
from bci_online.results.summary import summarise
from bci_online.session import runner
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.events import (
    Block,
    Calibration,
    Check,
    Confirmation,
    Note,
    Part,
    Proposal,
    Rest,
    Screening,
    Trial,
)
from bci_online.session.log.folder import EventLog, load_session
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.use_request import UseRequest
from bci_online.simulation.person import Traits, VirtualPerson
from bci_online.views.report import figures, person, write_report
from bci_online.views.report.methods import methods
from bci_online.views.report.plates import paper_style
from bci_online.views.report.scalp import scalp
from bci_online.views.words import interface_text
from benchmarks.lab import write_study
from calibration import Estimate

FORMAT_1 = Path(__file__).parents[1] / "session/format_1"
MARKUP = '<script>document.title="x"</script> $\\frac$ {{ 7 * 7 }} 请'
STUDY = {
    "search": {"blocks": 4},
    "protocol": {"trials": 4, "rest_s": 4, "confirmation_pairs": 1, "calibration_trials": 4},
    "targets": {"labels": [MARKUP, "b", "c", "d"]},
}


def strong(seed):
    return VirtualPerson(seed, traits=Traits(strength=5, lapse_share=0))


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    file = StudyFile.load(write_study(tmp_path_factory.mktemp("study"), **STUDY))
    for seed in (2, 1):
        operator, use = runner.Operator(), UseRequest(copy=f"'{MARKUP}' c")
        operator.controls.submit("note", MARKUP)
        simulate_session(
            file, file.data_folder / str(seed), seed, operator, person=strong(seed), use=use
        )
    return [load_session(file.data_folder / name) for name in "21"]


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """One-trial blocks, as by default."""
    study = write_study(tmp_path_factory.mktemp("quick"), short=False, search={"minutes": 0.5})
    file = StudyFile.load(study)
    simulate_session(file, file.data_folder / "quick", 2, runner.Operator(), person=strong(2))
    return load_session(file.data_folder / "quick")


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not saved, which is most of a report's time."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


def text_of(sessions, folder):
    page = write_report(sessions, folder / "page.html", replace=True).read_text(encoding="utf-8")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def until(session, kind, count=1):
    ends = [at for at, event in enumerate(session.events, 1) if isinstance(event, kind)]
    return replace(session, events=session.events[: ends[count - 1]])


def changed(session, kind, /, **fields):
    events = [e.model_copy(update=fields) if isinstance(e, kind) else e for e in session.events]
    return replace(session, events=events)


def with_study(session, section, **keys):
    table = getattr(session.study, section).model_copy(update=keys)
    return replace(session, study=session.study.model_copy(update={section: table}))


def fits_phone_and_paper(page):
    """Nothing needs scrolling sideways, and the figures' 8 pt letters stay at 7.5 pt or more."""
    for media, width in (("screen", 360), ("print", 688)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        scales = page.eval_on_selector_all("img", "all => all.map(i => i.width / i.naturalWidth)")
        assert min(scales) > 7.5 / 8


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
    assert interface_text(confirmation.chosen) in page.inner_text("#chosen")
    assert interface_text(summarise(session)["recommended"]) in page.inner_text("#recommended")
    assert f"to {confirmation.gain.high:+.2f})" in page.inner_text("#gain")
    assert f"{session.last(Calibration).accuracy.mean:.0%}" in page.inner_text("#decoder")
    assert page.locator("#blocks tbody tr").count() == len(session.all(Block))
    assert page.inner_text("#notes .text") == MARKUP
    assert page.inner_text("#uses .text") == session.events[-2].text
    assert page.title() == "Session report: virtual-2 (simulated)"
    assert "seed was 2" in page.inner_text("#methods")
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
    fits_phone_and_paper(page)


def test_short_blocks_are_reported_with_the_summarys_numbers(quick, tmp_path, undrawn):
    text, summary = text_of([quick], tmp_path).replace("−", "-"), summarise(quick)
    gain, weighed = (summary["confirmation"][key]["mean"] for key in ("gain", "weighed_gain"))
    for expected in (
        f"Recommended interface {interface_text(summary['recommended'])}",
        f"Chosen for free use {interface_text(summary['chosen'])}",
        f"of the best {interface_text(summary['gentlest'])}",
        "cued target Shown",
        f"90% interval {gain:+.2f}",
        f"search’s evidence, {weighed:+.2f}",
        f"in {summary['minutes']:.1f} min",
        f"Live decisions on {summary['calibration']['trials']} trials of the chosen interface",
        "SNR at the cued frequency",
    ):
        assert expected in text
    assert "baseline" not in text
    assert "standard error" not in text


def test_convergence_is_the_logged_estimates_against_minutes_or_blocks(quick, sessions):
    progress = Progress.of(quick)
    logged = {proposal.known: proposal.estimate for proposal in quick.all(Proposal)}
    ends_s = [trial.shown.end_s - quick.all(Trial)[0].shown.start_s for trial in quick.all(Trial)]
    assert list(progress.estimates.values()) == [logged[n] for n in sorted(logged) if n]
    assert list(progress.estimates) == pytest.approx(
        [ends_s[n - 1] / 60 for n in sorted(logged) if n], abs=0.01
    )
    repeat = Note(kind="repeat", block=1, time_s=0)
    repeated = replace(sessions[0], events=[*sessions[0].events, repeat])
    assert list(Progress.of(repeated).scores) == [1, 3, 4]


@pytest.mark.parametrize("response", ["none", "leak", "unclear"])
def test_without_a_response_there_is_advice_and_no_recommendation(
    quick, tmp_path, undrawn, response
):
    chosen = quick.last(Proposal).start if response == "unclear" else None
    text = text_of([changed(quick, Confirmation, response=response, chosen=chosen)], tmp_path)
    assert f"Recommended interface None {ADVICE[response]}" in text
    for untrue in ("Gain over", "Factor curves", "Gentlest", "Chosen for"):
        assert untrue not in text


def test_a_lost_verdict_of_no_response_does_not_become_a_recommendation(quick):
    events = changed(quick, Calibration, interface=None).events
    lost = replace(quick, events=[e for e in events if not isinstance(e, Confirmation)])
    assert summarise(lost)["recommended"] is None


@pytest.mark.parametrize("low", [-1, 1])
def test_only_a_gain_is_called_confirmed(quick, tmp_path, undrawn, low):
    text = text_of([changed(quick, Confirmation, gain=Estimate(2, low, 5))], tmp_path)
    assert ("confirmed" in text.lower()) == (low > 0)


@pytest.mark.parametrize(
    ("kind", "count", "last"),
    [
        (Part, 1, None),
        (Rest, 2, "resting EEG"),
        (Block, 1, "flickered"),
        (Block, 4, "searched"),
        (Confirmation, 1, "compared"),
    ],
)
def test_the_methods_tell_only_of_what_has_happened(sessions, kind, count, last):
    steps = [None, "resting EEG", "flickered", "searched", "compared", "decoder's accuracy"]
    text = methods(with_study(until(sessions[0], kind, count), "search", comfort_floor=4))
    assert [step for step in steps[1:] if step in text] == steps[1 : steps.index(last) + 1]
    assert ("Between them came" in text) == ("searched" in text)
    assert "comfort" not in text


def test_format_1_is_told_as_it_was_and_its_accuracy_is_of_one_interface(tmp_path, undrawn):
    old = with_study(load_session(FORMAT_1), "targets", waveform="square")
    text = text_of([old], tmp_path)
    assert "plain square waves" in text
    assert "had no such test" in text
    assert "andomisation test" not in text
    chosen, events = old.course.chosen, []
    for event in old.events:
        if isinstance(event, Trial) and event.interface == chosen:
            event = event.model_copy(update={"decision": (event.cue + 1) % 2})
        elif isinstance(event, Trial):
            event = event.model_copy(update={"interface": chosen | {"size_deg": 1.0}})
        events.append(event)
    text = text_of([replace(old, events=events)], tmp_path)
    assert "accuracy, 95% interval 0% (" in text
    assert "also took in other interfaces" in text


def test_the_page_names_no_computer_and_no_path(sessions, tmp_path, undrawn):
    checks = [
        Check.of("Stream", '"pc-17 amp" (EEG, 8 channels, 250 Hz), source id "x", on pc-17'),
        Check.of("Disk", "9.0 GB free in /home/pc-17/my data; 0.10 GB wanted"),
        Check.of("Unit", "none is stated", warn="Give one."),
    ]
    session = changed(sessions[0], Part, checks=checks)
    session = changed(
        session, Note, kind="missing", text="/home/pc-17/a b/streams-1.xdf is missing."
    )
    text = text_of([replace(session, damage=[f"{session.folder / 'x.xdf'} is missing."])], tmp_path)
    assert "pc-17" not in text
    assert session.folder.parent.parent.name not in text
    for kept in (
        "EEG, 8 channels, 250 Hz",
        "9.0 GB free",
        " streams-1.xdf is missing",
        " x.xdf is",
    ):
        assert kept in text
    assert re.search(r"none is stated</td>\s*<td", (tmp_path / "page.html").read_text("utf-8"))


@pytest.mark.parametrize("event", ["opened", "part", "proposal", "block", "confirmation", "use"])
def test_lost_lines_and_files_leave_the_rest_of_a_report(cli, tmp_path, undrawn, event):
    folder = shutil.copytree(FORMAT_1, tmp_path / "old")
    (folder / "streams-1.xdf").unlink()
    lines = (folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    garbled = (b"\xff{\n" if f'"event":"{event}"'.encode() in line else line for line in lines)
    (folder / "events.jsonl").write_bytes(b"".join(garbled))
    outcome = cli("report", folder, "--json")
    page = Path(outcome.json["report"]).read_text(encoding="utf-8")
    for told in (page, outcome.err, " ".join(outcome.json["missing"])):
        assert "damaged and left out" in told
    assert "Cued trials" in page
    assert tmp_path.name not in page
    assert ("seed was" in page) == (event != "opened")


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


def test_a_resumed_session_is_reported_whole(sessions, tmp_path, undrawn):
    folder = shutil.copytree(sessions[0].folder, tmp_path / "resumed")
    lines = (folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "events.jsonl").write_bytes(b"".join(lines[:16]) + lines[16][:30])
    with EventLog(folder) as log:
        equipment = SimulatedEquipment(sessions[0].study, strong(2))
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
    notes = [
        Note(kind="fault", time_s=0),
        Note(kind="comfort", text="3", block=1, time_s=0),
        Note(kind="veto", block=2, interface=start | {"size_deg": 0.7}, time_s=0),
    ]
    session = replace(session, events=[*session.events, *notes])
    text = text_of([changed(session, Confirmation, chosen=start)], tmp_path)
    for expected in (
        f"Starting interface, kept {interface_text(start)}",
        "90% interval None: the start was kept",
        "28 of 28 cued trials were flagged (artefact 28)",
        "paused 1 time for a faulty",
        "2 comfort 3 of 7",
        f"3 veto Excluded {interface_text(notes[2].interface)}",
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
        figure = scalp(
            {label: float(n) for n, label in enumerate(labels.split())} | {"Cz": None}, "SNR"
        )
        figure.draw_without_rendering()
    assert len(figure.axes) == panels


def test_a_folder_of_sessions_gives_the_groups_report(cli, page, sessions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    more = tmp_path / "more"
    shutil.copytree(sessions[0].folder, more / "2-backup")
    (more / "ruined").mkdir()
    (more / "ruined/events.jsonl").write_bytes(b"?\n")
    result = cli("report", sessions[0].folder.parent, sessions[0].folder, more, "--json").json
    assert (result["report"], len(result["sessions"])) == ("group-report.html", 2)
    page.goto((tmp_path / result["report"]).as_uri())
    gain = np.mean([session.last(Confirmation).gain.mean for session in sessions])
    assert f"{gain:+.2f}" in page.inner_text("#gain").replace("−", "-")
    assert "participants are virtual" in page.inner_text("header")
    assert page.locator("#people tbody tr").count() == 2
    assert page.locator("#spread tbody tr").count() == 4
    assert page.eval_on_selector_all("img", "all => all.filter(i => i.naturalWidth).length") == 9
    assert page.locator("a[download$=csv]").count() == 9
    assert page.locator("#people tbody td:first-child").all_inner_texts() == ["1", "2"]
    own_hz = sorted(summarise(session)["recommended"]["frequency_hz"] for session in sessions)
    assert [*map(float, page.locator("#spread td").all_inner_texts()[4:6])] == own_hz
    assert "2-backup is a copy of 2" in page.inner_text("#left-out")
    assert "ruined" in page.inner_text("#left-out")
    assert tmp_path.name not in page.inner_text("body")
    fits_phone_and_paper(page)


def test_a_group_report_replaces_only_its_own_kind(sessions, quick, tmp_path, monkeypatch, undrawn):
    monkeypatch.chdir(tmp_path)
    first = write_report([sessions[0], quick]).read_bytes()
    assert write_report([sessions[1], quick]).read_bytes() != first
    (page,) = tmp_path.iterdir()
    page.write_text("mine", encoding="utf-8")
    with pytest.raises(ValueError, match="--force"):
        write_report([sessions[0], quick])
    assert page.read_text(encoding="utf-8") == "mine"


def test_a_group_leaves_out_by_name_what_it_cannot_use(sessions, tmp_path, undrawn):
    first, second = sessions
    silent = changed(second, Confirmation, response="none", chosen=None)
    others = {"again": until(first, Proposal, 4), "short": until(second, Block), "silent": silent}
    text = text_of([*(replace(s, folder=Path(n)) for n, s in others.items()), first], tmp_path)
    for expected in (
        "again, because it is the same person as 2",
        "short, because it has fewer than 3 scored search blocks",
        "silent, because no response was found",
        "1 participant ",
    ):
        assert expected in text
    assert "1 (unfinished)" in text_of([first, until(second, Proposal, 4)], tmp_path)


def test_methods_are_never_pooled(sessions, quick):
    first, second = sessions
    for other in (
        with_study(second, "search", objective="snr"),
        with_study(second, "search", method="random"),
        quick,
    ):
        assert [len(cohort.members) for cohort in Group.of([first, other]).cohorts] == [1, 1]
    with pytest.raises(ValueError, match="one is simulated"):
        Group.of([first, changed(second, Part, virtual=False)])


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
