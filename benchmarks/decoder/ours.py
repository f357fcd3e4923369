"""This project's decoder on one fold, through the path that a live stream takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from bci_online.decoding.cues import cues, flicker_of
from bci_online.decoding.decoder import is_rest
from bci_online.decoding.offline import Task
from benchmarks.decoder.protocols import Fold, Row, recording


@dataclass(frozen=True)
class Answer:
    """Whether a window was decoded rightly, and how likely its target was said to be."""

    right: bool
    probability: float


def answers(fold: Fold, rows: Sequence[Row]) -> dict[Row, list[Answer]]:
    """Every window's answer, for each row."""
    found: dict[Row, list[Answer]] = {row: [] for row in rows}
    source, targets = recording(fold.tested), fold.targets
    flicker, offsets_s = flicker_of(targets), {row: fold.offsets_s(row.window_s) for row in rows}
    for per_target in {row.per_target for row in rows}:
        task = Task(targets, model=fold.model(per_target))
        decoder = task.decoder_for(source)
        for cue in cues(source, targets, decoder, print):
            for row in rows:
                if row.per_target != per_target or (cue.target is None and not row.rest):
                    continue
                for offset_s in offsets_s[row]:
                    made = decoder.decide(
                        cue.onset_s, flicker, window_s=row.window_s, offset_s=offset_s
                    )
                    if made:
                        target = (
                            None if row.rest and is_rest(made, task.rest_share) else made.target
                        )
                        found[row].append(Answer(target == cue.target, max(made.probabilities)))
    return found
