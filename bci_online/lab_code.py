"""Loading a lab's own factor, objective or decoder, which is named as ``module:name``."""

import contextlib
import hashlib
import importlib
import re
import sys
import traceback
from collections.abc import Collection, Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from bci_online.errors import UserError

_REFERENCE = re.compile(r"\w+(\.\w+)*:\w+")
_TAKEN = {*sys.stdlib_module_names, "bci_online", "calibration", "stimuli"}
_imported: set[str] = set()  # the top-level modules that came from a lab's folder


def is_reference(name: str) -> bool:
    """Whether a name is a lab's ``module:name``, and not a built-in's."""
    return ":" in name


def checked_name(name: str, built_in: Collection[str], kind: str) -> str:
    """A built-in's name in lower case, or a well-formed ``module:name`` as it was given."""
    name = name.strip().replace(".py:", ":")
    if name.lower() not in built_in and not _REFERENCE.fullmatch(name):
        raise UserError(
            f'There is no {kind} "{name}". Choose one of {", ".join(built_in)}, or name your '
            "own as module:name."
        )
    return name if is_reference(name) else name.lower()


def load(reference: str, folder: Path | None) -> Any:
    """The object that ``module:name`` names, from ``folder`` or else from an installed package.

    A stored session or model has no ``folder``, so that opening one never runs any code.
    """
    module, name = _module(reference, folder), reference.partition(":")[2]
    if not hasattr(module, name):
        raise UserError(f'{module.__file__} has nothing called "{name}". Correct {reference}.')
    return getattr(module, name)


def fingerprint(reference: str, folder: Path | None) -> str:
    """A digest of the module's source, for the log."""
    path = _module(reference, folder).__file__
    lines = Path(path).read_bytes().splitlines() if path else []
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:12]


@contextlib.contextmanager
def blamed_on(reference: str) -> Iterator[None]:
    """Turn a failure in a lab's code into a message with its file and line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, UserError) or not is_reference(reference):
            raise
        module = reference.partition(":")[0].rpartition(".")[2]
        own = [f for f in traceback.extract_tb(error.__traceback__) if module in f.filename]
        where = f" in line {own[-1].lineno} of {own[-1].filename}" if own else ""
        cause = str(error).rstrip(".")
        raise UserError(f"{reference} failed{where}: {type(error).__name__}: {cause}.") from error


def _module(reference: str, folder: Path | None) -> ModuleType:
    if folder is None:
        raise UserError(
            f"This needs a lab's own code, {reference}, which is never run unless you ask. Name "
            "it with --study for a session, or with --decoder for a model."
        )
    name = reference.partition(":")[0]
    importlib.invalidate_caches()
    spec = PathFinder.find_spec(name.partition(".")[0], [str(folder := folder.resolve())])
    changed_ns = Path(spec.origin).stat().st_mtime_ns if spec and spec.origin else None
    with blamed_on(reference):
        return _import(name, folder, changed_ns)


@cache
def _import(name: str, folder: Path, changed_ns: int | None) -> ModuleType:
    """Two studies may each have a ``my_lab.py``, and a notebook may edit one between runs."""
    top = name.partition(".")[0]
    if changed_ns and top in _TAKEN:
        raise UserError(f"Python already has a module called {top}. Rename the one in {folder}.")
    if changed_ns or top in _imported:
        _imported.add(top)
        for stale in [key for key in sys.modules if key.partition(".")[0] == top]:
            del sys.modules[stale]
    sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != top:
            raise
        raise UserError(f"There is no {top}.py in {folder}, and no such package.") from None
    finally:
        sys.path.remove(str(folder))
