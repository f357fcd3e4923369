"""How long the command takes to answer, beside importing PyTorch."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.lab import write_study


def table() -> Iterator[str]:
    yield "| Command | Seconds | To `import torch` |\n|---|---|---|"
    with tempfile.TemporaryDirectory() as scratch:
        study = write_study(Path(scratch), search={"block": 3})
        commands = {
            "`import torch`": ["-c", "import torch"],
            "`--help`": ["-m", "bci_online", "--help"],
            "A mistake in a study file": ["-m", "bci_online", "run", study, "--participant", "P1"],
        }
        seconds = np.median([list(map(_seconds, commands.values())) for _ in range(9)], axis=0)
    for name, own in zip(commands, seconds, strict=True):
        yield f"| {name} | {own:.2f} | {own / seconds[0]:.2f} |"


def _seconds(arguments: list) -> float:
    start_s = time.perf_counter()
    subprocess.run([sys.executable, *arguments], capture_output=True)
    return time.perf_counter() - start_s
