"""Where LSL may look for streams. By default no packet leaves this machine.

liblsl reads its settings once, at its first use, and a missing file silently means multicast.
So every use of pylsl goes through ``lsl()``, which settles the matter first.
"""

import functools
import os
import sys
from pathlib import Path
from types import ModuleType

from bci_online.errors import UserError

LOCAL_CONFIG = Path(__file__).with_name("this_machine.cfg")
LAB_CONFIG = Path(__file__).with_name("lab_network.cfg")
_VARIABLE = "LSLAPICFG"
_USERS_FILES = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")


def confine_to_this_machine() -> None:
    """Keep LSL on 127.0.0.1, here and in child processes, whatever the user has configured."""
    _choose(LOCAL_CONFIG)


def use_lab_network() -> None:
    """Let LSL search the local network, unless the user has a configuration of their own."""
    if not _configured():
        _choose(LAB_CONFIG)


def confined() -> bool:
    """Whether streams on other machines are out of sight."""
    return os.environ.get(_VARIABLE) == str(LOCAL_CONFIG)


@functools.cache
def lsl() -> ModuleType:
    """pylsl, confined to this machine unless something else has been asked for."""
    if not _configured():
        confine_to_this_machine()
    try:
        import pylsl
    except (RuntimeError, OSError, AttributeError) as error:  # absent, unloadable, or too old
        cause = " ".join(str(error).splitlines()[:1]).strip().rstrip(".").split(". Please")[0]
        raise UserError(f"LSL's library, liblsl, did not load ({cause}). {_remedy()}") from None
    return pylsl


def _remedy() -> str:
    if named := os.environ.get("PYLSL_LIB"):
        return f'PYLSL_LIB names "{named}". Unset it, or point it at a current liblsl.'
    first = {
        "win32": "Install the latest Microsoft Visual C++ Redistributable (x64)",
        "darwin": "Run `brew install labstreaminglayer/tap/lsl`",
    }.get(sys.platform, "pylsl includes it only for glibc 2.35 or later. Update the system")
    return (
        f"{first}, or take liblsl from https://github.com/sccn/liblsl/releases or conda-forge "
        "and set PYLSL_LIB to the library's file."
    )


def local_clock() -> float:
    """The time in seconds on the clock that LSL stamps samples with."""
    return float(lsl().local_clock())


def _choose(config: Path) -> None:
    if lsl.cache_info().currsize and os.environ.get(_VARIABLE) != str(config):
        raise UserError("LSL has already started with other settings. Choose its network first.")
    os.environ[_VARIABLE] = str(config)


def _configured() -> bool:
    named = os.environ.get(_VARIABLE)
    if named and not Path(named).is_file():
        raise UserError(
            f'{_VARIABLE} names "{named}", which is not a file, so LSL would search the whole '
            "network. Correct the variable or unset it."
        )
    return bool(named) or any(Path(name).expanduser().is_file() for name in _USERS_FILES)
