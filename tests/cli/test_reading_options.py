"""Every command that reads a recording takes the same options for it."""

import numpy as np
import pytest

from tests.decoding.eeg import TARGETS_TOML, take

TYPED = "--rate", 250, "--channels", "1-3", "--marker-column", 5, "--unit", "uV"
KEPT = 'rate_hz = 250\nchannels = "1-3"\nmarker_column = 5\nunit = "uV"\n'


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """Two tables without a header, times or a unit."""
    monkeypatch.chdir(tmp_path)
    for seed in (1, 2):
        source = take(seed, channels=4, rounds=2)
        codes = np.zeros(len(source.samples))
        for marker in source.markers:
            codes[round(250 * marker.time_s)] = "-abc".index(marker.text)
        np.savetxt(f"{seed}.csv", np.c_[source.samples, codes], "%.2f", ",")
    targets = TARGETS_TOML.replace('"a"', "1").replace('"b"', "2").replace('"c"', "3")
    (tmp_path / "plain.toml").write_text(targets)
    (tmp_path / "kept.toml").write_text(KEPT + targets)
    (tmp_path / "labels.csv").write_text("file,label,group\n1.csv,calm,a\n2.csv,busy,a\n")


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    "command",
    [
        "decode 1.csv --decoder cca",
        "score 1.csv --objective snr",
        "train 1.csv --decoder etrca --out new",
        "evaluate 1.csv 2.csv --decoder cca",
        "state features 1.csv --out new",
        "state train labels.csv --classifier knn --out new",
    ],
)
def test_typed_options_and_a_targets_files_give_the_same(cli, tmp_path, command):
    run = *command.split(), "--json", "--targets"
    assert "--rate" in cli(*run, "plain.toml").err
    typed = cli(*run, "plain.toml", *TYPED).json
    (tmp_path / "new").unlink(missing_ok=True)
    assert cli(*run, "kept.toml").json == typed


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("demo --borrow 1.csv --targets kept.toml --channels 9", '--channels names "9"'),
        ("simulate --borrow 1.csv --targets kept.toml --channels Oz", '--channels names "Oz"'),
        ("state caps labels.csv --targets kept.toml --channels 9", '--channels names "9"'),
        ("decode 1.csv 2.csv --targets kept.toml --marker-file log.csv", "Write {stem}"),
        ("decode --stream amp --targets plain.toml --rate 250", "--rate is for reading"),
        ("demo --unit uV", "--unit is for reading"),
        ("simulate --channels 0", "from 1 to 256"),
    ],
)
def test_an_option_is_used_or_refused(cli, command, message):
    assert message in cli(*command.split()).err
