"""Set up .venv once, then run bci-online with the arguments given, or the checks with `test`."""

from __future__ import annotations  # an old Python must get as far as finding a newer one

import hashlib
import os
import re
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
FONTS = ("libfontconfig1", "libfribidi0", "fonts-noto-cjk")
DEBIAN_PACKAGES = (*VIRTUAL_SCREEN, *FONTS, "xdotool", "chromium")
OLDEST_MACOS, OLDEST_GLIBC = 14, (2, 34)  # that the wheels of torch and of Qt are built for
UNUSED = ("pywinhook",)  # PsychoPy wants it for ioHub alone, and on Python 3.12 it needs a compiler
CPU_TORCH = (
    "On Linux, torch comes with several GB of CUDA, which bci-online does not need. To avoid "
    "that, press Ctrl-C and see docs/install.md."
)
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


def ask(python: list[str], code: str) -> list[str]:
    """The lines that another Python prints."""
    return subprocess.check_output([*python, "-I", "-c", code], text=True).splitlines()


def obstacle(system: str, machine: str, release: str) -> str:
    """Why there are no wheels for such a Python, if so. ``release`` is macOS's or glibc's."""
    version = tuple(map(int, re.findall(r"\d+", release)))
    if system == "win32":
        wrong = machine != "win-amd64"
        return "On Windows it needs the 64-bit Python for Intel and AMD (x64)." * wrong
    if system == "darwin":
        if machine != "arm64":
            return "torch is not made for Intel Macs. On Apple silicon, use a Python built for it."
        return f"It needs macOS {OLDEST_MACOS} or later." * (version < (OLDEST_MACOS,))
    if system != "linux" or machine != "x86_64":
        return "It needs Windows or Linux on an Intel or AMD processor, or Apple silicon."
    remedy = "It needs glibc {}.{} or later, as in Ubuntu 22.04 or Debian 12.".format(*OLDEST_GLIBC)
    return remedy * (version < OLDEST_GLIBC)


def create_venv() -> None:
    """Make the environment, unless nothing could be installed in it."""
    python = base_python()
    system, machine, release = ask(
        python,
        "import platform as p, sys, sysconfig\n"
        "machine = sysconfig.get_platform() if sys.platform == 'win32' else p.machine()\n"
        "print(sys.platform, machine, p.mac_ver()[0] or p.libc_ver()[1], sep='\\n')",
    )
    if reason := obstacle(system, machine, release):
        sys.exit(f"bci-online cannot be installed here ({system}, {machine}). {reason}")
    if system == "linux":
        print(CPU_TORCH, file=sys.stderr)
    call(*python, "-m", "venv", str(VENV))


def needed(declared: list[str], extra: str) -> list[str]:
    """What is left to install of PsychoPy's and this project's requirements, with an extra."""
    lines = (re.sub(rf"; extra == .{extra}.$", "", line) for line in declared)
    left_out = re.compile(rf"^({'|'.join(('psychopy-lib', *UNUSED))})\b|\bextra ==")
    return [line for line in lines if not left_out.search(line)]


def install(extra: str = "") -> None:
    """Install the pinned dependencies, unless these very ones are there."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = VENV / f"installed{extra}-{hashlib.sha256(wanted + bytes(ROOT)).hexdigest()[:12]}"
    if stamp.exists():
        return
    if not any(VENV.glob("installed*")):
        create_venv()
    print(f"Installing into {VENV}. This takes a few minutes, once.", file=sys.stderr)
    # pip cannot skip one dependency of a package, so it is given the others by name.
    pip = (PYTHON, "-m", "pip", "install", "-q", "--no-warn-conflicts", "-c", "constraints.txt")
    call(*pip, "--no-deps", "psychopy-lib", "-e", ".")
    declared = ask(
        [PYTHON],
        "from importlib.metadata import requires\n"
        "print(*requires('bci-online'), *requires('psychopy-lib'), sep='\\n')",
    )
    call(*pip, *needed(declared, extra))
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
        install("test")
        install_screen()
        for tool, *options in map(str.split, CHECKS):
            call(str(Path(PYTHON).with_name(tool)), *options)
        os.environ["OMP_NUM_THREADS"] = "1"
        call(PYTHON, "-m", "compileall", "-q", "bci_online", "calibration", "stimuli")
        spread = ["-n", "3", "--dist", "loadfile", "--no-loadscope-reorder"]
        pytest = [PYTHON, "-m", "pytest", *spread, *arguments[1:]]
        return subprocess.run(pytest, cwd=ROOT).returncode
    install()
    command = [PYTHON, "-m", "bci_online", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Ctrl-C is for bci-online, which closes its files.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
