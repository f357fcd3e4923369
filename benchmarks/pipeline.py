"""What survives the whole pipeline, from simulated EEG to a recommendation and to spelling.

python -m benchmarks.pipeline [--seeds 20] [--first 0] [--jobs 2] [ersp snr accuracy itr speller]
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from bci_online.session import runner
from bci_online.session.demo import simulate_session, true_fraction
from bci_online.session.events import Proposal, Selection
from bci_online.session.folder import EventLog, Session, load_session
from bci_online.session.free_use import summarise_uses
from bci_online.session.rigs.simulated import SimulatedEquipment
from bci_online.session.study import OBJECTIVES
from bci_online.session.study_file import StudyFile
from bci_online.simulation.person import VirtualPerson
from benchmarks.lab import write_study

SENTENCE = "THE QUICK BROWN FOX JUMPS OVER 12 DOGS."


@contextmanager
def simulated(
    seed: int, use: runner.UseRequest | None = None, **changes: dict
) -> Iterator[Session]:
    """The demo's session, with any changes to its study."""
    with tempfile.TemporaryDirectory() as scratch:
        file = StudyFile.load(write_study(Path(scratch), short=False, **changes))
        simulate_session(file, file.data_folder / "demo", seed, runner.Operator(), use=use)
        yield load_session(file.data_folder / "demo")


def searched(seed: int, objective: str) -> list[float]:
    """The true fraction of the start, and of the recommendation after 15 blocks."""
    search_only = {"confirmation_pairs": 0, "calibration_trials": 0}
    with simulated(seed, search={"objective": objective}, protocol=search_only) as session:
        proposal = session.last(Proposal)
        return [true_fraction(session, seed, point) for point in (proposal.start, proposal.best)]


def spelt(seed: int) -> list[float]:
    """Right and all selections, characters and bits a minute; then selections and minutes away."""
    copying = runner.UseRequest(speller=True, copy=SENTENCE)
    with simulated(seed, copying) as session:
        (use,) = summarise_uses(session.events)
        spent_s = session.study.limits.max_total_s - 180  # which leaves three minutes
        equipment = SimulatedEquipment(session.study, VirtualPerson(seed), spent_s)
        with EventLog(session.folder) as log:
            away = runner.UseRequest(speller=True)
            runner.run(session.folder, log, equipment, runner.Operator(), away)
        idle = load_session(session.folder).all(Selection)[len(session.all(Selection)) :]
    return [
        (use.accuracy or 0) * use.selections,
        use.selections,
        use.characters_per_min or 0,
        use.itr_bits_per_min or 0,
        sum(selection.decision is not None for selection in idle),
        sum(selection.shown.flicker_s for selection in idle) / 60,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*OBJECTIVES, "speller"])
    for name, default in (("seeds", 20), ("first", 0), ("jobs", 2)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    seeds, parallel = range(options.first, options.first + options.seeds), Parallel(options.jobs)
    for part in options.parts:
        if part == "speller":
            rows = np.array(parallel(delayed(spelt)(seed) for seed in seeds))
            right, made, _, _, false, minutes = rows.sum(axis=0)
            print(
                f"speller: {right / made:.1%} of {made:.0f} selections right (worst person "
                f"{np.min(rows[:, 0] / np.maximum(rows[:, 1], 1)):.0%}), {rows[:, 2].mean():.1f} "
                f"characters and {rows[:, 3].mean():.0f} bit a minute; {false:.0f} selections in "
                f"{minutes:.0f} min of looking away"
            )
            continue
        start, best = np.array(parallel(delayed(searched)(seed, part) for seed in seeds)).T
        error = best.std(ddof=1) / np.sqrt(len(best))
        print(
            f"{part}: {best.mean():.3f} ± {error:.3f} (worst {best.min():.2f}), from "
            f"{start.mean():.3f} at the start",
            flush=True,
        )


if __name__ == "__main__":
    main()
