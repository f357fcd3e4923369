"""CCA, FBCCA, ensemble TRCA and TDCA on windows and trials."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.classical import formulas
from bci_online.decoding.entropy_drop.background import Channels
from bci_online.decoding.epochs import Epoch, Window
from bci_online.decoding.flicker import Flicker
from bci_online.errors import UserError

TRIALS_NEEDED = {"etrca": 2, "tdca": 1}  # of each target
_CCA_HARMONICS = 3
_SHARPNESS = 20.0  # log odds per unit of mean correlation in a 1 s window; a rough scale


class UntrainableError(UserError):
    """Ensemble TRCA or TDCA lacks the trials that it needs."""


class MeanTrials:
    """The mean trials and spatial filters of ensemble TRCA or TDCA, for one flicker."""

    def __init__(self, name: str, trials: Sequence[Epoch], channels: Channels) -> None:
        self.name, self.channels, self._flicker = name, channels, trials[0].flicker
        window = trials[0].window
        self._first, self._length = window.first, min(len(trial.window) for trial in trials)
        padded = np.array([t.window.padded[: window.lead + self._length, channels] for t in trials])
        bands = _sub_bands(padded, window, self._flicker)
        labels = np.array([trial.cued for trial in trials])
        self._means = [formulas.class_means(band, labels) for band in bands]
        if name == "etrca":
            self._filters = [formulas.trca_filters(band, labels) for band in bands]
        else:
            bases = _bases(self._flicker, self._length, window.rate_hz, 5)
            self._filters = [formulas.tdca_filters(band, labels, bases) for band in bands]

    def covers(self, window: Window) -> bool:
        """Whether the trials reached as far from the onset as this window does."""
        return window.unbroken and 0 <= window.first - self._first <= self._length - len(window)

    def correlations(self, window: Window) -> list[FloatArray]:
        """Each sub-band's correlation with each target."""
        span = slice(window.first - self._first, window.first - self._first + len(window))
        bands = _sub_bands(window.padded[:, self.channels], window, self._flicker)
        each = zip(bands, self._means, self._filters, strict=True)
        if self.name == "etrca":
            return [formulas.etrca(band, means[:, span], filters) for band, means, filters in each]
        bases = _bases(self._flicker, len(window), window.rate_hz, 5)
        return [formulas.tdca(band, means[:, span], u, bases) for band, means, u in each]


def trials_for(name: str, trials: Sequence[Epoch], flicker: Flicker) -> list[Epoch]:
    """The trials that ``name`` can average for a flicker: none until each target has enough."""
    own = [t for t in trials if t.flicker == flicker and t.cued is not None and t.window.unbroken]
    if name not in TRIALS_NEEDED or not flicker.phase_locked or not own:
        return []
    first = min(trial.window.first for trial in own)
    own = [trial for trial in own if trial.window.first == first]
    usual = np.median([len(trial.window) for trial in own])
    own = [trial for trial in own if len(trial.window) >= usual]  # one cut short would cut all
    counts = Counter(trial.cued for trial in own)
    return (
        own if len(counts) == len(flicker) and min(counts.values()) >= TRIALS_NEEDED[name] else []
    )


def require(
    name: str, trials: Sequence[Epoch], flicker: Flicker, start_s: float, window_s: float
) -> None:
    """Refuse a decoder that cannot be fitted to these trials, or to this window."""
    if name not in TRIALS_NEEDED:
        return
    if not flicker.phase_locked:
        raise UntrainableError(
            f"{name} needs phase-locked flicker, and the targets file has phase_locked = false. "
            "Choose another decoder."
        )
    if not (own := trials_for(name, trials, flicker)):
        raise UntrainableError(
            f"{name} needs a model with at least {TRIALS_NEEDED[name]} trial(s) of each of these "
            "targets. Train one on more recordings, or choose another decoder."
        )
    rate_hz, first = own[0].window.rate_hz, own[0].window.first
    length = min(len(trial.window) for trial in own)
    if not 0 <= round(start_s * rate_hz) - first <= length - round(window_s * rate_hz):
        raise UntrainableError(
            f"{name} was trained on {first / rate_hz:.2f} to {(first + length) / rate_hz:.2f} s "
            "after each marker. Choose a window within that."
        )


def log_odds(
    name: str, window: Window, flicker: Flicker, channels: Channels, fitted: MeanTrials | None
) -> FloatArray:
    """Scores per target. Without mean trials that fit the window, TRCA and TDCA are FBCCA."""
    n, rate_hz = len(window), window.rate_hz
    if name == "cca":
        bases = _bases(flicker, n, rate_hz, _CCA_HARMONICS)
        correlations = [formulas.cca(window.samples[:, channels], bases)]
    elif fitted and fitted.covers(window):
        correlations = fitted.correlations(window)
    else:
        bands = _sub_bands(window.padded[:, channels], window, flicker)
        correlations = [formulas.cca(band, _bases(flicker, n, rate_hz, 5)) for band in bands]
    mean = formulas.combine(correlations) / formulas.band_weights(len(correlations)).sum()
    return _SHARPNESS * window.seconds**0.5 * mean


def _sub_bands(padded: FloatArray, like: Window, flicker: Flicker) -> FloatArray:
    return formulas.sub_bands(padded, like.lead, like.rate_hz, min(flicker.frequencies_hz))


@lru_cache(maxsize=16)
def _bases(flicker: Flicker, n: int, rate_hz: float, harmonics: int) -> FloatArray:
    return formulas.orthonormal(formulas.references(flicker.frequencies_hz, n, rate_hz, harmonics))
