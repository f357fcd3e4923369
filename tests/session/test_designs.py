"""Fixed conditions, a lab's own targets, later days, and what the participant is given."""

from collections import Counter

import pytest
from PIL import Image

import bci_online
from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile
from bci_online.session.events import Note, Selection, Trial
from bci_online.session.replay import replay
from bci_online.simulation.devices import VirtualDevices
from bci_online.views.report import write_report
from benchmarks.lab import live_run, write_study
from stimuli import Still
from stimuli.orders import Report
from tests.session.cast import STRONG, Person, single_trials


def rehearsed(folder, spell=None, **changes):
    brief = single_trials(0.4)
    keys = brief | changes | {key: brief[key] | changes.get(key, {}) for key in brief}
    person = Person()
    result = bci_online.rehearse(write_study(folder, **keys), folder / "P", person, spell=spell)
    session = bci_online.load_session(folder / "P")
    assert Study.model_validate(session.study.settings()).settings() == session.opened.study
    return result, session, [marker for *_, marker in person.flickers]


def test_levels_are_crossed_and_shown_in_random_rounds(tmp_path):
    factors = {"size_deg": {"levels": [1, 5]}, "frequency_hz": {"levels": [12, 15, 20]}}
    search = {"method": "none", "repeats": 4}
    result, session, markers = rehearsed(tmp_path, factors=factors, search=search)
    shown = [(m["interface"]["size_deg"], m["interface"]["frequency_hz"]) for m in markers]
    rounds = [tuple(shown[k : k + 6]) for k in range(0, len(shown), 6)]
    assert [len(set(one)) for one in rounds] == [6] * 4
    assert len(set(rounds)) > 2
    assert len(set(zip(shown, (marker["cue"] for marker in markers), strict=True))) == 24
    assert result["chosen"]["size_deg"] == 5
    assert replay(session)["mismatches"] == 0
    assert "With no search, 6 conditions" in (session.folder / "report.html").read_text("utf-8")


def test_listed_conditions_are_compared_in_a_group(tmp_path):
    listed = [{"size_deg": 2, "shape": "Square"}, {"size_deg": 6, "shape": "circle"}]
    study = write_study(tmp_path, conditions=listed, **single_trials(None))
    for seed in range(2):
        result = bci_online.rehearse(study, tmp_path / f"P{seed}", Person(seed))
    shown = Counter((b["interface"]["size_deg"], b["interface"]["shape"]) for b in result["blocks"])
    assert shown == {(2, "square"): 8, (6, "circle"): 8}
    sessions = [bci_online.load_session(tmp_path / f"P{seed}") for seed in range(2)]
    page = write_report(sessions, tmp_path / "group.html").read_text(encoding="utf-8")
    assert "size_deg 2, shape square − size_deg 6, shape circle" in page


def test_a_labs_own_frequencies_phases_and_places_are_shown_as_given(tmp_path):
    targets = {
        "frequencies_hz": [15, 8.57, 12],
        "phases_deg": [0, 45, 200],
        "positions_deg": [[0, 6], [-9, -2], [9, -2]],
    }
    factors = {"size_deg": {"levels": [2, 4, 6]}, "colour": {"fixed": 255}}
    result, session, markers = rehearsed(tmp_path, "AB", targets=targets, factors=factors)
    cued = [marker for marker in markers if not marker["free"]]
    assert {(*m["frequencies_hz"], *m["phases_deg"]) for m in cued} == {(15, 8.57, 12, 0, 45, 200)}
    assert {marker["interface"]["size_deg"] for marker in cued} <= {2, 4, 6}
    assert result["frequencies_hz"] == [15, 8.57, 12]
    assert "spacing_deg" not in result["recommended"]
    assert result["true_fraction"] > 0.7
    assert session.all(Selection)
    assert replay(session)["mismatches"] == 0


def test_frequency_levels_can_be_searched(tmp_path):
    factors = STRONG | {"frequency_hz": {"levels": [7, 15, 24]}}
    assert rehearsed(tmp_path, factors=factors)[0]["recommended"]["frequency_hz"] == 15


