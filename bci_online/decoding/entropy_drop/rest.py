"""Telling rest from attention by the state of the whole EEG, where rest trials were given.

The features are each band's differential entropy in every spatial direction: the logarithm of its
covariance. A shrunk linear discriminant reads them, scaled by how well it does on unseen trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, signal

from bci_online.arrays import BoolArray, FloatArray
from bci_online.decoding.entropy_drop.background import Channels
from bci_online.decoding.epochs import Epoch, Window
from bci_online.features.whitening import inverse_root

_EDGES_HZ = (3, 8, 14, 31, 48)  # theta to gamma; delta lies below the filter
_PIECE_S = 0.5
_FEWEST_TRIALS = 4
_MOST_TRIALS = 60  # the latest, of each kind
_FOLDS = 4
_TRUST = 0.6  # the state drifts, so unseen trials of the same sitting flatter it
_LARGEST_LOG_ODDS = 3.0  # so that a clear response always wins


@dataclass(frozen=True, eq=False)
class RestModel:
    """The log odds that the state of the EEG gives to rest."""

    channels: Channels
    reference: FloatArray
    weights: FloatArray
    offset: float

    @classmethod
    def fit(cls, trials: Sequence[Epoch], channels: Channels) -> Self | None:
        """None unless there are several trials both of rest and of attention."""
        usable = [t for t in trials if t.window.seconds >= 0.2 and not t.inferred]
        kinds = [[t for t in usable if (t.cued is None) == rest][-_MOST_TRIALS:] for rest in (0, 1)]
        if min(map(len, kinds)) < _FEWEST_TRIALS:
            return None
        each = [_covariances(t.window, channels) for kind in kinds for t in kind]
        sizes = [len(pieces) for pieces in each]
        resting = np.repeat([t.cued is None for kind in kinds for t in kind], sizes)
        fold = np.repeat(
            [_FOLDS * i // len(kind) for kind in kinds for i in range(len(kind))], sizes
        )
        covariances = np.concatenate(each)
        power = np.einsum("nbii->nb", covariances) + 1e-300
        loudness = np.maximum(power / np.median(power, axis=0), 1)[..., None, None]
        reference = np.array(
            [inverse_root(_loaded(c, 1e-4)) for c in (covariances / loudness).mean(0)]
        )
        features = _entropies(covariances, reference)
        unseen = np.empty(len(features))
        for held in (fold == number for number in range(_FOLDS)):
            weights, offset = _discriminant(features[~held], resting[~held])
            unseen[held] = features[held] @ weights + offset
        apart = unseen[resting].mean() - unseen[~resting].mean()
        spread = (unseen[resting].var() + unseen[~resting].var()) / 2
        gain = _TRUST * max(apart, 0) / (spread + 1e-9)
        weights, offset = _discriminant(features, resting)
        return cls(channels, reference, gain * weights, gain * offset)

    def log_odds(self, window: Window, gain: float) -> float:
        """For a window whose unit is ``gain`` times the calibration's."""
        features = _entropies(_covariances(window, self.channels) / gain**2, self.reference)
        score = features.mean(axis=0) @ self.weights + self.offset
        return float(
            np.clip(
                score * min(window.seconds / _PIECE_S, 2), -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS
            )
        )


def _covariances(window: Window, channels: Channels) -> FloatArray:
    """(pieces, bands, channels, channels)."""
    count = max(1, round(window.seconds / _PIECE_S))
    n = len(window) // count
    pieces = window.samples[: count * n, channels].reshape(count, n, -1)
    spectra = fft.rfft(pieces * signal.windows.tukey(n, 0.4)[:, None], axis=1)
    band = np.digitize(fft.rfftfreq(n, 1 / window.rate_hz), _EDGES_HZ)
    parts = [spectra[:, band == number] for number in range(1, len(_EDGES_HZ))]
    products = [(p.swapaxes(1, 2) @ p.conj()).real / (n * max(1, p.shape[1])) for p in parts]
    return np.stack(products, axis=1)


def _loaded(covariances: FloatArray, share: float) -> FloatArray:
    size = covariances.shape[-1]
    level = np.einsum("...ii->...", covariances)[..., None, None] / size
    return covariances + (share * level + 1e-100) * np.eye(size)


def _entropies(covariances: FloatArray, reference: FloatArray) -> FloatArray:
    values, vectors = np.linalg.eigh(_loaded(reference @ covariances @ reference, 0.4))
    logarithm = vectors * np.log(values)[..., None, :] @ vectors.swapaxes(-1, -2)
    rows, columns = np.triu_indices(reference.shape[-1])
    upper = logarithm[..., rows, columns] * np.where(rows == columns, 1, 2**0.5)
    return upper.reshape(len(upper), -1)


def _discriminant(features: FloatArray, resting: BoolArray) -> tuple[FloatArray, float]:
    rest, attention = features[resting].mean(axis=0), features[~resting].mean(axis=0)
    residuals = features - np.where(resting[:, None], rest, attention)
    weights = np.linalg.solve(
        _loaded(residuals.T @ residuals / len(residuals), 1.0), rest - attention
    )
    return weights, float(-weights @ (rest + attention) / 2)
