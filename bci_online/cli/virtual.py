"""Commands with a virtual participant."""

import itertools
import threading
from pathlib import Path
from typing import Annotated, Any

import typer

from bci_online.cli.options import JsonFlag, LabNetworkFlag
from bci_online.cli.output import stderr, stdout
from bci_online.cli.session import ConsoleFlag, ScreeningOption

app = typer.Typer()

PersonOption = Annotated[int, typer.Option(min=0, help="Which virtual person.")]
_WATCHING_SPEED = 4.0


@app.command()
def demo(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The session's folder.")] = None,
    blocks: Annotated[int | None, typer.Option(help="Search blocks: 15, or 3 in a window.")] = None,
    seed: PersonOption = 0,
    window: Annotated[
        bool, typer.Option("--window", help="Show real flicker, in real time.")
    ] = False,
    study: Annotated[
        Path | None, typer.Option(help="Rehearse this study, not the default.")
    ] = None,
    photosensitive: ScreeningOption = None,
    console: ConsoleFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a whole session with a virtual participant. No window opens unless you ask."""
    from bci_online.session.study_file import StudyFile, demo_study

    if study and blocks is not None:
        raise typer.BadParameter(
            "give the number of blocks in the study file", param_hint="--blocks"
        )
    file = StudyFile.load(study) if study else demo_study(blocks, window=window)
    endings = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
    unused = (file.data_folder / f"virtual-{seed}{ending}" for ending in endings)
    folder = out or next(path for path in unused if not path.exists())

    from bci_online.cli import desk
    from bci_online.session import demo as sessions
    from bci_online.session.events import Proposal
    from bci_online.session.folder import Session

    def run() -> str | None:
        if window:
            return sessions.show_session(
                file, folder, seed, desk.desk(photosensitive, console=console)
            )
        with desk.operator(console=console, keys=console) as operator:
            speed = _WATCHING_SPEED if console else None
            return sessions.simulate_session(
                file, folder, seed, operator, use=sessions.SPELLING, speed=speed
            )

    def truth(session: Session) -> dict[str, Any]:
        proposal = session.last(Proposal)
        return {"true_fraction": proposal and sessions.true_fraction(session, seed, proposal.best)}

    result = desk.conclude(folder, run, as_json=as_json, how_to_resume="", extra=truth)
    if not as_json:
        stdout.print(
            f"The recommended interface gives {result['true_fraction']:.0%} of this virtual "
            "person's best response."
        )


@app.command()
def simulate(
    seed: PersonOption = 0,
    name: Annotated[str, typer.Option(help="The stream's name.")] = "Virtual participant",
    channels: Annotated[int, typer.Option(min=1, max=256)] = 8,
    rate: Annotated[float, typer.Option(min=128, max=8000, help="In Hz.")] = 250,
    mains: Annotated[float, typer.Option(min=50, max=60, help="In Hz.")] = 50,
    spell: Annotated[str, typer.Option(help="What the person selects when there is no cue.")] = "",
    photodiode: Annotated[
        float | None,
        typer.Option(min=0, max=150, help="Add a photodiode that sees this delay, in ms."),
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="End after this long.")] = None,
    _: LabNetworkFlag = False,
) -> None:
    """Be a virtual amplifier, whose participant watches any bci-online window."""
    from bci_online.simulation.amplifier import amplify
    from bci_online.simulation.person import VirtualPerson

    if not name.strip():
        raise typer.BadParameter("a stream needs a name", param_hint="--name")
    delay_s = None if photodiode is None else photodiode / 1000
    person = VirtualPerson(
        seed,
        channels=channels,
        rate_hz=rate,
        mains_hz=mains,
        name=name,
        intent=spell,
        display_delay_s=delay_s,
    )
    stderr.print(
        f'Streaming simulated EEG as "{name}": {channels} channels at {rate:g} Hz. Ctrl-C ends it.'
    )
    amplify(person, threading.Event(), seconds)
