"""The go or no-go at the end of calibration."""

from dataclasses import replace

from bci_online.decoding.flicker import Flicker, Verdict
from bci_online.decoding.model import Model
from bci_online.features.rates import accuracy_interval

USABLE_ACCURACY = 0.7  # the usual threshold for communication with a BCI
_FOLDS = 4


def cross_validate(model: Model, flicker: Flicker, window_s: float, last: int | None) -> Verdict:
    """Decode the start of each cued trial with a decoder that was fitted without it.

    It is a go if the accuracy is usable and its 95% interval lies above chance.
    """
    tested = [t for t in model.trials if t.flicker == flicker and t.cued is not None][
        -(last or 0) :
    ]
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
    accuracy = right / max(1, len(tested))
    low, high = accuracy_interval(accuracy, len(tested))
    go = accuracy >= USABLE_ACCURACY and low > 1 / len(flicker)
    return Verdict(accuracy, low, high, len(tested), go)