@pytest.mark.parametrize(("strength", "response"), [(5, "shown"), (0, "none")])
def test_a_single_target_is_searched_and_judged(tmp_path, strength, response):
    study = write_study(tmp_path, targets={"count": 1}, factors=STRONG, **single_trials(0.9))
    person = Person(traits=bci_online.Traits(strength))
    assert bci_online.rehearse(study, tmp_path / "P", person)["response"] == response


def test_every_kind_of_stimulus_can_be_searched_and_its_pictures_are_kept(tmp_path):
    Image.new("RGB", (8, 8), "orange").save(tmp_path / "face.png")
    factors = STRONG | {
        "pattern": {},
        "duty": {},
        "background": {"range": [0, 60]},
        "check_deg": {"levels": [0.5, 1]},
        "image": {"levels": ["none", "face.png"]},
    }
    result, session, markers = rehearsed(tmp_path, factors=factors)
    assert {marker["waveform"] for marker in markers} == {"square"}
    assert len({marker["interface"]["pattern"] for marker in markers}) > 1
    assert result["response"] == "shown"
    assert (session.folder / "images/face.png").is_file()
    assert {"pattern", "duty", "image"} <= set(session.to_dataframe("blocks").dropna(axis=1))


def test_a_default_second_day_is_in_free_use_within_90_s(tmp_path, cli, chair):
    study = write_study(tmp_path, short=False, search={"minutes": 0.6}, factors=STRONG)
    chair()
    assert "no earlier day" in cli(*live_run(study, "--no-console", "--day", "2")).err
    first = cli(*live_run(study, "--no-console", "--json")).json
    assert "--day 2" in cli(*live_run(study, "--no-console")).err
    person = chair(Person(intent="2"))
    options = "--no-console", "--json", "--day", "2", "--selections", "1"
    second = cli(*live_run(study, *options)).json
    assert (second["participant"], second["chosen"], second["text"]) == ("P1", first["chosen"], "2")
    assert min(start_s for start_s, _, marker in person.flickers if marker["free"]) < 90
    chair()
    third = cli(*live_run(study, "--no-console", "--json", "--day", "3", "--search")).json
    assert third["blocks"]
    assert third["recommended"]


def test_practice_the_ready_key_and_the_participants_own_ratings(tmp_path, monkeypatch):
    stills, show = [], VirtualDevices.show

    def watched(devices, order):
        show(devices, order)
        if isinstance(order, Still):
            stills.append(order)
            if "5" in order.keys:
                devices._coming.append(Report(devices.now_s(), {"event": "key", "key": "5"}))
        else:
            assert order.fixation

    monkeypatch.setattr(VirtualDevices, "show", watched)
    protocol = {"practice_trials": 3, "ready_key": True, "ask_comfort": True, "trials": 2}
    _, session, _ = rehearsed(tmp_path, protocol=protocol, search={"minutes": None, "blocks": 3})
    assert [trial.phase for trial in session.all(Trial)[:4]] == ["practice"] * 3 + ["search"]
    assert session.course.comfort == {1: 5, 2: 5, 3: 5}
    assert len(session.all(Note)) == 3
    assert sum("space" in still.keys for still in stills) == 5
    progress = [still.progress for still in stills if still.countdown_s is not None]
    assert 0 < progress[0] < progress[-1] <= 1
    assert any(still.fixation for still in stills)


