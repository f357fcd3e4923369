"""The optimiser for labs that present stimuli with other software and keep a table of results."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bci_online.errors import UserError
from bci_online.recordings import table
from calibration import (
    DEPTH,
    CalibrationError,
    Choice,
    Constraint,
    Continuous,
    Fixed,
    Point,
    Space,
    ssvep_space,
)
from calibration.table import SPELLINGS, Result, column_name, results

if TYPE_CHECKING:
    from calibration import Optimizer

MAX_ROWS = 20_000
DESIGNS = ("latin", "orthogonal", "random")
_BUILT_IN = ssvep_space().with_factor(DEPTH)
_HIGHEST = {"colour": 255, DEPTH.name: 1}
_WORTHWHILE_GAIN = 0.03  # a share of the best score


def suggest(
    path: Path | str | None = None,
    *,
    study: Path | str | None = None,
    factors: Sequence[str] = (),
    participant: str | None = None,
    design: bool = False,
    notify: Callable[[str], None] = print,
    **settings: Any,
) -> dict[str, Any]:
    """The next interface, the best so far and whether to stop, as ``suggest --json`` prints them.

    Args:
        path: A CSV file or workbook with one row for each block, or None before the first.
        study: A study file, which gives the factors, the screen and the limits.
        factors: Changes to the factors, each written as for ``--factor``.
        participant: Whom to suggest for. The table's other people become the prior.
        design: Give the whole of a fixed method's design instead, under the key ``design``.
        notify: Is told what was left out of the table.
        settings: Passed to ``Optimizer``, such as ``method``, ``seed`` or ``comfort_floor``.
    """
    space, limits = study_space(Path(study)) if study else (ssvep_space(), [])
    for text in factors:
        space = _with_factor(space, text)
    space, rows = _read(Path(path), space, notify) if path else (space, [])
    own, others = _by_participant(rows, participant)
    while settings.get("method") in DESIGNS and own and own[-1].observation.score is None:
        own.pop()  # rows of a printed design that are still to be run
    rated = [(row.observation.point, row.comfort) for row in own if row.comfort is not None]
    if own and bool(rated) != (settings.get("comfort_floor") is not None):
        notify("Comfort counts only with both a comfort column and --comfort-floor.")

    from calibration import Optimizer, Population  # slow, so mistakes are reported first

    settings.setdefault("zero_based", False)
    seen = [[row.observation for row in rows] for rows in others]
    optimizer = Optimizer(
        space,
        constraints=limits,
        population=Population.fit(space, seen, zero_based=settings["zero_based"]),
        tried=[row.observation.point for row in own],
        **settings,
    )
    for block in (row.observation for row in own):
        optimizer.tell(block.point, block.score, block.standard_error)
    for point, comfort in rated:
        optimizer.rate(point, comfort)
    return {"design": optimizer.design()} if design else _answer(optimizer, limits)


def _answer(optimizer: "Optimizer", limits: list[Constraint]) -> dict[str, Any]:
    best, population = optimizer.recommend(), optimizer.population
    scores = [seen.score for seen in optimizer.history if seen.score is not None]
    return {
        "next": optimizer.ask(),
        "recommended": best,
        "expected_score": optimizer.predict(best)._asdict() if len(set(scores)) > 2 else None,
        "blocks": len(optimizer.history),
        "missing_scores": len(optimizer.history) - len(scores),
        "comfort_chance": optimizer.comfort_chance(best),
        "size_by_spacing": optimizer.interaction(),
        "others_best": population.best(limits) if population else None,
        "stop": optimizer.should_stop(min_gain=_WORTHWHILE_GAIN),
    }


def study_space(path: Path) -> tuple[Space, list[Constraint]]:
    """A study file's factors, and its screen and limits as a constraint."""
    from bci_online.session.config.study import Study
    from bci_online.tomlfile import load_toml
    from stimuli import Display

    study = load_toml(path, Study).with_code(path.parent)
    given = study.display
    if not (given.width_cm and given.height_cm and given.distance_cm and given.refresh_hz):
        raise UserError(
            "suggest cannot measure the screen. Give width_cm, height_cm, distance_cm and "
            f"refresh_hz under [display] in {path}."
        )
    display = Display(given.width_cm, given.height_cm, given.distance_cm, given.refresh_hz)

    def within_limits(point: Point) -> bool:
        return study.stimulus_limits.objection(study.scene(point), display) is None

    return study.factors.space, [within_limits]


