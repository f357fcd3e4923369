"""A lab on one machine, for benchmarks and tests: a virtual screen, studies and processes."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import tomlkit

T = TypeVar("T")
Process = subprocess.Popen[str]

RIG: dict[str, dict[str, Any]] = {
    "display": {
        "width_cm": 53,
        "height_cm": 30,
        "distance_cm": 60,
        "gamma": 2.2,
        "refresh_hz": 60,
        "virtual": True,
        "window_px": [424, 240],
    },
    "amplifier": {"mains_hz": 50},
}
SHORT: dict[str, dict[str, Any]] = {
    "search": {"blocks": 2},
    "limits": {"min_rest_s": 0.5},
    "protocol": {
        "instructions_s": 0.2,
        "background_s": 3,
        "trials": 2,
        "cue_s": 0.1,
        "baseline_s": 1,
        "flicker_s": 1.5,
        "feedback_s": 0,
        "rest_s": 0.5,
        "max_dropped_frames": 1000,  # a busy machine without a graphics card drops some
        "confirmation_pairs": 0,
        "calibration_trials": 0,
    },
}


def write_study(folder: Path, *, short: bool = True, **changes: Any) -> Path:
    """A study for a virtual screen, as short as can be or the default. None removes a key."""
    study: dict[str, Any] = {}
    for layer in (RIG, SHORT if short else {}, changes):
        for section, keys in layer.items():
            if isinstance(keys, list):  # of arms or conditions
                study[section] = keys
                continue
            merged = study.get(section, {}) | keys
            study[section] = {key: value for key, value in merged.items() if value is not None}
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / "study.toml").write_text(tomlkit.dumps(study), encoding="utf-8")
    return path


@contextlib.contextmanager
def virtual_screen() -> Iterator[None]:
    """Point DISPLAY at a new Xvfb."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp"]
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        before = dict(os.environ)
        os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
        try:
            yield
        finally:
            server.terminate()
            os.environ.clear()
            os.environ.update(before)


@contextlib.contextmanager
def running(*arguments: object, prefix: Sequence[str] = (), **options: Any) -> Iterator[Process]:
    """``bci-online`` in a process of its own, which is killed at the end if it still runs."""
    command = [*prefix, sys.executable, "-m", "bci_online", *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def live_run(study: Path, *options: str, participant: str = "P1") -> tuple[object, ...]:
    """The arguments of an unattended ``run``."""
    return "run", study, "--participant", participant, "--photosensitive", "no", *options


def wait_for(found: Callable[[], T], seconds: float = 90) -> T:
    """The first answer that is true."""
    deadline = time.monotonic() + seconds
    while not (answer := found()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds:g} s")
        time.sleep(0.02)
    return answer


def logged(folder: Path, text: str) -> int:
    """How often some text is in a session's log so far, outside a closing entry's copy."""
    log = folder / "events.jsonl"
    return (
        re.sub(rb'"part":\{.*', b"", log.read_bytes()).count(text.encode()) if log.exists() else 0
    )


def measured(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak memory in MB of a Python process with these arguments, on Linux."""
    start_s, peak_mb = time.perf_counter(), 0.0
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=said, stderr=said)
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_mb = max(
                [peak_mb, *(int(kb) / 1e3 for kb in re.findall(r"VmHWM:\s+(\d+)", status))]
            )
            time.sleep(0.01)
        if process.returncode:
            said.seek(0)
            raise RuntimeError(said.read())
    return time.perf_counter() - start_s, peak_mb
