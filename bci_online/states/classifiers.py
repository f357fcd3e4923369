"""Fitting one classifier with given settings. Classes count alike, however long they last."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from bci_online.arrays import FloatArray, IntArray
from bci_online.dbn.network import Network
from bci_online.states.model import Classifier, Neighbours, standardised
from bci_online.states.names import Kind
from bci_online.states.validation import Labelled

# Simplest first. A penalty is per window, so it means the same for any amount of data.
GRIDS: dict[Kind, list[dict[str, Any]]] = {
    Kind.LOGISTIC: [{"penalty": penalty} for penalty in (4, 0.4, 0.04, 0.004)],
    Kind.SVM: [{"penalty": penalty} for penalty in (40, 4, 0.4, 0.04)],
    Kind.KNN: [{"k": k} for k in (101, 21, 5)],
}
LAYER_SIZES = ((200, 150), (350, 325), (500, 500))  # the ends and the middle of the paper's range
_MOST_NEIGHBOUR_POINTS = 20_000
_MOST_DBN_WINDOWS = 20_000


def fit_simple(kind: Kind, data: Labelled, settings: dict[str, Any]) -> Classifier:
    """Logistic regression or a linear SVM from scikit-learn, or kNN."""
    centre, scale, x, y = _standard(data)
    if kind == Kind.KNN:
        step = -(-len(x) // _MOST_NEIGHBOUR_POINTS)
        kept = np.concatenate([np.flatnonzero(y == label)[::step] for label in np.unique(y)])
        k = max(1, min(settings["k"], int(np.bincount(y[kept]).min()) // 2))
        return Classifier(centre, scale, Neighbours(x[kept], y[kept], k))
    options = {"C": 1 / (settings["penalty"] * len(x)), "class_weight": "balanced", "tol": 1e-3}
    fitted = LinearSVC(dual=False, **options) if kind == Kind.SVM else LogisticRegression(**options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # validation judges the result
        fitted.fit(x, y)
    weight, bias = fitted.coef_.T, fitted.intercept_
    if len(bias) == 1:
        weight, bias = np.hstack([-weight, weight]) / 2, np.r_[-bias, bias] / 2
    identity = np.zeros(len(centre)), np.ones(len(centre))
    return Classifier(centre, scale, Network(*identity, (weight,), (bias,)))


def fit_dbn(
    data: Labelled,
    layers: tuple[int, ...],
    seed: int,
    *,
    validation: tuple[FloatArray, IntArray] | None = None,
    epochs: int = 20,
) -> tuple[Classifier, list[float]]:
    """The three-stage DBN, and its loss by epoch: on ``validation``, which also stops it early."""
    from bci_online.dbn.training import DBN, Schedule
    from calibration.numerics import one_thread

    centre, scale, x, y = _standard(data)
    random = np.random.default_rng(seed)
    rows = _balanced(y, random)
    schedule = Schedule(pretrain_epochs=5, unroll_epochs=2, patience=4, label_rate=1e-3)
    batch = int(np.clip(len(rows) // 16, 8, 128))
    schedule = replace(schedule, label_epochs=epochs, batch=batch)
    if validation is not None:
        held = _balanced(validation[1], random)
        validation = standardised(validation[0][held], centre, scale), validation[1][held]
    dbn = DBN([x.shape[1], *layers, int(y.max()) + 1], seed=seed, schedule=schedule)
    with one_thread():  # so that a seed gives the same model with any number of cores
        losses = dbn.fit(x[rows], y[rows], validation)
    return Classifier(centre, scale, dbn.to_network()), losses


def _standard(data: Labelled) -> tuple[FloatArray, FloatArray, FloatArray, IntArray]:
    """The centre and scale, and the clean windows in those terms with their labels."""
    data = data[data.clean]
    seen = ~np.isnan(data.vectors)
    weights = seen / np.bincount(data.labels)[data.labels][:, None]
    weights /= np.maximum(weights.sum(axis=0), 1e-12)
    values = np.where(seen, data.vectors, 0)
    centre = (weights * values).sum(axis=0)
    spread = np.sqrt((weights * (values - centre) ** 2).sum(axis=0))
    scale = np.where(spread > 1e-9 * np.abs(centre), spread, 1.0)
    return centre, scale, standardised(data.vectors, centre, scale), data.labels


def _balanced(labels: IntArray, random: np.random.Generator) -> IntArray:
    """About as many rows again, with as many of each class."""
    classes = np.unique(labels)
    each = max(1, min(len(labels), _MOST_DBN_WINDOWS) // len(classes))
    shuffled = [random.permutation(np.flatnonzero(labels == label)) for label in classes]
    return np.concatenate([np.resize(rows, each) for rows in shuffled])
