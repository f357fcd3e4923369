import numpy as np

from bci_online.recordings.targets import load_targets
from bci_online.recordings.xdf_writer import marker_header
from tests.recordings.made import header, noise, write_xdf


def test_json_lists_streams_and_markers(cli, data):
    result = cli("inspect", data / "kalunga" / "s01_run1_raw.fif", "--json").json
    assert result["markers"] == {"rest": 8, "13Hz": 8, "17Hz": 8, "21Hz": 8}
    (stream,) = result["streams"]
    assert (stream["type"], stream["channels"], stream["rate_hz"]) == ("EEG", 8, 256)


def test_an_ambiguous_file_is_shown_with_the_option_that_picks(cli, data):
    path = data / "xdf" / "starstim_two_headsets.xdf"
    assert '--eeg "LSLOutletHS1-EEG"' in cli("inspect", path).out
    result = cli("inspect", path, "--eeg", "LSLOutletHS2-EEG", "--json").json
    assert result["eeg"]["name"] == "LSLOutletHS2-EEG"


def test_a_draft_is_written_once(cli, data, tmp_path):
    command = "inspect", data / "kalunga" / "s01_run1_raw.fif", "--draft", tmp_path / "t.toml"
    assert cli(*command).status == 0
    assert load_targets(tmp_path / "t.toml").markers == ["13Hz", "17Hz", "21Hz", "rest"]
    assert "never overwritten" in cli(*command).err


def test_a_markers_text_stays_text(cli, tmp_path):
    path = write_xdf(tmp_path / "a.xdf", (marker_header("[red]m"), ["[/b]\x1b[2J"], [1.0]))
    out = cli("inspect", path).out
    assert "[red]m" in out
    assert "1 × [/b] [2J" in out


def test_options_for_reading_go_into_a_draft_and_come_back_from_it(cli, tmp_path):
    path, targets = tmp_path / "a.csv", tmp_path / "t.toml"
    path.write_text("a,b,port\n1,2,\n3,1,12Hz\n2,5,\n")
    assert "--rate" in cli("inspect", path).err
    assert "--rate cannot be" in cli("inspect", path, "--rate", "fast").err
    options = "--rate", 250, "--channels", "b", "--unit", "mV", "--marker-column", "port"
    typed = cli("inspect", path, *options, "--draft", targets, "--json").json
    assert (typed["eeg"]["kinds"], typed["markers"]) == (["other", "eeg"], {"12Hz": 1})
    assert cli("inspect", path, "--targets", targets, "--json").json == typed
    overridden = cli("inspect", path, "--targets", targets, "--rate", 500, "--json").json
    assert overridden["eeg"]["rate_hz"] == 500


def test_unnamed_channels_beside_a_counter_are_not_all_taken_for_eeg(cli, tmp_path):
    samples = np.c_[noise(500), noise(500, 2) / 1000, np.arange(500)]
    stream = header(labels=[""] * 7, unit=""), samples, np.arange(500) / 250
    path = write_xdf(tmp_path / "a.xdf", stream)
    assert "--channels ch1,ch2,ch3,ch4" in cli("inspect", path).out
    kinds = cli("inspect", path, "--channels", "1-4", "--json").json["eeg"]["kinds"]
    assert kinds == ["eeg"] * 4 + ["other"] * 3
