"""The go or no-go at the end of calibration."""

from dataclasses import replace

from scipy.special import betainc

from bci_online.decoding.flicker import Flicker, Verdict
from bci_online.decoding.model import Model
from bci_online.features.rates import accuracy_interval

USABLE_ACCURACY = 0.7  # the usual threshold for communication with a BCI
FEWEST_TRIALS = 12  # for a go
_SURE_GO, _SURE_NO_GO = 0.85, 0.05  # the chance that the true accuracy is usable
_FOLDS = 4


def verdict_of(right: int, trials: int, targets: int) -> Verdict:
    """A go needs enough trials, a usable accuracy and a 95% interval that lies above chance."""
    accuracy = right / max(1, trials)
    low, high = accuracy_interval(accuracy, trials)
    go = trials >= FEWEST_TRIALS and accuracy >= USABLE_ACCURACY and low > 1 / targets
    return Verdict(accuracy, low, high, trials, go)


def is_settled(right: int, trials: int) -> bool:
    """Whether more trials are unlikely to change that verdict, under a uniform prior."""
    usable = 1 - betainc(right + 1, trials - right + 1, USABLE_ACCURACY)
    return trials >= FEWEST_TRIALS and not _SURE_NO_GO < usable < _SURE_GO


def cross_validate(model: Model, flicker: Flicker, window_s: float, last: int | None) -> Verdict:
    """Decode the start of each cued trial with a decoder that was fitted without it."""
    cued = [t for t in model.trials if t.cued is not None and not t.inferred]
    tested = [trial for trial in cued if trial.flicker == flicker][-(last or 0) :]
    tested.sort(key=lambda trial: trial.cued or 0)  # so that the folds share out each target
    right = 0
    for fold in range(min(_FOLDS, len(tested))):
        held = tested[fold::_FOLDS]
        decoder = replace(model, trials=tuple(t for t in model.trials if t not in held)).decoder
        for trial in held:
            length = min(len(trial.window), round(window_s * trial.window.rate_hz))
            evidence = decoder.evidence_alone(
                trial.window.part(0, length), flicker, decoder.background
            )
            right += evidence.decision(window_s).target == trial.cued
    return verdict_of(right, len(tested), len(flicker))
