"""Commands that turn sessions into reports and exports."""

import typer

app = typer.Typer()
