"""What the ``state`` commands that train or test a model have in common."""

from typing import Annotated

import typer

from bci_online.cli.output import stdout
from bci_online.states.names import Feature, Smoothing

FeatureOption = Annotated[Feature, typer.Option(case_sensitive=False)]
SmoothingOption = Annotated[
    Smoothing, typer.Option(case_sensitive=False, help="The smoother looks ahead in time.")
]
NormaliseFlag = Annotated[bool, typer.Option(help="Allow for differences between people.")]
FluctuationsFlag = Annotated[
    bool, typer.Option(help="Also use how the features move from second to second.")
]
KeepFlag = Annotated[bool, typer.Option("--keep-artefacts", help="Reject only flat seconds.")]
CapOption = Annotated[
    str | None, typer.Option(help="paper4, paper6, paper9, paper12, bestN, or a list: T7,T8.")
]


def show_counts(counts: dict[str, dict[str, int]]) -> None:
    """How many seconds each label has, and how many were rejected and why."""
    for label, count in counts.items():
        reasons = [f"{n} {why}" for why, n in count.items() if why not in ("windows", "rejected")]
        detail = f" ({', '.join(reasons)})" if reasons else ""
        stdout.print(f"{label}: {count['windows']} s, {count['rejected']} rejected{detail}")
    stdout.print()
