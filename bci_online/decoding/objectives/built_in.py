"""What cued trials score under each objective. Every one is zero without a response."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.flicker import Flicker
from bci_online.decoding.online.decoder import OnlineDecoder
from bci_online.features import response
from bci_online.features.rates import itr_bits_per_min
from bci_online.features.response import finite_mean

GAZE_SHIFT_S = 0.5


@dataclass(frozen=True)
class Powers:
    """One trial's raw powers on every channel: NaN where it was spoilt, or had no baseline."""

    flicker: FloatArray  # (channels,) at the cued target
    baseline: FloatArray  # (targets, channels)
    signal_and_noise: FloatArray  # (2, channels)

    @classmethod
    def of(
        cls,
        baseline: FloatArray,
        driven: FloatArray,
        rate_hz: float,
        frequencies_hz: Sequence[float],
        cue: int,
        mains_hz: float,
    ) -> Self:
        """From the unfiltered EEG (n, channels) before and during the flicker."""
        cue_hz, before = (
            frequencies_hz[cue],
            np.full((len(frequencies_hz), driven.shape[1]), np.nan),
        )
        if len(baseline) >= round(response.WINDOW_S * rate_hz):
            before = response.harmonic_power(baseline, rate_hz, frequencies_hz, mains_hz)
        return cls(
            response.harmonic_power(driven, rate_hz, [cue_hz], mains_hz)[0],
            before,
            response.signal_and_noise(driven, rate_hz, cue_hz, mains_hz),
        )


@dataclass(frozen=True)
class Measured:
    """A usable trial. ``short_accuracy`` is NaN unless the objective needs it."""

    cue: int
    powers: Powers
    responses: FloatArray  # (targets,) whitened
    short_accuracy: float


@dataclass(frozen=True)
class Objective:
    """``channels`` are those of ERSP and SNR, and ``window_s`` is for accuracy and ITR."""

    name: str
    channels: Sequence[int]
    window_s: float

    @property
    def needs_decisions(self) -> bool:
        """Whether trials need their ``short_accuracy``."""
        return self.name in ("accuracy", "itr")

    def of(self, trials: Sequence[Measured]) -> float:
        """The score of these trials together."""
        if self.name in ("ersp", "snr"):
            return float(finite_mean(self.by_channel(trials)[self.channels]))
        if self.name == "whitened":
            return float(finite_mean(self.each(trials)))
        accuracy = float(finite_mean(np.array([trial.short_accuracy for trial in trials])))
        return self._of_accuracy(accuracy, len(trials[0].responses))

    def each(self, trials: Sequence[Measured]) -> FloatArray:
        """Each trial's own score. ERSP's baseline and SNR's noise are pooled over them all."""
        if self.name in ("ersp", "snr"):
            return finite_mean(self._ratios(trials)[:, self.channels], axis=1)
        if self.name == "whitened":
            return np.array([trial.responses[trial.cue] for trial in trials])
        return np.array([self._of_accuracy(t.short_accuracy, len(t.responses)) for t in trials])

    def by_channel(self, trials: Sequence[Measured]) -> FloatArray:
        """ERSP, or SNR minus 1, on every channel."""
        return finite_mean(self._ratios(trials), axis=0)

    def _ratios(self, trials: Sequence[Measured]) -> FloatArray:
        cues, powers = [trial.cue for trial in trials], [trial.powers for trial in trials]
        if self.name == "ersp":
            flicker = np.array([own.flicker for own in powers])
            return response.ersp(flicker, np.array([own.baseline for own in powers]), cues)
        signal, noise = np.stack([own.signal_and_noise for own in powers], axis=1)
        cued = np.eye(len(trials[0].responses), dtype=bool)[cues]
        return response.ersp(signal, np.where(cued[..., None], noise[:, None], np.nan), cues)

    def _of_accuracy(self, accuracy: float, targets: int) -> float:
        if self.name == "accuracy" or np.isnan(accuracy):
            return accuracy - 1 / targets
        return itr_bits_per_min(accuracy, targets, self.window_s + GAZE_SHIFT_S)


def short_window_accuracy(
    decoder: OnlineDecoder,
    onset_s: float,
    flicker: Flicker,
    cue: int,
    seconds: float,
    window_s: float,
) -> float:
    """The share of the short windows in ``seconds`` that point to the cue, without calibration."""
    decisions = [
        decoder.decide(onset_s, flicker, window_s=window_s, offset_s=k * window_s, calibrated=False)
        for k in range(int(seconds / window_s + 1e-9))
    ]
    hits = [decision.target == cue for decision in decisions if decision is not None]
    return float(np.mean(hits)) if hits else np.nan
