"""Which recordings train and which test, for each row of the tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from bci_online.decoding.evaluation import offline
from bci_online.decoding.model import Model
from bci_online.recordings.reader import Recording, read
from bci_online.recordings.targets import TargetsFile, load_targets
from benchmarks.search.people import data

GROUPS = {
    "kalunga": [f"s{person:02}" for person in range(1, 9)],
    "openvep": ["white", "redgreen"],
    "muse": ["run"],
}
DEVELOPMENT = ("s01", "s02", "s03", "s04", "white")  # the only ones that designs are compared on


@dataclass(frozen=True)
class Row:
    """``per_target`` is the number of calibration trials: 0 for none, and None for all."""

    dataset: str
    window_s: float
    per_target: int | None = None
    rest: bool = False

    def __str__(self) -> str:
        trials = {0: "no calibration", 1: "1 trial per target", None: "calibrated"}
        calibration = trials.get(self.per_target, f"{self.per_target} trials per target")
        return f"{self.dataset}{' with rest' * self.rest}, {self.window_s:g} s, {calibration}"


@dataclass(frozen=True)
class Fold:
    """One run is tested. The runs that follow it, cyclically, calibrate."""

    dataset: str
    group: str
    tested: Path
    others: tuple[Path, ...]

    @property
    def targets(self) -> TargetsFile:
        """What the markers mean."""
        return load_targets(self.tested.with_name("targets.toml"))

    def offsets_s(self, window_s: float) -> list[float]:
        """Windows that do not overlap; phase-locked trials give only their first."""
        targets = self.targets
        count = int((targets.stop_s - targets.start_s) / window_s + 1e-9)
        return [k * window_s for k in range(1 if targets.phase_locked else count)]

    def model(self, per_target: int | None) -> Model | None:
        """A calibration on the first so many trials of each target."""
        if per_target == 0:
            return None
        model = offline.train([(p.name, _collected(p)) for p in self.others], self.targets, "dbn")
        kept = first_of_each([trial.cued for trial in model.trials], per_target)
        return replace(model, trials=tuple(model.trials[i] for i in kept))


def first_of_each(labels: list[int | None], most: int | None) -> list[int]:
    """The positions of the first so many of each label."""
    return [i for i, label in enumerate(labels) if not most or labels[:i].count(label) < most]


def folds(dataset: str) -> Iterator[Fold]:
    """Leave one run out, within each person or condition."""
    for group in GROUPS[dataset]:
        runs = sorted(data(dataset).glob(f"{group}*"))
        for i, run in enumerate(runs):
            yield Fold(dataset, group, run, (*runs[i + 1 :], *runs[:i]))


@cache
def recording(path: Path) -> Recording:
    """A recording, held in memory."""
    found = read(path)
    blocks = list(found.blocks())
    return replace(found, blocks=lambda: iter(blocks))


@cache
def _collected(path: Path) -> Model:
    return offline.collect(recording(path), load_targets(path.with_name("targets.toml")))


def print_table(rows: Iterable[list[str]]) -> None:
    """Markdown, a row at a time. The first row is the header."""
    for number, cells in enumerate(rows):
        print(f"| {' | '.join(cells)} |" + f"\n|{'---|' * len(cells)}" * (number == 0), flush=True)
    print()
