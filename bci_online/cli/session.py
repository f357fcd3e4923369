"""Commands that set up and run a session."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from bci_online.cli.options import JsonFlag, LabNetworkFlag
from bci_online.cli.output import print_json, stderr, stdout
from bci_online.errors import UserError
from bci_online.files import refuse_existing

app = typer.Typer()

HOW_TO_RESUME = "To continue, run the same command with --resume."

StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file.")]
SessionArgument = Annotated[Path, typer.Argument(metavar="SESSION", help="A session's folder.")]
ParticipantOption = Annotated[str, typer.Option(metavar="ID", help="Names the session's folder.")]
ResumeFlag = Annotated[bool, typer.Option("--resume", help="Continue where it stopped.")]
StreamOption = Annotated[
    str | None, typer.Option(help="The amplifier, where several are in sight.")
]
ConsoleFlag = Annotated[bool, typer.Option(help="Serve the operator console on this machine.")]
SpellerFlag = Annotated[bool, typer.Option("--speller", help="In free use, a keyboard.")]
SelectionsOption = Annotated[int | None, typer.Option(min=1, help="End free use after this many.")]
CodeOption = Annotated[
    Path | None,
    typer.Option("--study", metavar="STUDY", help="Run the lab's own code from beside this study."),
]
ScreeningOption = Annotated[
    str | None,
    typer.Option(
        metavar="yes|no", help="The answer to the screening question, which is otherwise asked."
    ),
]


@app.command()
def init(
    study: StudyArgument = Path("study.toml"),
    stream: StreamOption = None,
    lab_network: LabNetworkFlag = False,
) -> None:
    """Write a commented study file, with [amplifier] filled in from the stream in sight."""
    from bci_online.session.config.template import template

    write_study(study, template, stream, lab_network=lab_network)


def write_study(
    path: Path, template: Callable[[dict[str, Any]], str], stream: str | None, *, lab_network: bool
) -> None:
    """Write a new study file from a template, and say what is left to fill in."""
    from bci_online.session.checks.first_look import amplifier_keys
    from bci_online.session.config.amplifier import as_lines

    path.parent.mkdir(parents=True, exist_ok=True)
    refuse_existing(path)
    keys = amplifier_keys(stream, stderr.print, lab_network=lab_network)
    path.write_text(template({"amplifier": keys}), encoding="utf-8")
    if keys:
        stdout.print(f"Under [amplifier]:\n{as_lines(keys)}")
    left = "[display]" if "mains_hz" in keys else "[display] and mains_hz"
    stdout.print(f"Wrote {path}. Fill in {left}, then: bci-online check {path}")


@app.command()
def check(
    study: StudyArgument,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the stream.")] = 10,
    as_json: JsonFlag = False,
) -> None:
    """Check the screen, amplifier and disk against a study of either kind. Shows no flicker."""
    from bci_online.session.config.study_file import StudyFile, is_state_study
    from bci_online.session.state.study_file import StateStudyFile

    file = StateStudyFile.load(study) if is_state_study(study) else StudyFile.load(study)

    from bci_online.session.checks import failures
    from bci_online.views.terminal import print_checks

    if isinstance(file, StateStudyFile):
        from bci_online.session.state.running import check_state_rig

        checks, reading, _ = check_state_rig(file, stderr.print, wait)
    else:
        from bci_online.session.live import check_rig

        checks, reading, _ = check_rig(file, stderr.print, wait)
    if as_json:
        eeg = reading and reading.summary(file.study.amplifier)
        listed = [check.model_dump() for check in checks]
        print_json({"passed": not failures(checks), "checks": listed, "eeg": eeg})
    else:
        print_checks(stdout, checks)
    if failed := failures(checks):
        raise UserError(f"The rig is not ready: {', '.join(check.name for check in failed)}.")


@app.command()
def run(
    study: StudyArgument,
    participant: ParticipantOption,
    resume: ResumeFlag = False,
    day: Annotated[
        int, typer.Option(min=1, max=999, help="A later visit checks what is known, then uses it.")
    ] = 1,
    search: Annotated[bool, typer.Option("--search", help="On a later day, search again.")] = False,
    speller: SpellerFlag = False,
    selections: SelectionsOption = None,
    photosensitive: ScreeningOption = None,
    console: ConsoleFlag = True,
    as_json: JsonFlag = False,
) -> None:
    """Run a live session: find this person's best interface and calibrate their decoder."""
    from bci_online.session.config.study_file import StudyFile, participant_folder

    file = StudyFile.load(study, resuming=resume)
    folder = participant_folder(file.data_folder, participant, day)

    from bci_online.cli.running import conclude, prompts
    from bci_online.session import live
    from bci_online.session.use_request import UseRequest

    here = prompts(photosensitive, console=console)
    goes_on = speller or selections or (day > 1 and not search)
    request = UseRequest(speller, None, selections) if goes_on else None
    conclude(
        folder,
        lambda: (
            live.resume(file, folder, here, request)
            if resume
            else live.start(file, participant, folder, here, request, day=day, search=search)
        ),
        as_json=as_json,
        how_to_resume=HOW_TO_RESUME,
    )


