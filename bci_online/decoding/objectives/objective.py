"""What an objective is, and the trial that it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features import response


@dataclass(frozen=True, eq=False)
class CuedTrial:
    """One usable trial, in which the participant looked at a given target.

    Args:
        eeg: (channels, samples) during the flicker, unfiltered, in µV if the unit is known.
        rate_hz: The sampling rate.
        frequencies_hz: The frequency at which each target drives the EEG.
        cue: Which of them was looked at, counted from 0.
        interface: The value of each factor. A recording's trials have none.
        labels: The channels' names.
        baseline: (channels, samples) before the flicker. It has no samples without a baseline.
        spoilt: The channels that had an artefact or a fault in this trial, counted from 0.
        scored: The channels over the visual cortex, or those that the study names.
        mains_hz: The frequency of the hum, or 0 if it is not known.
        responses: (targets,) each target's whitened response.
        settle_s: How much of ``eeg`` the response takes to build up.
        window_s: The length of the windows of ``short_accuracy``.
        short_accuracy: The share of short windows that the decoder got right, or NaN unless the
            objective ``needs_decisions``.
    """

    eeg: FloatArray
    rate_hz: float
    frequencies_hz: tuple[float, ...]
    cue: int
    interface: Mapping[str, Any]
    labels: Sequence[str]
    baseline: FloatArray
    spoilt: Sequence[int]
    scored: Sequence[int]
    mains_hz: float
    responses: FloatArray
    settle_s: float
    window_s: float
    short_accuracy: float
    scores: dict[str, float] = field(default_factory=dict, init=False, repr=False)

    @property
    def frequency_hz(self) -> float:
        """The cued target's frequency."""
        return self.frequencies_hz[self.cue]

    @cached_property
    def stretches(self) -> tuple[FloatArray, FloatArray]:
        """The baseline and the settled response as (samples, channels), NaN where spoilt."""
        settled = self.eeg[:, round(self.settle_s * self.rate_hz) :]
        before, during = (np.array(part.T, order="C") for part in (self.baseline, settled))
        before[:, list(self.spoilt)] = during[:, list(self.spoilt)] = np.nan
        return before, during

    @cached_property
    def powers(self) -> tuple[FloatArray, FloatArray]:
        """At the cued target in the flicker (channels,), and at each in the baseline."""
        (before, during), rate_hz = self.stretches, self.rate_hz
        resting = np.full((len(self.frequencies_hz), len(self.eeg)), np.nan)
        if len(before) >= round(response.WINDOW_S * rate_hz):
            resting = response.harmonic_power(before, rate_hz, self.frequencies_hz, self.mains_hz)
        return response.harmonic_power(during, rate_hz, [self.frequency_hz], self.mains_hz)[
            0
        ], resting

    @cached_property
    def signal_and_noise(self) -> FloatArray:
        """(2, channels): the power at the cued frequency, and beside it."""
        during = self.stretches[1]
        return response.signal_and_noise(during, self.rate_hz, self.frequency_hz, self.mains_hz)


Trials = Sequence[CuedTrial]


@dataclass(frozen=True)
class Objective:
    """How trials are scored. Higher is better. Calling it on one trial gives that trial's score.

    A lab needs none of this: any function of a ``CuedTrial`` that returns a number becomes one.

    Args:
        title: Its name on an axis.
        description: A phrase for the methods paragraph.
        each: Gives each trial's score, or NaN where it has none.
        together: Gives one score for a block whose trials must be pooled to mean anything.
            Without it, the optimiser takes each trial at its own frequency.
        needs_baseline: Whether trials need a still baseline.
        needs_decisions: Whether trials need their ``short_accuracy``.
        zero_based: Whether the score is zero without a response. If not, any offset will do.
    """

    title: str
    description: str
    each: Callable[[Trials], FloatArray]
    together: Callable[[Trials], float] | None = None
    needs_baseline: bool = False
    needs_decisions: bool = False
    zero_based: bool = True

    def __call__(self, trial: CuedTrial) -> float:
        return self.of([trial])

    @property
    def pooled(self) -> bool:
        """Whether a block has one score, for all its targets."""
        return self.together is not None

    def of(self, trials: Trials) -> float:
        """The score of a block of trials."""
        together = self.together
        return together(trials) if together else float(response.finite_mean(self.each(trials)))
