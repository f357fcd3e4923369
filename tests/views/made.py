"""Entries of a made-up log, for tests of the views that need no session."""

from bci_online.session import events
from bci_online.session.config.study_file import demo_study
from bci_online.simulation.devices import DISPLAY
from bci_online.streams.signal import SignalInfo
from calibration import Estimate

STUDY = demo_study(None, window=False).study
START = {"frequency_hz": 15, "colour": 255, "size_deg": 5, "spacing_deg": 5, "shape": "circle"}
BEST, GENTLE = START | {"frequency_hz": 20}, START | {"frequency_hz": 22}


def part():
    return events.Part(
        file="streams-1.xdf",
        shift_s=0,
        signal=SignalInfo("EEG", 250, ("Oz",), ("eeg",), 1.0),
        display=DISPLAY,
        virtual=True,
        exposure_s=0,
        versions={},
    )


def note(kind, text="", block=None, interface=None):
    return events.Note(kind=kind, text=text, time_s=0, block=block, interface=interface)


def proposal(known, interface=BEST, **more):
    estimate = Estimate(known, known - 1, known + 1)
    fields = {"stop": None, "best": BEST, "estimate": estimate, "start": START}
    return events.Proposal(interface=interface, known=known, **fields | more)


def block(number, trials=1, flags=()):
    """A search block's trials, of 3 s each, and its result. Its score is its number from 1."""
    same = {"block": number, "phase": "search", "arm": None, "interface": START}
    for index in range(number * trials, (number + 1) * trials):
        times = {"start_s": 3 * index, "onset_s": 3 * index + 1, "end_s": 3 * index + 3}
        absent = {"baseline_s": None, "answered_s": None, "cut": None}
        shown = events.Shown(
            **times, **absent, samples=0, exposure_s=2 * index + 2, flicker_s=2, dropped_frames=0
        )
        answer = {"cue": 0, "decision": 0, "probabilities": [], "window_s": 2, "cue_hz": 15}
        yield events.Trial(
            **same, **answer, shown=shown, display_delay_s=0, planned=trials, flags=flags, usable=1
        )
    yield events.Block(**same, trials_used=trials, score=number + 1, accuracy=1)


def search(blocks, trials=1):
    for number in range(blocks):
        yield from block(number, trials)
        yield proposal(number + 1)
