"""Fitting a state model. Every setting is chosen on validation splits of the training data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax
from scipy.stats import sem

from bci_online.arrays import BoolArray, FloatArray
from bci_online.errors import UserError
from bci_online.features.smoothing import fit_dynamics
from bci_online.states.classifiers import GRIDS, LAYER_SIZES, Fitter
from bci_online.states.dataset import Example, recordings
from bci_online.states.fluctuation import Fluctuation
from bci_online.states.method import Method, has_level
from bci_online.states.model import Classifier, StateModel
from bci_online.states.names import Kind, Smoothing
from bci_online.states.tracking import MEMORY_S, Tracker
from bci_online.states.validation import (
    Labelled,
    follow,
    group_scores,
    inner_folds,
    labelled,
    playings,
)

FEWEST_WINDOWS = 5
_MEMBERS = 4
_MARGIN = 0.03  # of balanced accuracy: validation on few people cannot show less
_PLAIN = 0.85  # a balanced accuracy in validation
_MOST_FOR_VALIDATION = 2500  # windows to fit on; smoothed neighbours say much the same


def require_clean(data: Labelled, classes: Sequence[str]) -> None:
    """Refuse data in which a class has too few clean windows to learn from."""
    counts = np.bincount(data.labels[data.clean], minlength=len(classes))
    if counts.min() < FEWEST_WINDOWS:
        raise UserError(
            f'"{classes[int(counts.argmin())]}" has {counts.min()} clean second(s) to train on and '
            f"needs {FEWEST_WINDOWS}. Add recordings, or give --keep-artefacts."
        )


class Trainer:
    """Fits any kind of classifier to one training set, on the same smoothed features.

    Classifiers learn from what decoding would give them, in each of the ``playings``, so that they
    also meet changes of state. The seconds in which the smoothing is still catching up with such a
    change are validated on, and not learnt from.

    Args:
        examples: Labelled trials on one cap. Their order makes no difference.
        method: The feature, smoothing and normalisation.
        seed: Of the DBN.
        person: A group whose windows count as much as all the others' together.
    """

    def __init__(
        self, examples: Sequence[Example], method: Method, seed: int = 0, person: str | None = None
    ) -> None:
        runs = recordings(examples)
        examples = [example for run in runs for example in run]
        if person is not None and person not in (groups := sorted({e.group for e in examples})):
            raise UserError(f'There is no group "{person}". The groups are {", ".join(groups)}.')
        self.classes = tuple(sorted({example.label for example in examples}))
        self._first, self._fitter = examples[0], Fitter(method.normalise, seed)
        self._level = float(np.nanmedian([example.windows.level for example in examples]))
        raw = labelled(examples, self.classes, method, person)
        require_clean(raw, self.classes)

        people = [raw.vectors[raw.groups == group] for group in np.unique(raw.groups)]
        self._dynamics = fit_dynamics(people).responsive(MEMORY_S)
        self._fluctuation = None
        if method.fluctuations and method.smoothing == Smoothing.CAUSAL:
            level = has_level(method, self._first.windows.channels)
            self._fluctuation = Fluctuation.fit(people, len(method.bands), level)
        start = partial(Tracker, self._dynamics, method.smoothing, self._fluctuation)
        orders = playings(runs) if method.smoothing == Smoothing.CAUSAL else [runs]
        tracks = [follow(streams, method, start) for streams in orders]
        features = np.vstack([found[id(e)].features for found in tracks for e in examples])
        rows = np.tile(np.arange(len(raw.labels)), len(orders))
        settled = np.concatenate([np.arange(len(e.windows)) >= MEMORY_S for e in examples])
        self._learnt = settled[rows] | (np.arange(len(rows)) < len(settled))
        self._folds, raw = [fold[rows] for fold in inner_folds(raw)], raw[rows]
        self._data = replace(raw, vectors=np.where(raw.clean[:, None], features, np.nan))
        if self._fluctuation:
            plain = replace(raw, vectors=self._data.vectors[:, : raw.vectors.shape[1]])
            if not self._needs_fluctuations(plain):
                self._data, self._fluctuation = plain, None
        self.method = replace(method, fluctuations=self._fluctuation is not None)

    def model(self, kind: Kind = Kind.DBN) -> StateModel:
        """A model fitted to all the training data."""
        kind = Kind.DBN if kind == Kind.AUTO else kind
        classifier, settings, sharpness = self._paper() if kind == Kind.PAPER else self._tuned(kind)
        return StateModel(
            kind,
            self.classes,
            self._first.windows.channels,
            self.method,
            self._dynamics,
            classifier,
            sharpness,
            self._level,
            settings,
            self._fluctuation,
            self._first.rating.scale if self._first.rating else None,
        )

    def _needs_fluctuations(self, plain: Labelled) -> bool:
        """Whether to keep them, from logistic regression's validation with and without.

        They carry a model between people, but add noise and follow a change slowly. So one person,
        or a state that is plain without them, needs clear evidence for them; others, against them.
        """
        settings = GRIDS[Kind.LOGISTIC][0]
        results = [self._validate(Kind.LOGISTIC, settings, data) for data in (self._data, plain)]
        kept, dropped = np.array([[self._score(r, fold) for fold in self._folds] for r in results])
        gain, luck = np.mean(kept - dropped), _MARGIN + sem(kept - dropped)
        wanted = plain.groups.any() and dropped.mean() < _PLAIN
        return bool(gain > (-luck if wanted else luck))

    def _validate(self, kind: Kind, settings: dict[str, Any], data: Labelled) -> FloatArray:
        """Every window's logits from the fit that left it out."""
        logits = np.empty(data.targets.shape)
        for fold in self._folds:
            rest = data[self._learnt & ~fold].thinned(_MOST_FOR_VALIDATION)
            logits[fold] = self._fitter.fit(kind, rest, settings).logits(data.vectors[fold])
        return logits

    def _score(self, logits: FloatArray, rows: BoolArray) -> float:
        data, logits = self._data[rows], logits[rows]
        right, total = data.clean & (logits.argmax(axis=1) == data.labels), data.clean
        return float(group_scores(right, total, data.labels, data.groups).mean())

    def _tuned(self, kind: Kind) -> tuple[Classifier, dict[str, Any], float]:
        """With the simplest setting that validates within a margin of the best.

        One person's trials validate reliably enough to need no margin.
        """
        margin = _MARGIN if self._data.groups.any() else 0
        results, scores = [], []
        for settings in GRIDS[kind]:
            results.append(self._validate(kind, settings, self._data))
            scores.append(self._score(results[-1], self._data.clean))
            if scores[0] >= 1 - _MARGIN:
                break
        best = int(np.argmax(np.array(scores) >= max(scores) - margin))
        classifier = self._fitter.fit(kind, self._data[self._learnt], GRIDS[kind][best], _MEMBERS)
        return classifier, GRIDS[kind][best], _sharpness(results[best], self._data)

    def _paper(self) -> tuple[Classifier, dict[str, Any], float]:
        """With the layers and the number of epochs that give the lowest loss on the last fold."""
        held, rest = self._data[self._folds[-1]], self._data[self._learnt & ~self._folds[-1]]
        tried = {s: self._fitter.fit_paper(rest, s, validation=held) for s in LAYER_SIZES}
        layers = min(tried, key=lambda sizes: min(tried[sizes][1]))
        searched, losses = tried[layers]
        epochs = int(np.argmin(losses)) + 1
        classifier, _ = self._fitter.fit_paper(self._data[self._learnt], layers, epochs=epochs)
        sharpness = _sharpness(searched.logits(held.vectors), held)
        return classifier, {"layers": list(layers), "epochs": epochs}, sharpness


def _sharpness(logits: FloatArray, data: Labelled) -> float:
    """Platt's scaling: the factor with the best likelihood on validation windows."""
    logits, data = logits[data.clean], data[data.clean]
    wanted = data.weights[:, None] * (0.99 * data.targets + 0.01 / logits.shape[1])
    factors = np.geomspace(0.05, 100, 67)
    fits = [(wanted * log_softmax(factor * logits, axis=1)).sum() for factor in factors]
    return float(factors[np.argmax(fits)])
