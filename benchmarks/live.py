"""A real-time session of 64 channels at 1 kHz: lost samples, memory and the decision's delay.

    python -m benchmarks.live MINUTES [console]

This process is the amplifier and the program that listens. With `console`, Chromium has the
operator's page open throughout.
"""

import contextlib
import gc
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from bci_online.session.events import Part, Trial
from bci_online.session.log.folder import load_session
from bci_online.session.rigs.recorded import part_chunks
from bci_online.simulation.amplifier import watching
from bci_online.simulation.person import VirtualPerson
from bci_online.streams.discovery import visible_streams
from bci_online.streams.inlet import Inlet, StreamLostError
from bci_online.streams.network import confine_to_this_machine, local_clock
from bci_online.streams.outlets import DECISIONS_NAME, SignalOutlet
from bci_online.streams.signal import Chunk
from benchmarks.lab import live_run, running, virtual_screen, wait_for, write_study

RATE_HZ, PACKET = 1000, 20


def amplify(stop: threading.Event, sent: list[tuple[float, float]]) -> None:
    """Stream, noting each packet's last timestamp and when it left. Packets are made in advance."""
    person = VirtualPerson(0, channels=64, rate_hz=RATE_HZ)
    with SignalOutlet(person.info, number_format="float32") as outlet, watching(person) as eeg:
        zero_s = local_clock()
        while not stop.is_set():
            times_s = zero_s + (len(sent) * PACKET + np.arange(PACKET)) / RATE_HZ
            time.sleep(max(0.0, times_s[PACKET // 2] - local_clock()))
            chunk = Chunk(eeg(times_s), times_s)
            time.sleep(max(0.0, times_s[-1] - local_clock()))
            sent.append((times_s[-1], local_clock()))
            outlet.send(chunk)


def open_page(url: str, profile: str) -> subprocess.Popen[bytes]:
    """Chromium without a graphics card takes a core, so it gives way to everything else."""
    flags = "--headless --disable-gpu --no-sandbox --disable-background-networking"
    options = [*flags.split(), "--remote-debugging-port=0", f"--user-data-dir={profile}"]
    command = ["chrt", "--idle", "0", str(shutil.which("chromium")), *options, url]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def main(minutes: float, console: bool) -> None:
    stop, sent, arrived_s, memory_mb = threading.Event(), [], [], []
    gc.disable()  # a collection here takes 60 ms, which would count as the session's delay
    psutil.cpu_times_percent()  # the next call counts from this one
    with contextlib.ExitStack() as stack:
        stack.enter_context(virtual_screen())
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        blocks = round(minutes * 60 / 24.5)
        study = write_study(scratch, search={"blocks": blocks}, protocol={"trials": 8})
        amplifier = threading.Thread(target=amplify, args=(stop, sent))
        amplifier.start()
        stack.callback(amplifier.join)
        stack.callback(stop.set)
        said = stack.enter_context((scratch / "said").open("w"))
        command = live_run(study, "--console" if console else "--no-console")
        run = stack.enter_context(running(*command, stderr=said, stdout=said))
        found = wait_for(lambda: [s for s in visible_streams() if s.name == DECISIONS_NAME])
        decisions = Inlet(found[0])
        decisions.subscribe()
        if console:
            url = re.findall(r"http://\S+", (scratch / "said").read_text())[0]
            stack.callback(open_page(url, f"{scratch}/browser").terminate)
        with contextlib.suppress(StreamLostError):
            while True:
                if decisions.pull_markers(1.0):
                    arrived_s.append(local_clock())
                    memory_mb.append(psutil.Process(run.pid).memory_info().rss / 1e6)
        run.wait()
        session = load_session(scratch / "sessions/P1")
        part = session.last(Part)
        times_s = np.concatenate([chunk.times_s for chunk in part_chunks(session.folder, part)])
    trials, (stamps_s, left_s) = session.all(Trial), np.array(sent).T
    # Samples are decimated by four, so the last one that a window needs is one of four.
    ends_s = [trial.shown.onset_s - part.shift_s + 1.14 for trial in trials if trial.window_s]
    candidates = np.array(
        [left_s[np.searchsorted(stamps_s, np.add(ends_s, s))] for s in (-0.007, 0)]
    )
    last_left_s = np.where(candidates[1] < arrived_s, candidates[1], candidates[0])
    median, worst = 1000 * np.percentile(arrived_s - last_left_s, [50, 99])
    lost = round(np.ptp(times_s) * RATE_HZ) + 1 - len(times_s)
    quarters = " ".join(f"{np.median(quarter):.0f}" for quarter in np.array_split(memory_mb, 4))
    print(
        f"{np.ptp(times_s) / 60:.1f} min, {len(trials)} trials, {lost} samples lost; memory by "
        f"quarter {quarters} MB; delay {median:.1f} ms, 99th percentile {worst:.1f} ms; "
        f"{psutil.cpu_times_percent().steal}% of the CPU taken by the hypervisor"
    )


if __name__ == "__main__":
    confine_to_this_machine()
    main(float(sys.argv[1]), sys.argv[2:] == ["console"])
