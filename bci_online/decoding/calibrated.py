"""A decoder at work: its trials, its stand-in, and the judgement of rest that all of them share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bci_online import lab_code
from bci_online.arrays import FloatArray
from bci_online.decoding.decoder import decoder_named
from bci_online.decoding.entropy_drop.background import Background
from bci_online.decoding.entropy_drop.decoder import EntropyDrop, Evidence, background_for
from bci_online.decoding.entropy_drop.delay import CALIBRATED, Delay
from bci_online.decoding.epochs import Epoch, Window
from bci_online.decoding.flicker import DEFAULT_DECODER, Flicker

_LEAST_PROBABILITY = 1e-300


class CalibratedDecoder:
    """The decoder called ``name`` picks the target, and the entropy drop says if there is one."""

    def __init__(
        self, name: str, labels: Sequence[str], mains_hz: float | None, folder: Path | None
    ) -> None:
        kind, self._labels = decoder_named(name, folder), labels
        names = [name, kind.stand_in] if name != DEFAULT_DECODER else [name]
        self.entropy_drop = EntropyDrop(mains_hz, learns_person=DEFAULT_DECODER in names)
        with lab_code.blamed_on(name):
            self._others = {n: decoder_named(n, folder)() for n in names if n != DEFAULT_DECODER}

    @property
    def trials(self) -> list[Epoch]:
        """Those that it has learnt from."""
        return self.entropy_drop.trials

    @property
    def background(self) -> Background | None:
        """The background EEG in those trials."""
        return self.entropy_drop.background

    def fit(self, trials: Sequence[Epoch]) -> None:
        """Learn from these trials alone."""
        self.entropy_drop.fit(trials)
        self._fit_others()

    def add(self, trial: Epoch) -> None:
        """Learn from one more trial."""
        self.entropy_drop.add(trial)
        self._fit_others()

    def evidence(
        self,
        window: Window,
        background: Background,
        flicker: Flicker,
        *,
        calibrated: bool = True,
        delay: Delay = CALIBRATED,
    ) -> Evidence:
        """What a window says, and which decoder says it."""
        found = self.entropy_drop.evidence(
            window, background, flicker, calibrated=calibrated, delay=delay
        )
        for name, decoder in self._others.items() if not found.blind else ():
            channels = found.channels
            if decoder.learns():
                if not (calibrated and self.background):
                    continue
                channels = self.background.useful
            with lab_code.blamed_on(name):
                given = decoder.probabilities(window.on(channels, self._labels), flicker)
                if given is not None:
                    return replace(found, targets=_log_odds(given, len(flicker)), decoder=name)
        return found

    def evidence_alone(
        self, window: Window, flicker: Flicker, known: Background | None
    ) -> Evidence:
        """The same when the EEG before the window is not at hand, but other EEG is ``known``."""
        return self.evidence(window, background_for(window, known), flicker)

    def _fit_others(self) -> None:
        for name, decoder in self._others.items():
            if decoder.learns() and self.background:
                with lab_code.blamed_on(name):
                    decoder.fit([t.on(self.background.useful, self._labels) for t in self.trials])


def _log_odds(probabilities: object, targets: int) -> FloatArray:
    values = np.asarray(probabilities, float)
    if values.shape != (targets,) or not np.isfinite(values).all() or values.min() < 0:
        raise ValueError(f"it must give {targets} probabilities, one for each target, not {values}")
    return np.log(np.maximum(values, _LEAST_PROBABILITY))
