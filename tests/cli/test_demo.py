from itertools import pairwise

import pytest

from bci_online.session.events import Proposal, Rest
from bci_online.session.log.folder import load_session
from bci_online.session.replay import recompute
from benchmarks.lab import write_study


def test_the_demo_searches_for_three_minutes_spells_and_replays(cli, tmp_path):
    result = cli("demo", "--out", tmp_path / "demo", "--json").json
    assert {block["trials_used"] for block in result["blocks"]} <= {0, 1}
    assert {"interface", "score", "accuracy"} <= set(result["blocks"][0])
    assert result["virtual"]
    assert 0.7 < result["true_fraction"] <= 1
    assert result["chosen"]
    assert result["gentlest"]
    assert result["minutes"] < 8
    assert result["text"] == result["free_use"][0]["text"] == "HELLO"
    assert "virtual" in (tmp_path / "demo/report.html").read_text(encoding="utf-8")

    session = load_session(tmp_path / "demo")
    course = session.course
    shown = [t.shown for block in course.phase("search") for t in course.trials[block.block]]
    assert 170 < shown[-1].end_s - shown[0].start_s <= 180.5
    rests = [rest.rested for rest in course.rests if rest.purpose == "rest"]
    assert max(after.start_s - before.end_s for before, after in pairwise(rests)) <= 60.5
    # A proposal that no rest follows was worked out while the block before it was shown.
    unrested = [a for a, b in pairwise(session.events) if not isinstance(b, Rest)]
    assert {step.ahead for step in unrested if isinstance(step, Proposal)} == {True}
    assert recompute(session).differences == []


def test_the_demo_repeats_exactly_for_a_seed_and_never_overwrites(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (cli("demo", "--blocks", 1, "--seed", 3, "--json").json for _ in range(2))
    assert first["session"] != second["session"]
    assert [block["trials_used"] for block in first["blocks"]] == [8]
    for key in ("blocks", "confirmation", "calibration", "free_use", "true_fraction"):
        assert first[key] == second[key]
    assert "nothing is overwritten" in cli("demo", "--out", first["session"]).err


@pytest.mark.parametrize(
    ("keys", "text"),
    [(["⌫", "1", "2"], "12"), (["yes", "thank you", "no"], "yesthank youno"), ([*"ohle"], "hello")],
)
def test_the_demo_spells_on_a_studys_own_keys(cli, tmp_path, keys, text):
    factors = {"frequency_hz": {"fixed": 15}, "colour": {"fixed": 255}}
    study = write_study(tmp_path, use={"speller_keys": keys}, factors=factors)
    assert cli("demo", "--study", study, "--strength", 5, "--json").json["text"] == text
