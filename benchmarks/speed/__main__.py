"""python -m benchmarks.speed [delay] [reader] [drawing] [start]"""

import os
import sys
from importlib import import_module

from bci_online.streams.network import confine_to_this_machine

if __name__ == "__main__":
    confine_to_this_machine()
    os.environ["OMP_NUM_THREADS"] = "1"  # for both sides: thread pools only slow such small work
    for part in sys.argv[1:] or ("delay", "reader", "drawing", "start"):
        for line in import_module(f"benchmarks.speed.{part}").table():
            print(line, flush=True)
        print()
