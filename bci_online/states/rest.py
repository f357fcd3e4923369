"""The person's state during one rest of an SSVEP session, when nothing flickers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.dbn.network import softmax
from bci_online.errors import UserError
from bci_online.features.bands import ALPHA, BETA, MAINS_HZ, THETA, BandPower
from bci_online.states.method import vectors
from bci_online.states.model import WRONG_UNIT_NATS, load_model
from bci_online.states.windows import Windows, eeg_names, layout
from bci_online.streams.signal import SignalInfo

_PLAUSIBLE_UV = (0.3, 1000.0)


@dataclass(frozen=True)
class RestEstimate:
    """``index`` is (θ + α) / β, which rises with drowsiness. The rest come from a model.

    Without a model, or where the EEG is on another scale than the model's, ``label`` is None.
    """

    index: float
    label: str | None
    probabilities: dict[str, float]


class RestState:
    """Estimates each rest by itself, so a resumed or replayed session gets the same answers."""

    def __init__(self, info: SignalInfo, *, model: Path | None, mains_hz: float | None) -> None:
        layout(info, in_microvolts=False)
        self._info = info
        self._mains_hz = tuple(sorted({*MAINS_HZ, mains_hz or MAINS_HZ[0]}))
        self._model = None if model is None else load_model(model)
        if self._model is not None:
            self._model.check(info)
            if info.microvolts_per_unit is None:
                raise UserError(
                    f'"{info.name}" does not state its unit, which the state model {model} needs. '
                    "State the unit, or run without the model."
                )

    def estimate(self, samples: FloatArray) -> RestEstimate | None:
        """From the raw ``samples`` (n, all columns) of one rest. None if no second is clean."""
        windows = self._windows(samples)
        windows = windows[windows.clean]
        if not len(windows):
            return None
        power = windows.power.mean(axis=0)
        power = power[power[:, BETA] > 0]
        index = float(np.median((power[:, THETA] + power[:, ALPHA]) / power[:, BETA]))
        model = self._model
        if model is not None:
            windows = windows.pick(model.channels)
        if model is None or not abs(windows.level - model.level) <= WRONG_UNIT_NATS:
            return RestEstimate(index, None, {})
        values = vectors(windows, model.method)
        mean = np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)
        if model.fluctuation:
            mean = np.r_[mean, model.tracker()(values).features[-1, len(mean) :]]
        chances = softmax(model.sharpness * model.classifier.logits(mean[None]))[0]
        return RestEstimate(index, *model.verdict(chances))

    def _windows(self, samples: FloatArray) -> Windows:
        """The rest's last whole seconds, which lie furthest from the flicker before it."""
        info, names = self._info, eeg_names(self._info)
        length = round(info.rate_hz)
        seconds = samples[len(samples) % length :].reshape(-1, length, samples.shape[1])
        power = BandPower(info.rate_hz, self._mains_hz)(np.asarray(seconds, float))
        power = power * (info.microvolts_per_unit or 1.0) ** 2
        size = np.sqrt(np.median(power[:, info.eeg].sum(axis=2))) if len(power) else 0
        trusted = bool(info.microvolts_per_unit) and _PLAUSIBLE_UV[0] < size < _PLAUSIBLE_UV[1]
        columns, rejector = layout(info, trusted)
        power = power[:, columns]
        for window in power:
            rejector.learn(window)
        return Windows(names, np.arange(len(power), dtype=float), *rejector(power))
