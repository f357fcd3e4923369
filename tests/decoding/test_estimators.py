"""The contract that every decoder keeps."""

import copy

import mne
import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from bci_online.decoding import estimators
from bci_online.decoding.flicker import DECODERS
from bci_online.errors import UserError
from tests.decoding.eeg import TARGETS, accuracy, take

KINDS = {kind.name: kind for kind in estimators._Estimator.__subclasses__()}
BY_NUMBER = {30: (12, 0), 10: (13.5, 90), 20: (15, 180)}
pytestmark = pytest.mark.parametrize("kind", [KINDS[name] for name in DECODERS])


def epochs_of(seed, **how):
    raw = take(seed, gain=1.0, **how).raw()
    return mne.Epochs(raw, tmin=-0.5, tmax=1.7, baseline=None, preload=True, verbose=False)


def arrays_of(seed):
    epochs = epochs_of(seed)
    return epochs.get_data(), np.array([0, 30, 10, 20])[epochs.events[:, 2]]


def for_arrays(kind):
    return kind(BY_NUMBER, rate_hz=250, tmin_s=-0.5, mains_hz=50)


def test_scikit_learns_conventions(kind):
    decoder = for_arrays(kind)
    assert is_classifier(decoder)
    assert clone(decoder).get_params() == decoder.get_params()
    estimator_checks.check_no_attributes_set_in_init(kind.name, decoder)
    estimator_checks.check_get_params_invariance(kind.name, decoder)
    with pytest.raises(NotFittedError):
        decoder.predict(arrays_of(1)[0])


def test_arrays(kind):
    (x, y), (test, truth) = arrays_of(1), arrays_of(2)
    untouched, decoder = x.copy(), for_arrays(kind)
    assert decoder.fit(x, y) is decoder
    assert np.array_equal(x, untouched)
    probabilities = decoder.predict_proba(test)
    assert decoder.classes_.tolist() == [10, 20, 30]
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(decoder.classes_[probabilities.argmax(axis=1)], decoder.predict(test))
    assert decoder.score(test, truth) > 0.9
    assert decoder.predict_proba(test[3:4]) == pytest.approx(probabilities[3:4])
    assert copy.deepcopy(decoder).predict_proba(test) == pytest.approx(probabilities)


def test_epochs_in_pipelines_and_searches(kind):
    epochs = epochs_of(1)
    codes = epochs.events[:, 2]
    assert cross_val_score(make_pipeline(kind(TARGETS)), epochs, codes, cv=2).mean() > 0.8
    search = GridSearchCV(kind(TARGETS), {"window_s": [0.5, 1.5]}, cv=2, error_score="raise")
    assert search.fit(epochs, codes).best_score_ > 0.8


def test_its_model_decodes_recordings(kind):
    epochs = epochs_of(1, rate_hz=500.0, rest=True)
    decoder = kind(TARGETS).fit(epochs, np.array(["", "a", "b", "c", "rest"])[epochs.events[:, 2]])
    assert decoder.classes_.tolist() == ["a", "b", "c", "rest"]
    assert accuracy(take(2, rate_hz=500.0, gain=1.0, rest=True), model=decoder.model_) > 0.8


def test_without_labels(kind):
    x, y = arrays_of(1)
    if kind.name in ("etrca", "tdca"):
        with pytest.raises(UserError, match="trial"):
            for_arrays(kind).fit(x)
    else:
        assert for_arrays(kind).fit(x).score(x, y) > 0.9


def test_flat_and_missing_channels(kind):
    (x, y), (test, truth) = arrays_of(1), arrays_of(2)
    x[:, 0], test[:, 0], test[:, 2] = np.nan, np.nan, 0
    assert for_arrays(kind).fit(x, y).score(test, truth) > 0.8


def test_mistakes_are_named(kind):
    x, y = arrays_of(1)
    for attempt, message in [
        (lambda: kind(BY_NUMBER).fit(x, y), "rate_hz"),
        (lambda: for_arrays(kind).fit(x[0], y), "shape"),
        (lambda: for_arrays(kind).fit(x, y[1:]), "12 labels"),
        (lambda: for_arrays(kind).fit(x, y + 1), "targets' labels"),
        (lambda: for_arrays(kind).fit(x[..., :150], y), "longer epochs"),
        (lambda: for_arrays(kind).fit(x, y).predict(x[:, :4]), "ch5, ch6"),
    ]:
        with pytest.raises(UserError, match=message):
            attempt()
