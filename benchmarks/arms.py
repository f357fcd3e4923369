"""How often the group report's tests tell three identical arms apart. The people are simulated."""

import tempfile
from pathlib import Path

import numpy as np

from bci_online.jobs import workers
from bci_online.results.planning import rehearsals
from bci_online.results.statistics import ALPHA, contrasts, friedman_p
from benchmarks.lab import write_study

PEOPLE, STUDIES, EACH = 96, 2000, 8
NAMES = "abc"


def main() -> None:
    keys = {
        "search": {"blocks": 8},
        "protocol": {"trials": 1, "confirmation_pairs": 8, "calibration_trials": 0},
        "arms": [{"name": name} for name in NAMES],
    }
    with tempfile.TemporaryDirectory() as scratch, workers(-1):
        done = list(rehearsals(write_study(Path(scratch), short=False, **keys), PEOPLE))
    scores = np.array([[one.scores[name] for name in NAMES] for one in done if one.scores])
    random, found = np.random.default_rng(0), []
    for _ in range(STUDIES):
        study = dict(zip(NAMES, random.choice(scores, EACH, replace=False).T, strict=True))
        pairs = contrasts(study)
        found.append(
            [
                np.mean([pair.p < ALPHA for pair in pairs]),
                any(pair.p_holm < ALPHA for pair in pairs),
                np.mean([pair.p_wilcoxon < ALPHA for pair in pairs]),
                (friedman_p(study) or 1) < ALPHA,
            ]
        )
    print(f"{STUDIES} studies of {EACH}, drawn from the {len(scores)} of {PEOPLE} who responded\n")
    print(
        "| A pair, by t | Any pair, by Holm | A pair, by Wilcoxon | Friedman |\n|---|---|---|---|"
    )
    print("| " + " | ".join(f"{share:.1%}" for share in np.mean(found, axis=0)) + " |")


if __name__ == "__main__":
    main()
