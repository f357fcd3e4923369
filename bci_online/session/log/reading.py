"""From a log's lines, of any format and whatever their damage, to today's entries."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import is_state_study
from bci_online.session.events import (
    EVENT,
    FORMAT_VERSION,
    Block,
    Closed,
    Entry,
    Note,
    Opened,
    Selection,
    Trial,
)
from bci_online.session.log import format_1
from bci_online.session.log.course import Course
from bci_online.session.log.format_1 import Json
from bci_online.session.operator import RATINGS
from bci_online.session.state.entries import STATE_EVENT
from bci_online.session.state.study import AnyStudy, StateStudy
from bci_online.tomlfile import load_toml
from stimuli import StimulusError

MAX_LOG_BYTES = 200_000_000
_INTERFACE_FIELDS = ("interface", "best", "start", "gentlest", "chosen")


@dataclass(frozen=True)
class Reading:
    """``lost_lines`` count from 1. ``study_edited``: the settings are from a file that changed."""

    study: AnyStudy
    events: list[Entry]
    lost_lines: list[int]
    study_edited: bool


def read_log(path: Path, study_file: Path) -> Reading:
    """All that can be read. The study file is opened only if the log lacks the settings."""
    if path.stat().st_size > MAX_LOG_BYTES:
        raise UserError(f"{path} is over 200 MB, more than any session logs. Check the path.")
    *texts, _torn_by_a_crash = path.read_bytes().split(b"\n")
    parsed = {number: _parsed(text) for number, text in enumerate(texts, 1) if text.strip()}
    if not (lines := {number: line for number, line in parsed.items() if line}):
        raise UserError(f"{path} has no entry that can be read. Restore it from a copy.")
    number, earliest = next(iter(lines.items()))
    first = lines.pop(number) if earliest["event"] == "opened" else {}
    part = next((line for line in lines.values() if line["event"] == "part"), {})
    version = first.get("format", part.get("format", 1))
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(f"{path.parent} has format {version}, from a later bci-online. Upgrade.")
    lost, edited = {number for number, line in parsed.items() if line is None}, False
    model: type[AnyStudy] = StateStudy if is_of_states(path, study_file) else Study
    version = FORMAT_VERSION if model is StateStudy else version
    try:
        study = model.model_validate(first["study"])
    except (KeyError, ValidationError):
        study = cast(
            AnyStudy, load_toml(study_file, model, format_1.with_defaults if version == 1 else None)
        )
        digest = format_1.study_digest(study_file.read_bytes())
        edited = first.get("study_sha256", digest) != digest
        lost |= {number} if first and version != 1 else set()
    known = {"format": 1 if version == 1 else FORMAT_VERSION, "study": study.settings()}
    try:
        opened = Opened.model_validate(first | known)
    except ValidationError:
        opened = _guessed_beginning(path.parent.resolve().name, known, list(lines.values()))
        lost |= {number} if first else set()
    entries = _entries(lines, study, opened)
    lost |= lines.keys() - entries.keys()
    return Reading(study, _completed([opened, *entries.values()]), sorted(lost), edited)


def is_of_states(path: Path, study_file: Path) -> bool:
    """Whether a log is a state session's: by its first line or, if that is damaged, its study."""
    with path.open("rb") as lines:
        settings = (_parsed(lines.readline(MAX_LOG_BYTES)) or {}).get("study")
    if isinstance(settings, dict) and settings.keys() & {"stimuli", "search"}:
        return "stimuli" in settings
    return is_state_study(study_file)


def _parsed(text: bytes) -> Json | None:
    try:
        line = json.loads(text)
    except ValueError:
        return None
    return line if isinstance(line, dict) and isinstance(line.get("event"), str) else None


def _guessed_beginning(name: str, known: Json, lines: list[Json]) -> Opened:
    """A stand-in for a first entry that is lost, with the time of the next one."""
    for line in lines:
        try:
            return Opened(participant=name, seed=0, at=line["at"], **known)
        except (KeyError, ValidationError):
            continue
    return Opened(participant=name, seed=0, **known)


def _entries(lines: dict[int, Json], study: AnyStudy, opened: Opened) -> dict[int, Entry]:
    """The lines that are sound, in today's format."""
    lines, entries = dict(lines), {}
    if opened.format == 1 and isinstance(study, Study):
        migrate = format_1.Migration(study, opened.seed)
        for number, line in list(lines.items()):
            try:
                migrate(line)
            except (LookupError, TypeError, ValueError):
                del lines[number]
    for number, line in lines.items():
        try:
            entry: Entry = (EVENT if isinstance(study, Study) else STATE_EVENT).validate_python(
                line
            )
            if not isinstance(entry, Opened) and (
                isinstance(study, StateStudy) or _is_sound(entry, study)
            ):
                entries[number] = entry
        except (StimulusError, TypeError, ValueError):
            continue
    return entries


def _is_sound(entry: Entry, study: Study) -> bool:
    """Whether an entry makes sense in its study. A damaged line can still be valid JSON."""
    interfaces: list[Any] = [getattr(entry, name, None) for name in _INTERFACE_FIELDS]
    arm = getattr(entry, "arm", None)
    for interface in interfaces:
        if interface is not None and not study.arm(arm).scene(interface).frequencies_hz:
            return False
    if isinstance(entry, Note):
        return entry.kind != "comfort" or entry.text in RATINGS
    if isinstance(entry, Trial):
        return entry.cue in range(len(study.offsets_hz))
    if isinstance(entry, Selection):
        return entry.decision is None or entry.decision in range(len(entry.probabilities))
    return True


def _completed(events: list[Entry]) -> list[Entry]:
    """With each lost ``Part`` put back from its ``Closed``, and each discarded block marked."""
    for closed in [event for event in events if isinstance(event, Closed)]:
        part = closed.part
        if part and not any(event.at == part.at and type(event) is type(part) for event in events):
            later = (n for n, e in enumerate(events) if n and (e.at >= part.at or e is closed))
            events.insert(next(later), part)
    blocks = Course(events).blocks
    return [blocks[event.block] if isinstance(event, Block) else event for event in events]
