"""New files, which never replace an old one and are never left half written."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bci_online.errors import UserError


def refuse_existing(path: Path) -> None:
    """Check an output's path before the work that fills it."""
    if path.exists():
        raise UserError(f"{path} already exists and is never overwritten. Give a new name.")
    if not path.parent.is_dir():
        raise UserError(f"The folder {path.parent} does not exist. Create it, or give another.")


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write a new ``.npz`` under exactly this name."""
    import numpy as np

    refuse_existing(path)
    with tempfile.TemporaryDirectory(prefix=".new-", dir=path.parent) as scratch:
        np.savez(draft := Path(scratch, "arrays.npz"), **arrays)
        refuse_existing(path)
        draft.rename(path)
