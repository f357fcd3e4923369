"""This project's decoder, through the path that a live stream takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

from bci_online.decoding.evaluation.offline import Task
from bci_online.decoding.online.cues import cues, flicker_of
from bci_online.jobs import each
from benchmarks.decoder.protocols import Fold, Row, folds, recording


@dataclass(frozen=True)
class Answer:
    """Whether a window was decoded rightly, and how likely the answer was said to be."""

    group: str
    right: bool
    probability: float


Answers = dict[Row, list[Answer]]


def answers(fold: Fold, rows: Sequence[Row]) -> Answers:
    """Every window's answer in one fold."""
    found: Answers = {row: [] for row in rows}
    source, targets = recording(fold.tested), fold.targets
    flicker, offsets_s = flicker_of(targets), {row: fold.offsets_s(row.window_s) for row in rows}
    for per_target in {row.per_target for row in rows}:
        task = Task(targets, model=fold.model(per_target))
        decoder, own = task.decoder_for(source), [r for r in rows if r.per_target == per_target]
        for cue in cues(source, targets, decoder, lambda _: None):
            for row in own if cue.target is not None else [row for row in own if row.rest]:
                decide = partial(decoder.decide, cue.onset_s, flicker, window_s=row.window_s)
                for made in filter(None, (decide(offset_s=at_s) for at_s in offsets_s[row])):
                    odds = made.with_rest(task.rest_share * row.rest)
                    wanted = len(flicker) if cue.target is None else cue.target
                    found[row].append(
                        Answer(fold.group, odds.index(max(odds)) == wanted, max(odds))
                    )
    return found


def pooled(rows: Sequence[Row], work: Callable[..., Answers] = answers) -> Answers:
    """The answers of every fold."""
    found: Answers = {row: [] for row in rows}
    for dataset in dict.fromkeys(row.dataset for row in rows):
        own = [row for row in rows if row.dataset == dataset]
        for fold, row in product(each(partial(work, rows=own), folds(dataset)), own):
            found[row] += fold[row]
    return found
