from bci_online.recordings.targets import load_targets
from bci_online.recordings.xdf_writer import marker_header
from tests.recordings.made import write_xdf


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
