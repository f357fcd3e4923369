"""The published decoders on the same windows and folds as ours."""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import signal

from bci_online.arrays import FloatArray, IntArray
from bci_online.decoding.online.cues import flicker_of
from bci_online.decoding.online.front_end import decoded_columns
from bci_online.recordings.targets import load_targets
from benchmarks.decoder.peers import Peer
from benchmarks.decoder.protocols import Fold, Row, first_of_each, folds, recording

_LEAD_S = 1.0  # before a window, for the filters to settle
_RIEMANN = [
    {"name": "riemann", "half_width_hz": half_hz, "harmonics": harmonics, "tangent": tangent}
    for half_hz, (harmonics, tangent) in product((1, 2), ((1, False), (1, True), (2, True)))
]
_RECONVOLUTION = [{"name": "rcca", "taps": taps} for taps in (1, 4, 10)]


def contenders(row: Row) -> list[dict[str, Any]]:
    """The decoders and settings that can do this row's task."""
    if row.dataset == "openvep":
        names = ["ms-cca + ms-etrca", *["tdca", "etrca"] * (row.per_target != 1)]
        return [{"name": name} for name in names] + _RECONVOLUTION
    free = [] if row.rest else [{"name": "cca"}, {"name": "fbcca"}]
    return free if row.per_target == 0 else free + _RIEMANN


def best(peer: Peer, row: Row) -> tuple[str, float]:
    """The best peer's accuracy. It is chosen on the test data, which favours it."""
    scores = [(one["name"], accuracy(peer, row, one)) for one in contenders(row)]
    return max(scores, key=lambda score: score[1])


def accuracy(peer: Peer, row: Row, contender: dict[str, Any]) -> float:
    """Over every fold's windows."""
    right = []
    for fold in folds(row.dataset):
        fit(peer, fold, row, contender)
        trials, labels = windows(fold, fold.tested, row)
        right += list(peer.predict(trials).labels == labels)
    return float(np.mean(right))


def fit(peer: Peer, fold: Fold, row: Row, contender: dict[str, Any]) -> float:
    """Calibrate a peer as ours is calibrated. Returns the seconds taken."""
    each = [windows(fold, path, row) for path in fold.others]
    trials, labels = (np.concatenate(parts) for parts in zip(*each, strict=True))
    kept = (
        [0]
        if contender["name"] in ("cca", "fbcca")
        else first_of_each(list(labels), row.per_target)
    )
    rate_hz, targets = recording(fold.tested).info.rate_hz, fold.targets
    return peer.fit(
        trials=trials[kept],
        labels=labels[kept],
        flicker=flicker_of(targets),
        rate_hz=rate_hz,
        mains_hz=targets.mains_hz or 50,
        lead=round(_LEAD_S * rate_hz),
        start_s=targets.start_s,
        refresh_hz=targets.refresh_hz,
        **contender,
    )


def windows(fold: Fold, path: Path, row: Row) -> tuple[FloatArray, IntArray]:
    """(windows, channels, lead + samples) in µV, and their labels."""
    source, targets, (eeg, times_s) = recording(path), fold.targets, _samples(path)
    rate_hz, trials, labels = source.info.rate_hz, [], []
    lead, length = round(_LEAD_S * rate_hz), round(row.window_s * rate_hz)
    eeg = np.pad(eeg, ((lead, 0), (0, 0)), "edge")
    for marker, offset_s in product(source.markers, fold.offsets_s(row.window_s)):
        start = np.abs(times_s - marker.time_s).argmin()
        start += round((targets.start_s + offset_s) * rate_hz)
        if (row.rest or marker.text != targets.rest_marker) and start + length <= len(times_s):
            trials.append(eeg[start : start + lead + length].T)
            labels.append(targets.markers.index(marker.text))
    return np.array(trials), np.array(labels)


@cache
def _samples(path: Path) -> tuple[FloatArray, FloatArray]:
    """The whole run cleaned with zero phase, as offline studies do. It looks a little ahead."""
    source = recording(path)
    eeg = np.vstack([chunk.samples for chunk in source.blocks()])[:, decoded_columns(source.info)]
    times_s = np.concatenate([chunk.times_s for chunk in source.blocks()])
    rate_hz, mains_hz = source.info.rate_hz, load_targets(path.with_name("targets.toml")).mains_hz
    notches = [signal.tf2sos(*signal.iirnotch(k * (mains_hz or 50), 15, rate_hz)) for k in (1, 2)]
    sections = np.vstack([*notches, signal.butter(4, [5, 90], "band", fs=rate_hz, output="sos")])
    return signal.sosfiltfilt(sections, eeg, axis=0) * (
        source.info.microvolts_per_unit or 1
    ), times_s
