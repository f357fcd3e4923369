"""``suggest``: the optimiser for labs that present stimuli with other software."""

import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zipfile import BadZipFile

import typer

from bci_online.cli.options import JsonFlag
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError
from calibration import (
    DEPTH,
    METHODS,
    CalibrationError,
    Choice,
    Constraint,
    Continuous,
    Fixed,
    Point,
    Space,
    ssvep_space,
)

if TYPE_CHECKING:
    from calibration import Optimizer
    from calibration.table import Result, Row

app = typer.Typer()
MAX_ROWS = 20_000
_DESIGNS = ("latin", "orthogonal", "random")
_CAUTION = "Flicker can provoke seizures. Screen the participant before showing any interface."


@app.command()
def suggest(
    results: Annotated[
        Path | None,
        typer.Argument(
            metavar="RESULTS.csv",
            help="CSV or .xlsx, a row per block: frequency_hz, colour, size_deg, spacing_deg, "
            "shape and score (higher is better); optionally standard_error, comfort, depth, block "
            "and participant. Leave it out to get the first interface.",
        ),
    ] = None,
    factor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=...",
            help="Set or add a factor: size_deg=2:6 (a range), colour=255 (fixed) or "
            "texture=plain/checks (levels). May be repeated.",
        ),
    ] = None,
    study: Annotated[
        Path | None, typer.Option(help="Take factors, screen and limits from this study file.")
    ] = None,
    method: Annotated[str, typer.Option(help=f"One of {', '.join(METHODS)}.")] = "tuning",
    design: Annotated[
        str | None, typer.Option(help=f"Print a whole design as CSV: {', '.join(_DESIGNS)}.")
    ] = None,
    blocks: Annotated[int | None, typer.Option(help="A fixed design's size [default: 25].")] = None,
    two_stage: Annotated[
        bool, typer.Option("--two-stage", help="Screen widely, then try the best levels again.")
    ] = False,
    zero_based: Annotated[
        bool, typer.Option("--zero-based", help="0 means no response, as in ERSP; saves blocks.")
    ] = False,
    comfort_floor: Annotated[
        float | None, typer.Option(help="The lowest acceptable comfort rating, 1 to 7.")
    ] = None,
    participant: Annotated[
        str | None, typer.Option(help="Whom to suggest for; the table's others become the prior.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Keep it the same throughout a search.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """The next interface to try, and the best so far, from a table of results."""
    if design is not None and (design.lower() not in _DESIGNS or results):
        raise UserError(
            f"--design takes {', '.join(_DESIGNS)} and no table. To analyse or continue a design, "
            "give the table and --method."
        )
    method = (design or method).lower()
    settings: dict[str, Any] = {"seed": seed, "method": method, "zero_based": zero_based}
    settings |= {"budget": blocks, "two_stage": two_stage, "comfort_floor": comfort_floor}
    try:
        space, limits = _from_study(study) if study else (ssvep_space(), [])
        for text in factor or ():
            space = _with_factor(space, text)
        space, table = _read(results, space) if results else (space, [])
        with stderr.status("Fitting the model"):
            optimizer = _optimizer(space, limits, table, participant, settings)
            answer = {"design": optimizer.design()} if design else _answer(optimizer, limits)
    except CalibrationError as error:
        raise UserError(str(error)) from None
    stderr.print(_CAUTION + ("" if study else " Without --study, no screen or limit is checked."))
    if as_json:
        print_json(answer)
    elif design:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["block", *space.names, "score"])
        for block, point in enumerate(answer["design"], 1):
            writer.writerow([block, *(_cell(point[name]) for name in space.names), ""])
    else:
        _show(answer)


def _from_study(path: Path) -> tuple[Space, list[Constraint]]:
    from bci_online.session.config.study import Study
    from bci_online.tomlfile import load_toml
    from stimuli import Display

    study = load_toml(path, Study)
    given = study.display
    if not (given.width_cm and given.height_cm and given.distance_cm and given.refresh_hz):
        raise UserError(
            "suggest cannot measure the screen. Give width_cm, height_cm, distance_cm and "
            f"refresh_hz under [display] in {path}."
        )
    display = Display(given.width_cm, given.height_cm, given.distance_cm, given.refresh_hz)
    limits, drawn = study.stimulus_limits, (*ssvep_space().names, DEPTH.name)

    def within_limits(point: Point) -> bool:
        scene = study.scene({name: point[name] for name in drawn if name in point})
        return limits.objection(scene, display) is None

    return study.factors.space, [within_limits]


def _with_factor(space: Space, text: str) -> Space:
    from bci_online.recordings.table import number
    from calibration.table import column_name

    typed, _, value = (part.strip() for part in text.partition("="))
    ends = [number(end) if end.strip() else None for end in value.split(":")]
    numbers = [end for end in ends if end is not None]
    if not (typed and value) or (len(ends) > 1 and (len(ends), len(numbers)) != (2, 2)):
        raise UserError(f"--factor {text} must read NAME=LOW:HIGH, NAME=VALUE or NAME=A/B.")
    known = ssvep_space().with_factor(DEPTH)
    name = column_name(typed, [*space.names, *known.names]) or typed
    if name in known and not (name in space and isinstance(space[name], Continuous)):
        space = space.with_factor(known[name])
    if name in ("colour", DEPTH.name) and max(numbers, default=0) > (
        255 if name == "colour" else 1
    ):
        raise UserError(f"--factor {text} is too high: colour ends at 255 and depth at 1.")
    if len(numbers) == 2:
        ranged = name in space
        return (
            space.narrow(name, *numbers)
            if ranged
            else space.with_factor(Continuous(name, numbers[0], numbers[1]))
        )
    if "/" in value:
        levels = tuple(level.strip() for level in value.split("/"))
        if name in known and not isinstance(known[name], Choice):
            raise UserError(f"{name} is a number. Give it as {name}=LOW:HIGH or {name}=VALUE.")
        return space.with_factor(Choice(name, levels))
    held = numbers[0] if numbers else value
    if name in known:
        return space.fix(name, numbers[0] if numbers else value.lower())
    return space.with_factor(Fixed(name, held))


def _cells(path: Path) -> list["Row"]:
    from itertools import islice

    from bci_online.recordings.table import rows

    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UserError(
            f"{path} is in a format that cannot be read. Save it as CSV UTF-8 or .xlsx."
        )
    workbook = path.suffix.lower() == ".xlsx" and path.is_file()
    found = list(islice(_results_sheet(path) if workbook else rows(path), MAX_ROWS + 1))
    if len(found) > MAX_ROWS:
        raise UserError(f"{path} has over {MAX_ROWS} rows. Give one row per block.")
    return found


def _results_sheet(path: Path) -> list["Row"]:
    """The first sheet with a score column."""
    from openpyxl import load_workbook

    from calibration.table import column_name

    try:
        with path.open("rb") as file:
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                values = sheet.iter_rows(max_row=2 * MAX_ROWS, max_col=200, values_only=True)
                found: list[Row] = [
                    (line, ["" if value is None else str(value) for value in row])
                    for line, row in enumerate(values, 1)
                    if any(value is not None for value in row)
                ]
                if any(column_name(cell, ["score"]) for _, row in found[:60] for cell in row):
                    if len(sheets) > 1:
                        stderr.print(f"Reading the sheet {sheet.title!r}.")
                    return found
    except (BadZipFile, KeyError):
        raise UserError(f"{path} is not an Excel workbook. Save it again, or as CSV.") from None
    raise UserError(f"No sheet of {path} has a column named score. Add one.")


def _read(path: Path, space: Space) -> tuple[Space, list["Result"]]:
    """The space with any depth column, and the rows, which may lie anywhere in the usual ranges."""
    from bci_online.recordings.table import number
    from calibration.table import ResultsTable

    held = {f.name: f.value for f in space.factors if isinstance(f, Fixed)}
    known = ssvep_space().with_factor(DEPTH)
    ends: list[Point] = [
        {f.name: end}
        for f in known.free
        if isinstance(f, Continuous) and f.name in space
        for end in (f.low, f.high)
    ]
    ends += [{"shape": shape} for shape in ("square", "circle")]
    try:
        table = ResultsTable(_cells(path), space.covering(ends), number)
        results = table.results(held)
    except CalibrationError as error:
        raise UserError(f"{path}: {error}") from None
    if table.ignored:
        stderr.print(f"Columns not used: {', '.join(table.ignored)}. --factor adds a factor.")
    if DEPTH.name in table.space and DEPTH.name not in space:
        space = space.with_factor(DEPTH)
    return space, results


def _optimizer(
    space: Space,
    limits: list[Constraint],
    table: Sequence["Result"],
    participant: str | None,
    settings: dict[str, Any],
) -> "Optimizer":
    people: dict[str, list[Result]] = {}
    for result in table:
        people.setdefault(result.participant.casefold(), []).append(result)
    if participant is None and len(people) > 1:
        raise UserError(
            f"The table holds {len(people)} participants. Say whose turn it is with --participant."
        )
    if participant is not None and set(people) == {""}:
        raise UserError("The table has no participant column. Add one, or drop --participant.")
    own = list(table) if participant is None else people.pop(participant.casefold(), [])
    while settings["method"] in _DESIGNS and own and own[-1].observation.score is None:
        own.pop()  # rows of a printed design that are still to be run
    rated = [(row.observation.point, row.comfort) for row in own if row.comfort is not None]
    if own and bool(rated) != (settings["comfort_floor"] is not None):
        stderr.print("Comfort counts only with both a comfort column and --comfort-floor.")

    from calibration import Optimizer, Population

    others = [[row.observation for row in rows] for rows in people.values() if participant]
    optimizer = Optimizer(
        space,
        constraints=limits,
        population=Population.fit(space, others, zero_based=settings["zero_based"]),
        tried=[row.observation.point for row in own],
        **settings,
    )
    for seen in (row.observation for row in own):
        optimizer.tell(seen.point, seen.score, seen.standard_error)
    for point, comfort in rated:
        optimizer.rate(point, comfort)
    return optimizer


def _answer(optimizer: "Optimizer", limits: list[Constraint]) -> dict[str, Any]:
    best = optimizer.recommend()
    scores = [seen.score for seen in optimizer.history if seen.score is not None]
    return {
        "next": optimizer.ask(),
        "recommended": best,
        "expected_score": optimizer.predict(best)._asdict() if len(set(scores)) > 2 else None,
        "blocks": len(optimizer.history),
        "missing_scores": len(optimizer.history) - len(scores),
        "comfort_chance": optimizer.comfort_chance(best),
        "size_by_spacing": optimizer.interaction(),
        "others_best": optimizer.population.best(limits) if optimizer.population else None,
        "stop": optimizer.should_stop(min_gain=0.03),
    }


def _cell(value: Any) -> str:
    """A number without clutter, or text that a spreadsheet will not run as a formula."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return f"'{value}" if str(value).startswith(("=", "+", "-", "@")) else str(value)


def _words(point: Point) -> str:
    return ", ".join(f"{name} {_cell(value)}" for name, value in point.items())


def _show(answer: dict[str, Any]) -> None:
    stdout.print(f"Blocks read: {answer['blocks']} ({answer['missing_scores']} without a score)")
    stdout.print("Try next:   ", _words(answer["next"]))
    stdout.print("Best so far:", _words(answer["recommended"]))
    if expected := answer["expected_score"]:
        stdout.print(
            "It should score {mean:.4g} (90% interval {low:.4g} to {high:.4g}).".format(**expected)
        )
    if (chance := answer["comfort_chance"]) is not None:
        stdout.print(f"It is above the comfort floor with probability {chance:.2f}.")
    if (interaction := answer["size_by_spacing"]) is not None:
        stdout.print(f"Size by spacing interaction: {interaction:.3g}")
    if answer["others_best"]:
        stdout.print("Best for the other participants as a group:", _words(answer["others_best"]))
    if answer["stop"]:
        stdout.print(f"You can stop: {answer['stop']}.")
