"""Scoring decisions, and comparing decoders on recordings that they were not trained on."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from bci_online.decoding.decoder import UntrainableError, decoder_named
from bci_online.decoding.evaluation import offline
from bci_online.decoding.evaluation.offline import Decoded, Task
from bci_online.decoding.flicker import DEFAULT_DECODER, UNCALIBRATED
from bci_online.decoding.model import Model
from bci_online.errors import UserError
from bci_online.features.rates import accuracy_interval, itr_bits_per_min
from bci_online.jobs import each
from bci_online.recordings.reader import read

MOST_FILES = 100  # each is tested by a decoder fitted to all the others


@dataclass(frozen=True)
class Score:
    """Over the trials whose marker is among the ``answers``. With none, accuracy is None.

    ``interval`` is Wilson's, at 95%. ``confusion[i][j]`` counts marker i decided as j. The
    ``undecided`` trials, whose EEG was flat, are not in it, and count against the accuracy.
    ``decided_by`` counts each decoder's decisions, a stand-in's too.
    """

    accuracy: float | None
    interval: tuple[float, float]
    itr_bits_per_min: float
    scored: int
    mean_window_s: float
    gaze_shift_s: float
    answers: list[str]
    confusion: list[list[int]]
    undecided: int
    decided_by: dict[str, int]

    @classmethod
    def of(cls, trials: Sequence[Decoded], answers: list[str], gaze_shift_s: float) -> Self:
        """Score decisions. A selection takes its window and the gaze shift."""
        scored = [trial for trial in trials if trial.marker in answers]
        confusion = np.zeros((len(answers), len(answers)), int)
        for trial in scored:
            if trial.decision is not None:
                confusion[answers.index(trial.marker), answers.index(trial.decision)] += 1
        accuracy = float(confusion.trace()) / max(1, len(scored))
        window_s = round(float(np.mean([trial.window_s for trial in scored or trials])), 6)
        return cls(
            accuracy if scored else None,
            accuracy_interval(accuracy, len(scored)),
            itr_bits_per_min(accuracy, len(answers), window_s + gaze_shift_s),
            len(scored),
            window_s,
            gaze_shift_s,
            answers,
            confusion.tolist(),
            len(scored) - int(confusion.sum()),
            dict(Counter(trial.decoder for trial in scored if trial.decision is not None)),
        )


@dataclass(frozen=True)
class Fold:
    """Each decoder's decisions on one file, or why it could not be used."""

    decisions: dict[str, list[Decoded]]
    refusals: dict[str, str]


def collect_file(path: Path, *, task: Task) -> tuple[Model, list[str]]:
    """A file's cued trials, and what the user should know about it."""
    recording = read(path, options=task.targets)
    notes = [f"{path.name}: {note}" for note in recording.notes]
    return offline.collect(recording, task.targets, notes.append), notes


def decode_file(path: Path, *, task: Task) -> tuple[list[Decoded], list[str]]:
    """A file's decisions, and what the user should know about it."""
    recording = read(path, options=task.targets)
    notes = [f"{path.name}: {note}" for note in recording.notes]
    return list(offline.decode(recording, task, notes.append)), notes


def leave_one_out(
    paths: Sequence[Path],
    task: Task,
    names: Sequence[str],
    *,
    notify: Callable[[str], None] = lambda _: None,
) -> Iterator[Fold]:
    """Decode each file by each decoder, trained on the other files where it learns.

    Every decoder has the same answers, so rest is among them only if ``task.rest`` is set.
    """
    if len(paths) > MOST_FILES:
        raise UserError(f"{len(paths)} files were given; evaluate at most {MOST_FILES} at a time.")
    collected, seen = [], dict[bytes, Path]()
    for path, (model, notes) in zip(
        paths, each(partial(collect_file, task=task), paths), strict=True
    ):
        for note in notes:
            notify(note)
        for digest in {_digest(trial.window.samples) for trial in model.trials} - {b""}:
            if digest in seen:
                raise UserError(
                    f"{seen[digest]} and {path} hold the same EEG, so a test on one after training "
                    "on the other would mean nothing. Leave one of them out."
                )
            seen[digest] = path
        collected.append((str(path), model))
    folds = [(path, collected[:i] + collected[i + 1 :]) for i, path in enumerate(paths)]
    yield from each(partial(_fold, task=task, names=names), folds)


def _fold(job: tuple[Path, list[tuple[str, Model]]], *, task: Task, names: Sequence[str]) -> Fold:
    path, others = job
    recording, fold = read(path, options=task.targets), Fold({}, {})
    for name in names:
        learns = name != UNCALIBRATED and decoder_named(name, Path()).learns()
        if learns and not others:
            fold.refusals[name] = f"{name} needs another file to learn from. Give two or more."
            continue
        try:
            model = offline.train(others, task.targets, name) if learns else None
            own = replace(task, name=DEFAULT_DECODER if name == UNCALIBRATED else name, model=model)
        except UntrainableError as error:
            fold.refusals[name] = str(error)
        else:
            fold.decisions[name] = list(offline.decode(recording, own))
            deciders = {trial.decoder for trial in fold.decisions[name] if trial.decision}
            if deciders and own.name not in deciders:
                fold.refusals[name] = f"{name} answered no trial of {path}. Give it more files."
    return fold


def _digest(samples: np.ndarray) -> bytes:
    return hashlib.sha256(samples.tobytes()).digest() if np.ptp(samples, axis=0).any() else b""
