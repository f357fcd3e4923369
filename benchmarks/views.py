"""How long a report and an export take, and the export's memory. It needs 10 GB of free disk."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from bci_online.recordings.xdf_writer import signal_header
from bci_online.session.config.study_file import demo_study
from bci_online.session.demo import simulate_session, spelling
from bci_online.session.events import Part
from bci_online.session.log.folder import LOG, STUDY, Session, load_session
from bci_online.session.log.recorder import Recorder
from bci_online.session.runner import Operator
from bci_online.streams.signal import Chunk, SignalInfo
from benchmarks.lab import measured

CAP = SignalInfo("EEG", 1000, tuple(f"E{n}" for n in range(1, 65)), ("eeg",) * 64, 1.0)


def lengthened(session: Session, folder: Path, minutes: int) -> Path:
    """The session's log, with this much noise on 64 channels at 1 kHz for its EEG."""
    folder.mkdir()
    (folder / STUDY).write_bytes((session.folder / STUDY).read_bytes())
    events = [
        e.model_copy(update={"signal": CAP}) if isinstance(e, Part) else e for e in session.events
    ]
    (folder / LOG).write_bytes(b"".join(e.model_dump_json().encode() + b"\n" for e in events))
    noise = np.random.default_rng(0).normal(size=(100, 64))
    with Recorder(folder / session.all(Part)[0].file, signal_header(CAP, "float32")) as recorder:
        for start in range(0, 60_000 * minutes, len(noise)):
            recorder.samples(Chunk(noise, (start + np.arange(len(noise))) / 1000))
    return folder


def command(*arguments: object) -> tuple[float, str]:
    """A command's seconds, and its largest resident memory."""
    seconds, peak_mb = measured("-m", "bci_online", *arguments)
    return seconds, f"{peak_mb:.0f} MB"


def rows(folder: Path) -> Iterator[tuple[str, float, str]]:
    file = demo_study()
    simulate_session(file, folder / "demo", 0, Operator(), use=spelling(file.study))
    session, start_s = load_session(folder / "demo"), time.perf_counter()
    from bci_online.views.report import write_report

    write_report([session])
    yield "The report at the end of a default session", time.perf_counter() - start_s, "–"
    named = (session.opened.model_copy(update={"participant": str(n)}) for n in range(20))
    people = [replace(session, events=[opened, *session.events[1:]]) for opened in named]
    start_s = time.perf_counter()
    write_report(people, folder / "group.html")
    yield "A group report on 20 people with that log", time.perf_counter() - start_s, "–"
    for minutes in (12, 120):
        long = lengthened(session, folder / f"long-{minutes}", minutes)
        yield f"`export`, {minutes} min of 64 channels at 1 kHz", *command("export", long)


if __name__ == "__main__":
    print("| Job | Time | Peak memory |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for job, seconds, memory in rows(Path(scratch)):
            print(f"| {job} | {seconds:.1f} s | {memory} |", flush=True)
