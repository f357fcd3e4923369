"""Filtered EEG, cut out for decoding and for learning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.flicker import Flicker

HARMONICS = np.arange(1, 5)
LONGEST_TRIAL_S = 5.0  # a longer stretch is learnt as several
SHORTEST_WINDOW_S, LONGEST_WINDOW_S = 0.1, 60.0
_LEAD_S = 0.08


def lead_samples(rate_hz: float) -> int:
    """How many samples before a window are kept, as the whitening filter's state."""
    return round(_LEAD_S * rate_hz)


def harmonics_hz(flicker: Flicker) -> FloatArray:
    """(targets, harmonics)."""
    return np.outer(flicker.frequencies_hz, HARMONICS).astype(float)


def highest_hz(rate_hz: float) -> float:
    """The top of the band that is decoded."""
    return min(92.0, 0.48 * rate_hz)


def difference_power(samples: FloatArray) -> FloatArray:
    """Each channel's mean squared step: a loudness that blinks and alpha hardly move."""
    steps = samples[1:] - samples[:-1]
    return np.vecdot(steps.T, steps.T) / max(1, len(steps))


@dataclass(frozen=True, eq=False)
class Window:
    """``padded`` is (lead + n, channels). The n samples start ``first`` samples after the onset.

    ``unbroken`` is false where samples were lost since the onset, so that phase cannot be trusted.
    A decoder reads ``eeg``, ``rate_hz`` and the channels' ``labels``.
    """

    padded: FloatArray
    rate_hz: float
    first: int
    unbroken: bool = True
    labels: tuple[str, ...] = ()

    @property
    def eeg(self) -> FloatArray:
        """The window as (channels, samples), without drift or hum, in the stream's unit."""
        return self.samples.T

    @property
    def lead(self) -> int:
        """The number of samples before the window itself."""
        return lead_samples(self.rate_hz)

    @property
    def samples(self) -> FloatArray:
        """The window itself."""
        return self.padded[self.lead :]

    @property
    def seconds(self) -> float:
        """The window's length."""
        return len(self) / self.rate_hz

    @cached_property
    def difference_power(self) -> FloatArray:
        """Each channel's loudness."""
        return difference_power(self.samples)

    def __len__(self) -> int:
        return len(self.padded) - self.lead

    def part(self, start: int, length: int) -> Self:
        """``length`` samples from sample ``start`` of this window."""
        padded = self.padded[start : start + self.lead + length]
        return replace(self, padded=padded, first=self.first + start)

    def on(self, columns: Sequence[int], labels: Sequence[str] = ()) -> Self:
        """Some of its channels, named from the ``labels`` of them all."""
        whole = list(columns) == list(range(self.padded.shape[1]))
        padded = self.padded if whole else self.padded[:, columns]
        return replace(self, padded=padded, labels=tuple(labels[c] for c in columns if labels))

    def split(self, longest_s: float) -> list[Self]:
        """Parts of equal length, as few as that limit allows."""
        count = max(1, int(np.ceil(self.seconds / longest_s - 0.01)))
        length = len(self) // count
        return [self.part(i * length, length) for i in range(count)]


@dataclass(frozen=True, eq=False)
class Epoch:
    """A window in which the person looked at target ``cued``, or at none.

    An ``inferred`` trial had no cue: its target is what the decoder selected in free use.
    """

    window: Window
    flicker: Flicker
    cued: int | None
    inferred: bool = False

    def on(self, columns: Sequence[int], labels: Sequence[str] = ()) -> Self:
        """The same trial on some of its channels."""
        return replace(self, window=self.window.on(columns, labels))
