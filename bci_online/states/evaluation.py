"""Scoring state models on groups or trials that they have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.errors import UserError
from bci_online.jobs import each
from bci_online.states.dataset import Example, recordings, with_channels
from bci_online.states.folds import Fold
from bci_online.states.method import Method
from bci_online.states.model import StateModel
from bci_online.states.names import Kind, Smoothing
from bci_online.states.scores import Permutation, Scores, Tested, shuffles
from bci_online.states.tracking import Track
from bci_online.states.training import Trainer
from bci_online.states.validation import follow, playings

CapChooser = Callable[[Sequence[Example]], Sequence[str]]
"""From training examples to the electrodes to use."""

COMPARED = (Kind.DBN, Kind.LOGISTIC, Kind.SVM, Kind.KNN)
EACH_ALONE = (
    "Each file was decoded by itself, as state decode does, so the order of the files does not "
    'matter. "Joined" runs a group\'s files as one stream, forwards and in reverse, so it also '
    "pays for the seconds that an estimate takes to follow a change."
)
LOOKS_AHEAD = (
    "Each recording was smoothed whole, which uses the future and the label boundaries. "
    "Live use cannot reach these figures."
)
_ONE_PERSON = (
    "There is one group, so whole trials were left out, and the interval is over trials. The "
    "figures say nothing of other people, and may not hold once the cap has been put on again."
)
_OWN = (
    "Each model also learnt from the tested person's first seconds of each label. Where a label "
    "has one recording, whatever else sets that recording apart helps too."
)


def evaluate(
    examples: Sequence[Example],
    folds: Sequence[Fold],
    kinds: Sequence[Kind],
    method: Method,
    *,
    cap: CapChooser | None = None,
    seed: int = 0,
    notify: Callable[[str], None] = lambda _: None,
) -> dict[Kind, Scores]:
    """Test on each fold in turn. Every window is scored, also the rejected ones.

    Inside ``joblib.parallel_config(backend="dask")`` the folds run on a cluster.

    Args:
        examples: Labelled trials.
        folds: From the module ``folds``.
        kinds: The classifiers to compare. They get the same features.
        method: The feature, smoothing and normalisation.
        cap: Chooses the electrodes from each fold's training examples.
        seed: Of the DBN.
        notify: Is told as each fold ends.
    """
    classes = {example.label for example in examples}
    for fold in folds:
        if lost := classes - {examples[at].label for at in fold.train}:
            raise UserError(
                f'"{min(lost)}" occurs only in the group {fold.name}, so it cannot be both '
                "learnt and tested. Each label needs at least two groups."
            )
    results = {kind: Scores() for kind in kinds}
    parts = each(partial(_test_fold, examples, list(results), method, cap, seed), folds)
    for number, part in enumerate(parts):
        notify(f"Tested on {folds[number].name} ({number + 1} of {len(folds)})")
        for kind, scores in results.items():
            scores.trials += part[kind].trials
            scores.chosen += part[kind].chosen
    return results


def retrained_permutation(
    examples: Sequence[Example],
    score: Callable[[Sequence[Example]], float],
    true_score: float,
    count: int,
    seed: int = 0,
) -> Permutation:
    """The full test: ``score`` trains and tests afresh for each shuffle of the trials' labels."""
    examples = [example for run in recordings(examples) for example in run]
    labels = np.unique([example.label for example in examples], return_inverse=True)[1]
    groups = np.unique([example.group for example in examples], return_inverse=True)[1]
    scores = []
    for donors in shuffles(labels, groups, count, seed):
        pairs = zip(examples, (examples[at] for at in donors), strict=True)
        scores.append(score([replace(e, label=d.label, rating=d.rating) for e, d in pairs]))
    return Permutation.of(true_score, scores, retrained=True)


def caveats(folds: Sequence[Fold], results: dict[Kind, Scores], method: Method) -> list[str]:
    """What a reader of the ``results`` of ``evaluate`` needs to know."""
    notes = [LOOKS_AHEAD if method.smoothing == Smoothing.SMOOTHER else EACH_ALONE]
    best = max(results, key=lambda kind: results[kind].mean)
    scores = results[best]
    notes += [_ONE_PERSON] * (len(scores.groups) == 1) + [_OWN] * (folds[0].person is not None)
    if Kind.DBN in results and round(scores.mean, 3) > round(results[Kind.DBN].mean, 3):
        notes.append(f"The DBN is not what wins here: {best} scores higher.")
    cells = {(trial.group, trial.label) for trial in scores.trials}
    if len(cells) < len(scores.groups) * len(scores.confusion):
        notes.append("Some groups lack a label, and are scored on the labels that they have.")
    return notes


def _test_fold(
    examples: Sequence[Example],
    kinds: Sequence[Kind],
    method: Method,
    cap: CapChooser | None,
    seed: int,
    fold: Fold,
) -> dict[Kind, Scores]:
    if cap is not None:
        examples = with_channels(examples, cap([examples[at] for at in fold.train]))
    training, held = ([examples[at] for at in part] for part in (fold.train, fold.test))
    trainer = Trainer(training, method, seed, fold.person)
    models = {kind: trainer.model(kind) for kind in kinds}
    tracks = _tracks(examples, held, models[kinds[0]])
    ratings = [example.rating.value for example in training if example.rating]
    guess = float(np.mean(ratings)) if ratings else None
    results = {}
    for kind, model in models.items():
        chosen = {"model": model.kind, "fluctuations": model.method.fluctuations, **model.settings}
        chosen |= {"channels": model.channels} if cap else {}
        results[kind] = Scores([_tested(*trial, model, guess) for trial in tracks], [chosen])
    return results


def _tracks(
    examples: Sequence[Example], held: Sequence[Example], model: StateModel
) -> list[tuple[Example, list[Track]]]:
    """Each held trial's track in its recording alone, and in both orders of its group's."""
    groups = {example.group for example in held}
    runs = [run for run in recordings(examples) if any(e.group in groups for e in run)]
    orders = [follow(streams, model.method, model.tracker) for streams in playings(runs)]
    wanted = set(map(id, held))
    trials = (example for run in runs for example in run if id(example) in wanted)
    return [(example, [tracks[id(example)] for tracks in orders]) for example in trials]


def _tested(
    example: Example, tracks: list[Track], model: StateModel, guess: float | None
) -> Tested:
    chances = [model.probabilities(track) for track in tracks]
    alone, *joined = (_counts(c, track) for c, track in zip(chances, tracks, strict=True))
    label = model.classes.index(example.label)
    tested = Tested(example.group, label, alone, np.mean(joined or [alone], axis=0))
    if example.rating and tracks[0].ready.any():
        estimate = float(example.rating.scale.rating(chances[0][tracks[0].ready]).mean())
        return replace(tested, rating=example.rating.value, estimate=estimate, guess=guess)
    return tested


def _counts(chances: FloatArray, track: Track) -> IntArray:
    """Seconds by likeliest class, and then those that have no estimate yet."""
    none = chances.shape[1]
    return np.bincount(np.where(track.ready, chances.argmax(axis=1), none), minlength=none + 1)
