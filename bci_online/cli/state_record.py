"""The ``state`` commands that run an experiment."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from bci_online.cli.options import JsonFlag, LabNetworkFlag
from bci_online.cli.output import print_json, stdout
from bci_online.cli.session import (
    HOW_TO_RESUME,
    ConsoleFlag,
    ParticipantOption,
    ResumeFlag,
    ScreeningOption,
    StreamOption,
    StudyArgument,
    write_study,
)
from bci_online.cli.virtual import PersonOption
from bci_online.errors import UserError

app = typer.Typer()


@app.command()
def init(
    study: StudyArgument = Path("states.toml"),
    stream: StreamOption = None,
    lab_network: LabNetworkFlag = False,
) -> None:
    """Write a study of rest, closed eyes and mental arithmetic, which needs no media."""
    from bci_online.session.state.template import template

    write_study(study, template, stream, lab_network=lab_network)


@app.command()
def record(
    study: StudyArgument,
    participant: ParticipantOption,
    resume: ResumeFlag = False,
    day: Annotated[int, typer.Option(min=1, max=999, help="The same person's later visit.")] = 1,
    photosensitive: ScreeningOption = None,
    console: ConsoleFlag = True,
    as_json: JsonFlag = False,
) -> None:
    """Record EEG during a study's clips, sounds, pictures or tasks, with self-assessment."""
    from bci_online.session.config.study_file import participant_folder
    from bci_online.session.state.study_file import StateStudyFile

    file = StateStudyFile.load(study)
    folder = participant_folder(file.data_folder, participant, day)

    from bci_online.cli.running import conclude, prompts
    from bci_online.session.state import running

    here = prompts(photosensitive, console=console, of_states=True)
    result = conclude(
        folder,
        lambda: (
            running.resume(file, folder, here)
            if resume
            else running.start(file, participant, folder, here, day=day)
        ),
        as_json=as_json,
        how_to_resume=HOW_TO_RESUME,
    )
    if result["finished"] and not as_json:
        stdout.print("For a model, give that folder to: bci-online state train")


@app.command()
def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder for the sessions and the model."),
    ] = None,
    seed: PersonOption = 0,
    study: Annotated[
        Path | None, typer.Option(help="Rehearse this study, not the one without media.")
    ] = None,
    console: ConsoleFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Record a virtual participant, train on them, and decode their next visit. No window opens."""
    from bci_online.session.log.folder import is_taken
    from bci_online.session.state.study_file import StateStudyFile
    from bci_online.session.state.template import demo_study

    file = StateStudyFile.load(study) if study else demo_study()
    names = (Path(f"state-demo-{n}" if n > 1 else "state-demo") for n in itertools.count(1))
    folder = out or next(path for path in names if not path.exists())
    if is_taken(folder):
        raise UserError(
            f"{folder} already holds files, and nothing is overwritten. Choose another."
        )

    from bci_online.cli.state_demo import rehearse
    from bci_online.views.words import VIRTUAL

    result = rehearse(file, folder, seed, console=console)
    if as_json:
        print_json(result)
        return
    each = ", ".join(f"{label} {share:.0%}" for label, share in result["by_label"].items())
    stdout.print(f"\n{VIRTUAL} Real states are harder to tell apart.", style="yellow")
    stdout.print(
        f"On the second visit, {result['balanced_accuracy']:.0%} of the seconds had their trial's "
        f"label ({each}). Chance is {result['chance']:.0%}."
    )
    for name in ("session", "report", "model"):
        stdout.print(f"{name.capitalize()}: {result[name]}")
    stdout.print("For a person in the chair, begin with: bci-online state init")
