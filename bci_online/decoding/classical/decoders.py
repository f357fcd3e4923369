"""CCA, FBCCA, ensemble TRCA and TDCA as decoders."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.dbn.network import softmax
from bci_online.decoding.classical import formulas
from bci_online.decoding.decoder import Decoder, UntrainableError
from bci_online.decoding.epochs import Epoch, Window
from bci_online.decoding.flicker import Flicker

_CCA_HARMONICS, _FILTER_BANK_HARMONICS = 3, 5  # as in the papers
_SHARPNESS = 20.0  # log odds per unit of mean correlation in a 1 s window; assumed


class CCA(Decoder):
    """Lin et al. 2007."""

    description = "canonical correlation analysis"

    def probabilities(self, window: Window, flicker: Flicker) -> FloatArray:
        bases = _bases(flicker, len(window), window.rate_hz, _CCA_HARMONICS)
        return _probabilities([formulas.cca(window.samples, bases)], window)


class FBCCA(Decoder):
    """Chen et al. 2015."""

    description = "filter-bank canonical correlation analysis"

    def probabilities(self, window: Window, flicker: Flicker) -> FloatArray:
        return _probabilities(self.correlations(window, flicker), window)

    def correlations(self, window: Window, flicker: Flicker) -> list[FloatArray]:
        """Each sub-band's with each target."""
        bases = _bases(flicker, len(window), window.rate_hz)
        return [formulas.cca(band, bases) for band in _sub_bands(window.padded, window, flicker)]


class _Templates(NamedTuple):
    """One flicker's mean trials and spatial filters in each sub-band, from sample ``first``."""

    first: int
    means: list[FloatArray]
    filters: list[FloatArray]


class _TemplateDecoder(Decoder):
    """Correlates a window with each target's mean trial, so it needs that very flicker's trials."""

    stand_in = "fbcca"
    name: ClassVar[str]
    trials_needed: ClassVar[int]  # of each target

    def __init__(self) -> None:
        self._fitted: dict[Flicker, _Templates] = {}

    @abstractmethod
    def _filters(self, band: FloatArray, cues: IntArray, bases: FloatArray) -> FloatArray: ...

    @abstractmethod
    def _correlations(
        self, band: FloatArray, means: FloatArray, filters: FloatArray, bases: FloatArray
    ) -> FloatArray: ...

    def fit(self, epochs: Sequence[Epoch]) -> None:
        self._fitted = {}
        for flicker, count in Counter(epoch.flicker for epoch in epochs).items():
            if count >= len(flicker) and (own := self._usable(epochs, flicker)):
                like, length = own[0].window, min(len(epoch.window) for epoch in own)
                padded = np.array([epoch.window.part(0, length).padded for epoch in own])
                bands, cues = _sub_bands(padded, like, flicker), np.array([e.cued for e in own])
                bases = _bases(flicker, length, like.rate_hz)
                self._fitted[flicker] = _Templates(
                    like.first,
                    [formulas.class_means(band, cues) for band in bands],
                    [self._filters(band, cues, bases) for band in bands],
                )

    def probabilities(self, window: Window, flicker: Flicker) -> FloatArray | None:
        if not (fitted := self._fitted.get(flicker)) or not window.unbroken:
            return None
        start = window.first - fitted.first
        if not 0 <= start <= fitted.means[0].shape[1] - len(window):
            return None
        bases, span = (
            _bases(flicker, len(window), window.rate_hz),
            slice(start, start + len(window)),
        )
        each = zip(
            _sub_bands(window.padded, window, flicker), fitted.means, fitted.filters, strict=True
        )
        return _probabilities(
            [self._correlations(band, means[:, span], u, bases) for band, means, u in each], window
        )

    @classmethod
    def require(
        cls, epochs: Sequence[Epoch], flicker: Flicker, start_s: float, window_s: float
    ) -> None:
        if not flicker.phase_locked:
            raise UntrainableError(
                f"{cls.name} needs phase-locked flicker, and the targets file has phase_locked = "
                "false. Choose another decoder."
            )
        if not (own := cls._usable(epochs, flicker)):
            raise UntrainableError(
                f"{cls.name} needs a model with at least {cls.trials_needed} trial(s) of each of "
                "these targets. Train one on more recordings, or choose another decoder."
            )
        rate_hz, first = own[0].window.rate_hz, own[0].window.first
        length = min(len(epoch.window) for epoch in own)
        if not 0 <= round(start_s * rate_hz) - first <= length - round(window_s * rate_hz):
            raise UntrainableError(
                f"{cls.name} was trained on {first / rate_hz:.2f} to "
                f"{(first + length) / rate_hz:.2f} s after each marker. Keep the window in that."
            )

    @classmethod
    def _usable(cls, epochs: Sequence[Epoch], flicker: Flicker) -> list[Epoch]:
        """The trials that can be averaged for a flicker: none until each target has enough."""
        own = [
            e for e in epochs if e.flicker == flicker and e.cued is not None and e.window.unbroken
        ]
        if not flicker.phase_locked or not own:
            return []
        first = min(epoch.window.first for epoch in own)
        own = [epoch for epoch in own if epoch.window.first == first]
        usual = np.median([len(epoch.window) for epoch in own])
        own = [epoch for epoch in own if len(epoch.window) >= usual]  # one cut short would cut all
        counts = Counter(epoch.cued for epoch in own)
        return own if min(counts[t] for t in range(len(flicker))) >= cls.trials_needed else []


class EnsembleTRCA(_TemplateDecoder):
    """Nakanishi et al. 2018."""

    name, trials_needed, description = "etrca", 2, "ensemble task-related component analysis"

    def _filters(self, band: FloatArray, cues: IntArray, bases: FloatArray) -> FloatArray:
        return formulas.trca_filters(band, cues)

    def _correlations(
        self, band: FloatArray, means: FloatArray, filters: FloatArray, bases: FloatArray
    ) -> FloatArray:
        return formulas.etrca(band, means, filters)


class TDCA(_TemplateDecoder):
    """Liu et al. 2021."""

    name, trials_needed, description = "tdca", 1, "task-discriminant component analysis"
    _filters = staticmethod(formulas.tdca_filters)  # type: ignore[assignment]
    _correlations = staticmethod(formulas.tdca)  # type: ignore[assignment]


def _probabilities(correlations: list[FloatArray], window: Window) -> FloatArray:
    mean = formulas.combine(correlations) / formulas.band_weights(len(correlations)).sum()
    return softmax(_SHARPNESS * window.seconds**0.5 * mean)


def _sub_bands(padded: FloatArray, like: Window, flicker: Flicker) -> FloatArray:
    return formulas.sub_bands(padded, like.lead, like.rate_hz, min(flicker.frequencies_hz))


@lru_cache(maxsize=16)
def _bases(
    flicker: Flicker, n: int, rate_hz: float, harmonics: int = _FILTER_BANK_HARMONICS
) -> FloatArray:
    return formulas.orthonormal(formulas.references(flicker.frequencies_hz, n, rate_hz, harmonics))
