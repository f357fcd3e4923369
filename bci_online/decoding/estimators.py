"""Every SSVEP decoder as a scikit-learn classifier of MNE epochs or arrays."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bci_online.arrays import BoolArray, FloatArray
from bci_online.decoding.decoder import decoder_named
from bci_online.decoding.entropy_drop.background import Background
from bci_online.decoding.entropy_drop.person import unlabelled_background
from bci_online.decoding.epochs import LONGEST_TRIAL_S, Epoch, Window
from bci_online.decoding.from_mne import Epoched
from bci_online.decoding.model import Model
from bci_online.decoding.online.cues import flicker_of
from bci_online.decoding.online.front_end import decoded_columns, require_rate
from bci_online.errors import UserError
from bci_online.recordings.targets import Target, TargetsFile, load_targets

Targets = Mapping[Any, float | tuple[float, float] | None] | TargetsFile | Path | str


class _Estimator(ClassifierMixin, BaseEstimator):
    """What all the decoders share. ``EntropyDropDBN`` describes the parameters.

    A flat epoch is predicted as ``no_decision_``, which is no class: "" among texts, and among
    numbers -1, or one less than the lowest if that is negative.
    """

    name: ClassVar[str]
    background_: Background | None

    def __init__(
        self,
        targets: Targets,
        *,
        window_s: float | None = None,
        start_s: float | None = None,
        mains_hz: float | None = None,
        rate_hz: float | None = None,
        tmin_s: float = 0.0,
    ) -> None:
        self.targets = targets
        self.window_s = window_s
        self.start_s = start_s
        self.mains_hz = mains_hz
        self.rate_hz = rate_hz
        self.tmin_s = tmin_s

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learn from epochs and their labels or event codes. Without ``y``, only the background."""
        epochs = Epoched.of(X, self.rate_hz, self.tmin_s)
        self.targets_, labels = _targets_file(self.targets)
        flicker, info = flicker_of(self.targets_), epochs.info
        require_rate(flicker, info.rate_hz)
        channels = tuple(info.labels[column] for column in decoded_columns(info))
        model = Model(self.name, channels, info.rate_hz, self.mains_hz or self.targets_.mains_hz)
        windows = self._windows(epochs, model, None)
        if y is None:
            self.background_ = unlabelled_background(windows, flicker)
        else:
            given = np.asarray(y).tolist()
            if np.ndim(given) != 1 or len(given) != len(windows):
                raise UserError(f"y has shape {np.shape(y)}. Give {len(windows)} labels.")
            labels = _spelt_as(given, labels, epochs.event_id)
            cued = [index if index < len(flicker) else None for index in map(labels.index, given)]
            trials = [
                Epoch(part, flicker, target)
                for window, target in zip(windows, cued, strict=True)
                for part in window.split(LONGEST_TRIAL_S)
            ]
            model = replace(model, trials=tuple(trials))
            self.background_ = model.decoder.background
        first_s = windows[0].first / windows[0].rate_hz
        decoder_named(self.name).require(model.trials, flicker, first_s, 0.0)
        answers = labels if model.rest_share else labels[: len(flicker)]
        self.model_ = model
        self.classes_, self._order = np.unique(answers, return_index=True)
        lowest = self.classes_[0]
        self.no_decision_ = "" if isinstance(lowest, str) else min(int(lowest), 0) - 1
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """(epochs, ``classes_``). Rest is a class only if it was among the labels.

        In a flat epoch all classes are equally likely.
        """
        return self._decide(X)[0]

    def predict(self, X: Any) -> NDArray[Any]:
        """Each epoch's likeliest class, or ``no_decision_`` where it is flat."""
        probabilities, flat = self._decide(X)
        return np.where(flat, self.no_decision_, self.classes_[probabilities.argmax(axis=1)])

    def _decide(self, X: Any) -> tuple[FloatArray, BoolArray]:
        """The probabilities, and which epochs are flat."""
        check_is_fitted(self)
        model, flicker, share = self.model_, flicker_of(self.targets_), self.model_.rest_share
        windows = self._windows(Epoched.of(X, self.rate_hz, self.tmin_s), model, self.window_s)
        first_s = windows[0].first / windows[0].rate_hz
        decoder_named(self.name).require(model.trials, flicker, first_s, windows[0].seconds)
        found = [model.decoder.evidence_alone(one, flicker, self.background_) for one in windows]
        odds = [evidence.decision(windows[0].seconds).with_rest(share) for evidence in found]
        flat = np.array([evidence.blind for evidence in found])
        return np.where(flat[:, None], 1 / len(self._order), np.array(odds)[:, self._order]), flat

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = hasattr(decoder_named(self.name), "trials_needed")
        return tags

    def _windows(self, epochs: Epoched, model: Model, window_s: float | None) -> list[Window]:
        start_s = self.targets_.start_s if self.start_s is None else self.start_s
        stop_s = self.targets_.stop_s if window_s is None else start_s + window_s
        columns = model.columns_in(epochs.info.labels, epochs.info.rate_hz, "this EEG")
        return epochs.windows(columns, model.mains_hz, start_s, stop_s)


