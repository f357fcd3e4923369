"""Markers against EEG from an amplifier whose clock is offset and drifts. Simulated.

Packets of 20 ms take 0.2 ms plus an exponential 2 ms to arrive. LSL's clock correction is up to
2 s old and has 0.1 ms of noise. The samples go through the reader's clock code and ring buffer.
"""

import numpy as np

from bci_online.streams.ring import RingBuffer
from bci_online.streams.sync import ClockSync

DRIFT, OFFSET_S, UNIX_S = 100e-6, 4321.0, 1.8e9


def worst_error_s(rate_hz: float, seconds: float, *, foreign: bool) -> float:
    """The farthest that the sample picked for a marker was from it. ``foreign`` is Unix time."""
    random, sync, ring = np.random.default_rng(0), ClockSync(watch=True), RingBuffer(0, rate_hz, 5)
    packet, step_s = round(0.02 * rate_hz), 1 / (rate_hz * (1 + DRIFT))
    marker_s, worst_s = 10.0, 0.0
    for first in range(0, round(seconds * rate_hz), packet):
        true_s = (first + np.arange(packet)) * step_s
        stamps_s = true_s * (1 + DRIFT) + OFFSET_S + UNIX_S * foreign
        now_s = true_s[-1] + 0.0002 + random.exponential(0.002)
        if sync.due(now_s, stamps_s[0], stamps_s[-1]):
            measured_at_s = now_s - random.uniform(0, 2)
            sync.update(now_s, -OFFSET_S - DRIFT * measured_at_s + random.normal(0, 1e-4))
        ring.append(np.empty((packet, 0)), stamps_s + sync.offset_s)
        if (index := ring.index_at(marker_s)) is not None:
            worst_s = max(worst_s, abs(index * step_s - marker_s))
            marker_s += random.uniform(4, 8)
    return worst_s


if __name__ == "__main__":
    print("| Rate | Stamped in | Worst error in an hour, samples |\n|---|---|---|")
    for rate_hz in (250.0, 1000.0):
        for foreign in (False, True):
            error = worst_error_s(rate_hz, 3600, foreign=foreign) * rate_hz
            clock = "Unix time" if foreign else "the sender's LSL clock"
            print(f"| {rate_hz:g} Hz | {clock} | {error:.2f} |")
