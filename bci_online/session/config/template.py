"""Every key of a study file with its default and meaning, and the template that lists them."""

import ast
import inspect
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel

from bci_online.session.config.factors import BUILT_IN, FactorsTable
from bci_online.session.config.implied import LONG_BLOCKS
from bci_online.session.config.keys import Table
from bci_online.session.config.sections import ProtocolTable
from bci_online.session.config.study import Study
from calibration import Continuous

_HEAD = """\
# A bci-online study. A commented-out key shows its default or, marked "e.g.", an example.
# Fill in [display] and mains_hz, then try the rig with: bci-online check study.toml
"""
_TAIL = """

# Two or more [[arms]] compare variants within each participant. An arm has a name, and any keys of
# [search], [protocol], [targets] and [factors], as in search.method = "published".
# Each [[conditions]] gives factors' values, as in size_deg = 2, for a study with no search.
"""
_FACTORS = (
    'Each takes a range and a prior on its best value (or prior = "none"), or levels, or is '
    "fixed.\nA default prior is dropped where a range lies well away from it. Your own is "
    'name = "module:name".'
)
ANY_RIG: dict[str, Any] = {"display": {"monitor": "any"}, "amplifier": {"mains_hz": 50}}
_TO_FILL_IN = {
    "display": ("width_cm", "height_cm", "distance_cm", "gamma"),
    "amplifier": ("mains_hz",),
}


class Key(NamedTuple):
    """``value`` is TOML: the default or, if ``is_example``, an example."""

    name: str
    value: str
    is_example: bool
    meaning: str


Section = tuple[str, str, list[Key]]


def sections() -> Iterator[Section]:
    """Those of an SSVEP study."""
    return sections_of(Study.model_validate(ANY_RIG))


def sections_of(usual: Table) -> Iterator[Section]:
    """Each section's name, remark and keys. The keys above the first section have no name."""
    yield "", "", list(keys_of(usual))
    for name, table in usual:
        if isinstance(table, FactorsTable):
            yield name, _FACTORS, list(_factors(table))
        elif isinstance(table, Table):
            yield name, vars(type(table))["__doc__"] or "", list(keys_of(table))


def template(given: Mapping[str, Mapping[str, Any]] | None = None) -> str:
    """A study file that lists every key, with those that are ``given`` filled in by section."""
    return "\n".join([_HEAD, *lines_of(sections(), given)]) + _TAIL


def lines_of(listed: Iterable[Section], given: Mapping[str, Mapping[str, Any]] | None) -> list[str]:
    """Every key of these sections, commented out unless it is ``given`` or must be filled in."""
    lines: list[str] = []
    for section, remark, keys in listed:
        lines += [f"\n[{section}]"] * bool(section) + [f"# {line}" for line in remark.splitlines()]
        own = (given or {}).get(section, {})
        for name, value, is_example, meaning in keys:
            if name in own or name in _TO_FILL_IN.get(section, ()):
                line = f"{name} = {_toml(own[name]) if name in own else value}"
            else:
                line, meaning = f"# {name} = {value}", "e.g. " * is_example + meaning
            lines.append(f"{line:<28}  # {meaning}" if meaning else line)
    return lines


def keys_of(table: BaseModel) -> Iterator[Key]:
    """A table's own keys, with its values as their defaults."""
    meanings = _attribute_docstrings(type(table))
    for name, field in type(table).model_fields.items():
        default = getattr(table, name)
        tables = default if isinstance(default, tuple) else (default,)
        if not all(isinstance(own, BaseModel) for own in tables):
            meaning = meanings.get(name, "")
            if name in LONG_BLOCKS and isinstance(table, ProtocolTable):
                meaning += f" With long blocks: {_toml(LONG_BLOCKS[name])}."
            value = field.examples[0] if field.examples else default
            yield Key(name, _toml(value), bool(field.examples), meaning)


def _factors(table: FactorsTable) -> Iterator[Key]:
    for name, factor in BUILT_IN.items():
        if isinstance(values := factor.values, Continuous):
            prior = {"prior": asdict(values.prior)} if values.prior else {}
            value: dict[str, Any] = {"range": [values.low, values.high], **prior}
        else:
            value = {"levels": values.levels}
        yield Key(name, _toml(value), name not in table.used, factor.description)


def _attribute_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Read only here, because pydantic's own reading would slow the start of every command."""
    body = ast.parse(inspect.getsource(model)).body[0].body  # type: ignore[attr-defined]
    return {
        ast.unparse(key.target): " ".join(ast.literal_eval(text.value).split())
        for key, text in pairwise(body)
        if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(own)}" for key, own in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")
