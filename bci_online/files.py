"""New files, which never replace an old one and are never left half written."""

import contextlib
import secrets
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bci_online.errors import UserError


def refuse_existing(path: Path) -> None:
    """Check an output's path before the work that fills it."""
    if path.exists():
        raise UserError(f"{path} already exists and is never overwritten. Give a new name.")
    if not path.parent.is_dir():
        raise UserError(f"The folder {path.parent} does not exist. Create it, or give another.")


@contextlib.contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden folder in which to draft what will be renamed to ``path``.

    On Windows, whatever is made in one of ``tempfile``'s folders stays its maker's alone, even
    once it is moved. This one has its parent's permissions, so colleagues can open the result.
    """
    (scratch := path.parent / f".new-{secrets.token_hex(4)}").mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write a new ``.npz`` under exactly this name."""
    import numpy as np

    refuse_existing(path)
    with scratch_beside(path) as scratch:
        np.savez(draft := Path(scratch, "arrays.npz"), **arrays)
        refuse_existing(path)
        draft.rename(path)
