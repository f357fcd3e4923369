"""Print the search's tables in docs/benchmarks.md, and draw its figures.

BCI_ONLINE_DATA names the folder of public recordings, and AEPSYCH_PYTHON a Python with AEPsych.
Runs are kept in benchmarks/results/search: delete that folder after a change to the code.
"""

import argparse
from pathlib import Path

from joblib import parallel_config

from benchmarks.search import parts, picture, realism, sessions, spelling
from benchmarks.search.runs import RESULTS

PARTS = {
    part.__name__: part
    for part in (
        *(sessions.methods, sessions.sessions, sessions.verdicts, sessions.objectives),
        *(parts.parts, realism.realism, realism.scores, spelling.spelling, picture.picture),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.search", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--people", type=int, default=48, help="of each kind (default: 48)")
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: one a core)")
    parser.add_argument("--images", type=Path, default=RESULTS, help="the folder for the figures")
    options = parser.parse_args()
    if not 8 <= options.people <= 250:
        parser.error("use 8 to 250 people; later seeds have other uses")
    options.images.mkdir(parents=True, exist_ok=True)
    with parallel_config(n_jobs=options.jobs):
        for name in options.only:
            PARTS[name](options.people, options.images)


if __name__ == "__main__":
    main()
