"""A block's scores from its trials. Each is zero without a response, as the optimiser wants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bci_online.arrays import FloatArray, IntArray
from bci_online.features.rates import itr_bits_per_min
from bci_online.features.response import ersp, finite_mean
from bci_online.session.analysis import SPECTRUM_HZ, Powers
from bci_online.session.events import Spectra
from bci_online.session.study import Study
from calibration.values import finite_or_none

GAZE_SHIFT_S = 0.5


@dataclass(frozen=True)
class Scored:
    """A usable trial. ``short_accuracy`` is NaN unless the objective needs it."""

    cue: int
    powers: Powers
    correct: bool
    window_s: float
    short_accuracy: float


def block_scores(
    trials: Sequence[Scored], study: Study, labels: Sequence[str], scored: Sequence[int]
) -> dict[str, Any]:
    """The measured fields of a ``Block``; none if fewer than two trials were usable."""
    if len(trials) < 2:
        return {}
    count, everything = study.targets.count, np.arange(len(trials))
    cues = np.array([trial.cue for trial in trials])
    flicker = np.array([trial.powers.flicker for trial in trials])
    baseline = np.array([trial.powers.baseline for trial in trials])
    signal, noise = np.stack([trial.powers.signal_and_noise for trial in trials], axis=1)
    short = np.array([trial.short_accuracy for trial in trials])

    def by_channel(kept: IntArray) -> FloatArray:
        return finite_mean(ersp(flicker[kept], baseline[kept], cues[kept].tolist()), axis=0)

    def snr(kept: IntArray) -> float:
        # The noise is pooled per target before dividing, as the baseline of ERSP is.
        own = np.where((cues[kept, None] == np.arange(count))[..., None], noise[kept, None], np.nan)
        return float(finite_mean(ersp(signal[kept], own, cues[kept].tolist())[:, scored]))

    def itr(kept: IntArray) -> float:
        seconds = study.search.score_window_s + GAZE_SHIFT_S
        return itr_bits_per_min(float(finite_mean(short[kept])), count, seconds)

    objectives: dict[str, Callable[[IntArray], Any]] = {
        "ersp": lambda kept: finite_mean(by_channel(kept)[scored]),
        "snr": snr,
        "accuracy": lambda kept: finite_mean(short[kept]) - 1 / count,
        "itr": itr,
    }
    objective = objectives[study.search.objective]
    accuracy = float(np.mean([trial.correct for trial in trials]))
    seconds = float(np.mean([trial.window_s for trial in trials])) + GAZE_SHIFT_S
    spectra = [
        [float(f"{power:.4g}") for power in row]
        for row in np.mean([t.powers.spectra for t in trials], axis=0)
    ]
    return {
        "score": finite_or_none(objective(everything)),
        "standard_error": finite_or_none(_jackknife(objective, len(trials))),
        "ersp": finite_or_none(objectives["ersp"](everything)),
        "snr": finite_or_none(snr(everything) + 1),
        "accuracy": accuracy,
        "itr_bits_per_min": itr_bits_per_min(accuracy, count, seconds),
        "ersp_by_channel": dict(
            zip(labels, map(finite_or_none, by_channel(everything)), strict=True)
        ),
        "spectra": Spectra(
            frequencies_hz=SPECTRUM_HZ.tolist(), baseline=spectra[0], flicker=spectra[1]
        ),
    }


def _jackknife(statistic: Callable[[IntArray], float], count: int) -> float:
    """A statistic's standard error, from leaving out each trial in turn."""
    without = [statistic(np.delete(np.arange(count), trial)) for trial in range(count)]
    return float(np.sqrt((count - 1) * np.var(without)))
