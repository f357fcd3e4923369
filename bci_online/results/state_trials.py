"""A state session's trials, as labelled stretches of its recordings."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from bci_online.session.events import Part
from bci_online.session.log.folder import LOG, STUDY, StateSession, load_state_session
from bci_online.session.log.reading import is_of_states
from bci_online.session.rigs.recorded import MissingEEG, part_chunks
from bci_online.states.live import StateEstimate


@dataclass(frozen=True)
class StateTrial:
    """A stimulus that ran to its end, from ``start_s`` to ``stop_s`` after the file's first sample.

    ``ratings`` has the questions that were answered, and ``scales`` every question's lowest and
    highest answer. ``virtual`` EEG is simulated.
    """

    file: Path
    start_s: float
    stop_s: float
    participant: str
    label: str
    ratings: dict[str, float]
    scales: dict[str, tuple[float, float]]
    stimulus: str = ""
    virtual: bool = False


def is_state_session(path: Path) -> bool:
    """Whether this is the folder of a session that `state record` or `state demo` made."""
    return (path / LOG).is_file() and is_of_states(path / LOG, path / STUDY)


def state_trials(folder: Path) -> list[StateTrial]:
    """The trials that count, in the order shown. Those of a file that is lost are left out."""
    return trials_of(load_state_session(folder))


def trials_of(session: StateSession) -> list[StateTrial]:
    """The same for a session that has been loaded."""
    zeros_s = {part.file: _first_sample_s(session.folder, part) for part in session.parts}
    trials = []
    for showing in (own for own in session.course.showings if own.counts):
        shown, item, part = showing.presented.shown, showing.presented.item, showing.part
        if part and shown.onset_s is not None and (zero_s := zeros_s[part.file]) is not None:
            trials.append(
                StateTrial(
                    *(session.folder / part.file, shown.onset_s - zero_s, shown.offset_s - zero_s),
                    *(session.opened.participant, item.label),
                    ratings=dict(showing.ratings),
                    scales=dict(session.study.scales),
                    stimulus=item.name,
                    virtual=part.virtual,
                )
            )
    return trials


def agreement(found: Sequence[StateEstimate], trials: Sequence[StateTrial]) -> dict[str, float]:
    """For each label of one file's trials, the share of their whole seconds that were given it."""
    right: dict[str, list[bool]] = {}
    for trial in trials:
        for estimate in found:
            if trial.start_s <= estimate.onset_s <= trial.stop_s - 1:
                right.setdefault(trial.label, []).append(estimate.label == trial.label)
    return {label: fmean(own) for label, own in sorted(right.items())}


def _first_sample_s(folder: Path, part: Part) -> float | None:
    """On the session's clock."""
    with contextlib.suppress(MissingEEG), contextlib.closing(part_chunks(folder, part)) as chunks:
        return next((float(chunk.times_s[0]) for chunk in chunks), None)
    return None
