"""Simulated recordings with a known answer."""

import tomllib
from dataclasses import dataclass, replace
from functools import cache

import mne
import numpy as np

from bci_online.decoding.evaluation import offline
from bci_online.recordings.targets import TargetsFile
from bci_online.streams.signal import Chunk, Marker, SignalInfo
from tools.pretrain.synthetic import background_eeg

TARGETS_TOML = """
phase_locked = true
start_s = 0.14
stop_s = 1.64
mains_hz = 50
rest_marker = "rest"
targets = [
  { marker = "a", frequency_hz = 12, phase_deg = 0 },
  { marker = "b", frequency_hz = 13.5, phase_deg = 90 },
  { marker = "c", frequency_hz = 15, phase_deg = 180 },
]
"""
TARGETS = TargetsFile.model_validate(tomllib.loads(TARGETS_TOML))


@dataclass(frozen=True)
class Take:
    """A source whose markers come ``marker_lag_s`` after their samples."""

    info: SignalInfo
    samples: np.ndarray
    times_s: np.ndarray
    markers: tuple[Marker, ...]
    chunk: int = 500
    marker_lag_s: float = -2.0

    def feed(self):
        markers = list(self.markers)
        for at in range(0, len(self.samples), self.chunk):
            times_s = self.times_s[at : at + self.chunk]
            while markers and markers[0].time_s + self.marker_lag_s <= times_s[-1]:
                yield markers.pop(0)
            yield Chunk(self.samples[at : at + self.chunk], times_s)
        yield from markers

    def keeping(self, rows):
        return replace(self, samples=self.samples[rows], times_s=self.times_s[rows])

    def raw(self):
        info = mne.create_info(list(self.info.labels), self.info.rate_hz, "eeg")
        raw = mne.io.RawArray(1e-6 * self.samples.T, info, verbose=False)
        onsets, texts = zip(*((m.time_s, m.text) for m in self.markers), strict=True)
        return raw.set_annotations(mne.Annotations(onsets, 0, texts))


@cache
def take(seed, *, channels=6, rate_hz=250.0, rounds=4, gain=0.5, rest=False, targets=TARGETS):
    """One person, whatever the seed. At most eight channels respond, and they are the last."""
    rng = np.random.default_rng(seed)
    labels = np.tile(np.arange(len(targets.targets) + rest), rounds)
    rng.shuffle(labels)
    onsets_s = 8 + 2.5 * np.arange(len(labels))
    times_s = np.arange(round((onsets_s[-1] + 3) * rate_hz)) / rate_hz
    long = background_eeg(np.random.default_rng(3), 2 * len(times_s), channels, rate_hz)
    samples = 10 * long[rng.integers(len(times_s)) :][: len(times_s)] / long.std()
    pattern = np.r_[np.zeros(channels), [0.2, 1, -0.5, 0.8, 0.3, -0.6, 0.9, 1]][-channels:]
    for onset_s, label in zip(onsets_s, labels, strict=True):
        if label < len(targets.targets):
            target, since_s = targets.targets[label], times_s - onset_s - 0.12
            angle = 2 * np.pi * target.frequency_hz * since_s + np.radians(target.phase_deg)
            wave = (np.sin(angle) + 0.4 * np.sin(2 * angle)) * (since_s > 0) * (since_s < 1.6)
            samples += 4 * gain * np.outer(wave, pattern)
    names = tuple(f"E{number}" for number in range(channels))
    info = SignalInfo("simulated", rate_hz, names, ("eeg",) * channels, 1.0)
    markers = [
        Marker(t, targets.markers[k]) for t, k in zip(onsets_s.tolist(), labels, strict=True)
    ]
    return Take(info, samples, times_s, tuple(markers))


@cache
def model(name="dbn", targets=TARGETS, **how):
    source = take(100, targets=targets, **how)
    return offline.train([("first", offline.collect(source, targets))], targets, name)


def decisions(source, targets=TARGETS, **task):
    return list(offline.decode(source, offline.Task(targets, **task)))


def accuracy(source, targets=TARGETS, **task):
    return np.mean([trial.marker == trial.decision for trial in decisions(source, targets, **task)])
