"""Time and memory to read 64 channels at 1 kHz, for six minutes and for an hour.

    python -m benchmarks.reading

The samples are simulated, and each file is deleted after use: it needs 1 GB of temporary space.
Memory is the peak of what Python and NumPy allocate, taken in a second pass.
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from bci_online.recordings.reader import read
from bci_online.recordings.xdf_writer import XdfWriter, signal_header
from bci_online.streams.channels import describe
from bci_online.streams.signal import Chunk

RATE_HZ, LABELS = 1000, [f"E{number}" for number in range(64)]
SECOND = np.random.default_rng(0).normal(0, 20, (RATE_HZ, len(LABELS))).astype("<f4")


def write_xdf(path: Path, length_s: int) -> None:
    """Ten chunks a second."""
    with XdfWriter(path) as writer:
        info = describe("simulated", RATE_HZ, LABELS, [], ["uV"])
        stream = writer.add_stream(signal_header(info, "float32"))
        for start in range(0, length_s * RATE_HZ, 100):
            times_s = (start + np.arange(100)) / RATE_HZ
            writer.write_samples(stream, SECOND[start % RATE_HZ :][:100], times_s)


def write_edf(path: Path, length_s: int) -> None:
    count = len(LABELS)
    head = f"{0:<168}01.01.2000.00.00{256 * (count + 1):<52}{length_s:<8}{1:<8}{count:<4}"
    head += "".join(label.ljust(16) for label in LABELS) + " " * 80 * count
    head += "".join(f"{field:<8}" * count for field in ("uV", -32768, 32767, -32768, 32767))
    head += " " * 80 * count + f"{RATE_HZ:<8}" * count + " " * 32 * count
    with path.open("wb") as file:
        file.write(head.encode("ascii"))
        file.writelines([SECOND.T.astype("<i2").tobytes()] * length_s)


def samples_in(path: Path) -> int:
    return sum(len(item.times_s) for item in read(path).feed() if isinstance(item, Chunk))


def main() -> None:
    print("| Format | Six minutes | An hour | Ratio | Memory for the hour |\n|---|---|---|---|---|")
    for name, write in (("XDF", write_xdf), ("EDF", write_edf)):
        taken_s = []
        with tempfile.TemporaryDirectory() as folder:
            for length_s in (1, 360, 3600):  # the first pays for the imports
                path = Path(folder, f"{length_s}.{name.lower()}")
                write(path, length_s)
                start = time.perf_counter()
                assert samples_in(path) == length_s * RATE_HZ
                taken_s.append(time.perf_counter() - start)
            tracemalloc.start()
            samples_in(path)
            peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
        _, short_s, long_s = taken_s
        cells = f"{short_s:.2f} s | {long_s:.2f} s | {long_s / short_s:.1f} | {peak_mb:.0f} MB"
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
