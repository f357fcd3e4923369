"""The ``plan`` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bci_online.cli.decode import progress
from bci_online.cli.options import (
    JobsOption,
    JsonFlag,
    SchedulerOption,
    reads_recordings,
    refuse_unused,
    targets_for,
    use_workers,
)
from bci_online.cli.output import print_json, stdout
from bci_online.cli.session import StudyArgument
from bci_online.cli.virtual import StrengthOption, TargetsOption
from bci_online.errors import UserError

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions

app = typer.Typer()


@app.command()
@reads_recordings
def plan(
    context: typer.Context,
    study: StudyArgument,
    reading: "ReadOptions",
    people: Annotated[int, typer.Option(min=3, max=1000, help="How many to rehearse.")] = 12,
    borrow: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Pilot EEG to borrow. May repeat.")
    ] = None,
    targets: TargetsOption = None,
    strength: StrengthOption = 1.0,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the sessions here.")] = None,
    jobs: JobsOption = -1,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Rehearse a study for its length, its flicker and the number of participants it needs."""
    from bci_online.session.config.study_file import StudyFile

    file = StudyFile.load(study)
    if bool(borrow) != bool(targets):
        raise UserError("--borrow and --targets go together. Give both, or neither.")
    pilots = []
    if borrow and targets:
        meanings = targets_for(borrow, targets, reading)
        pilots = [(recording, meanings) for recording in borrow]
    else:
        refuse_unused(reading)

    from bci_online.results.planning import rehearsals, summarise_plan

    use_workers(context, jobs, scheduler)
    done = progress(
        rehearsals(study, people, strength=strength, borrow=pilots, out=out), people, "Rehearsing"
    )
    result = summarise_plan(file, list(done))
    if as_json:
        print_json(result)
    else:
        _show(result)


def _show(result: Mapping[str, Any]) -> None:
    say, span = stdout.print, "{median:.1f} min ({least:.1f} to {most:.1f})"
    say(
        f"Simulated: {result['people']} virtual people; {result['responded']} responded.",
        style="yellow",
    )
    say(f"Session: {span.format(**result['minutes'])}, without putting on the cap.")
    say(
        f"Flicker: {span.format(**result['flicker_minutes'])}, of the "
        f"{result['flicker_limit_minutes']:g} min that one sitting allows."
    )
    if result["comparisons"]:
        say("Participants for 80% power, in two-sided paired tests at 5% over all these pairs:")
    for pair in result["comparisons"]:
        counts = (
            pair[f"participants{end}"] or "over 1000" for end in ("", "_at_least", "_at_most")
        )
        say(
            "  {} against {}: {} (from {} to {}),".format(pair["first"], pair["second"], *counts)
            + f" for an effect size of {pair['effect_size']:+.2f}"
        )
    if result["not_modelled"]:
        say(
            f"Virtual people respond alike to any {', '.join(result['not_modelled'])}.",
            style="yellow",
        )
    say(
        "Real people may differ. More --people narrow the ranges, and --borrow uses your pilot EEG."
    )
