"""What the console makes of a log, without a browser."""

import numpy as np
import pytest

from bci_online.session.events import Closed, Entry, Use
from bci_online.session.operator import Controls, Offer
from bci_online.streams.signal import Chunk
from bci_online.views.console import Console
from bci_online.views.console.board import Board
from bci_online.views.words import interface_text
from tests.views.made import BEST, START, STUDY, block, note, part, proposal, search


class Watched:
    def __init__(self):
        self.controls, self.board = Controls(), Board()
        self.console = Console("", self.controls)
        self.console.begin(STUDY)
        self.view(part())

    def view(self, *items, now_s=0):
        for item in items:
            (self.console.event if isinstance(item, Entry) else self.console.chunk)(item)
        self.board.update(self.console.take(), now_s)
        return self.board.view(None, now_s)


@pytest.fixture
def watched():
    return Watched()


def eeg(start_s, end_s):
    times_s = np.arange(250 * start_s, 250 * end_s + 1) / 250
    return Chunk(np.random.default_rng(0).normal(size=(len(times_s), 1)), times_s)


def test_many_short_blocks_and_flags_do_not_bury_a_note(watched):
    flagged = (entry for number in range(20, 29) for entry in block(number, flags=["gap"]))
    log = watched.view(note("note", "new gel", 0), *search(20), *flagged)["log"]
    assert [line["kind"] for line in log] == ["note", "blocks 1-10", "blocks 11-20", "flagged"]
    assert log[-1]["text"] == "A trial in block 29: gap; 8 more before it"


def test_a_repeat_shifts_neither_a_block_nor_its_estimate(watched):
    view = watched.view(*search(2), note("repeat", block=1))
    assert (view["next"], view["pending"]) == (None, "The interface of block 2 again")
    view = watched.view(*block(2), *block(3), proposal(2, ahead=True))
    assert [(b["number"], b["discarded"], b["estimate"]) for b in view["blocks"]] == [
        (1, False, (1, 0, 2)),
        (2, True, None),
        (3, False, (2, 1, 3)),
        (4, False, None),
    ]
    assert view["last_block"] == STUDY.pace.search_blocks + 1
    assert view["next_title"] == "Next: block 5"


def test_only_an_interface_on_the_page_can_be_vetoed_and_only_once(watched):
    watched.controls.offer(Offer(("veto",), 0, BEST))
    watched.console.scene(STUDY.scene(START))
    assert "veto" not in watched.view()["offered"]
    assert watched.view(proposal(0))["veto"] == "next"
    view = watched.view(note("veto", interface=BEST))
    assert "veto" not in view["offered"]
    assert view["log"][-1]["text"].endswith(interface_text(BEST))


def test_a_rest_counts_down_by_the_eeg_and_a_pause_does_not_use_up_the_time_left(watched):
    watched.view(eeg(0, 1))
    watched.console.outlook(120, 10)
    views = [watched.view(eeg(1, 5)), watched.view(eeg(5, 15))]
    assert [(view["rest_s"], view["left"]) for view in views] == [(6, "1:56"), (0, "1:50")]


def test_free_use_shows_what_is_left_of_todays_flicker(watched):
    keys = {"speller": False, "labels": [*"abcd"], "changes": [], "copy_keys": []}
    view = watched.view(Use(interface=BEST, max_selections=None, allowance_s=900, **keys))
    assert (view["exposure"], view["exposure_share"]) == ("15:00 left today", 0.75)


def test_a_fault_and_the_end_are_shown_with_their_cause_unless_they_are_an_earlier_runs(watched):
    fault, closed = note("fault", "The EEG is flat"), Closed(exposure_s=0, reason="Stopped")
    earlier = [e.model_copy(update={"at": e.at.replace(year=2020)}) for e in (fault, closed)]
    assert not {"fault", "reason"} & set(watched.view(*earlier))
    assert watched.view(fault)["fault"] == "The EEG is flat"
    view = watched.view(note("back"), closed)
    assert (view["fault"], view["reason"]) == (None, "Stopped")


def test_old_eeg_and_a_silent_session_do_not_count_as_live(watched):
    views = [watched.view(eeg(0, 1)), watched.view(now_s=5), watched.board.view(None, 10)]
    assert [(view["stale_eeg"], view["stale"]) for view in views] == [
        (False, False),
        (True, False),
        (True, True),
    ]
