"""Finding and reading real outlets."""

import threading
import time

import numpy as np
import pytest

from bci_online.errors import UserError
from bci_online.streams.clock import find_breaks, sample_times
from bci_online.streams.discovery import find_amplifier
from bci_online.streams.inlet import Inlet
from bci_online.streams.network import local_clock, lsl
from bci_online.streams.reader import Reader
from bci_online.streams.signal import Marker
from bci_online.streams.source import open_stream
from benchmarks.lab import wait_for
from tests.amplifiers import Amplifier, bunched, in_unix_time


def find(name=None, wait_s=10, notify=print):
    return find_amplifier(name, wait_s=wait_s, notify=notify, remedy="Name one.")


def reading(amplifier):
    return Reader(Inlet(find(amplifier.name)), live=True)


def drain(reader):
    chunks = list(iter(reader.take, None))
    return np.concatenate([c.samples for c in chunks]), np.concatenate([c.times_s for c in chunks])


def test_two_candidates_are_refused_with_both_listed_and_a_source_id_picks_one():
    with Amplifier("twin", source_id="left"), Amplifier("twin", source_id="right", rate_hz=500):
        with pytest.raises(UserError, match=r'250 Hz.*"left".*500 Hz.*"right".*Name one'):
            find()
        assert find("right").rate_hz == 500


def test_a_wait_says_what_it_is_for_and_ends():
    said = []
    with pytest.raises(UserError, match=r'Did not find the EEG stream "absent" in 1 s'):
        find("absent", 1, said.append)
    assert said == ['Waiting up to 1 s for the EEG stream "absent". Ctrl-C gives up.']


def test_an_amplifier_that_starts_late_and_is_typed_data_is_found():
    amplifier = Amplifier(kind="Data")
    starter = threading.Timer(1, amplifier.__enter__)
    starter.start()
    try:
        assert find().name == amplifier.name
    finally:
        starter.join()
        amplifier.__exit__()


@pytest.mark.parametrize(
    "faults",
    [{}, {"stamp": in_unix_time}, {"stamp": bunched, "packet_s": 0.1}],
    ids=["sound", "unix time", "bursts"],
)
def test_no_sample_is_lost_while_nobody_reads_and_each_gets_its_true_time(faults):
    with Amplifier(**faults) as amplifier, reading(amplifier) as reader:
        time.sleep(2.5)
        samples, stamps_s = drain(reader)
    sent, true_s = (np.concatenate(column) for column in zip(*amplifier.sent, strict=True))
    first = np.flatnonzero(sent[:, 0] == samples[0, 0])[0]
    assert len(samples) > 400
    assert np.array_equal(samples, sent[first : first + len(samples)])
    errors_s = sample_times(stamps_s, 250) - true_s[first : first + len(samples)]
    assert np.median(np.abs(errors_s)) < (0.05 if faults else 0.001)
    assert reader.sync.foreign == (faults.get("stamp") is in_unix_time)


def test_a_stream_that_dies_is_noticed_and_rejoined_with_its_gap_showing():
    with Amplifier() as amplifier:
        reader = reading(amplifier).__enter__()
        time.sleep(1)
    try:
        wait_for(lambda: reader.silent_s > 0.5)
        with Amplifier(amplifier.name):
            wait_for(lambda: reader.silent_s < 0.2)
            time.sleep(1)
            _, stamps_s = drain(reader)
        (gap,) = find_breaks(stamps_s, 250)
        assert stamps_s[gap] - stamps_s[gap - 1] > 0.5
        with (
            Amplifier(amplifier.name, labels=("O1", "Oz", "O2", "Pz")),
            pytest.raises(UserError, match="came back changed"),
        ):
            wait_for(lambda: reader.take(0.1) and False, 20)
    finally:
        reader.__exit__()


def test_markers_that_claim_a_rate_keep_their_times_beside_eeg_in_unix_time():
    events = lsl().StreamOutlet(lsl().StreamInfo("events", "Markers", 1, 100, "int32", "events"))
    with Amplifier(stamp=in_unix_time) as amplifier, open_stream(amplifier.name) as source:
        feed = source.feed()
        first = next(feed)
        zero_s = next(t[0] for samples, t in amplifier.sent if samples[0, 0] == first.samples[0, 0])
        times_s = local_clock() + np.array([0.0, 0.3])
        for code, time_s in enumerate(times_s):
            events.push_sample([code], time_s)
        markers = (item for item in feed if isinstance(item, Marker))
        got = [next(markers), next(markers)]
    assert [marker.text for marker in got] == ["0", "1"]
    assert [marker.time_s for marker in got] == pytest.approx(times_s - zero_s, abs=0.1)
    assert got[1].time_s - got[0].time_s == pytest.approx(0.3, abs=0.002)
