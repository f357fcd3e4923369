"""A block's scores from its trials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bci_online.decoding.objectives.built_in import GAZE_SHIFT_S, Measured, Objective
from bci_online.features.rates import itr_bits_per_min
from bci_online.session.events import Spectra, Trial
from bci_online.session.protocol.analysis import SPECTRUM_HZ, Examined
from calibration.values import finite_or_none


def block_scores(
    trials: Sequence[tuple[Trial, Examined]], objective: Objective, labels: Sequence[str]
) -> dict[str, Any]:
    """The measured fields of a ``Block``. A pooled score needs two trials, if two were planned."""
    by_trial = objective.name == "whitened"
    if not trials or (not by_trial and len(trials) < min(2, trials[0][0].planned)):
        return {}
    logged, measured = [trial for trial, _ in trials], [own.measured for _, own in trials]
    ersp, snr = (replace(objective, name=name) for name in ("ersp", "snr"))
    accuracy = float(np.mean([trial.decision == trial.cue for trial in logged]))
    seconds = float(np.mean([trial.window_s or 0.0 for trial in logged])) + GAZE_SHIFT_S
    baseline, flicker = (
        [float(f"{power:.4g}") for power in row] if np.isfinite(row).all() else None
        for row in np.mean([own.spectra for _, own in trials], axis=0)
    )
    each = zip((trial.cue_hz for trial in logged), objective.each(measured).tolist(), strict=True)
    return {
        "score": finite_or_none(objective.of(measured)),
        "standard_error": _jackknife(objective, measured),
        "trials": list(each) if by_trial else [],
        "ersp": finite_or_none(ersp.of(measured)),
        "snr": finite_or_none(snr.of(measured) + 1),
        "accuracy": accuracy,
        "itr_bits_per_min": itr_bits_per_min(accuracy, len(measured[0].responses), seconds),
        "ersp_by_channel": _named(labels, ersp.by_channel(measured)) if baseline else {},
        "snr_by_channel": _named(labels, snr.by_channel(measured) + 1),
        "spectra": flicker
        and Spectra(frequencies_hz=SPECTRUM_HZ.tolist(), baseline=baseline, flicker=flicker),
    }


def _named(labels: Sequence[str], values: np.ndarray) -> dict[str, float | None]:
    return dict(zip(labels, map(finite_or_none, values), strict=True))


def _jackknife(objective: Objective, trials: list[Measured]) -> float | None:
    """A score's standard error, from leaving out each trial in turn."""
    if (count := len(trials)) < 2:
        return None
    without = [objective.of(trials[:k] + trials[k + 1 :]) for k in range(count)]
    return finite_or_none(np.sqrt((count - 1) * np.var(without)))
