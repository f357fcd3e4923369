"""A session's log as tidy rows. Blocks, trials and targets count from 1, as on the screen."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bci_online.results.export.shareable import note_text
from bci_online.session.config.factors import BUILT_IN
from bci_online.session.config.study import Study
from bci_online.session.events import Answer, Block, Closed, Note, Rest, Selection, Trial, Use
from bci_online.session.log.folder import Session
from bci_online.session.protocol import keyboard
from stimuli import Scene
from stimuli.codes import code_table

Row = dict[str, Any]
Stretch = tuple[str, float, float, Row]  # a name, its start and end, and further columns
FACTORS = tuple(BUILT_IN)[:6]  # in every export; any other is there if a study has it
_MEASURES = ("trials_used", "score", "standard_error", "ersp", "snr", "accuracy")
_SMALL = 1e-3  # below it, six decimals would lose a number such as a power in V²
_WHO = ("participant", "virtual")
_DESIGN = ("day", "arm", "method")
_ANSWER = ("cue", "cue_hz", "decision", "decision_hz", "correct", "probability", "window_s")
_SHOWN = ("onset_s", "flicker_s", "dropped_frames", "display_delay_ms", "cut")
COLUMNS = {
    "blocks": (
        *(*_WHO, "block", "phase", "arm", *FACTORS, "objective", *_MEASURES),
        *("itr_bits_per_min", "discarded", "comfort", "electrode_faults"),
    ),
    "trials": (
        *(*_WHO, "block", "trial", "phase", *FACTORS, *_ANSWER, *_SHOWN),
        *("decision_delay_ms", "flags", "arm", "counted", "whitened_score", "decoder"),
    ),
    "selections": (*_WHO, "use", *FACTORS, *_ANSWER, *_SHOWN, "label", "text", "decoder"),
    "rests": (*_WHO, "before_block", "purpose", "start_s", "end_s", "index", "state", "fault"),
    "notes": (*_WHO, "time_s", "kind", "text", "block", *FACTORS),
}


def columns_of(sessions: Sequence[Session]) -> dict[str, tuple[str, ...]]:
    """``COLUMNS``, and last in each table of interfaces any further factors."""
    studies = (own for s in sessions for own in (s.study, *s.study.searches.values()))
    own = dict.fromkeys(name for study in studies for name in study.factors.used)
    return {
        name: tuple(dict.fromkeys([*usual, *_DESIGN, *(own if FACTORS[0] in usual else ())]))
        for name, usual in COLUMNS.items()
    }


def answers(session: Session) -> list[tuple[Answer, Scene | None]]:
    """Each trial and selection with what was on the screen, also in a block left unfinished.

    That is None if the entry that laid out the keys is lost, or the stored study has other targets.
    """
    study, found, keys = session.study, [], None
    for event in session.events:
        if isinstance(event, Use):
            keys = keyboard.scene_of(study, event)
        elif isinstance(event, Closed):
            keys = None
        elif isinstance(event, Answer):
            scene = (
                study.arm(event.arm).scene(event.interface) if isinstance(event, Trial) else keys
            )
            scene = event.scene or scene
            count = scene.arrangement.count if scene else 0
            fits = len(event.probabilities) in (0, count) and (event.cue or 0) < count
            found.append((event, scene if fits else None))
    return found


def answer_row(answer: Answer, scene: Scene | None) -> Row:
    """What a trial and a selection have in common."""
    shown, cue, decision = answer.shown, answer.cue, answer.decision
    hz: dict[int | None, float] = dict(enumerate(scene.frequencies_hz if scene else ()))
    return (
        answer.interface
        | (vars(scene.interface) if scene else {})
        | {
            "decoder": answer.decoder,
            "cue": None if cue is None else cue + 1,
            "cue_hz": answer.cue_hz if isinstance(answer, Trial) else hz.get(cue),
            "decision": None if decision is None else decision + 1,
            "decision_hz": hz.get(decision),
            "correct": None if cue is None or decision is None else cue == decision,
            "probability": None if decision is None else answer.probabilities[decision],
            "window_s": answer.window_s,
            "onset_s": shown.onset_s,
            "flicker_s": shown.flicker_s,
            "dropped_frames": shown.dropped_frames,
            "display_delay_ms": answer.display_delay_s and 1000 * answer.display_delay_s,
            "cut": shown.cut,
        }
    )


def tables(session: Session) -> dict[str, list[Row]]:
    """The rows of each table in ``COLUMNS``. A missing value is None."""
    found: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    scenes = (scene for _, scene in answers(session))
    counts: Counter[int] = Counter()
    counted = set(map(id, session.course.counted_trials(session.study.protocol.max_repeats)))
    uses = block = 0
    arm: str | None = None  # whose search, or whose result, is under way
    for event in session.events:
        arm = session.course.chosen_arm if isinstance(event, Use) else getattr(event, "arm", arm)
        if isinstance(event, Trial):
            counts[event.block] += 1
            row = answer_row(event, next(scenes)) | _trial(event, session.study)
            found["trials"].append(
                row | {"trial": counts[event.block], "counted": id(event) in counted}
            )
        elif isinstance(event, Selection):
            own = {"use": uses, "arm": arm, "label": event.label, "text": event.text}
            found["selections"].append(answer_row(event, next(scenes)) | own)
        elif isinstance(event, Block):
            rated = {"comfort": round(session.course.comfort.get(event.block, 0)) or None}
            found["blocks"].append(_block(event, session.study) | rated)
            block = event.block + 1
        elif isinstance(event, Rest):
            row = event.model_dump() | event.rested.model_dump()
            found["rests"].append(row | {"arm": arm, "before_block": None if uses else block + 1})
        elif isinstance(event, Note):
            found["notes"].append(_note(event) | {"arm": arm})
        uses += isinstance(event, Use)
    columns = columns_of([session])
    who = {
        "participant": session.opened.participant,
        "virtual": session.virtual,
        "day": session.opened.day,
    }
    for row in (row for rows in found.values() for row in rows):
        row["method"] = (
            None
            if session.study.arms and row["arm"] in (None, "start")
            else session.method(row["arm"])
        )
    return {
        name: [{column: (row | who).get(column) for column in columns[name]} for row in rows]
        for name, rows in found.items()
    }


def _trial(trial: Trial, study: Study) -> Row:
    """The decision's delay counts from the end of its evidence."""
    shown, delay_ms = trial.shown, None
    if shown.answered_s is not None and shown.onset_s is not None and trial.window_s is not None:
        began_s = shown.onset_s + (trial.display_delay_s or 0.0) + study.decoder.start_s
        delay_ms = 1000 * (shown.answered_s - began_s - trial.window_s)
    return {
        "block": trial.block + 1,
        "phase": trial.phase,
        "decision_delay_ms": delay_ms,
        "flags": "; ".join(trial.flags),
        "arm": trial.arm,
        "whitened_score": trial.responses[trial.cue or 0] if trial.responses else None,
    }


