"""Print the optimiser's tables in docs/benchmarks.md, and draw its figures.

Every run is cached, so the command can be interrupted. The peers need the `benchmark` extra.
"""

import argparse
from pathlib import Path

from benchmarks.optimiser import comparisons, conditions, example
from benchmarks.optimiser.runs import RESULTS

PARTS = {
    part.__name__: part
    for part in (
        comparisons.populations,
        comparisons.peers,
        comparisons.paper,
        conditions.intervals,
        conditions.conditions,
        conditions.stopping,
        conditions.comfort,
        example.plots,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.optimiser", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--people", type=int, default=100, help="of each kind (default: 100)")
    parser.add_argument("--images", type=Path, default=RESULTS, help="the folder for the figures")
    options = parser.parse_args()
    if not 2 <= options.people <= conditions.EARLIER_SEEDS[0]:
        parser.error(f"use 2 to {conditions.EARLIER_SEEDS[0]} people; later seeds have other uses")
    options.images.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        PARTS[name](options.people, options.images)
    print(f"\nFigures are in {options.images}")


if __name__ == "__main__":
    main()
