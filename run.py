"""Set up .venv once, then run bci-online with the arguments given, or the checks with `test`."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
SUPPORTED = ("3.12", "3.11")  # what PsychoPy and BoTorch share
VIRTUAL_SCREEN = ("xvfb", "xauth", "libgl1", "libglu1-mesa", "libgl1-mesa-dri", "libglx-mesa0")
DEBIAN_PACKAGES = (*VIRTUAL_SCREEN, "libfontconfig1", "fonts-noto-cjk", "xdotool", "chromium")
CHECKS = ("ruff check", "ruff format --check", "mypy", "lint-imports")


def call(*command: str) -> None:
    """Run a step of the set-up, leaving standard output to bci-online."""
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit(f"This step failed: {' '.join(command)}")


def base_python() -> list[str]:
    """This Python if it is supported, or else another that is installed."""
    if f"{sys.version_info.major}.{sys.version_info.minor}" in SUPPORTED:
        return [sys.executable]
    for version in SUPPORTED:
        for command in ([f"python{version}"], ["py", f"-{version}"]):
            if (
                shutil.which(command[0])
                and not subprocess.run([*command, "--version"], capture_output=True).returncode
            ):
                return command
    sys.exit(f"bci-online needs Python {' or '.join(SUPPORTED)}. Install one and try again.")


def install(extras: str) -> None:
    """Install the pinned dependencies, unless these very ones are there."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = VENV / f"installed{extras}-{hashlib.sha256(wanted + bytes(ROOT)).hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    if not any(VENV.glob("installed*")):
        call(*base_python(), "-m", "venv", str(VENV))
    call(PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", f".{extras}")
    stamp.touch()


def install_screen() -> None:
    """Install the virtual screen and the browser that the tests use, or say how."""
    apt = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", *DEBIAN_PACKAGES]
    if sys.platform != "linux" or not shutil.which("apt-get"):
        print(f"Tests of the window and console need, on Debian: {' '.join(apt)}", file=sys.stderr)
        return
    listing = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", *DEBIAN_PACKAGES]
    states = subprocess.run(listing, capture_output=True).stdout.split()
    if states == [b"installed"] * len(DEBIAN_PACKAGES):
        return
    if os.geteuid():
        print(f"To test the window and the console too: sudo {' '.join(apt)}", file=sys.stderr)
        return
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    call("apt-get", "update", "-qq")
    call(*apt)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("[test]")
        install_screen()
        for tool, *options in map(str.split, CHECKS):
            call(str(Path(PYTHON).with_name(tool)), *options)
        os.environ["OMP_NUM_THREADS"] = "1"
        pytest = [PYTHON, "-m", "pytest", "-n", "3", "--dist", "loadfile", *arguments[1:]]
        return subprocess.run(pytest, cwd=ROOT).returncode
    install("")
    command = [PYTHON, "-m", "bci_online", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(
        signal.SIGINT, lambda *_: None
    )  # Ctrl-C is for bci-online, which closes its files
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
