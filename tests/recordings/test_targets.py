import pytest

from bci_online.errors import UserError
from bci_online.recordings.draft import draft_targets
from bci_online.recordings.reader import read
from bci_online.recordings.targets import TargetsFile, load_targets
from bci_online.streams.signal import Marker
from bci_online.tomlfile import parse_toml


def targets(*markers):
    rows = ", ".join(f"{{ marker = {marker}, frequency_hz = 10 }}" for marker in markers)
    return parse_toml(f"stop_s = 4\ntargets = [{rows}]", TargetsFile, "t.toml")


@pytest.mark.parametrize(
    ("marker", "text", "matches"),
    [
        ('"13Hz"', " 13 hz", True),
        ('"13Hz"', "Comment/13Hz", True),
        ("2", "2.0", True),
        ("2", "12", False),
        ("2", "Stimulus/S  2", True),
        ("2", "Response/R  2", False),
        ("128", "128@1574241", True),
        ('"left"', "cue | left", True),
        ('"left"', '{"label": "left", "trial": 3}', True),
        ("2", '{"trial": 2}', False),
        ("{ cue = { hz = 10 } }", '{"cue": {"hz": 10.0, "n": 1}, "id": 4}', True),
        ("{ cue = { hz = 10 } }", '{"cue": {"hz": 12.0}}', False),
    ],
)
def test_matching(marker, text, matches):
    file = targets(marker)
    assert file.match(text) == (file.markers[0] if matches else None)


def test_ambiguous_and_repeated_markers_are_refused():
    with pytest.raises(UserError, match="matches both"):
        targets("{ a = 1 }", "{ b = 2 }").match('{"a": 1, "b": 2}')
    with pytest.raises(UserError, match="used 2 times"):
        targets("1", '"1"')


def test_no_match_shows_the_recordings_markers():
    assert "2 × go\n  1 × stop" in str(targets("1").no_match_error(["stop", "go", "go"]))


def test_a_draft_of_json_markers_matches_them():
    texts = [f'{{"event": "on", "n": {n}, "freq": {10 + n % 2}}}' for n in range(4)]
    markers = [Marker(6.0 * n, text) for n, text in enumerate([*texts, 'it\'s "odd"\n'])]
    drafted = parse_toml(draft_targets(markers), TargetsFile, "draft")
    frequencies = {target.marker: target.frequency_hz for target in drafted.targets}
    assert [frequencies[drafted.match(text)] for text in texts] == [10, 11, 10, 11]


@pytest.mark.parametrize("file", ["kalunga/s01_run1_raw.fif", "openvep/white_run1_raw.fif"])
def test_a_draft_finds_the_public_targets(data, file):
    drafted = parse_toml(draft_targets(read(data / file).markers), TargetsFile, "draft")
    true = load_targets((data / file).with_name("targets.toml"))
    found, wanted = ({(t.marker, t.frequency_hz) for t in f.targets} for f in (drafted, true))
    assert (found, drafted.rest_marker) == (wanted, true.rest_marker)
