"""The ``state`` commands that run an experiment."""

import typer

app = typer.Typer()
