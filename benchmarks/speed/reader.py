"""The CPU that it takes to keep the last 30 s of a stream, each reader in a process of its own."""

import contextlib
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.streams.discovery import find_amplifier
from bci_online.streams.inlet import Inlet
from bci_online.streams.network import lsl
from bci_online.streams.reader import Reader
from bci_online.streams.ring import RingBuffer

_BUFFER_S, _TIMED_S, _PACKET_S, _POLL_S = 30, 6.0, 0.01, 0.05
_NAME = "Counter"
Reading = Iterator[tuple[Callable[[], None], Callable[[], FloatArray]]]
"""What to call every 50 ms, and what gives the first channel of all that has been read."""


def table() -> Iterator[str]:
    yield "| EEG | `StreamLSL`, % of a core | Bare pylsl | Ours | To `StreamLSL` | To bare | Lost |"
    yield "|---|---|---|---|---|---|---|"
    for channels, rate_hz in ((8, 250), (64, 1000), (256, 8000)):
        (mne, _), (bare, _), (ours, lost) = (
            _measure(reader, channels, rate_hz) for reader in (_mne_lsl, _bare, _ours)
        )
        yield (
            f"| {channels} at {rate_hz} Hz | {100 * mne:.1f} | {100 * bare:.2f} | {100 * ours:.2f} "
            f"| {ours / mne:.2f} | {ours / bare:.2f} | {lost} |"
        )


def _measure(reader: Callable, channels: int, rate_hz: int) -> tuple[float, int]:
    outlet = lsl().StreamOutlet(lsl().StreamInfo(_NAME, "EEG", channels, rate_hz, "float32", _NAME))
    samples = np.random.default_rng(0).normal(size=(rate_hz, channels)).astype(np.float32)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result, zero_s, sent = process.submit(_read, reader, channels, rate_hz), time.monotonic(), 0
        while not result.done():
            time.sleep(_PACKET_S)
            count = min(rate_hz, int((time.monotonic() - zero_s) * rate_hz) - sent)
            samples[:count, 0] = 1 + sent + np.arange(count)
            outlet.push_chunk(samples[:count])
            sent += count
        return result.result()


def _read(reader: Callable, channels: int, rate_hz: int) -> tuple[float, int]:
    with reader(channels, rate_hz) as (step, counted):
        for seconds in (1.0, _TIMED_S):
            start_s, used_s = time.monotonic(), time.process_time()
            while time.monotonic() < start_s + seconds:
                time.sleep(_POLL_S)
                step()
        share = (time.process_time() - used_s) / (time.monotonic() - start_s)
        return share, int(np.sum(np.diff(counted()) - 1))


@contextlib.contextmanager
def _ours(channels: int, rate_hz: int) -> Reading:
    ring = RingBuffer(channels, rate_hz, _BUFFER_S)
    inlet = Inlet(find_amplifier(_NAME, wait_s=30, notify=lambda _: None, remedy=""))
    with Reader(inlet, live=True) as reader:

        def step() -> None:
            while chunk := reader.take():
                ring.append(chunk.samples, chunk.times_s)

        yield step, lambda: ring.read(0, ring.count)[:, 0]


@contextlib.contextmanager
def _bare(channels: int, rate_hz: int) -> Reading:
    inlet = lsl().StreamInlet(lsl().resolve_byprop("name", _NAME)[0], max_buflen=_BUFFER_S)
    array, count = np.ones((_BUFFER_S * rate_hz, channels), np.float32), 0

    def step() -> None:
        nonlocal count
        count += len(inlet.pull_chunk(0.0, rate_hz, array[count:], as_numpy=True)[1])

    yield step, lambda: array[:count, 0]


@contextlib.contextmanager
def _mne_lsl(_channels: int, _rate_hz: int) -> Reading:
    import mne_lsl

    mne_lsl.set_log_level("ERROR")
    stream = mne_lsl.stream.StreamLSL(_BUFFER_S, name=_NAME).connect(timeout=30)
    yield lambda: None, lambda: stream.get_data(1.0)[0][0]
    stream.disconnect()
