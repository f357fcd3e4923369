"""A proposal's time beside a stock BoTorch fit and optimisation, on the same histories.

python -m benchmarks.optimiser.speed
"""

import time
import warnings
from typing import Any

import numpy as np

from benchmarks.optimiser.peers import BoTorch
from benchmarks.optimiser.people import person
from benchmarks.optimiser.runs import print_table
from calibration import Observation, Optimizer, ssvep_space
from calibration.numerics import one_thread

PEOPLE = 3


def _proposal_s(optimizer: Any, history: tuple[Observation, ...]) -> float:
    """From a new optimiser, so that nothing is carried over from the block before."""
    start = time.process_time()
    for seen in history:
        optimizer.tell(seen.point, seen.score)
    optimizer.ask()
    return time.process_time() - start


@one_thread()
def main() -> None:
    warnings.simplefilter("ignore")  # stock BoTorch warns of its retries
    times: dict[int, list[tuple[float, float]]] = {10: [], 100: []}
    for seed in range(PEOPLE):
        someone, search = person(seed, "typical"), Optimizer(ssvep_space(), seed=seed)
        for block in range(max(times)):
            point = search.ask()
            search.tell(point, someone.score(point, block))
        if seed == 0:
            _proposal_s(BoTorch(seed), search.history[:6])  # one-off imports are not timed
        for count, found in times.items():
            history = search.history[:count]
            ours = _proposal_s(Optimizer(ssvep_space(), seed=seed), history)
            found.append((ours, _proposal_s(BoTorch(seed, quick=False), history)))
    rows = []
    for count, found in times.items():
        ours, stock = np.mean(found, 0)
        rows.append([count, f"{1e3 * ours:.0f}", f"{1e3 * stock:.0f}", f"{stock / ours:.0f}×"])
    header = ["Observations", "Default (ms)", "Stock BoTorch (ms)", "Ratio"]
    print_table("CPU time of one proposal", header, rows)


if __name__ == "__main__":
    main()
