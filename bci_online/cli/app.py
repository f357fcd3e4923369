"""The ``bci-online`` command."""

import io
import sys

import typer

from bci_online.cli import (
    decode,
    plan,
    recordings,
    results,
    score,
    session,
    state,
    streams,
    suggest,
    train,
    virtual,
)
from bci_online.cli.output import stderr
from bci_online.errors import UserError
from calibration import CalibrationError
from stimuli.errors import StimulusError

app = typer.Typer(
    help="A real-time SSVEP brain-computer interface that tunes itself to each person.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (
    virtual,
    plan,
    session,
    results,
    streams,
    decode,
    score,
    train,
    recordings,
    suggest,
):
    app.add_typer(commands.app)
app.add_typer(state.app, name="state")


def main() -> None:
    """Run a command, and end a user's mistake with its message alone."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows may lack "°" or a label
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="bci-online")
    except (UserError, CalibrationError, StimulusError, OSError) as error:
        stderr.print(f"Error: {error}", style="red")
        sys.exit(1)
