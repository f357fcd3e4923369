"""Everything that the entropy-drop decoder learns about a person from cued trials."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop.background import SEGMENT_S, Background, Flickering, Segment
from bci_online.decoding.entropy_drop.patterns import PatternModel
from bci_online.decoding.entropy_drop.templates import LOCKED_S, Stretch, TemplateModel
from bci_online.decoding.epochs import Epoch, Window, harmonics_hz
from bci_online.decoding.flicker import Flicker

# A shorter selection counts for less: much of it is the fading response to the one before.
_WHOLE_SELECTION_S = 2.0
_EVIDENCE_ROUNDS = 6


def phase_is_known(window: Window, flicker: Flicker) -> bool:
    """Whether a window's samples can be lined up with the displayed frames."""
    in_reach = 0 <= window.first <= LOCKED_S * window.rate_hz - len(window)
    return flicker.phase_locked and window.unbroken and in_reach


def in_one_unit(trials: Sequence[Epoch]) -> list[Epoch]:
    """The trials that hold any signal, with those stored in another unit brought to the usual."""
    alive = [trial for trial in trials if trial.window.difference_power.any()]
    levels = [
        np.log10(np.median(r[r > 0])) for r in (trial.window.difference_power for trial in alive)
    ]
    usual = np.sort(levels)[len(levels) // 2] if levels else 0.0
    gains = [1000.0 ** round((usual - level) / 6) for level in levels]
    return [
        trial
        if gain == 1
        else replace(trial, window=replace(trial.window, padded=gain * trial.window.padded))
        for trial, gain in zip(alive, gains, strict=True)
    ]


def background_of(trials: Sequence[Epoch]) -> Background:
    """The background within trials."""
    rate_hz = trials[0].window.rate_hz
    blocks = [
        Segment(
            part.samples,
            rate_hz,
            [] if t.cued is None else [Flickering(harmonics_hz(t.flicker)[[t.cued]])],
        )
        for t in trials
        for part in t.window.split(SEGMENT_S)
    ]
    return Background(blocks, rate_hz)


def unlabelled_background(windows: Sequence[Window], flicker: Flicker) -> Background:
    """The background within windows in which any of these targets may have been attended."""
    parts = [part for window in windows for part in window.split(SEGMENT_S)]
    blocks = [
        Segment(part.samples, part.rate_hz, [Flickering(harmonics_hz(flicker))]) for part in parts
    ]
    return Background(blocks, windows[0].rate_hz)


class PersonModel:
    """Patterns and templates, fitted through one whitener. ``background`` must have a channel."""

    def __init__(self, trials: Sequence[Epoch], background: Background) -> None:
        self.background = background
        self.channels = background.useful
        self.whitener = background.whitener(self.channels)
        self.patterns = PatternModel(self.whitener)
        self.templates: TemplateModel | None = None
        self.cued_s = 0.0
        if locked := {trial.flicker for trial in trials if _teaches_phase(trial)}:
            self.templates = TemplateModel(self.whitener, list(locked))
        self._learn(trials, _EVIDENCE_ROUNDS)

    def can_add(self, trial: Epoch) -> bool:
        """Whether a trial fits the present structure, so that nothing need be refitted."""
        if not _teaches_phase(trial):
            return True
        return self.templates is not None and self.templates.covers(trial.flicker)

    def add(self, trial: Epoch) -> None:
        """Learn from one more trial, keeping the whitener and the prior variances."""
        self._learn([trial], rounds=0)

    def _learn(self, trials: Sequence[Epoch], rounds: int) -> None:
        alike: dict[tuple[Flicker, int, int, int], list[tuple[FloatArray, float]]] = defaultdict(
            list
        )
        for trial in trials:
            window = trial.window
            if trial.cued is None:
                continue
            whitened = self.whitener(window.padded[:, self.channels], window.lead)
            power = float((whitened**2).mean())
            if power < 0.05:  # the amplifier gave nothing
                continue
            self.cued_s += window.seconds
            hz = trial.flicker.frequencies_hz[trial.cued]
            self.patterns.add(whitened / power**0.5, hz, min(1.0, 1 / power))
            if _teaches_phase(trial):
                weight = 1 / max(power, 0.7)
                if trial.inferred:
                    weight *= min(1.0, window.seconds / _WHOLE_SELECTION_S) ** 2
                key = trial.flicker, trial.cued, window.first, len(window)
                alike[key].append((weight * whitened, weight))
        if self.templates and alike:
            for (flicker, target, first, _), parts in alike.items():
                total, weight = np.sum([p[0] for p in parts], axis=0), sum(p[1] for p in parts)
                self.templates.add(Stretch(flicker, target, first, total, weight))
            self.templates.solve(rounds)


def _teaches_phase(trial: Epoch) -> bool:
    return trial.cued is not None and phase_is_known(trial.window, trial.flicker)
