"""``suggest``: the optimiser for labs that present stimuli with other software."""

import csv
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bci_online.cli.options import JsonFlag
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError
from calibration import METHODS, Point

app = typer.Typer()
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
        str | None, typer.Option(help="Print a whole design as CSV: latin, orthogonal, random.")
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
    from bci_online.results import suggestion

    if design is not None and (design.lower() not in suggestion.DESIGNS or results):
        raise UserError(
            f"--design takes {', '.join(suggestion.DESIGNS)} and no table. To analyse or continue "
            "a design, give the table and --method."
        )
    with stderr.status("Fitting the model"):
        answer = suggestion.suggest(
            results,
            study=study,
            factors=factor or (),
            participant=participant,
            design=bool(design),
            notify=stderr.print,
            method=(design or method).lower(),
            seed=seed,
            zero_based=zero_based,
            budget=blocks,
            two_stage=two_stage,
            comfort_floor=comfort_floor,
        )
    stderr.print(_CAUTION + ("" if study else " Without --study, no screen or limit is checked."))
    if as_json:
        print_json(answer)
    elif design:
        writer, names = csv.writer(sys.stdout, lineterminator="\n"), list(answer["design"][0])
        writer.writerow(["block", *names, "score"])
        for block, point in enumerate(answer["design"], 1):
            writer.writerow([block, *(_cell(point[name]) for name in names), ""])
    else:
        _show(answer)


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
