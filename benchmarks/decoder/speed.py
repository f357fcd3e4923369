"""How long deciding and calibrating take: python -m benchmarks.decoder.speed."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from bci_online.decoding.evaluation.offline import Task, decode
from bci_online.decoding.from_mne import eeg_info
from bci_online.decoding.online.cues import flicker_of
from bci_online.streams.signal import Chunk, Marker
from benchmarks.decoder import theirs
from benchmarks.decoder.peers import Peer
from benchmarks.decoder.protocols import Fold, Row, folds, print_table, recording

_ROW = Row("openvep", 1, 8)
_CHUNK = 10  # samples


def _ours(fold: Fold) -> tuple[float, list[float], list[float]]:
    """The time to calibrate; and per decision, the time after its last sample and in all."""
    model, source, targets = fold.model(_ROW.per_target), recording(fold.tested), fold.targets
    start_s = time.perf_counter()
    decoder = Task(targets, model=model, window_s=_ROW.window_s).decoder_for(source)
    calibrating_s, flicker = time.perf_counter() - start_s, flicker_of(targets)
    eeg = [chunk for chunk in source.feed() if isinstance(chunk, Chunk)]
    samples, times_s = np.vstack([c.samples for c in eeg]), np.hstack([c.times_s for c in eeg])
    at, last_s, all_s = 0, [], []
    for marker in source.markers:
        decision, begun_s = None, time.perf_counter()
        stop = (
            int(np.searchsorted(times_s, marker.time_s + targets.start_s + _ROW.window_s)) - _CHUNK
        )
        while not decision:
            start_s, stop = time.perf_counter(), max(stop, at + 2 * _CHUNK)
            decoder.push(Chunk(samples[at:stop], times_s[at:stop]))
            at, decision = stop, decoder.decide(marker.time_s, flicker)
        last_s.append(time.perf_counter() - start_s)
        decoder.note_flicker(marker.time_s, targets.stop_s, flicker)
        all_s.append(time.perf_counter() - begun_s)
    return calibrating_s, last_s, all_s


def decisions() -> Iterator[list[str]]:
    """32 targets, 8 channels at 250 Hz, 1 s windows and 256 calibration trials."""
    fold = next(folds(_ROW.dataset))
    yield ["32 targets, 1 s window", "Calibrating, s", "One decision, ms"]
    calibrating_s, last_s, all_s = _ours(fold)
    yield ["Ours, from the last sample", f"{calibrating_s:.2f}", f"{1e3 * np.median(last_s):.2f}"]
    yield ["Ours, with all done while waiting", "", f"{1e3 * np.median(all_s):.2f}"]
    trials = theirs.windows(fold, fold.tested, _ROW)[0][:30]
    with Peer() as peer:
        theirs.fit(peer, fold, _ROW, {"name": "cca"})  # so that no import is timed
        for name in ("tdca", "etrca", "fbcca"):
            fitting_s = theirs.fit(peer, fold, _ROW, {"name": name})
            each_s = np.median([peer.predict(trial[None]).seconds for trial in trials])
            yield [f"SSVEPAnalysisToolbox {name}", f"{fitting_s:.2f}", f"{1e3 * each_s:.2f}"]


class _Noise:
    """64 unnamed channels at 1 kHz, with a marker every five seconds."""

    info = eeg_info(tuple(f"E{n}" for n in range(64)), 1000.0)

    def __init__(self, minutes: int, marker: str) -> None:
        self._minutes, self._marker = minutes, marker

    def feed(self) -> Iterator[Chunk | Marker]:
        noise = np.random.default_rng(0).normal(size=(6000, 64))
        for trial in range(12 * self._minutes):
            yield Marker(5 * trial + 1.0, self._marker)
            yield Chunk(noise[trial:][:5000], 5 * trial + np.arange(5000) / 1000)


def scaling() -> Iterator[list[str]]:
    """The cost of ``decode`` beyond reading the file."""
    yield ["64 channels at 1 kHz, 32 targets", "Time, s", "Peak memory, MB"]
    task = Task(next(folds(_ROW.dataset)).targets)
    for minutes in (15, 60):
        tracemalloc.start()
        start_s = time.perf_counter()
        list(decode(_Noise(minutes, task.answers[0]), task))
        seconds, peak = time.perf_counter() - start_s, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [f"Decoding {minutes} minutes, memory traced", f"{seconds:.1f}", f"{peak / 1e6:.0f}"]


if __name__ == "__main__":
    with threadpool_limits(1):
        print_table(decisions())
        print_table(scaling())
