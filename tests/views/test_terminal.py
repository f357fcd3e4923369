"""What the terminal prints of a session and of a replay."""

import io
import re
from pathlib import Path

import pytest
from rich.console import Console

from bci_online.results.outcome import ADVICE
from bci_online.session.events import Calibration, Confirmation
from bci_online.session.log.folder import Session
from bci_online.views.replay import print_replay
from bci_online.views.terminal import Progress, print_result
from bci_online.views.words import interface_text
from calibration import Estimate
from tests.views.made import BEST, GENTLE, START, STUDY, block, note, proposal, search


def printed(show, *arguments):
    console = Console(file=io.StringIO(), markup=False, soft_wrap=True)
    show(console, *arguments)
    return console.file.getvalue()


def follow(console, entries, chatty=False):
    progress = Progress(console, chatty=chatty)
    progress.begin(STUDY)
    for entry in entries:
        progress.event(entry)
    progress.status("Rest")
    progress.outlook(125, 10)


def result_of(entries, damage=()):
    return printed(print_result, Session(Path(), STUDY, list(entries), damage))


def ending(response, chosen, gain=2.0):
    yield from search(3)
    yield proposal(3, stop="the budget is spent", gentlest=GENTLE)
    gain = Estimate(gain, gain - 1, gain + 1)
    yield Confirmation(response=response, gain=gain, accuracy_gain=None, chosen=chosen)
    accuracy = Estimate(0.5, 0.25, 0.75) if chosen else None
    yield Calibration(interface=chosen, accuracy=accuracy, trials=12, go=False)


def fields(text):
    return dict(re.findall(r"^([A-Z][a-z ]+): (.*)$", text, re.MULTILINE))


def bars(text):
    return re.findall(r"^ *([\d-]+) [█┃ ]+ ([\d.]+)$", text, re.MULTILINE)


def test_one_trial_blocks_share_lines_and_bars():
    lines = printed(follow, search(51)).splitlines()
    assert len(lines) == 5
    assert lines[1] == "Blocks 11-20: search, Whitened response 15.50 on average, 10 of 10 right"
    assert bars(result_of(search(51))) == [
        ("1-10", "5.50"),
        ("11-20", "15.50"),
        ("21-30", "25.50"),
        ("31-40", "35.50"),
        ("41-51", "46.00"),
    ]


def test_long_blocks_keep_the_numbers_of_the_log_after_a_repeat():
    def entries():
        yield from search(2, trials=4)
        yield note("repeat", block=1)
        yield from block(2, trials=4)
        yield proposal(2)

    text = printed(follow, entries(), True)
    assert re.findall(r"^(?:Repeat: )?Block \d", text, re.MULTILINE) == [
        *("Block 1", "Block 2", "Repeat: Block 2", "Block 3")
    ]
    assert f"Rest (10 s); at most 2:05 left. Next, block 4: {interface_text(BEST)}" in text
    assert bars(result_of(entries())) == [("1", "1.00"), ("3", "3.00")]


def test_progress_leaves_out_earlier_runs():
    earlier = [entry.model_copy(update={"at": entry.at.replace(year=2020)}) for entry in search(20)]
    assert printed(follow, earlier) == ""


def test_the_result_names_the_recommended_gentlest_and_chosen_and_what_is_missing():
    found = fields(result_of(ending("shown", BEST), ["streams-1.xdf is missing."]))
    assert found["Recommended"] == interface_text(BEST)
    assert found["Gentlest"] == interface_text(GENTLE)
    assert "+2 (+1 to +3) on fresh trials" in found["Compared"]
    assert found["Chosen"] == f"the recommended interface, {interface_text(BEST)}"
    assert found["Decoder"].startswith("no-go, with 50% right in 12 trials")
    assert found["Time"].startswith("0.1 minutes")
    assert found["Missing"] == "streams-1.xdf is missing."


def test_a_kept_start_does_not_get_the_gain_of_the_rejected_interface():
    found = fields(result_of(ending("shown", START, gain=-2.0)))
    assert found["Chosen"] == f"the starting interface, {interface_text(START)}"
    assert re.match(r"the recommended interface minus .* -2 \(-3 to -1\)", found["Rejected"])
    assert "Compared" not in found


@pytest.mark.parametrize(
    ("response", "chosen", "more"),
    [("none", None, []), ("leak", None, []), ("unclear", START, ["Chosen", "Decoder"])],
)
def test_without_a_response_there_is_advice_and_no_recommendation_or_gain(response, chosen, more):
    found = fields(result_of(ending(response, chosen)))
    assert list(found) == ["Advice", *more, "Time"]
    assert found["Advice"] == ADVICE[response]


@pytest.mark.parametrize(
    ("cause", "words"),
    [("version", "another version"), ("processor", "another processor"), ("damage", "is missing")],
)
@pytest.mark.parametrize("real", [0, 1])
def test_a_replay_tells_explained_differences_from_real_ones(cause, words, real):
    counts = {"decisions": 8, "scores": 4, "proposals": 5}
    outcome = {"accuracy": 1, "recommended": BEST}
    result = {
        **counts,
        **dict.fromkeys(("virtual", "rescored"), False),
        **dict.fromkeys(("logged", "replayed"), outcome),
        "mismatches": real,
        "explained": {"version": 0, "processor": 0, "damage": 0, cause: 3},
        "missing": ["Line 7 is damaged."],
        "not_run": [],
        "changed": counts,
        "first_mismatches": [{"event": "block", "block": 1, "fields": ["score"]}] * real,
    }
    text = printed(print_replay, result)
    assert re.search(f"^3 steps differ because .*{words}", text, re.MULTILINE)
    assert "Missing: Line 7 is damaged." in text
    for claim in ("Not reproduced", "1 step differs for real", "block in block 2: score"):
        assert (claim in text) == bool(real)
    assert ("no mismatch" in text) != bool(real)
