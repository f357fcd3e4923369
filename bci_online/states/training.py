"""Fitting a state model. Every setting is chosen on validation splits of the training data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_softmax

from bci_online.arrays import BoolArray, FloatArray
from bci_online.errors import UserError
from bci_online.features.smoothing import fit_dynamics
from bci_online.states.classifiers import GRIDS, LAYER_SIZES, fit_dbn, fit_simple
from bci_online.states.dataset import Example
from bci_online.states.method import Method, vectors
from bci_online.states.model import Classifier, StateModel
from bci_online.states.names import Kind, Smoothing
from bci_online.states.tracking import MEMORY_S, Track
from bci_online.states.validation import Labelled, group_scores, inner_folds, predictions

FEWEST_WINDOWS = 5
ADAPTATION = 0.5
_TIE = 0.01  # of balanced accuracy: within this, the simpler setting is kept
_LARGEST_LOSS = 0.08
_DBN_MARGIN = 0.75  # of logistic regression's errors, which the DBN must get below


def labelled(examples: Sequence[Example], classes: Sequence[str], method: Method) -> Labelled:
    """The examples' windows in one table. Groups are numbered in order of appearance."""
    groups = list(dict.fromkeys(example.group for example in examples))
    facts = [(classes.index(e.label), groups.index(e.group), i) for i, e in enumerate(examples)]
    columns = np.repeat(facts, [len(example.windows) for example in examples], axis=0).T
    return Labelled(np.vstack([vectors(e.windows, method) for e in examples]), *columns)


def require_clean(data: Labelled, classes: Sequence[str]) -> None:
    """Refuse data in which a class has too few clean windows to learn from."""
    counts = np.bincount(data.labels[data.clean], minlength=len(classes))
    if counts.min() < FEWEST_WINDOWS:
        raise UserError(
            f'"{classes[int(counts.argmin())]}" has {counts.min()} clean second(s) to train on and '
            f"needs {FEWEST_WINDOWS}. Add recordings, or give --keep-artefacts."
        )


@dataclass(frozen=True)
class _Fit:
    classifier: Classifier
    settings: dict[str, Any]
    logits: FloatArray  # out of sample, at the rows `validated`
    validated: BoolArray


