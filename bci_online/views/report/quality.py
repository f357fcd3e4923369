"""How far a session can be trusted: its timing, signal, exclusions and exposure, as text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from bci_online.session.amplifier import scored_columns
from bci_online.session.events import Block, Flag, Note, Part, Screening, Trial
from bci_online.session.export.tables import Row, answers
from bci_online.session.folder import Session
from stimuli import layout

PROVOCATIVE_HZ = (15, 25)  # Fisher et al. 2005
Lines = dict[str, str]


def quality(session: Session, rows: Mapping[str, list[Row]]) -> dict[str, Lines]:
    """Named lists of facts. Empty before the first trial."""
    if not rows["trials"]:
        return {}
    return {
        "Timing": _timing(session, rows),
        "Signal quality": _signal(session),
        "Exclusions": _exclusions(session, rows),
        "Exposure": _exposure(session),
    }


def scored_labels(session: Session) -> list[str]:
    """The channels on which the response was measured."""
    info = session.all(Part)[0].signal
    return [info.labels[column] for column in scored_columns(info, session.study.amplifier)]


def _spread(rows: Sequence[Row], column: str) -> str | None:
    if not (values := [row[column] for row in rows if row[column] is not None]):
        return None
    median, high = np.percentile(values, [50, 99])
    return f"median {median:.1f} ms, 99th percentile {high:.1f} ms ({len(values)} trials)"


def _timing(session: Session, rows: Mapping[str, list[Row]]) -> Lines:
    shown, display = [*rows["trials"], *rows["selections"]], session.all(Part)[0].display
    dropped = [row["dropped_frames"] for row in shown]
    frames = round(sum(row["flicker_s"] for row in shown) * display.refresh_hz)
    return {
        "Refresh rate": f"{display.refresh_hz:.2f} Hz",
        "Dropped frames": f"{sum(dropped)} of {frames:,}, in {np.count_nonzero(dropped)} trials",
        "From evidence to decision": _spread(rows["trials"], "decision_delay_ms") or "no decisions",
        "From marker to light": _spread(shown, "display_delay_ms") or "no photodiode measured it",
    }


def _signal(session: Session) -> Lines:
    info, blocks = session.all(Part)[0].signal, session.all(Block)
    faults = Counter(fault for block in blocks for fault in block.electrode_faults.items())
    listed = (f"{label} {fault} in {n} of {len(blocks)}" for (label, fault), n in faults.items())
    unit = "" if info.microvolts_per_unit else ", in no stated unit"
    return {
        "EEG": f"{len(info.eeg)} channels at {info.rate_hz:g} Hz{unit}",
        "Scored on": ", ".join(scored_labels(session)),
        "Electrode faults before blocks": "; ".join(listed) or "none",
        "Times the amplifier went silent": str(sum(n.kind == "silence" for n in session.all(Note))),
    }


def _exclusions(session: Session, rows: Mapping[str, list[Row]]) -> Lines:
    trials, blocks = session.all(Trial), rows["blocks"]
    flags = Counter(flag for trial in trials for flag in trial.flags)
    used = sum(b["trials_used"] for b in blocks if b["score"] is not None and not b["discarded"])
    return {
        "Cued trials": f"{len(trials)} shown, {used} in the scores that count",
        "Flagged": ", ".join(f"{flag} {flags[flag]}" for flag in get_args(Flag)),
        "Blocks without a score": _numbers([b for b in blocks if b["score"] is None]),
        "Blocks that the operator repeated": _numbers([b for b in blocks if b["discarded"]]),
        "Vetoed interfaces": str(len(session.course.vetoes)),
    }


def _numbers(blocks: Sequence[Row]) -> str:
    return ", ".join(f"block {block['block']}" for block in blocks) or "none"


def _exposure(session: Session) -> Lines:
    limits, display = session.study.limits, session.all(Part)[0].display
    shown = [(answer.shown.flicker_s, scene) for answer, scene in answers(session)]
    low_hz, high_hz = PROVOCATIVE_HZ
    risky_s = sum(s for s, at in shown if any(low_hz <= f <= high_hz for f in at.frequencies_hz))
    scenes = {scene for _, scene in shown}
    area = max(layout.area_share(scene, layout.boxes(scene, display), display) for scene in scenes)
    screening = session.last(Screening)
    return {
        "Flicker in all": f"{sum(s for s, _ in shown) / 60:.1f} min "
        f"(limit {limits.max_total_s / 60:.3g} min in one sitting)",
        f"With a target at {low_hz}–{high_hz} Hz": f"{risky_s / 60:.1f} min",
        "Longest flicker": f"{max(s for s, _ in shown):.1f} s",
        "Largest share of the screen": f"{area:.1%} (limit {limits.max_area_share:.0%})",
        "Photosensitivity question": "not asked"
        if screening is None
        else f"answered {'yes' if screening.at_risk else 'no'}",
    }