def _note(note: Note) -> Row:
    block = None if note.block is None else note.block + 1
    return note.model_dump() | (note.interface or {}) | {"text": note_text(note), "block": block}


def _block(block: Block, study: Study) -> Row:
    faults = (f"{label} {fault}" for label, fault in block.electrode_faults.items())
    return {
        **block.model_dump(exclude={"spectra", "ersp_by_channel", "snr_by_channel"}),
        **vars(study.arm(block.arm).scene(block.interface).interface),
        **block.interface,
        "block": block.block + 1,
        "objective": study.arm(block.arm if block.phase == "search" else None).search.objective,
        "electrode_faults": "; ".join(faults),
    }


def as_text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def cell(value: Any, missing: str = "") -> str:
    """A value as it is written in a table."""
    if value is None or value == "":
        return missing
    if isinstance(value, str):
        return as_text(value)
    if not isinstance(value, float):
        return str(int(value))
    return f"{value:.6g}" if 0 < abs(value) < _SMALL else str(round(value, 6))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """A new table, marked as UTF-8 so that Excel reads any language."""
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(cell, columns))
        writer.writerows([cell(row.get(column)) for column in columns] for row in rows)


def write_codes(path: Path) -> None:
    """What each integer marker and TTL code means."""
    rows = ({"code": code, "meaning": meaning} for code, meaning in code_table().items())
    write_csv(path, ("code", "meaning"), rows)


def write_tables(sessions: Sequence[Session], folder: Path) -> None:
    """One CSV file for each table."""
    write_codes(folder / "codes.csv")
    everyone = [tables(session) for session in sessions]
    for name, columns in columns_of(sessions).items():
        write_csv(folder / f"{name}.csv", columns, (row for own in everyone for row in own[name]))
