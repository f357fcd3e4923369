"""A block's scores from its trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.objectives.built_in import GAZE_SHIFT_S, OBJECTIVES, ersp, snr
from bci_online.decoding.objectives.objective import CuedTrial, Objective
from bci_online.features import response
from bci_online.features.rates import itr_bits_per_min
from bci_online.session.events import Spectra, Trial
from calibration.values import finite_or_none

_SPECTRUM_HZ = np.arange(2, 60.1, 0.5).tolist()


def block_scores(
    trials: Sequence[tuple[Trial, CuedTrial]], objective: Objective, gain: float
) -> dict[str, Any]:
    """The measured fields of a ``Block``. A pooled score needs two trials, if two were planned.

    ``gain`` is the trials' unit over the stream's, in which spectra are logged.
    """
    if not trials or (objective.pooled and len(trials) < min(2, trials[0][0].planned)):
        return {}
    logged, cued = [trial for trial, _ in trials], [own for _, own in trials]
    accuracy = float(np.mean([trial.decision == trial.cue for trial in logged]))
    seconds = float(np.mean([trial.window_s or 0.0 for trial in logged])) + GAZE_SHIFT_S
    baseline, flicker = (
        [float(f"{power:.4g}") for power in row] if np.isfinite(row).all() else None
        for row in np.mean([_spectra(own) for own in cued], axis=0) / gain**2
    )
    each = zip((trial.cue_hz for trial in logged), objective.each(cued).tolist(), strict=True)
    return {
        "score": finite_or_none(objective.of(cued)),
        "standard_error": _jackknife(objective, cued),
        "trials": [] if objective.pooled else [pair for pair in each if np.isfinite(pair[1])],
        "ersp": finite_or_none(OBJECTIVES["ersp"].of(cued)),
        "snr": finite_or_none(OBJECTIVES["snr"].of(cued) + 1),
        "accuracy": accuracy,
        "itr_bits_per_min": itr_bits_per_min(accuracy, len(cued[0].responses), seconds),
        "ersp_by_channel": _by_channel(cued[0].labels, ersp(cued)) if baseline else {},
        "snr_by_channel": _by_channel(cued[0].labels, snr(cued) + 1),
        "spectra": flicker
        and Spectra(frequencies_hz=_SPECTRUM_HZ, baseline=baseline, flicker=flicker),
    }


def _spectra(trial: CuedTrial) -> FloatArray:
    """(2, frequencies) on the scored channels, before and during the flicker."""
    spectra, rate_hz = np.full((2, len(_SPECTRUM_HZ)), np.nan), trial.rate_hz
    for spectrum, part in zip(spectra, trial.stretches, strict=True):
        if len(part) >= round(response.WINDOW_S * rate_hz) - 1:
            power = response.power_at(part[:, trial.scored], rate_hz, _SPECTRUM_HZ, None)
            spectrum[:] = response.finite_mean(power, axis=1)
    return spectra


def _by_channel(labels: Sequence[str], values: FloatArray) -> dict[str, float | None]:
    return dict(zip(labels, map(finite_or_none, response.finite_mean(values, axis=0)), strict=True))


def _jackknife(objective: Objective, trials: list[CuedTrial]) -> float | None:
    """A score's standard error, from leaving out each trial in turn."""
    if (count := len(trials)) < 2:
        return None
    without = [objective.of(trials[:k] + trials[k + 1 :]) for k in range(count)]
    return finite_or_none(np.sqrt((count - 1) * np.var(without)))
