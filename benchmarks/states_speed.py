"""Speed of the state features beside MNE's Welch route, and of training on a SEED-sized set.

    python -m benchmarks.states_speed

The signals are simulated: 62 channels at 200 Hz. MNE is given its quickest form, one call on the
continuous signal, and is spared the paper's filter in the first comparison.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import mne
import numpy as np

from bci_online.features.bands import BANDS_HZ, BandPower, differential_entropy
from bci_online.recordings.recording import Recording
from bci_online.states.dataset import Example
from bci_online.states.method import Method
from bci_online.states.names import Kind
from bci_online.states.seed import CHANNELS, RATE_HZ
from bci_online.states.training import Trainer
from bci_online.states.windows import Windows, all_windows
from bci_online.streams.channels import describe
from bci_online.streams.signal import Chunk


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def ours(samples: np.ndarray) -> np.ndarray:
    return differential_entropy(BandPower(RATE_HZ)(samples.reshape(-1, RATE_HZ, len(CHANNELS))))


def ours_with_rejection(samples: np.ndarray) -> np.ndarray:
    info = describe("simulated", RATE_HZ, CHANNELS, [], ["uV"])
    chunk = Chunk(samples, np.arange(len(samples)) / RATE_HZ)
    source = Recording(Path(), info, (), len(samples), 0.0, lambda: iter([chunk]))
    return differential_entropy(all_windows(source).power)


def welch(by_channel: np.ndarray, *, band_pass: bool) -> np.ndarray:
    if band_pass:
        by_channel = mne.filter.filter_data(by_channel, RATE_HZ, 0.3, 50, verbose="error")
    density, hz = mne.time_frequency.psd_array_welch(
        by_channel, RATE_HZ, 0, 51, 256, 0, RATE_HZ, window="hann", average=None, verbose="error"
    )
    bands = [(hz >= low - 0.5) & (hz < high + 0.5) for low, high in BANDS_HZ.values()]
    return differential_entropy(np.stack([density[:, b].sum(axis=1) * hz[1] for b in bands], -1))


def seed_sized() -> list[Example]:
    """Nine clips of three classes that overlap: 2,000 windows of 62 × 5."""
    random = np.random.default_rng(0)
    patterns = 0.03 * random.normal(size=(3, 62, 5))
    examples = []
    for clip in range(9):
        entropy = 2.5 + patterns[clip % 3] + 0.1 * random.normal(size=(62, 5))
        entropy = entropy + 0.3 * random.normal(size=(223, 62, 5))
        examples.append(
            Example("", str(clip % 3), str(clip), Windows.from_entropy(CHANNELS, entropy))
        )
    return examples


def main() -> None:
    print("| EEG | DE | MNE Welch | Ratio | With rejection | MNE filter and Welch | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for name, length_s, repeats in (("A minute", 60, 7), ("An hour", 3600, 1)):
        samples = 10 * np.random.default_rng(0).normal(size=(length_s * RATE_HZ, len(CHANNELS)))
        by_channel = np.ascontiguousarray(samples.T)
        cells = [name]
        for mine, band_pass in ((ours, False), (ours_with_rejection, True)):
            own_s = seconds(partial(mine, samples), repeats)
            other_s = seconds(partial(welch, by_channel, band_pass=band_pass), repeats)
            cells += [f"{own_s:.3f} s", f"{other_s:.3f} s", f"{other_s / own_s:.1f}×"]
        print(f"| {' | '.join(cells)} |", flush=True)
    print("\n| Training on 2,000 windows of 310 features, with its search | Time |\n|---|---|")
    examples = seed_sized()
    for kind in (Kind.DBN, Kind.PAPER):
        taken_s = seconds(lambda kind=kind: Trainer(examples, Method()).model(kind), 1)
        print(f"| {kind} | {taken_s:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
