"""From a window's last sample leaving the outlet to the decision arriving over LSL.

`decode --stream` stands beside MNE-LSL's StreamLSL feeding SSVEPAnalysisToolbox. Both get the same
simulated trials, and the same channels to decode. Only a window's last packets come at their real
pace, so that the run is short.
"""

import contextlib
import json
import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.online.front_end import decoded_columns
from bci_online.session.protocol.trial_decoder import flicker_of
from bci_online.streams.discovery import find_one
from bci_online.streams.inlet import Inlet
from bci_online.streams.network import local_clock
from bci_online.streams.outlets import DECISIONS_NAME, MarkerOutlet, SignalOutlet, markers_name
from bci_online.streams.signal import Chunk
from benchmarks.decoder.peers import Peer
from benchmarks.lab import running, wait_for
from benchmarks.trials import MAINS_HZ, START_S, WINDOW_S, Trials

TIMED, WARM_UP, _PACED = 150, 5, 3
_PACKET_S, _SETTLE_S, _PATIENCE_S = 0.02, 0.03, 20.0


def table() -> Iterator[str]:
    yield "| EEG | Targets | Peer | Peer, median / 99th percentile, ms | Ours | Ratio |"
    yield "|---|---|---|---|---|---|"
    for channels, rate_hz in ((8, 250), (64, 1000)):
        for count in (4, 40):
            for peer in ("fbcca", "tdca"):
                trials = Trials(channels, rate_hz, count)
                theirs, ours = (
                    1000 * np.percentile(_delays_s(trials, system(trials, peer)), [50, 99])
                    for system in (_theirs, _ours)
                )
                yield (
                    f"| {channels} at {rate_hz} Hz | {count} | {peer.upper()} "
                    f"| {theirs[0]:.1f} / {theirs[1]:.1f} | {ours[0]:.1f} / {ours[1]:.1f} "
                    f"| {ours[0] / theirs[0]:.2f} / {ours[1] / theirs[1]:.2f} |"
                )


def _delays_s(trials: Trials, system: contextlib.AbstractContextManager[None]) -> FloatArray:
    info, delays_s = trials.info, []
    with (
        MarkerOutlet(markers_name(info.name)) as markers,
        SignalOutlet(info, number_format="float32") as eeg,
        system,
    ):
        wait_for(lambda: eeg.has_reader and markers.has_reader, 600)
        decisions = Inlet(
            find_one(
                lambda streams: [s for s in streams if s.name == DECISIONS_NAME],
                "decisions",
                wait_s=60,
                notify=lambda _: None,
                remedy="",
            )
        )
        decisions.subscribe()
        zero_s = local_clock()
        for marker, chunk in trials.draw(WARM_UP + TIMED):
            end = np.searchsorted(chunk.times_s, marker.time_s + START_S + WINDOW_S + 0.004)
            cuts = end - round(_PACKET_S * info.rate_hz) * np.arange(_PACED, -1, -1)
            early, *packets, after = map(
                Chunk, np.split(chunk.samples, cuts), np.split(chunk.times_s + zero_s, cuts)
            )
            markers(marker.text, zero_s + marker.time_s)
            eeg.send(early)
            time.sleep(_SETTLE_S)
            for packet in packets:
                time.sleep(_PACKET_S)
                sent_s = local_clock()
                eeg.send(packet)
            (decision,) = decisions.pull_markers(60)
            delays_s.append(local_clock() - sent_s - json.loads(decision.text).get("pipe_s", 0))
            eeg.send(after)
            if sum(delays_s[WARM_UP:]) > _PATIENCE_S:
                break
    return np.array(delays_s[WARM_UP:])


@contextlib.contextmanager
def _ours(trials: Trials, peer: str) -> Iterator[None]:
    """Calibrated beside TDCA, and not beside FBCCA."""
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--targets", trials.write_targets(Path(scratch, "targets.toml"))]
        if peer == "tdca":
            recording = trials.write(Path(scratch, "calibration.xdf"), _calibration_trials(trials))
            with running("train", recording, *options, "--out", Path(scratch, "m.npz")) as train:
                train.communicate()
            options += ["--model", Path(scratch, "m.npz")]
        with running("decode", "--stream", trials.info.name, *options):
            yield


@contextlib.contextmanager
def _theirs(trials: Trials, peer: str) -> Iterator[None]:
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(trials, peer))
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def _calibration_trials(trials: Trials) -> int:
    return max(16, 2 * trials.targets)


def _serve(trials: Trials, name: str) -> None:
    """The peer's loop. Its decoder needs another NumPy, and the pipe to that is not counted."""
    from mne_lsl.stream import StreamLSL

    from bci_online.streams.network import lsl

    info, columns = trials.info, decoded_columns(trials.info)
    length = round(WINDOW_S * info.rate_hz)
    examples, labels = [], []
    for marker, chunk in trials.draw(_calibration_trials(trials)):
        first = np.searchsorted(chunk.times_s, marker.time_s + START_S)
        examples.append(chunk.samples[first : first + length, columns].T)
        labels.append(int(marker.text))
    flicker = flicker_of(trials.scene, 60)
    with Peer() as peer, MarkerOutlet(DECISIONS_NAME) as out:
        peer.fit(name, np.array(examples), labels, flicker, rate_hz=info.rate_hz, mains_hz=MAINS_HZ)
        stream = StreamLSL(2, name=info.name).connect(timeout=30).pick(columns)
        markers = lsl().StreamInlet(lsl().resolve_byprop("name", markers_name(info.name))[0])
        while True:
            stop_s = markers.pull_sample()[1] + START_S + WINDOW_S - 0.5 / info.rate_hz
            while not stream.n_new_samples or (got := stream.get_data(1.1))[1][-1] < stop_s:
                time.sleep(0.0002)
            stop = np.searchsorted(got[1], stop_s)
            asked_s = time.perf_counter()
            reply = peer.predict(got[0][None, :, stop - length : stop].astype(float))
            pipe_s = time.perf_counter() - asked_s - reply.seconds
            out(json.dumps({"target": int(reply.labels[0]), "pipe_s": pipe_s}))