def _with_factor(space: Space, text: str) -> Space:
    typed, _, value = (part.strip() for part in text.partition("="))
    ends = [table.number(end) if end.strip() else None for end in value.split(":")]
    numbers = [end for end in ends if end is not None]
    if not (typed and value) or (len(ends) > 1 and (len(ends), len(numbers)) != (2, 2)):
        raise UserError(f"--factor {text} must read NAME=LOW:HIGH, NAME=VALUE or NAME=A/B.")
    name = column_name(typed, [*space.names, *_BUILT_IN.names]) or typed
    if name in _BUILT_IN and not (name in space and isinstance(space[name], Continuous)):
        space = space.with_factor(_BUILT_IN[name])
    if name in _HIGHEST and max(numbers, default=0) > _HIGHEST[name]:
        raise UserError(f"--factor {text} is too high: {name} ends at {_HIGHEST[name]}.")
    if len(numbers) == 2:
        if name in space:
            return space.narrow(name, *numbers)
        return space.with_factor(Continuous(name, numbers[0], numbers[1]))
    if "/" in value:
        if name in _BUILT_IN and not isinstance(_BUILT_IN[name], Choice):
            raise UserError(f"{name} is a number. Give it as {name}=LOW:HIGH or {name}=VALUE.")
        return space.with_factor(Choice(name, tuple(level.strip() for level in value.split("/"))))
    if name in _BUILT_IN:
        return space.fix(name, numbers[0] if numbers else value.lower())
    return space.with_factor(Fixed(name, numbers[0] if numbers else value))


def _read(path: Path, space: Space, notify: Callable[[str], None]) -> tuple[Space, list[Result]]:
    """The space with any depth column, and the rows, which may lie anywhere in the usual ranges."""
    names = sorted({*space.names, *SPELLINGS, DEPTH.name})
    found = table.records(path, lambda heading: column_name(heading, names), "score", MAX_ROWS)
    if found.source != str(path):
        notify(f"Reading {found.source}.")
    if DEPTH.name in found.columns.values() and DEPTH.name not in space:
        space = space.with_factor(DEPTH)
    held = {f.name: f.value for f in space.factors if isinstance(f, Fixed)}
    if absent := [n for n in (*space.names, "score") if n not in (*found.columns.values(), *held)]:
        remedy = "" if absent == ["score"] else f", or hold it with --factor {absent[0]}=VALUE"
        raise UserError(
            f"{found.source} has no column for {', '.join(absent)} "
            f"(found: {', '.join(found.columns)}). Add one{remedy}."
        )
    if ignored := [heading for heading, name in found.columns.items() if name is None]:
        notify(f"Columns not used: {', '.join(ignored)}. --factor adds a factor.")
    usual = space.covering(
        {f.name: value}
        for f in _BUILT_IN.free
        if f.name in space
        for value in (f.levels if isinstance(f, Choice) else (f.low, f.high))
    )
    try:
        return space, results(found.rows, usual, held, table.number)
    except CalibrationError as error:
        raise UserError(f"{found.source}: {error}") from None


def _by_participant(
    rows: list[Result], participant: str | None
) -> tuple[list[Result], list[list[Result]]]:
    """This participant's rows, and each other person's."""
    people: dict[str, list[Result]] = {}
    for row in rows:
        people.setdefault(row.participant.casefold(), []).append(row)
    if participant is None:
        if len(people) > 1:
            raise UserError(
                f"The table holds {len(people)} people. Say whose turn it is with --participant."
            )
        return rows, []
    if set(people) == {""}:
        raise UserError("The table has no participant column. Add one, or drop --participant.")
    return people.pop(participant.casefold(), []), list(people.values())
