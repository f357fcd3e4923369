from bci_online.session.folder import load_session
from bci_online.session.runner import replay


def test_the_demo_runs_15_blocks_spells_and_replays(cli, tmp_path):
    result = cli("demo", "--out", tmp_path / "demo", "--json").json
    assert len(result["blocks"]) == 15
    assert {"interface", "score", "accuracy"} <= set(result["blocks"][0])
    assert result["virtual"]
    assert 0.7 < result["true_fraction"] <= 1
    assert result["free_use"][0]["text"] == "HELLO"
    assert "virtual" in (tmp_path / "demo/report.html").read_text(encoding="utf-8")
    assert replay(load_session(tmp_path / "demo")).differences == []


def test_the_demo_repeats_exactly_for_a_seed_and_never_overwrites(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (cli("demo", "--blocks", 1, "--seed", 3, "--json").json for _ in range(2))
    assert first["session"] != second["session"]
    for key in ("blocks", "confirmation", "calibration", "free_use", "true_fraction"):
        assert first[key] == second[key]
    assert "nothing is overwritten" in cli("demo", "--out", first["session"]).err
