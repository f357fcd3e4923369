"""Fitting one classifier with given settings. Classes count alike, however long they last."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from bci_online.arrays import FloatArray, IntArray
from bci_online.dbn.network import Network, averaged
from bci_online.states.model import Classifier, Neighbours, standardised
from bci_online.states.names import Kind
from bci_online.states.validation import Labelled

if TYPE_CHECKING:
    from bci_online.dbn.training import Schedule, Validation

# Simplest first. A penalty is per window, so it means the same for any amount of data. The DBN's
# noise is in standard deviations of each feature. If focused, features that separate the classes
# get less of it: that suits one person, and overfits a few.
GRIDS: dict[Kind, list[dict[str, Any]]] = {
    Kind.DBN: [
        {"layers": [64, 32], "noise": 3.0, "focused": False},
        {"layers": [64, 32], "noise": 1.0, "focused": True},
    ],
    Kind.LOGISTIC: [{"penalty": penalty} for penalty in (10, 1, 0.1, 0.01)],
    Kind.SVM: [{"penalty": penalty} for penalty in (40, 4, 0.4, 0.04)],
    Kind.KNN: [{"k": k} for k in (101, 21, 5)],
}
LAYER_SIZES = ((200, 150), (350, 325), (500, 500))  # the ends and the middle of the paper's range
_MOST_WINDOWS = 20_000
_FLOOR = 0.1  # of the mean relevance, which every feature is granted
_DRAWN = 4096  # windows for each small DBN, whatever the size of the training set


@dataclass(frozen=True)
class Fitter:
    """Fits classifiers that standardise their input alike.

    With ``squash``, far values are pulled in, so that an unusual person cannot dominate.
    """

    squash: bool = False
    seed: int = 0

    def fit(
        self, kind: Kind, data: Labelled, settings: dict[str, Any], members: int = 1
    ) -> Classifier:
        """With ``settings`` from ``GRIDS``. A DBN is the mean of ``members`` small ones."""
        data = data.thinned(_MOST_WINDOWS)
        centre, scale = _standardisation(data)
        x = standardised(data.vectors, centre, scale, self.squash)
        rule: Network | Neighbours
        if kind == Kind.KNN:
            k = max(1, min(settings["k"], int(np.bincount(data.labels).min()) // 2))
            rule = Neighbours(x, data.labels, k)
        elif kind == Kind.DBN:
            seeds = np.random.SeedSequence(self.seed).generate_state(members).tolist()
            rule = averaged([_small_dbn(x, data, settings, seed) for seed in seeds])
        else:
            rule = _linear(kind, x, data, settings["penalty"])
        return Classifier(centre, scale, rule, self.squash)

    def fit_paper(
        self,
        data: Labelled,
        layers: tuple[int, ...],
        *,
        validation: Labelled | None = None,
        epochs: int = 20,
    ) -> tuple[Classifier, list[float]]:
        """The paper's DBN, and its loss by epoch: on ``validation``, which also stops it early."""
        from bci_online.dbn.training import Schedule

        data = data.thinned(_MOST_WINDOWS)
        centre, scale = _standardisation(data)

        def drawn(part: Labelled) -> tuple[FloatArray, IntArray]:
            x = standardised(part.vectors, centre, scale, self.squash)
            return _draw(x, part, min(len(x), 2 * _DRAWN), self.seed)

        schedule = Schedule(
            pretrain_epochs=5,
            unroll_epochs=2,
            label_epochs=epochs,
            patience=4,
            batch=int(np.clip(len(data.labels) // 16, 8, 128)),
            label_rate=1e-3,
        )
        held = drawn(validation[validation.clean]) if validation else None
        sizes = [len(centre), *layers, data.targets.shape[1]]
        network, losses = _train(sizes, schedule, self.seed, *drawn(data), held)
        return Classifier(centre, scale, network, self.squash), losses


def _linear(kind: Kind, x: FloatArray, data: Labelled, penalty: float) -> Network:
    """A window with shares of two classes counts towards each."""
    rows, y = np.nonzero(data.targets)
    options = {"C": 1 / (penalty * len(x)), "tol": 1e-3}
    fitted = LinearSVC(dual=False, **options) if kind == Kind.SVM else LogisticRegression(**options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # validation judges the result
        fitted.fit(x[rows], y, len(x) * data.weights[rows] * data.targets[rows, y])
    weight, bias = fitted.coef_.T, fitted.intercept_
    if len(bias) == 1:
        weight, bias = np.hstack([-weight, weight]) / 2, np.r_[-bias, bias] / 2
    return Network(np.zeros(x.shape[1]), np.ones(x.shape[1]), (weight,), (bias,))


def _small_dbn(x: FloatArray, data: Labelled, settings: dict[str, Any], seed: int) -> Network:
    """Seconds of one recording are alike, so a network soon learns who is who. Noise stops it."""
    from bci_online.dbn.training import Schedule

    noise = settings["noise"] / np.sqrt(_relevance(x, data) if settings["focused"] else [1])
    schedule = Schedule(
        pretrain_epochs=1,
        unroll_epochs=0,
        label_epochs=8,
        batch=128,
        label_rate=4e-3,
        label_decay=0.1,
        input_noise=tuple(noise),
        anneal=True,
    )
    sizes = [x.shape[1], *settings["layers"], data.targets.shape[1]]
    return _train(sizes, schedule, seed, *_draw(x, data, _DRAWN, seed))[0]


def _relevance(x: FloatArray, data: Labelled) -> FloatArray:
    """How far apart the classes' means lie in each feature, with a floor and a mean of 1."""
    mass = data.weights[:, None] * data.targets
    apart = (mass.T @ x / mass.sum(axis=0)[:, None]).var(axis=0)
    apart += _FLOOR * apart.mean() + 1e-12
    return np.asarray(apart / apart.mean())


def _train(
    sizes: list[int],
    schedule: "Schedule",
    seed: int,
    x: FloatArray,
    y: IntArray,
    validation: "Validation" = None,
) -> tuple[Network, list[float]]:
    from bci_online.dbn.training import DBN
    from calibration.numerics import one_thread

    dbn = DBN(sizes, seed=seed, schedule=schedule)
    with one_thread():  # so that a seed gives the same model with any number of cores
        losses = dbn.fit(x, y, validation)
    return dbn.to_network(), losses


def _standardisation(data: Labelled) -> tuple[FloatArray, FloatArray]:
    """The centre and scale of clean windows."""
    seen = ~np.isnan(data.vectors)
    weights = seen * data.weights[:, None]
    weights /= np.maximum(weights.sum(axis=0), 1e-12)
    values = np.where(seen, data.vectors, 0)
    centre = (weights * values).sum(axis=0)
    spread = np.sqrt((weights * (values - centre) ** 2).sum(axis=0))
    return centre, np.where(spread > 1e-9 * np.abs(centre), spread, 1.0)


def _draw(x: FloatArray, data: Labelled, count: int, seed: int) -> tuple[FloatArray, IntArray]:
    """Rows of ``x`` and classes for them, each pair as often as its weight and target say."""
    mass = np.cumsum((data.weights[:, None] * data.targets).T)
    points = (np.arange(count) + np.random.default_rng(seed).random()) * mass[-1] / count
    classes, rows = np.divmod(np.searchsorted(mass, points), len(x))
    return x[rows], classes
