"""Several variants of a study within each participant."""

import csv
import io
import shutil
from collections import Counter
from itertools import pairwise

import mne_bids
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bci_online
from bci_online.session.events import Block, Proposal, Trial
from bci_online.session.opening import arm_order
from bci_online.session.replay import replay
from benchmarks.lab import write_study
from tests.session.cast import STRONG, Person, Script, resume, simulated, single_trials

ARMS = [
    {"name": "default"},
    {
        "name": "paper",
        "search": {"method": "published", "objective": "ersp", "blocks": 3},
        "protocol": {"trials": 2, "baseline_s": 1},
    },
    {"name": "dim", "factors": {"colour": {"fixed": 40}}, "targets": {"layout": "edges"}},
]
STUDY = single_trials(0.2, confirmation_pairs=4, calibration_trials=4) | {
    "factors": {key: value for key, value in STRONG.items() if key != "spacing_deg"},
    "arms": ARMS,
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Three people, and the first one's second day."""
    folder = tmp_path_factory.mktemp("arms")
    study, sessions = write_study(folder, **STUDY), folder / "sessions"
    results = [bci_online.rehearse(study, sessions / f"P{n}", Person(n)) for n in range(3)]
    again = bci_online.rehearse(study, sessions / "P0-day2", Person(0), after=sessions / "P0")
    return sessions, [*results, again]


@given(st.integers(2, 6), st.lists(st.integers(0, 99), min_size=12, max_size=12))
def test_orders_balance_places_and_neighbours(count, seeds):
    arms, used = list("abcdef"[:count]), []
    for seed in seeds[: count * (1 + count % 2)]:
        used.append(arm_order(arms, used, seed))
    assert len(set(Counter(place for order in used for place in enumerate(order)).values())) == 1
    neighbours = Counter(pair for order in used for pair in pairwise(order))
    assert len(neighbours) == count * (count - 1)
    assert len(set(neighbours.values())) == 1


def test_three_people_form_a_latin_square(lab):
    orders = [[arm["name"] for arm in result["arms"]] for result in lab[1][:3]]
    assert all(len(set(place)) == 3 for place in zip(*orders, strict=True))


def test_each_arm_searches_alone_in_its_own_way_and_all_are_confirmed_alike(lab):
    session, result = bci_online.load_session(lab[0] / "P0"), lab[1][0]
    searched = [t for t in session.all(Trial) if t.phase == "search"]
    assert list(dict.fromkeys(trial.arm for trial in searched)) == session.opened.arm_order
    assert {(t.arm == "paper", t.planned, bool(t.shown.baseline_s)) for t in searched} == {
        (True, 2, True),
        (False, 1, False),
    }
    for arm in ("default", "paper", "dim"):
        known = [proposal.known for proposal in session.all(Proposal) if proposal.arm == arm]
        blocks = [b for b in session.all(Block) if (b.phase, b.arm) == ("search", arm)]
        assert (known[0], known[-1]) == (0, len(blocks))
    fresh = [trial for trial in session.all(Trial) if trial.phase == "confirmation"]
    assert Counter(t.arm for t in fresh) == dict.fromkeys(["start", "default", "paper", "dim"], 4)
    assert {t.scene.arrangement.layout for t in fresh if t.arm == "dim"} == {"edges"}
    assert not any(trial.shown.baseline_s for trial in fresh)
    means = {arm["name"]: arm["fresh_score"]["mean"] for arm in result["arms"]}
    assert result["arm"] == max(means, key=means.get) != "dim"


def test_it_replays(lab):
    for name in ("P1", "P0-day2"):
        found = replay(bci_online.load_session(lab[0] / name))
        assert (found["mismatches"], sum(found["explained"].values())) == (0, 0)
        assert found["decisions"] >= 12


def test_a_session_stopped_in_its_second_arm_resumes(tmp_path):
    script = Script(("Block 5", "stop"))
    stopped = simulated(tmp_path, person=Person(), operator=script.operator, **STUDY)
    assert len(stopped.course.searches) == 2
    done = resume(stopped.folder)
    assert done.finished
    assert list(done.course.searches) == [*done.opened.arm_order, None]
    assert len(done.course.of_arm("paper").observations) == 3


def test_a_second_day_checks_what_is_known_with_the_decoder_that_it_had(lab):
    first, second = lab[1][0], lab[1][3]
    assert (second["participant"], second["day"], second["blocks"]) == ("P0", 2, [])
    assert second["chosen"] == first["chosen"]
    assert second["calibration"]["go"]
    session = bci_online.load_session(second["session"])
    with np.load(session.folder / "decoder.npz") as new, np.load(lab[0] / "P0/decoder.npz") as old:
        assert len(new["samples"]) > len(old["samples"])


def test_the_group_report_compares_arms_and_saves_every_figure(lab, tmp_path, cli):
    out, figures = tmp_path / "group.html", tmp_path / "figures"
    assert cli("report", lab[0], "--out", out, "--figures", figures).status == 0
    page = out.read_text(encoding="utf-8")
    assert "3 arms: 3 participants" in page
    assert "default − paper" in page
    assert "Later days" in page
    assert "Left out" not in page
    kinds = "scores criterion blocks minutes spectra time-frequency scalp curves".split()  # noqa: SIM905
    assert {path.name for path in figures.iterdir()} == {
        f"group-{kind}.{ending}" for kind in kinds for ending in ("svg", "csv")
    }
    text = (figures / "group-spectra.csv").read_text(encoding="utf-8-sig")
    spectrum = [row for row in csv.DictReader(io.StringIO(text)) if row["series"] == "default"]
    peak = max(spectrum, key=lambda row: float(row["mean"] or "-inf"))
    assert float(peak["multiple"]) == pytest.approx(1, abs=0.06)


def test_the_export_has_arms_days_and_codes(lab, tmp_path, cli):
    assert cli("export", lab[0] / "P0", lab[0] / "P0-day2", "--out", tmp_path / "e").status == 0
    assert mne_bids.get_entity_vals(tmp_path / "e/bids", "subject") == ["P0"]
    assert mne_bids.get_entity_vals(tmp_path / "e/bids", "session") == ["01", "02"]
    with (tmp_path / "e/csv/trials.csv").open(encoding="utf-8-sig") as file:
        rows = {(row["day"], row["arm"], row["method"]) for row in csv.DictReader(file)}
    assert rows == {
        *(("1", "default", "tuning"), ("1", "paper", "published"), ("1", "dim", "tuning")),
        *(("1", "start", ""), ("2", "", "check")),
    }
    assert '4,"The flicker begins, with target 4' in (tmp_path / "e/csv/codes.csv").read_text(
        "utf-8"
    )


def test_a_session_gives_a_frame_and_epochs(lab, tmp_path):
    session = bci_online.load_session(shutil.copytree(lab[0] / "P2", tmp_path / "P2"))
    frame, epochs = session.to_dataframe(), session.to_mne(tmin=0)
    assert len(frame) == len(session.all(Trial))
    assert list(epochs.metadata["cue"]) == list(epochs.events[:, 2])
    assert set(epochs.get_montage().ch_names) == set(epochs.ch_names)
    assert 1e-6 < epochs.get_data().std() < 1e-4
    own = epochs["arm == 'default' and phase == 'confirmation'"]
    spectrum = own.compute_psd(fmin=12.2, fmax=18, method="welch", n_fft=192, verbose="error")
    peaks_hz = spectrum.freqs[spectrum.get_data().mean(axis=1).argmax(axis=1)]
    assert np.median(abs(peaks_hz - own.metadata["cue_hz"])) < 0.5


def test_plan_gives_the_length_the_flicker_and_the_people_needed(lab, cli):
    found = cli(
        "plan", lab[0].parent / "study.toml", "--people", 4, "--strength", 3, "--jobs", 1, "--json"
    ).json
    assert found["minutes"]["median"] == pytest.approx(lab[1][0]["minutes"], rel=0.15)
    assert found["flicker_minutes"]["median"] == pytest.approx(
        lab[1][0]["flicker_s"] / 60, rel=0.15
    )
    pairs = {(pair["first"], pair["second"]): pair for pair in found["comparisons"]}
    assert len(pairs) == 3
    assert pairs["default", "dim"]["participants"] < 10
