"""Each command on a usual input and on one ten times larger. The inputs are simulated."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.lab import measured
from benchmarks.trials import Trials

TRIALS = Trials(64, 1000, 4, seconds=6)
Command = tuple[str, list[object]]


def commands(folder: Path, times: int) -> Iterator[Command]:
    """Each job's name and arguments, at this many times the usual size."""
    session, model, state_model = folder / "session", folder / "m.npz", folder / "state.npz"
    yield "`demo`, 15 blocks", ["demo", "--blocks", 15 * times, "--out", session]
    for command in ("replay", "report", "export"):
        yield f"`{command}` of that", [command, session]

    long = TRIALS.write(folder / "long.xdf", 60 * times)
    targets = ["--targets", TRIALS.write_targets(folder / "targets.toml")]
    yield "`inspect`, 6 min of 64 channels at 1 kHz", ["inspect", long]
    yield "`decode` of that", ["decode", long, *targets]
    yield "`train` on that", ["train", long, *targets, "--out", model]
    yield "`decode --model`", ["decode", long, *targets, "--model", model]
    yield "`state features`", ["state", "features", long, "--out", folder / "features.npz"]
    seconds = 360 * times
    rows = [
        f"long.xdf,{'ab'[n % 2]},{n // 2},{n * seconds / 6},{(n + 1) * seconds / 6}"
        for n in range(6)
    ]
    (table := folder / "labels.csv").write_text(
        "\n".join(["file,label,group,start_s,stop_s", *rows])
    )
    yield "`state train`", ["state", "train", table, "--out", state_model]
    yield "`state evaluate`, in three groups", ["state", "evaluate", table]
    yield "`state decode`", ["state", "decode", long, "--model", state_model]

    runs = [Trials(8, 250, 4, seed=n).write(folder / f"{n}.xdf", 32 * times) for n in range(3)]
    yield "`evaluate`, three files of 32 trials", ["evaluate", *runs, *targets]

    random = np.random.default_rng(0)
    blocks = random.uniform([5, 0, 0.5, 0, 0], [25, 255, 10, 10, 10], (15 * times, 5))
    lines = [",".join(f"{value:.2f}" for value in row) + ",circle" for row in blocks]
    header = "frequency_hz,colour,size_deg,spacing_deg,score,shape"
    (folder / "results.csv").write_text("\n".join([header, *lines]))
    yield "`suggest`, 15 rows", ["suggest", folder / "results.csv"]


def main() -> None:
    results: dict[str, list[tuple[float, float]]] = {}
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            for name, arguments in commands(Path(scratch), times):
                results.setdefault(name, []).append(measured("-m", "bci_online", *arguments))
    print("| Command | Seconds | Ten times larger | Ratio | Peak MB, usual and larger |")
    print("|---|---|---|---|---|")
    for name, ((usual_s, usual_mb), (large_s, large_mb)) in results.items():
        print(
            f"| {name} | {usual_s:.1f} | {large_s:.1f} | {large_s / usual_s:.1f} "
            f"| {usual_mb:.0f}, {large_mb:.0f} |"
        )


if __name__ == "__main__":
    main()