class Trainer:
    """Fits any kind of classifier to one training set, with the same smoothing and adaptation.

    Args:
        examples: Labelled recordings on one cap, with each group's in the order of time.
        method: The feature, smoothing and normalisation.
        seed: Of the DBN.
    """

    def __init__(self, examples: Sequence[Example], method: Method, seed: int = 0) -> None:
        self.method, self.seed = method, seed
        self.classes = tuple(sorted({example.label for example in examples}))
        self._channels = examples[0].windows.channels
        self._data = data = labelled(examples, self.classes, method)
        require_clean(data, self.classes)
        self._level = float(np.nanmedian([example.windows.level for example in examples]))
        runs = [data.vectors[data.groups == group] for group in np.unique(data.groups)]
        self.dynamics = fit_dynamics(runs).responsive(MEMORY_S)
        self._track = data.track(self.dynamics, method.smoothing)
        if method.smoothing == Smoothing.SMOOTHER:  # the paper also trains on smoothed features
            self._data = replace(
                data, vectors=np.where(data.clean[:, None], self._track.features, np.nan)
            )
        self._folds = inner_folds(data)
        self._fits: dict[Kind, _Fit] = {}
        self._tried: dict[tuple[int, ...], tuple[float, Classifier, int]] = {}
        self._fold_fits: dict[Kind, list[list[Classifier]]] = {}

    def model(self, kind: Kind = Kind.AUTO) -> StateModel:
        """A model fitted to all the training data."""
        adaptation = self._adaptation
        if kind == Kind.AUTO:
            kind, adaptation = self._choose()
        if kind not in self._fits:
            self._fits[kind] = self._fit_dbn() if kind == Kind.DBN else self._fit_simple(kind)
        fit = self._fits[kind]
        return StateModel(
            kind,
            self.classes,
            self._channels,
            self.method,
            self.dynamics,
            fit.classifier,
            adaptation,
            self._sharpness(fit),
            self._level,
            fit.settings,
        )

    def _score(self, logits: FloatArray, rows: BoolArray | None = None) -> float:
        rows = np.ones(len(logits), bool) if rows is None else rows
        return float(group_scores(predictions(logits, self._track)[rows], self._data[rows]).mean())

    def _out_of_fold(
        self, kind: Kind, adaptation: float, restart: bool = False
    ) -> list[FloatArray]:
        """For each of a kind's settings, every window's logits from the fit that left it out."""
        if kind not in self._fold_fits:
            parts = [self._data[~fold] for fold in self._folds]
            self._fold_fits[kind] = [[fit_simple(kind, p, s) for p in parts] for s in GRIDS[kind]]
        track = self._restarted if restart else self._track
        results = []
        for classifiers in self._fold_fits[kind]:
            results.append(np.empty((len(track.ready), len(self.classes))))
            for classifier, fold in zip(classifiers, self._folds, strict=True):
                results[-1][fold] = classifier.follow(track[fold], adaptation)
        return results

    @cached_property
    def _restarted(self) -> Track:
        return self._data.track(self.dynamics, self.method.smoothing, restart=True)

    @cached_property
    def _adaptation(self) -> float:
        """Adapt if that helps in a continuous run and costs little on a recording of one state."""
        if not self.method.normalise or self.method.smoothing == Smoothing.SMOOTHER:
            return 0.0
        scores = np.empty((2, 2))
        for adapt, restart in np.ndindex(2, 2):
            results = self._out_of_fold(Kind.LOGISTIC, adapt * ADAPTATION, bool(restart))
            scores[adapt, restart] = max(map(self._score, results))
        gain, gain_alone = scores[1] - scores[0]
        return ADAPTATION if gain > 0 and gain_alone > -_LARGEST_LOSS else 0.0

    def _best_setting(self, kind: Kind) -> tuple[dict[str, Any], FloatArray]:
        results = self._out_of_fold(kind, self._adaptation)
        scores = np.array([self._score(logits) for logits in results])
        best = int(np.argmax(scores >= scores.max() - _TIE))
        return GRIDS[kind][best], results[best]

    def _fit_simple(self, kind: Kind) -> _Fit:
        settings, logits = self._best_setting(kind)
        classifier = fit_simple(kind, self._data, settings)
        return _Fit(classifier, settings, logits, np.ones(len(logits), bool))

    def _try_dbn(self, layers: tuple[int, ...]) -> tuple[float, Classifier, int]:
        """The lowest loss on the last fold, and the DBN and the number of epochs that gave it."""
        if layers not in self._tried:
            held = self._folds[-1]
            rows = held & self._data.clean
            validation = self._track.features[rows], self._data.labels[rows]
            dbn, losses = fit_dbn(self._data[~held], layers, self.seed, validation=validation)
            self._tried[layers] = min(losses), dbn, int(np.argmin(losses)) + 1
        return self._tried[layers]

    def _fit_dbn(self) -> _Fit:
        layers = min(LAYER_SIZES, key=lambda sizes: self._try_dbn(sizes)[0])
        _, searched, epochs = self._try_dbn(layers)
        dbn, _ = fit_dbn(self._data, layers, self.seed, epochs=epochs)
        logits = searched.follow(self._track, self._adaptation)
        return _Fit(dbn, {"layers": list(layers), "epochs": epochs}, logits, self._folds[-1])

    def _choose(self) -> tuple[Kind, float]:
        """The DBN has to win clearly on the fold that it was tuned on, and then on the others."""
        *others, held = self._folds
        linear = self._best_setting(Kind.LOGISTIC)[1]

        def wins(logits: FloatArray, rows: BoolArray) -> bool:
            return 1 - self._score(logits, rows) < _DBN_MARGIN * (1 - self._score(linear, rows))

        if self._score(linear) < 1 - 5 * _TIE:
            _, dbn, epochs = self._try_dbn(LAYER_SIZES[0])
            shares = sorted({0.0, self._adaptation})
            share = max(shares, key=lambda s: self._score(dbn.follow(self._track, s), held))
            if wins(logits := dbn.follow(self._track, share), held):
                for fold in others:
                    dbn, _ = fit_dbn(self._data[~fold], LAYER_SIZES[0], self.seed, epochs=epochs)
                    logits[fold] = dbn.follow(self._track[fold], share)
                if wins(logits, ~held):
                    return Kind.DBN, share
        return Kind.LOGISTIC, self._adaptation

    def _sharpness(self, fit: _Fit) -> float:
        """Platt's scaling: the factor with the best likelihood on the validation windows."""
        rows = fit.validated & self._data.clean
        logits, labels = fit.logits[rows], self._data.labels[rows]
        weights = 1 / np.bincount(labels)[labels]
        wanted = 0.99 * np.eye(len(self.classes))[labels] + 0.01 / len(self.classes)
        factors = np.geomspace(0.05, 100, 34)
        fits = [weights @ (wanted * log_softmax(f * logits, axis=1)).sum(axis=1) for f in factors]
        return float(factors[np.argmax(fits)])
