"""The ``state`` commands that run an experiment."""

from pathlib import Path
from typing import Annotated

import typer

from bci_online.cli.options import JsonFlag, LabNetworkFlag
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
    conclude(
        folder,
        lambda: (
            running.resume(file, folder, here)
            if resume
            else running.start(file, participant, folder, here, day=day)
        ),
        as_json=as_json,
        how_to_resume=HOW_TO_RESUME,
    )
