"""A state session's log as tidy rows. Trials count from 1, as on the screen."""

from collections.abc import Sequence
from pathlib import Path

from bci_online.results.export.shareable import note_text
from bci_online.results.export.tables import Row, write_csv
from bci_online.session.events import Note, Rest
from bci_online.session.log.folder import StateSession
from bci_online.session.state.course import Showing
from stimuli.codes import state_code_table

_WHO = ("participant", "virtual", "day")
_ITEM = ("trial", "stimulus", "label")
COLUMNS = {
    "trials": (
        *(*_ITEM, "kind", "text", "onset_s", "duration_s", "counted", "cut", "flags"),
        *("usable_share", "electrode_faults", "dropped_frames", "sound_dropouts"),
        *("sound_delay_ms", "sha256"),
    ),
    "ratings": (*_ITEM, "counted", "rating", "value", "low", "high", "by", "asked_s", "took_s"),
    "rests": ("purpose", "start_s", "end_s", "fault"),
    "notes": ("time_s", "kind", "text", "trial"),
    "codes": ("code", "meaning"),
}


def rating_column(name: str) -> str:
    """A question's column beside a trial's others, none of which it can be mistaken for."""
    return f"rating_{name}"


def trial_row(showing: Showing) -> Row:
    """One presentation, with its ratings."""
    presented, item, shown = showing.presented, showing.presented.item, showing.presented.shown
    faults = (f"{label} {fault}" for label, fault in presented.electrode_faults.items())
    return {
        "trial": presented.trial + 1,
        "stimulus": item.name,
        **item.model_dump(include={"label", "kind", "sha256"}),
        **presented.model_dump(include={"text", "usable_share"}),
        **shown.model_dump(include={"onset_s", "cut", "dropped_frames", "sound_dropouts"}),
        "duration_s": None if shown.onset_s is None else shown.offset_s - shown.onset_s,
        "counted": showing.counts,
        "flags": "; ".join(presented.flags),
        "electrode_faults": "; ".join(faults),
        "sound_delay_ms": shown.sound_delay_s and 1000 * shown.sound_delay_s,
        **{rating_column(name): value for name, value in showing.ratings.items()},
    }


def tables(session: StateSession) -> dict[str, list[Row]]:
    """The rows of each table in ``COLUMNS``."""
    showings, scales = session.course.showings, session.study.scales
    found = {
        "trials": [trial_row(showing) for showing in showings],
        "ratings": [
            trial_row(showing)
            | {"rating": name, "value": answer.value, "by": answer.by}
            | dict(zip(("low", "high"), scales.get(name, ()), strict=False))
            | {"asked_s": answer.shown.start_s, "took_s": answer.shown.end_s - answer.shown.start_s}
            for showing in showings
            for name, answer in showing.answers.items()
        ],
        "rests": [rest.model_dump() | rest.rested.model_dump() for rest in session.all(Rest)],
        "notes": [
            note.model_dump()
            | {"text": note_text(note), "trial": None if note.block is None else note.block + 1}
            for note in session.all(Note)
        ],
        "codes": [
            {"code": code, "meaning": meaning}
            for code, meaning in state_code_table(session.study.labels).items()
        ],
    }
    opened = session.opened
    who = {"participant": opened.participant, "virtual": session.virtual, "day": opened.day}
    return {name: [row | who for row in rows] for name, rows in found.items()}


def write_tables(sessions: Sequence[StateSession], folder: Path) -> None:
    """One CSV file for each table."""
    everyone = [tables(session) for session in sessions]
    rated = dict.fromkeys(rating_column(name) for own in sessions for name in own.study.scales)
    for name, usual in COLUMNS.items():
        columns = (*_WHO, *usual, *(rated if name == "trials" else ()))
        write_csv(folder / f"{name}.csv", columns, (row for own in everyone for row in own[name]))