class EntropyDropDBN(_Estimator):
    """The default decoder: the entropy drop of each target's response, read by the DBN.

    ``CCA``, ``FBCCA``, ``EnsembleTRCA`` and ``TDCA`` take the same.

    Args:
        targets: A targets file, or a map from each label to its frequency in Hz, to (frequency,
            phase in degrees) where flicker is phase-locked, or to None for rest.
        window_s: The EEG for one decision. By default all that is usable.
        start_s: From the onset to that window, in place of the targets file's.
        mains_hz: The hum to remove, in place of the targets file's.
        rate_hz: Of (epochs, channels, samples) arrays. MNE epochs state their own.
        tmin_s: The time of such an array's first sample, from the onset.
    """

    name = "dbn"


class CCA(_Estimator):
    """Canonical correlation with three harmonics (Lin et al. 2007)."""

    name = "cca"


class FBCCA(_Estimator):
    """Filter-bank CCA (Chen et al. 2015)."""

    name = "fbcca"


class EnsembleTRCA(_Estimator):
    """Ensemble task-related component analysis (Nakanishi et al. 2018)."""

    name = "etrca"


class TDCA(_Estimator):
    """Task-discriminant component analysis (Liu et al. 2021)."""

    name = "tdca"


def _targets_file(targets: Targets) -> tuple[TargetsFile, list[Any]]:
    """The targets, and their labels with rest last."""
    if not isinstance(targets, Mapping):
        file = targets if isinstance(targets, TargetsFile) else load_targets(targets)
        return file, file.markers
    shown = {label: np.ravel(how) for label, how in targets.items() if how is not None}
    rest = [label for label in targets if label not in shown][:1]
    file = TargetsFile(
        phase_locked=all(len(how) == 2 for how in shown.values()),
        stop_s=1e6,
        rest_marker=str(rest[0]) if rest else None,
        targets=tuple(
            Target(marker=str(label), frequency_hz=how[0], phase_deg=how[1:].sum())
            for label, how in shown.items()
        ),
    )
    return file, [*shown, *rest]


def _spelt_as(given: list[Any], labels: list[Any], event_id: dict[str, int]) -> list[Any]:
    """The labels as ``y`` spells them: as they are, as the epochs' event codes, or as numbers."""
    codes = [event_id.get(label, -1 - i) for i, label in enumerate(labels)]
    numbers = [int(label) if str(label).isdecimal() else -1 - i for i, label in enumerate(labels)]
    for spelling in (labels, codes, numbers):
        if set(given) <= set(spelling):
            return spelling
    raise UserError(
        f"y has {sorted(set(given) - set(labels))[:12]}, but the targets are {labels[:12]}. "
        "Use the targets' labels."
    )
