"""Events that stay on this machine."""

import contextlib
from dataclasses import replace

import pytest

from bci_online.streams.discovery import amplifiers, visible_streams
from bci_online.streams.inlet import StreamLostError
from bci_online.streams.local import LocalOutlet, carries, open_events
from bci_online.streams.signal import Marker


def drain(inlet, into):
    with contextlib.closing(inlet):
        while True:
            into += inlet.pull_markers(5)


def test_events_arrive_whole_and_a_reader_that_stalls_holds_nobody_up():
    long, heard, late = "你好\n" * 1000, [], []
    with LocalOutlet("keys") as outlet:
        (stream,) = [stream for stream in visible_streams() if carries(stream, "keys")]
        assert not stream.is_markers
        assert not amplifiers([stream], None)
        with pytest.raises(StreamLostError, match="speller_on_lsl"):
            open_events(replace(stream, host="elsewhere"))
        reader, stalled = open_events(stream), open_events(stream)
        assert reader.pull_markers() == []
        for count in range(1, 1001):
            outlet(long, count)
            while len(heard) < count:
                heard += reader.pull_markers(5)
        outlet("last", 1001)
    for inlet, into in ((reader, heard), (stalled, late)):
        with pytest.raises(StreamLostError, match="has ended"):
            drain(inlet, into)
    assert heard == [*(Marker(count, long) for count in range(1, 1001)), Marker(1001, "last")]
    assert late == heard[: len(late)]
    assert len(late) < 1000
