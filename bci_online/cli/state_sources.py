"""What the ``state`` commands learn from: tables of labels, sessions, and recordings' markers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bci_online.cli.output import stderr, stdout
from bci_online.errors import UserError
from bci_online.states.names import Feature, Numbers

if TYPE_CHECKING:
    from bci_online.recordings.options import ReadOptions
    from bci_online.results.state_trials import StateTrial
    from bci_online.states.dataset import Example
    from bci_online.states.labels import Labelling, Row

SourcesArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="SOURCE...",
        help="Sessions, recordings with markers, or tables with columns file, label and group.",
    ),
]
RatingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Learn this rating in place of the label.")
]
NumbersOption = Annotated[
    Numbers,
    typer.Option(
        case_sensitive=False, help="What numeric labels are; auto: four or more, a scale."
    ),
]
MarkersOption = Annotated[
    list[str] | None,
    typer.Option("--marker", metavar="MARKER=LABEL", help="It begins a trial; may repeat."),
]
TrialOption = Annotated[
    float | None,
    typer.Option("--trial-seconds", min=2, help="A trial's length, if not until the next marker."),
]


@dataclass(frozen=True)
class Loaded:
    """Trials, whether any is of a virtual participant, and what a user must be warned of."""

    examples: list["Example"]
    simulated: bool
    warnings: list[str]

    def facts(self) -> dict[str, object]:
        """For JSON. The warnings also go to standard error."""
        for warning in self.warnings:
            stderr.print(f"Warning: {warning}")
        return {"warnings": self.warnings, "virtual": self.simulated}

    def warn(self) -> None:
        """After a command's results."""
        from bci_online.views.words import VIRTUAL

        for line in [VIRTUAL] * self.simulated + [f"Warning: {text}" for text in self.warnings]:
            stdout.print(line, style="yellow")


def labelling_of(
    rating: str | None, numbers: Numbers, markers: list[str] | None, trial_s: float | None
) -> "Labelling":
    """From the options as typed."""
    from bci_online.states.labels import Labelling, parse_markers

    return Labelling(rating, numbers, parse_markers(markers or []), trial_s)


def load(
    sources: Sequence[Path],
    labelling: "Labelling",
    reading: "ReadOptions",
    feature: Feature = Feature.DE,
    keep_artefacts: bool = False,
) -> Loaded:
    """The sources' trials, with progress and any missing pairs on standard error."""
    from bci_online.states.confounds import time_warning
    from bci_online.states.dataset import examples_of, unrejected
    from bci_online.states.labels import settled
    from bci_online.states.method import pairs_for

    rows: list[Row] = []
    trials: list[StateTrial] = []
    with stderr.status("Reading"):
        for source in sources:
            if folders := _sessions(source):
                trials += [trial for folder in folders for trial in _trials(folder, labelling)]
            else:
                rows += _rows(source, labelling, reading)
        rows += _session_rows(trials, labelling.rating)
        ends = [end for trial in trials for end in trial.scales.get(labelling.rating or "", ())]
        rows = settled(rows, labelling, stderr.print, ends)
        examples = examples_of(rows, options=reading, notify=stderr.print)
    if (pairs := pairs_for(feature, examples[0].windows.channels)) and pairs.missing:
        stderr.print(f"{feature.upper()} pairs that this cap lacks: {' '.join(pairs.missing)}")
    warnings = [warning] if (warning := time_warning(examples)) else []
    simulated = any(trial.virtual for trial in trials)
    return Loaded(unrejected(examples) if keep_artefacts else examples, simulated, warnings)


def _sessions(source: Path) -> list[Path]:
    """The state sessions at or in a folder."""
    if not source.is_dir():
        return []
    from bci_online.results.state_trials import is_state_session
    from bci_online.session.log.folder import LOG

    logged = (
        [source] if (source / LOG).exists() else [p.parent for p in source.glob(f"[!.]*/{LOG}")]
    )
    found = sorted(filter(is_state_session, logged))
    if logged and not found:
        raise UserError(f"{source} holds no session from state record, only SSVEP sessions.")
    return found


def _trials(folder: Path, labelling: "Labelling") -> list["StateTrial"]:
    from bci_online.results.state_trials import trials_of
    from bci_online.session.log.folder import load_state_session

    if labelling.markers or labelling.trial_s:
        raise UserError(f"{folder} knows its own trials. Leave out --marker and --trial-seconds.")
    trials = trials_of(session := load_state_session(folder))
    for damage in session.damage:
        stderr.print(damage)
    if not trials:
        stderr.print(f"Left out: {folder} has no finished trial.")
    elif labelling.rating and labelling.rating not in (asked := trials[0].scales):
        raise UserError(
            f'{folder} has no rating called "{labelling.rating}". '
            f"It has {', '.join(asked) or 'no ratings'}."
        )
    return trials


def _session_rows(trials: Sequence["StateTrial"], rating: str | None) -> list["Row"]:
    """Each trial once, also where a session was given twice or has been copied."""
    from bci_online.states.labels import SHORTEST_S, Row

    rows, left_out = {}, Counter[str]()
    for trial in trials:
        key = (
            trial.participant,
            trial.stimulus,
            trial.start_s,
            trial.stop_s,
            trial.file.stat().st_size,
        )
        if key in rows:
            left_out["that are copies of others"] += 1
        elif trial.stop_s - trial.start_s < SHORTEST_S:
            left_out[f"of under {SHORTEST_S:g} s"] += 1
        elif rating and rating not in trial.ratings:
            left_out[f"with no {rating} rating"] += 1
        else:
            where = f"The trial at {trial.start_s:.0f} s of {trial.file}"
            label = str(trial.ratings[rating]) if rating else trial.label
            span = trial.start_s, trial.stop_s
            rows[key] = Row(where, trial.file.resolve(), label, trial.participant, *span)
    for reason, count in left_out.items():
        stderr.print(f"Left out: {count} trial(s) {reason}.")
    return list(rows.values())


def _rows(source: Path, labelling: "Labelling", reading: "ReadOptions") -> list["Row"]:
    from bci_online.states.labels import is_table, marker_rows, table_rows

    if is_table(source, labelling):
        return table_rows(source, labelling, reading, stderr.print)
    if labelling.rating:
        raise UserError(
            f"{source} has no ratings. For markers that are ratings, give --numbers scale."
        )
    return marker_rows(source, labelling, reading, stderr.print)
