"""Long simulated sessions on a virtual clock: lost samples, memory, and the speed of replay."""

import tempfile
from pathlib import Path

import numpy as np
import psutil

from bci_online.session import runner
from bci_online.session.config.study_file import StudyFile
from bci_online.session.demo import simulate_session
from bci_online.session.events import Block, Entry, Part, Trial
from bci_online.session.log.folder import Session, load_session
from bci_online.session.operator import Observer
from bci_online.session.rigs.recorded import part_chunks
from bci_online.simulation.person import VirtualPerson
from benchmarks.lab import measured, write_study

_BLOCK_MIN = 69.5 / 60


class Memory(Observer):
    """This process's memory after each block."""

    def __init__(self) -> None:
        self.mb: list[float] = []

    def event(self, event: Entry) -> None:
        if isinstance(event, Block):
            self.mb.append(psutil.Process().memory_info().rss / 1e6)


def long_session(
    folder: Path, minutes: float, channels: int, rate_hz: int, observer: Observer | None = None
) -> Session:
    """Long blocks for about this long, with the limit on flicker lifted."""
    changes = {
        "search": {"blocks": round((minutes - 0.75) / _BLOCK_MIN)},
        "protocol": {"confirmation_pairs": 0, "calibration_trials": 0},
        "limits": {"max_total_s": 1e5},
    }
    file = StudyFile.load(write_study(folder, short=False, **changes))
    person = VirtualPerson(0, channels=channels, rate_hz=rate_hz)
    operator = runner.Operator(observer=observer or Observer())
    simulate_session(file, folder / "session", 0, operator, person=person)
    return load_session(folder / "session")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        session = long_session(Path(scratch), 120, 64, 1000, memory := Memory())
        chunks = part_chunks(session.folder, session.last(Part))
        times_s = np.concatenate([chunk.times_s for chunk in chunks])
        lost = round(np.ptp(times_s) * 1000) + 1 - len(times_s)
        quarters = ", ".join(f"{max(quarter):.0f}" for quarter in np.array_split(memory.mb, 4))
        print(f"{np.ptp(times_s) / 60:.0f} min: {lost} samples lost; MB by quarter: {quarters}\n")
    imports_mb = measured("-c", "import bci_online.session.runner")[1]
    print("| Replay of | Seconds | Times real time | MB above the imports |\n|---|---|---|---|")
    for minutes, channels, rate_hz in ((60, 8, 250), (6, 64, 1000), (60, 64, 1000)):
        with tempfile.TemporaryDirectory() as scratch:
            session = long_session(Path(scratch), minutes, channels, rate_hz)
            seconds, mb = measured("-m", "bci_online", "replay", session.folder)
        length_s = session.last(Trial).shown.end_s
        print(
            f"| {length_s / 60:.0f} min, {channels} channels at {rate_hz} Hz | {seconds:.1f} "
            f"| {length_s / seconds:.0f} | {mb - imports_mb:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
