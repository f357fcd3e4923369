"""Where LSL may look for streams. By default no packet leaves this machine."""

import os
from pathlib import Path
from types import ModuleType

LOCAL_CONFIG = Path(__file__).with_name("this_machine.cfg")


def confine_to_this_machine() -> None:
    """Keep LSL on 127.0.0.1, here and in child processes. Call before liblsl's first use."""
    os.environ["LSLAPICFG"] = str(LOCAL_CONFIG)


def lsl() -> ModuleType:
    """pylsl, confined unless the user has an LSL configuration."""
    if "LSLAPICFG" not in os.environ:
        confine_to_this_machine()
    import pylsl

    return pylsl
