"""Rebuild the SSVEP network's shipped weights from real backgrounds with injected responses."""

import argparse
from pathlib import Path

from rich.progress import track

from bci_online.decoding.entropy_drop.decoder import WEIGHTS
from bci_online.files import refuse_existing
from bci_online.jobs import workers
from tools.pretrain import training


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.pretrain", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the new weights file")
    parser.add_argument(
        "--recordings",
        type=Path,
        help="the folder of public recordings; without it, all is synthetic",
    )
    parser.add_argument("--linear", type=Path, help="a new file for a linear layer, trained alike")
    parser.add_argument("--people", type=int, default=training.PEOPLE, help="to learn from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="processes; -1 for one per core")
    options = parser.parse_args()
    if options.people < 2:
        parser.error("use 2 or more people")
    wanted = {options.out: training.HIDDEN} | ({options.linear: ()} if options.linear else {})
    for path in wanted:
        refuse_existing(path)
    with workers(options.jobs):
        people = training.people_examples(options.people, options.seed, options.recordings)
        examples = training.Examples.joined(list(track(people, "Simulating", options.people)))
        print(f"Training on {len(examples.features):,} windows...")
        for path, hidden in wanted.items():
            training.save_network(training.train_network(examples, options.seed, hidden), path)
    print(f"Wrote {options.out}. To use it, copy it over {WEIGHTS}.")


if __name__ == "__main__":
    main()
