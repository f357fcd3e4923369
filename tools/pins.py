"""Write constraints.txt for every platform, or check it: python -m tools.pins write|check"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import environ

import run

PINS = run.ROOT / "constraints.txt"
_HEAD = "# The versions that run.py installs. `python -m tools.pins write` makes this file.\n"
_COMPILE = (sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml")
_PLAIN = ("--quiet", "--no-header", "--no-annotate")
_PLATFORMS = (
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-manylinux_{}_{}".format(*run.OLDEST_GLIBC),
)
_PYTHONS = ("3.11.0", "3.11.9", "3.12.0")  # some pins differ before 3.11.5
# Many releases of pip crash on comparing a Linux kernel's name with a version, even beside a
# marker for macOS. A pin needs no such marker, because it installs nothing.
_RELEASE_MARKER = re.compile(r"platform_release \S+ '[^']*' and ")


def write(*options: str) -> None:
    """Keep the pins that still hold. ``options`` are uv's, such as ``--upgrade``."""
    everywhere = ("--universal", "--all-extras", "--python-version", min(run.SUPPORTED))
    command = [*_COMPILE, *_PLAIN, *everywhere, "--output-file", PINS.name, *options]
    subprocess.run(command, cwd=run.ROOT, check=True, stdout=subprocess.DEVNULL)
    pins = _RELEASE_MARKER.sub("", PINS.read_text(encoding="utf-8"))
    PINS.write_text(_HEAD + pins, encoding="utf-8", newline="\n")


def fault(platform: str, python: str) -> str:
    """Why run.py could not install there from pinned wheels alone, or nothing if it could."""
    target = ("--python-platform", platform, "--python-version", python, "--only-binary", ":all:")
    wanted = ("--extra", "test", "--constraints", PINS.name, "--excludes", "-")
    done = subprocess.run(
        [*_COMPILE, *_PLAIN, *target, *wanted],
        cwd=run.ROOT,
        env=environ | {"MACOSX_DEPLOYMENT_TARGET": f"{run.OLDEST_MACOS}.0"},
        input="\n".join(run.UNUSED),
        capture_output=True,
        text=True,
    )
    pinned = {line.partition(" ")[0] for line in PINS.read_text(encoding="utf-8").splitlines()}
    loose = sorted(set(done.stdout.split()) - pinned)
    if not (done.returncode or loose):
        return ""
    return f"{platform}, Python {python}: {done.stderr or 'not pinned: ' + ', '.join(loose)}"


def check() -> None:
    """End with a list of the platforms on which the pins do not do."""
    targets = list(product(_PLATFORMS, _PYTHONS))
    with ThreadPoolExecutor(len(_PLATFORMS)) as pool:
        if faults := list(filter(None, pool.map(lambda target: fault(*target), targets))):
            sys.exit("\n".join(faults))
    print(f"The pins resolve to wheels on all {len(targets)} platforms and Pythons.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", *options]:
            write(*options)
        case ["check"]:
            check()
        case _:
            sys.exit(__doc__)
