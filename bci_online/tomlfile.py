"""TOML files that users type, checked against a pydantic model."""

import difflib
import json
import tomllib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, RootModel, ValidationError

from bci_online.errors import UserError

Model = TypeVar("Model", bound=BaseModel)
Defaults = Callable[[dict[str, Any]], dict[str, Any]]

MAX_BYTES = 1_000_000
_SHOWN = 8
_WANTED = {
    "float": "a number, such as 0.5",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text in quotes",
    "tuple": "a list in [ ]",
    "list": "a list in [ ]",
    "dict": "a table of keys and values",
    "model": "a table of keys and values",
}


def load_toml(path: Path | str, model: type[Model], defaults: Defaults | None = None) -> Model:
    """Read and check a file. Give the model ``extra="forbid"`` to have typos caught."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over 1 MB, too large for a settings file. Check the path.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return parse_toml(text, model, str(path), defaults)


def parse_toml(text: str, model: type[Model], name: str, defaults: Defaults | None = None) -> Model:
    """Check TOML text. ``name`` is what messages call it. ``defaults`` may fill in its keys."""
    try:
        given = tomllib.loads(text)
        return model.model_validate(defaults(given) if defaults else given)
    except tomllib.TOMLDecodeError as error:
        pasted = " The file has a no-break space: retype it." if "\xa0" in text else ""
        raise UserError(
            f"{name} is not valid TOML: {error}.{pasted} Text needs straight quotes (single ones "
            "around a Windows path), decimals a point, and true and false lower case."
        ) from None
    except ValidationError as error:
        # A misspelt key is also a missing one, and a bad item also shortens its list.
        order = {"extra_forbidden": 0, "missing": 2, "too_short": 3}
        found = sorted(error.errors(), key=lambda problem: order.get(problem["type"], 1))
        found = [problem for problem in found if problem["type"] != "too_short"] or found
        lines = list(dict.fromkeys(_explain(problem, model) for problem in found))
        if len(lines) > _SHOWN:
            lines[_SHOWN:] = [f"And {len(lines) - _SHOWN} more."]
        separator = "\n  " if len(lines) > 1 else " "
        raise UserError(separator.join([f"{name}:", *lines])) from None


def _explain(problem: Any, model: type[BaseModel]) -> str:
    location, kind = problem["loc"], problem["type"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)[1:]
    if kind == "missing":
        return f"{key} is missing. Add it."
    if kind == "extra_forbidden":
        return f"{key} is not a known key. {_suggestion(model, location)}"
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    message = message.replace("Input should", "It must")
    base, _, ending = kind.partition("_")
    if base in _WANTED and ending in ("type", "parsing", "from_float"):
        message = f"It must be {_WANTED[base]}"
    if kind == "literal_error" and str(problem["input"]) in message.split():
        message += ", without quotes"
    if not key:
        return f"{message}."
    if isinstance(problem["input"], dict):
        return f"{key}: {message}."
    value = json.dumps(problem["input"], ensure_ascii=False, default=str)
    return f"{key} = {value if len(value) < 80 else value[:77] + '...'}: {message}."


def _suggestion(model: type[BaseModel], location: Sequence[int | str]) -> str:
    tables = [model]
    for part in location[:-1]:
        fields = [table.model_fields[str(part)] for table in tables if part in table.model_fields]
        tables = [inner for field in fields for inner in _models(field.annotation)] or tables
    known = [field.alias or key for table in tables for key, field in table.model_fields.items()]
    typed = str(location[-1]).lower()
    close = difflib.get_close_matches(typed, known, 1) or [k for k in known if k.startswith(typed)]
    if typed not in known:
        for section, field in model.model_fields.items():
            if any(typed in table.model_fields for table in _models(field.annotation)):
                return f"It belongs under [{section}]."
        if typed in model.model_fields:
            return "It belongs at the top of the file, above the first [section]."
    return f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(known)}."


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _models(argument)
    if RootModel in (bases := getattr(annotation, "__mro__", ())):
        yield from _models(annotation.model_fields["root"].annotation)
    elif BaseModel in bases:
        yield annotation
