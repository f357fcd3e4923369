"""Live sessions in which the main process, the presenter and the amplifier are killed at random.

python -m benchmarks.faults [KILLS]
"""

import contextlib
import itertools
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
import pyxdf

from bci_online.session.events import Block, Part
from bci_online.session.log.folder import LOG, load_session
from bci_online.session.replay import recompute
from bci_online.session.rigs.recorded import part_chunks
from bci_online.streams.network import confine_to_this_machine, local_clock
from benchmarks.lab import Process, live_run, logged, running, virtual_screen, wait_for, write_study

VICTIMS = ("main process", "presenter", "amplifier")


@dataclass
class Tally:
    kills: Counter[str] = field(default_factory=Counter)
    sessions: int = 0
    finished: int = 0
    blocks: int = 0
    entries_lost: int = 0
    mismatches: int = 0
    most_eeg_lost_s: float = 0.0


def survive(folder: Path, kills: int, *, seed: int = 0, blocks: int = 2) -> Tally:
    """Run sessions until the kills are spent. Each victim has its turn."""
    random, tally = np.random.default_rng(seed), Tally()
    study = write_study(folder, search={"blocks": blocks})
    victims = list(itertools.islice(itertools.cycle(VICTIMS), kills))
    while victims:
        tally.sessions += 1
        session = folder / "sessions" / f"P{tally.sessions}"
        logs = _one_session(study, session, victims, random, tally)
        loaded = load_session(session)
        tally.finished += loaded.finished
        tally.blocks += len(loaded.all(Block))
        tally.entries_lost += sum(not (session / LOG).read_bytes().startswith(log) for log in logs)
        tally.mismatches += len(recompute(loaded).differences)
        for part in loaded.all(Part):
            pyxdf.load_xdf(session / part.file, dejitter_timestamps=False, verbose=False)
    return tally


def _one_session(
    study: Path, session: Path, victims: list[str], random: np.random.Generator, tally: Tally
) -> list[bytes]:
    """Start and resume it until it ends, and give the log as it stood at each kill."""
    logs: list[bytes] = []
    with contextlib.ExitStack() as stack:
        amplifier, run = stack.enter_context(running("simulate")), None
        while not logged(session, '"event":"calibration"'):
            if run is None:
                parts, options = logged(session, '"event":"part"'), ["--resume"] * session.exists()
                command = live_run(study, "--no-console", *options, participant=session.name)
                run = stack.enter_context(running(*command))
                if victims[:1] != ["main process"] or random.random() > 0.2:  # else while starting
                    wait_for(lambda: logged(session, '"event":"part"') > parts)  # noqa: B023
            with contextlib.suppress(subprocess.TimeoutExpired):
                if run.wait(random.uniform(0, 9)):
                    raise RuntimeError(run.communicate()[1])
            if not victims or run.poll() is not None:
                continue
            tally.kills[victim := victims.pop(0)] += 1
            if session.exists():
                log = (session / LOG).read_bytes()
                logs.append(log[: log.rfind(b"\n")])
            if victim == "amplifier":
                amplifier.kill()
                amplifier = stack.enter_context(running("simulate"))
                continue
            silent = logged(session, '"kind":"silence"') > logged(session, '"kind":"back"')
            killed_s = _kill(run, victim)
            run.communicate(timeout=60)
            if logged(session, '"event":"part"') > parts and not silent:
                tally.most_eeg_lost_s = max(tally.most_eeg_lost_s, _lost_s(session, killed_s))
            run = None
        if run:
            run.communicate(timeout=60)
    return logs


def _kill(run: Process, victim: str) -> float:
    main = psutil.Process(run.pid)
    presenters = [child for child in main.children() if "spawn_main" in " ".join(child.cmdline())]
    for process in presenters if victim == "presenter" else [main]:
        process.kill()
    return local_clock()


def _lost_s(session: Path, killed_s: float) -> float:
    part = load_session(session).all(Part)[-1]
    ends_s = [chunk.times_s[-1] for chunk in part_chunks(session, part)]
    return killed_s + part.shift_s - ends_s[-1] if ends_s else 0.0


if __name__ == "__main__":
    confine_to_this_machine()
    started_s = time.monotonic()
    with virtual_screen(), tempfile.TemporaryDirectory() as scratch:
        print(survive(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100, blocks=6))
    print(f"{(time.monotonic() - started_s) / 60:.0f} min")
