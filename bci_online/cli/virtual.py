"""Commands with a virtual participant."""

import itertools
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bci_online.cli.options import (
    JsonFlag,
    LabNetworkFlag,
    reads_recordings,
    refuse_unused,
    targets_for,
)
from bci_online.cli.output import stderr, stdout
from bci_online.cli.session import ConsoleFlag, ScreeningOption
from bci_online.errors import UserError

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions
    from bci_online.simulation.person import VirtualPerson

app = typer.Typer()

PersonOption = Annotated[int, typer.Option(min=0, help="Which virtual person.")]
BorrowOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Borrow this recording's EEG and strength.")
]
TargetsOption = Annotated[
    Path | None, typer.Option(metavar="T.toml", help="What that recording's markers mean.")
]
StrengthOption = Annotated[
    float, typer.Option(min=0, max=1000, help="Times the person's own response; 0 is none.")
]
_WATCHING_SPEED = 4.0


def _person(
    seed: int,
    borrow: Path | None,
    targets: Path | None,
    reading: "ReadOptions",
    strength: float,
    **options: Any,
) -> "VirtualPerson":
    from bci_online.simulation.person import Traits, VirtualPerson

    if (borrow is None) != (targets is None):
        raise UserError("--borrow and --targets go together. Give both, or neither.")
    if borrow and targets:
        meanings = targets_for([borrow], targets, reading)
        return VirtualPerson.borrowing(borrow, meanings, seed, traits=Traits(strength), **options)
    return VirtualPerson(seed, traits=Traits(strength), **options)


@app.command()
@reads_recordings
def demo(
    reading: "ReadOptions",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The session's folder.")] = None,
    blocks: Annotated[
        int | None, typer.Option(help="Search in so many long blocks, not for three minutes.")
    ] = None,
    seed: PersonOption = 0,
    borrow: BorrowOption = None,
    targets: TargetsOption = None,
    strength: StrengthOption = 1.0,
    window: Annotated[
        bool, typer.Option("--window", help="Show real flicker, in real time.")
    ] = False,
    study: Annotated[
        Path | None, typer.Option(help="Rehearse this study, not the default.")
    ] = None,
    after: Annotated[
        Path | None, typer.Option(metavar="SESSION", help="Be this session's next day.")
    ] = None,
    photosensitive: ScreeningOption = None,
    console: ConsoleFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a whole session with a virtual participant. No window opens unless you ask."""
    from bci_online.session.config.study_file import StudyFile, demo_study

    if study and blocks is not None:
        raise typer.BadParameter(
            "give the number of blocks in the study file", param_hint="--blocks"
        )
    if after and window:
        raise UserError("In a window, rehearse a later day with `simulate` and `run --day`.")
    if not borrow:
        refuse_unused(reading)
    file = StudyFile.load(study) if study else demo_study(blocks, window=window)
    endings = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
    unused = (file.data_folder / f"virtual-{seed}{ending}" for ending in endings)
    folder = out or next(path for path in unused if not path.exists())

    from bci_online.cli import running
    from bci_online.rehearsal import truth
    from bci_online.session import demo as sessions
    from bci_online.session.log.folder import load_session
    from bci_online.session.protocol.keyboard import DoesNotFit

    person = _person(
        seed, borrow, targets, reading, strength, mains_hz=file.study.amplifier.mains_hz
    )

    def run() -> str | None:
        try:
            if window:
                here = running.prompts(photosensitive, console=console)
                return sessions.show_session(file, folder, seed, person, here)
            with running.operator(console=console, keys=console) as operator:
                return sessions.simulate_session(
                    *(file, folder, seed, operator),
                    person=person,
                    use=sessions.spelling(file.study),
                    speed=_WATCHING_SPEED if console else None,
                    notify=stderr.print,
                    earlier=load_session(after) if after else None,
                )
        except DoesNotFit as error:
            stderr.print(f"The demo spells nothing. {error}")
            return None

    result = running.conclude(
        folder, run, as_json=as_json, how_to_resume="", extra=lambda done: truth(done, person)
    )
    if result["true_fraction"] is not None and not as_json:
        stdout.print(
            f"The recommended interface gives {result['true_fraction']:.0%} of this virtual "
            "person's best response."
        )


@app.command()
@reads_recordings
def simulate(
    reading: "ReadOptions",
    seed: PersonOption = 0,
    borrow: BorrowOption = None,
    targets: TargetsOption = None,
    strength: StrengthOption = 1.0,
    name: Annotated[str, typer.Option(help="The stream's name.")] = "Virtual participant",
    channels: Annotated[
        str | None,
        typer.Option(metavar="N|LIST", help="How many [default: 8], or which ones to borrow."),
    ] = None,
    rate_hz: Annotated[
        float | None,
        typer.Option(
            "--rate", min=128, max=8000, help="In Hz [default: 250], or a borrowed table's."
        ),
    ] = None,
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

    if not name.strip():
        raise typer.BadParameter("a stream needs a name", param_hint="--name")
    count = "8" if borrow or channels is None else channels.strip()
    if not (count.isdecimal() and 1 <= int(count) <= 256):
        raise typer.BadParameter("give a number from 1 to 256", param_hint="--channels")
    if not borrow:
        refuse_unused(reading, "channels", "rate_hz")
    delay_s = None if photodiode is None else photodiode / 1000
    person = _person(
        *(seed, borrow, targets, reading, strength),
        channels=int(count),
        rate_hz=rate_hz or 250.0,
        mains_hz=mains,
        name=name,
        intent=spell,
        display_delay_s=delay_s,
    )
    stderr.print(
        f'Streaming simulated EEG as "{name}": {len(person.head.labels)} channels at '
        f"{person.rate_hz:g} Hz. Ctrl-C ends it."
    )
    amplify(person, threading.Event(), seconds)
