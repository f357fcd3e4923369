"""Real LSL outlets that misbehave as amplifiers do."""

import threading
import time
import uuid

import numpy as np

from bci_online.streams.network import local_clock, lsl

LABELS = ("O1", "Oz", "O2", "Cz")


def noise(times_s, channels):
    return np.random.default_rng(int(times_s[0] * 1e3)).normal(0, 10, (len(times_s), channels))


class Amplifier:
    """Streams in real time. While ``muted`` its samples are lost.

    ``signal`` and ``stamp`` turn the true times of a packet into its samples and timestamps.
    """

    def __init__(
        self,
        name=None,
        *,
        kind="EEG",
        labels=LABELS,
        unit="microvolts",
        rate_hz=250.0,
        stated_hz=None,
        packet_s=0.02,
        source_id=None,
        signal=noise,
        stamp=lambda times_s: times_s,
    ):
        self.name, self.muted, self.sent = name or uuid.uuid4().hex[:8], False, []
        self._rate_hz, self._packet_s, self._channels = rate_hz, packet_s, len(labels)
        self._signal, self._stamp = signal, stamp
        stated_hz = rate_hz if stated_hz is None else stated_hz
        self._info = lsl().StreamInfo(
            self.name, kind, len(labels), stated_hz, "float32", source_id or self.name
        )
        channels = self._info.desc().append_child("channels")
        for label in labels:
            channel = channels.append_child("channel")
            channel.append_child_value("label", label).append_child_value("unit", unit)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._outlet = lsl().StreamOutlet(self._info)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        time.sleep(0.1)
        del self._outlet

    def _run(self):
        zero_s, count = local_clock(), 0
        while not self._stop.wait(self._packet_s):
            due = int((local_clock() - zero_s) * self._rate_hz)
            times_s, count = zero_s + np.arange(count, due) / self._rate_hz, due
            if len(times_s) and not self.muted:
                samples = self._signal(times_s, self._channels).astype(np.float32)
                self._outlet.push_chunk(samples, self._stamp(times_s).tolist())
                self.sent.append((samples, times_s))


def in_unix_time(times_s):
    return times_s + (time.time() - local_clock())


def bunched(times_s):
    """Each sample is stamped as it is pushed, not when it was taken."""
    return times_s[-1] + 1e-5 * np.arange(len(times_s))
