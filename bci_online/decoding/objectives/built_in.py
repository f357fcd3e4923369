"""The objectives by name. Every built-in one is zero without a response."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bci_online import lab_code
from bci_online.arrays import FloatArray
from bci_online.decoding.objectives.objective import CuedTrial, Objective, Trials
from bci_online.features import response
from bci_online.features.rates import itr_bits_per_min
from bci_online.features.response import finite_mean

GAZE_SHIFT_S = 0.5
DEFAULT_OBJECTIVE = "whitened"


def ersp(trials: Trials) -> FloatArray:
    """(trials, channels), against a baseline that is pooled over the trials."""
    during, before = zip(*(trial.powers for trial in trials), strict=True)
    return response.ersp(np.array(during), np.array(before), [trial.cue for trial in trials])


def snr(trials: Trials) -> FloatArray:
    """(trials, channels) of SNR minus 1, against noise that is pooled over each target's trials."""
    signal, noise = np.stack([trial.signal_and_noise for trial in trials], axis=1)
    cues = [trial.cue for trial in trials]
    cued = np.eye(len(trials[0].frequencies_hz), dtype=bool)[cues]
    return response.ersp(signal, np.where(cued[..., None], noise[:, None], np.nan), cues)


def _on_scored_channels(ratios: Callable[[Trials], FloatArray]) -> dict[str, Any]:
    return {
        "each": lambda trials: finite_mean(ratios(trials)[:, trials[0].scored], axis=1),
        "together": lambda trials: float(
            finite_mean(finite_mean(ratios(trials), axis=0)[trials[0].scored])
        ),
    }


def _of_decisions(score: Callable[[float, CuedTrial], float]) -> dict[str, Any]:
    def together(trials: Trials) -> float:
        accuracy = float(finite_mean(np.array([trial.short_accuracy for trial in trials])))
        return accuracy if np.isnan(accuracy) else score(accuracy, trials[0])

    def each(trials: Trials) -> FloatArray:
        return np.array([together([trial]) for trial in trials])

    return {"each": each, "together": together, "needs_decisions": True}


OBJECTIVES = {
    "whitened": Objective(
        "Whitened response",
        "the whitened response: the power at the cued target's frequency and its harmonics over "
        "that of the background, after whitening the EEG in time and space",
        lambda trials: np.array([trial.responses[trial.cue] for trial in trials]),
    ),
    "ersp": Objective(
        "ERSP",
        "the event-related spectral perturbation, ERSP = (P₊ − P₋) / P₋, where P₊ and P₋ are the "
        "power at the cued frequency and its second harmonic during flicker and baseline on "
        "{channels}",
        **_on_scored_channels(ersp),
        needs_baseline=True,
    ),
    "snr": Objective(
        "SNR − 1",
        "the ratio of power at the cued frequency to that beside it on {channels}, minus 1",
        **_on_scored_channels(snr),
    ),
    "accuracy": Objective(
        "Accuracy over chance",
        "the accuracy above chance of uncalibrated decisions on {window_s:g} s windows",
        **_of_decisions(lambda accuracy, trial: accuracy - 1 / len(trial.frequencies_hz)),
    ),
    "itr": Objective(
        "ITR (bit/min)",
        "the information transfer rate of uncalibrated decisions on {window_s:g} s windows",
        **_of_decisions(
            lambda accuracy, trial: itr_bits_per_min(
                accuracy, len(trial.frequencies_hz), trial.window_s + GAZE_SHIFT_S
            )
        ),
    ),
}


def objective_named(name: str, folder: Path | None) -> Objective:
    """A built-in objective, or a lab's, whose code is imported from ``folder`` once it scores."""
    return OBJECTIVES.get(name) or Objective(
        name,
        f"the mean over its trials of the lab's own function {name}",
        partial(_own, name, folder),
        zero_based=False,
    )


def _own(reference: str, folder: Path | None, trials: Trials) -> FloatArray:
    """The lab's function is called once for each trial."""
    for trial in (trial for trial in trials if reference not in trial.scores):
        score = lab_code.load(reference, folder)
        with lab_code.blamed_on(reference):
            value = score(trial)
            trial.scores[reference] = np.nan if value is None else np.asarray(value, float).item()
    return np.array([trial.scores[reference] for trial in trials])