TWO = {"name": "a"}, {"name": "b"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arms": [TWO[0]]}, "arms needs two or more"),
        ({"arms": [TWO[0], {"name": "A"}]}, r'arms\[1\]\.name = "a" is taken'),
        ({"arms": [TWO[0], {"search": {}}]}, r"arms\[2\]\.name is missing"),
        ({"arms": [TWO[0], TWO[1] | {"search": {"methd": "x"}}]}, r"search\.methd.*mean method"),
        ({"arms": [TWO[0], TWO[1] | {"method": "latin"}]}, r"method is not.*under \[search\]"),
        ({"arms": [TWO[0], TWO[1] | {"limits": {}}]}, r"arms\[2\]\.limits is not a known key"),
        ({"arms": [TWO[0], TWO[1] | {"targets": {"count": 2}}]}, r"\(b\): its targets\.count"),
        (
            {"arms": [TWO[0], TWO[1] | {"protocol": {"flicker_s": 9}}]},
            r"\(b\): protocol\.flicker_s",
        ),
        (
            {"arms": [TWO[0], TWO[1] | {"factors": {"size_deg": {"fixed": 40}}}]},
            'arm "b".*size_deg',
        ),
        ({"conditions": [{"size_deg": 2}, {"colour": 9}]}, r"conditions\[2\] has no size_deg"),
        ({"conditions": [{"size": 2}, {"size": 3}]}, "size is not a factor. Did you mean size_deg"),
        ({"conditions": [{"size_deg": 2}, {"size_deg": 2}]}, r"conditions\[2\] is listed twice"),
        ({"conditions": [{"size_deg": 2}, {"size_deg": 30}]}, "Condition 2 cannot be shown"),
        ({"search": {"method": "none"}, "factors": STRONG}, r"factors\.frequency_hz cannot be"),
        ({"factors": {"size_deg": {"levels": [2, 2]}}}, "size_deg needs 1 to 64 different"),
        ({"factors": {"size_deg": {"levels": [2, "big"]}}}, 'size_deg has "big"'),
        ({"factors": {"pattern": {"fixed": "dots"}}}, "pattern is 'dots'.*checkerboard"),
        ({"factors": {"duty": {"fixed": 50}}}, "duty has 50"),
        ({"factors": {"duty": {}}, "targets": {"waveform": "sine"}}, r"factors\.duty needs"),
        ({"factors": {"check_deg": {}}}, r"factors\.check_deg needs"),
        ({"factors": {"image": {"fixed": "../a.png"}}}, "image.*in the study file's folder"),
        ({"targets": {"images": ["a.png"] * 4}}, r"targets\.images.*a\.png cannot be read"),
        ({"targets": {"layout": "star"}}, r"targets\.layout.*cross"),
        ({"targets": {"count": 4, "frequencies_hz": [8, 9]}}, "frequencies_hz has 2 values for 4"),
        ({"targets": {"frequencies_hz": [8, 9], "phases_deg": [0]}}, "phases_deg has 1 values"),
        ({"targets": {"frequencies_hz": [8, 8], "phases_deg": [0, 360]}}, "same frequencies_hz"),
        ({"targets": {"frequencies_hz": [8, 31]}}, r"refresh rate.*targets\.frequencies_hz"),
        ({"targets": {"positions_deg": [[0, 0], [70, 0]]}}, r"fit.*targets\.positions_deg"),
        ({"targets": {"positions_deg": [[0, 0], [0, 0]]}}, r"overlap.*targets\.positions_deg"),
        ({"targets": {"positions_deg": [1, 2]}}, r"targets\.positions_deg\[1\]"),
        ({"triggers": {"serial": "a", "parallel": "b"}}, "triggers: Give serial or parallel"),
        ({"protocol": {"practice_trials": -1}}, r"protocol\.practice_trials"),
    ],
)
def test_a_mistake_names_its_key_before_anything_is_shown(tmp_path, changes, message):
    person = Person()
    with pytest.raises(UserError, match=message):
        bci_online.rehearse(write_study(tmp_path, **changes), tmp_path / "P", person)
    assert not person.markers
    assert not (tmp_path / "P").exists()


def test_an_arm_that_counts_blocks_does_not_inherit_the_minutes(tmp_path):
    arms = [TWO[0], TWO[1] | {"search": {"blocks": 5}}]
    study = StudyFile.load(
        write_study(tmp_path, short=False, search={"minutes": 1}, arms=arms)
    ).study
    assert (study.arm("a").pace.trials, study.arm("b").pace.search_blocks) == (1, 5)
    assert study.arm("b").protocol.trials == 8
