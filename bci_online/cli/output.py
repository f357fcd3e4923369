"""The options that commands share, and how they print. Users' text is never read as markup."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer
from rich.console import Console

from bci_online.streams.network import use_lab_network

LabNetworkFlag = Annotated[
    bool,
    typer.Option(
        "--lab-network",
        help="Let LSL reach other machines on the local network.",
        callback=lambda asked: use_lab_network() if asked else None,
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]

stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def print_json(result: Mapping[str, Any]) -> None:
    """Write strict JSON to standard output; a missing number must be None, not NaN."""
    print(json.dumps(result, allow_nan=False))
