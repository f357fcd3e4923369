"""Check that ``state evaluate`` gives the same on one process, two, and a Dask cluster.

    BCI_ONLINE_DATA=... python -m benchmarks.states_cluster

The cluster is local, on 127.0.0.1, and the recordings are EEGMAT's three people as EDF.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from distributed import LocalCluster


def main() -> None:
    files = sorted(Path(os.environ["BCI_ONLINE_DATA"], "states").resolve().glob("eegmat_s*.edf"))
    rows = [(file, file.stem.split("_")[2], file.stem.split("_")[1]) for file in files]
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
        ) as cluster,
    ):
        labels = Path(folder, "labels.csv")
        with labels.open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows([("file", "label", "group"), *rows])
        command = [sys.executable, "-m", "bci_online", "state", "evaluate", str(labels), "--json"]
        options = {"--jobs": ("1", "2"), "--scheduler": (cluster.scheduler_address,)}
        results = {
            f"{option} {value}": json.loads(subprocess.check_output([*command, option, value]))
            for option, values in options.items()
            for value in values
        }
    first = results["--jobs 1"]
    print("| Option | Balanced accuracy | Whole result equals the first |\n|---|---|---|")
    for option, result in results.items():
        print(f"| {option} | {result['balanced_accuracy']:.6f} | {result == first} |")
    sys.exit(any(result != first for result in results.values()))


if __name__ == "__main__":
    main()
