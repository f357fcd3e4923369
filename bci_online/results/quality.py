"""How far a session can be trusted: its timing, signal, exclusions and exposure, as text."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import get_args

import numpy as np

from bci_online.errors import UserError
from bci_online.results.decisions import stand_in_text
from bci_online.results.export import shareable
from bci_online.results.export.tables import Row, answers
from bci_online.session.config.amplifier import scored_columns
from bci_online.session.events import Block, Closed, Flag, Note, Rest, Screening, Trial
from bci_online.session.log.folder import Session
from stimuli import layout

PROVOCATIVE_HZ = (15, 25)  # Fisher et al. 2005
Lines = dict[str, str]


def quality(session: Session, rows: Mapping[str, list[Row]]) -> dict[str, Lines]:
    """Named lists of facts. Empty before the first trial."""
    if not rows["trials"]:
        return {}
    if not session.parts:
        return {"Exclusions": _exclusions(session, rows)}
    return {
        "Timing": _timing(session, rows),
        "Signal quality": _signal(session),
        "Exclusions": _exclusions(session, rows),
        "Exposure": _exposure(session),
    }


def cautions(session: Session) -> list[str]:
    """What a reader must know before the results."""
    parts, trials, found = len(session.parts), session.all(Trial), shareable.damage(session)
    if any(screening.at_risk for screening in session.all(Screening)):
        found.append(
            "The participant may be photosensitive, by the answer to the screening question. "
            "No flicker was shown after it."
        )
    elif not session.finished:
        found.append("Unfinished: this is the session so far. It can be continued with --resume.")
    if trials and not parts:
        found.append(
            "The log no longer describes the screen and the amplifier, or says whether the EEG "
            "was a real person's."
        )
    if (unclosed := parts - len(session.all(Closed))) > 0 and not session.lost_lines:
        found.append(
            f"{unclosed} of {parts} runs of the program crashed, were killed or are still going. "
            "Every step that they logged is included."
        )
    if flagged := [trial for trial in trials if trial.flags]:
        found.append(
            f"{len(flagged)} of {len(trials)} cued trials were flagged ({_flags(trials)}), and "
            f"{sum(not trial.usable for trial in flagged)} could not be used."
        )
    if stood_in := stand_in_text(session):
        found.append(stood_in)
    if pauses := _notes(session, "fault") + _notes(session, "silence"):
        found.append(f"The session paused {counting(pauses, 'time')} for a faulty or lost signal.")
    return found


def counting(number: int, noun: str) -> str:
    """For example "1 block" or "2 blocks"."""
    return f"{number} {noun}{'s' * (number != 1)}"


def blocks_text(numbers: Iterable[int]) -> str:
    """Blocks counted from 1, for example "blocks 3, 7–9"."""
    ordered = sorted(numbers)
    runs = ([n for _, n in run] for _, run in groupby(enumerate(ordered), lambda e: e[1] - e[0]))
    listed = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"block{'s' * (len(ordered) > 1)} {listed}" if ordered else "none"


def rests_s(session: Session) -> list[float]:
    """How long each rest between two cued trials lasted, with whatever prolonged it."""
    lengths_s: list[float] = []
    since_s: float | None = None  # of rest since the last trial
    for event in session.events:
        if isinstance(event, Trial):
            lengths_s += [since_s] if since_s else []
            since_s = 0.0
        elif (
            isinstance(event, Rest) and event.purpose in ("rest", "longer") and since_s is not None
        ):
            since_s += event.rested.end_s - event.rested.start_s
    return lengths_s


def logged_seed(session: Session) -> int | None:
    """None if the first entry is lost."""
    return None if 1 in session.lost_lines else session.opened.seed


def scored_labels(session: Session) -> str:
    """The channels on which ERSP, SNR and the spectra were measured."""
    for info in (part.signal for part in session.parts):
        with contextlib.suppress(UserError):  # an edited study may name others
            return ", ".join(info.labels[c] for c in scored_columns(info, session.study.amplifier))
    return "channels that are no longer known"


def _notes(session: Session, kind: str) -> int:
    return sum(note.kind == kind for note in session.all(Note))


def _flags(trials: Sequence[Trial]) -> str:
    flags = Counter(flag for trial in trials for flag in trial.flags)
    return ", ".join(f"{flag} {flags[flag]}" for flag in get_args(Flag) if flags[flag]) or "none"


def _spread(rows: Sequence[Row], column: str) -> str | None:
    if not (values := [row[column] for row in rows if row[column] is not None]):
        return None
    median, high = np.percentile(values, [50, 99])
    return f"median {median:.1f} ms, 99th percentile {high:.1f} ms ({len(values)} trials)"


def _timing(session: Session, rows: Mapping[str, list[Row]]) -> Lines:
    shown, display = [*rows["trials"], *rows["selections"]], session.parts[0].display
    dropped = [row["dropped_frames"] for row in shown]
    frames = round(sum(row["flicker_s"] for row in shown) * display.refresh_hz)
    return {
        "Refresh rate": f"{display.refresh_hz:.2f} Hz",
        "Dropped frames": f"{sum(dropped)} of {frames:,}, in {np.count_nonzero(dropped)} trials",
        "From evidence to decision": _spread(rows["trials"], "decision_delay_ms") or "no decisions",
        "From marker to light": _spread(shown, "display_delay_ms") or "no photodiode measured it",
    }


def _signal(session: Session) -> Lines:
    info, blocks = session.parts[0].signal, session.all(Block)
    faults = Counter(fault for block in blocks for fault in block.electrode_faults.items())
    listed = (f"{label} {fault} in {n} of {len(blocks)}" for (label, fault), n in faults.items())
    unit = "" if info.microvolts_per_unit else ", in no stated unit"
    return {
        "EEG": f"{len(info.eeg)} channels at {info.rate_hz:g} Hz{unit}",
        "ERSP, SNR and spectra from": scored_labels(session),
        "Electrode faults before blocks": "; ".join(listed) or "none",
        "Times the amplifier went silent": str(_notes(session, "silence")),
        "Pauses for a faulty signal": str(_notes(session, "fault")),
    }


def _exclusions(session: Session, rows: Mapping[str, list[Row]]) -> Lines:
    trials, blocks = session.all(Trial), rows["blocks"]
    used = sum(b["trials_used"] for b in blocks if b["score"] is not None and not b["discarded"])
    return {
        "Cued trials": f"{len(trials)} shown, {used} in the scores that count",
        "Flagged": _flags(trials),
        "Blocks without a score": blocks_text(b["block"] for b in blocks if b["score"] is None),
        "Blocks that the operator discarded": blocks_text(n + 1 for n in session.course.discarded),
        "Vetoed interfaces": str(len(session.course.vetoes)),
    }


def _exposure(session: Session) -> Lines:
    limits, display = session.study.limits, session.parts[0].display
    shown = [(answer.shown.flicker_s, scene) for answer, scene in answers(session)]
    low_hz, high_hz = PROVOCATIVE_HZ
    risky_s = sum(
        s for s, at in shown if at and any(low_hz <= f <= high_hz for f in at.frequencies_hz)
    )
    scenes = {scene for seconds, scene in shown if scene and seconds}
    area = max((layout.area_share(s, layout.boxes(s, display), display) for s in scenes), default=0)
    screening = session.last(Screening)
    in_use = f", and {limits.max_use_s / 60:.3g} min a day in free use" if limits.max_use_s else ""
    return {
        "Flicker in all": f"{sum(s for s, _ in shown) / 60:.1f} min "
        f"(limit {limits.max_total_s / 60:.3g} min in one sitting{in_use})",
        f"With a target at {low_hz}–{high_hz} Hz": f"{risky_s / 60:.1f} min",
        "Longest flicker": f"{max(s for s, _ in shown):.1f} s",
        "Largest share of the screen": f"{area:.1%} (limit {limits.max_area_share:.0%})",
        "Photosensitivity question": "not asked"
        if screening is None
        else f"answered {'yes' if screening.at_risk else 'no'}",
    }
