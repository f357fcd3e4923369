"""Accuracy in 1 s with one to four channels and no calibration, beside CCA and FBCCA.

Each recording has one long trial per frequency. It is decoded as a stream, in the recorded order,
and as separate epochs in a shuffled order, where no window can gain from the one before it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.decoding import estimators
from bci_online.decoding.evaluation.offline import Task, decode
from bci_online.decoding.from_mne import eeg_info
from bci_online.jobs import each
from bci_online.recordings.targets import Target, TargetsFile
from bci_online.streams.signal import Chunk, Marker, SignalInfo
from benchmarks.search.people import data

_KINDS = {"dbn": estimators.EntropyDropDBN, "cca": estimators.CCA, "fbcca": estimators.FBCCA}
_GANGLION_HZ = 200.0
_LEAD_S = 0.5  # before an epoch's window, for the filter to settle
CHANNELS = {
    "kolodziej": {"O1, Oz, O2": (0, 1, 2), "O1, O2": (0, 2), "Oz": (1,)},
    "ganglion": {"4 channels": (0, 1, 2, 3), "the first two": (0, 1), "the first": (0,)},
}


@dataclass(frozen=True)
class Trials:
    """``eeg`` is (frequencies, channels, samples)."""

    eeg: FloatArray
    frequencies_hz: tuple[float, ...]
    rate_hz: float

    @property
    def info(self) -> SignalInfo:
        return eeg_info(tuple(f"E{n}" for n in range(self.eeg.shape[1])), self.rate_hz)

    @property
    def targets(self) -> TargetsFile:
        shown = (Target(marker=str(k), frequency_hz=hz) for k, hz in enumerate(self.frequencies_hz))
        return TargetsFile(phase_locked=False, start_s=0.0, stop_s=1.0, targets=tuple(shown))

    @property
    def seconds(self) -> range:
        """When in a trial each window starts."""
        return range(1, int(self.eeg.shape[2] / self.rate_hz))

    def feed(self) -> Iterator[Chunk | Marker]:
        """One trial after another, each starting at the level at which the last one ended."""
        level, n = np.zeros(self.eeg.shape[1]), self.eeg.shape[2]
        for k, trial in enumerate(self.eeg):
            samples = trial.T - trial[:, 0] + level
            level, times_s = samples[-1], (k * n + np.arange(n)) / self.rate_hz
            yield from (Marker(times_s[0] + second, str(k)) for second in self.seconds)
            yield Chunk(samples, times_s)

    def epochs(self) -> tuple[FloatArray, IntArray]:
        """Shuffled (epochs, channels, samples), and their targets."""
        starts = (np.array(self.seconds) - _LEAD_S) * self.rate_hz
        rows = starts.astype(int)[:, None] + np.arange(round((1 + _LEAD_S) * self.rate_hz))
        epochs = np.concatenate(self.eeg[:, :, rows].swapaxes(1, 2))
        order = np.random.default_rng(0).permutation(len(epochs))
        return epochs[order], order // len(starts)


def recordings(dataset: str, channels: Sequence[int]) -> list[Trials]:
    """Each recording of a set, on some of its channels."""
    with np.load(data("few_channels") / f"{dataset}.npz") as file:
        if dataset == "kolodziej":
            found = [(eeg, file["frequencies_hz"], float(file["rate_hz"])) for eeg in file["eeg"]]
        else:
            names = [name.removesuffix("_eeg") for name in file if name.endswith("_eeg")]
            found = [(file[f"{n}_eeg"], file[f"{n}_freq"], _GANGLION_HZ) for n in names]
    return [
        Trials(eeg[:, list(channels)].astype(float), tuple(map(float, hz)), rate_hz)
        for eeg, hz, rate_hz in found
    ]


def as_stream(trials: Trials, name: str) -> list[bool]:
    """Whether each window is decoded rightly by ``decode``."""
    return [one.decision == one.marker for one in decode(trials, Task(trials.targets, name))]


def as_epochs(trials: Trials, name: str) -> list[bool]:
    """The same by the scikit-learn classifier, which is given no label."""
    epochs, targets = trials.epochs()
    decoder = _KINDS[name](trials.targets, rate_hz=trials.rate_hz, tmin_s=-_LEAD_S)
    return list(decoder.fit(epochs).predict(epochs) == targets.astype(str))


def table(datasets: Sequence[str] = tuple(CHANNELS)) -> Iterator[list[str]]:
    """CCA and FBCCA are the project's, which equal SSVEPAnalysisToolbox's."""
    yield ["Accuracy in 1 s, %", "Ours", "CCA", "FBCCA", "Gain", "Gain on shuffled epochs"]
    for dataset in datasets:
        for title, channels in CHANNELS[dataset].items():
            own = recordings(dataset, channels)
            stream, epochs = (
                [100 * np.hstack([*each(partial(way, name=name), own)]).mean() for name in _KINDS]
                for way in (as_stream, as_epochs)
            )
            gains = (f"{ours - max(peers):+.1f}" for ours, *peers in (stream, epochs))
            yield [f"{dataset}, {title}", *(f"{right:.1f}" for right in stream), *gains]
