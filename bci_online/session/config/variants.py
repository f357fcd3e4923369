"""What a study shows besides its one search: arms, or fixed conditions."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from pydantic import BaseModel

from bci_online.session.config.factors import FactorsTable, FactorTable
from bci_online.session.config.sections import ArmTable
from calibration import Choice, Continuous, Fixed, Point

MAX_ARMS, MAX_CONDITIONS = 6, 200
ARM_SECTIONS = ("search", "protocol", "targets", "factors")
_IN_PLACE_OF = (  # an arm that gives one of these does not inherit the other
    ("minutes", "blocks"),
    ("frequencies_hz", "step_hz"),
    ("positions_deg", "layout"),
    ("positions_deg", "columns"),
)


def arm_keys(study: BaseModel, arm: ArmTable) -> dict[str, Any]:
    """The keys of the study that an arm amounts to: those that the file gives, under its own."""
    keys = study.model_dump(exclude_unset=True, by_alias=True, exclude={"arms"})
    own = arm.model_dump(exclude_unset=True, by_alias=True, exclude={"name", "inherits"})
    for section, table in own.items():
        pairs = (pair for both in _IN_PLACE_OF for pair in (both, both[::-1]))
        displaced = {other for key, other in pairs if key in (table or ())}
        inherited = {k: v for k, v in keys.get(section, {}).items() if k not in displaced}
        keys[section] = (inherited if arm.inherits else {}) | (table or {})
    return keys


def held(factors: FactorsTable, listed: Sequence[Mapping[str, Any]]) -> dict[str, FactorTable]:
    """For a study with no search, the tables that leave each factor either fixed or with levels.

    A factor that the study does not mention is held at its usual best.
    """
    tables = {}
    for name in dict.fromkeys(name for condition in listed for name in condition):
        given = factors.root.get(name, FactorTable())
        if missing := [n for n, condition in enumerate(listed, 1) if name not in condition]:
            raise ValueError(f"conditions[{missing[0]}] has no {name}, which others give. Add it")
        words = given.model_dump(by_alias=True, include={"source", "unit", "title", "description"})
        levels = tuple(dict.fromkeys(condition[name] for condition in listed))
        tables[name] = FactorTable(levels=levels, **words)
    for name, factor in factors.used.items():
        table, values = factors.root.get(name), factor.values
        if name in tables or (table and (table.fixed is not None or (table.levels and not listed))):
            continue
        if table:
            remedy = (
                "Fix it, or give it in each condition" if listed else "Give it levels, or fix it"
            )
            raise ValueError(
                f"factors.{name} cannot be searched in a study with no search. {remedy}"
            )
        assert not isinstance(values, Continuous) or values.prior
        usual = values.preferred if isinstance(values, Choice) else values.prior.mean  # type: ignore[union-attr]
        tables[name] = FactorTable(fixed=usual)
    return tables


def conditions(factors: FactorsTable, listed: Sequence[Mapping[str, Any]]) -> list[Point]:
    """The listed conditions as whole interfaces, or else every crossing of the levels."""
    space = factors.space
    fixed = {values.name: values.value for values in space.factors if isinstance(values, Fixed)}
    levels = {values.name: values.levels for values in space.free if isinstance(values, Choice)}
    if listed:
        spelt = {name: {str(v).casefold(): v for v in own} for name, own in levels.items()}
        rows = [{n: spelt[n].get(str(v).casefold(), v) for n, v in row.items()} for row in listed]
    elif (count := math.prod(map(len, levels.values()))) > MAX_CONDITIONS:
        raise ValueError(f"The levels cross to {count} conditions; keep to {MAX_CONDITIONS}")
    else:
        rows = [dict(zip(levels, row, strict=True)) for row in product(*levels.values())]
    points = [space.check(fixed | row) for row in rows]
    if twice := [n for n, point in enumerate(points, 1) if point in points[: n - 1]]:
        raise ValueError(f"conditions[{twice[0]}] is listed twice. For more trials, use repeats")
    return points