@app.command()
def use(
    session: SessionArgument,
    speller: SpellerFlag = False,
    copy: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Cue this text, or these labels.")
    ] = None,
    selections: SelectionsOption = None,
    stream: Annotated[str | None, typer.Option(help="The amplifier, if not the study's.")] = None,
    screen: Annotated[
        int | None, typer.Option(min=0, help="The screen, if not the study's.")
    ] = None,
    speller_on_lsl: Annotated[
        bool, typer.Option("--speller-on-lsl", help="Let other machines read what is spelt.")
    ] = False,
    words: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="More words for the speller to offer.")
    ] = None,
    study: Annotated[
        Path | None,
        typer.Option(
            "--study",
            metavar="STUDY",
            help="Take [use] and [triggers] from this file, and the lab's own code from beside it.",
        ),
    ] = None,
    photosensitive: ScreeningOption = None,
    console: ConsoleFlag = True,
    as_json: JsonFlag = False,
) -> None:
    """Let the participant use their interface, self-paced, until Escape."""
    from bci_online.cli.running import conclude, prompts
    from bci_online.session import live
    from bci_online.session.use_request import UseRequest

    request = UseRequest(speller, copy, selections, word_lists=tuple(words or ()))
    here = prompts(photosensitive, console=console)
    conclude(
        session,
        lambda: live.use(
            session,
            request,
            here,
            study_file=study,
            stream=stream,
            screen=screen,
            speller_on_lsl=speller_on_lsl,
        ),
        as_json=as_json,
        how_to_resume="Free use can be started again.",
    )


@app.command()
def replay(
    session: SessionArgument,
    decoder: Annotated[str | None, typer.Option(help="Rescore with this decoder.")] = None,
    window: Annotated[
        float | None, typer.Option(help="Rescore with windows of this many seconds.")
    ] = None,
    objective: Annotated[
        str | None,
        typer.Option(help="Rescore with whitened, ersp, snr, accuracy, itr or module:name."),
    ] = None,
    study: CodeOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compute every decision, score and proposal again from the recorded EEG."""
    from bci_online.session.log.folder import load_session

    loaded = load_session(session)

    from bci_online.session.replay import replay as replay_session
    from bci_online.views.replay import ReplayProgress, print_replay

    with ReplayProgress(stderr, loaded) as progress:
        result = replay_session(
            loaded,
            study_file=study,
            decoder=decoder,
            window_s=window,
            objective=objective,
            observer=progress,
        )
    if as_json:
        print_json(result)
    else:
        print_replay(stdout, result)
    if result["mismatches"] and not result["rescored"]:
        raise UserError(
            "The replay differs from the log by more than rounding. Check that the files are "
            "unchanged."
        )
