"""Which seconds are spoilt by blinks, muscle, movement or a flat signal, judged as they arrive.

A window is compared with each channel's usual amplitude: the lower quartile of the last minute,
which frequent artefacts do not raise. So the rules hold for any amplifier, and a channel that is
always dead or noisy does not spoil every window.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from bci_online.arrays import BoolArray, FloatArray, IntArray
from bci_online.features.bands import DELTA, GAMMA, THETA

_HISTORY = 60
_FEWEST = 3  # with fewer windows to go by, the other channels say what is usual
_SLOW, _FAST, _ALL = range(3)
_FLAT = 0.01  # of the cap's usual amplitude
# An artefact exceeds both this many times the usual RMS amplitude, and this many µV.
_BLINK, _MUSCLE, _MOVEMENT = (3.0, 25.0), (3.5, 7.0), (6.0, 100.0)
_WITHOUT_UNIT = 1.5  # the ratios are this much higher where no µV limit can back them


class Fault(IntEnum):
    """Why a window is rejected."""

    NONE = 0
    FLAT = 1
    BLINK = 2
    MUSCLE = 3
    MOVEMENT = 4
    GAP = 5


class Rejector:
    """Judges band powers (windows, channels, 5); the first ``eeg`` channels are EEG, the rest EOG.

    Blinks are sought in the channels ``eyes``, or everywhere if there are none. With
    ``in_microvolts`` false, only ratios are used.
    """

    def __init__(self, channels: int, eeg: int, eyes: Sequence[int], in_microvolts: bool) -> None:
        self._eeg, self._eyes = eeg, list(eyes) or list(range(eeg))
        self._in_microvolts = in_microvolts
        self._history = np.empty((3, channels, _HISTORY))
        self._count = 0

    def learn(self, power: FloatArray) -> FloatArray:
        """Count a window towards what is usual. Returns its slow, fast and total amplitudes."""
        size = np.sqrt([power[:, DELTA] + power[:, THETA], power[:, GAMMA], power.sum(axis=1)])
        if size.any():  # a dropout of the whole cap says nothing about any channel
            self._history[:, :, self._count % _HISTORY] = size
            self._count += 1
        return size

    def __call__(self, power: FloatArray) -> tuple[FloatArray, IntArray]:
        """The next windows' EEG power, set to 0 where a channel is flat, and their faults."""
        eeg, faults = power[:, : self._eeg].copy(), np.zeros(len(power), np.int64)
        for row, window in enumerate(power):
            faults[row], flat = self._judge(window)
            eeg[row, flat] = 0
        return eeg, faults

    def _judge(self, power: FloatArray) -> tuple[Fault, BoolArray]:
        size, eeg = self.learn(power), slice(self._eeg)
        past = np.sort(self._history[:, :, : min(self._count, _HISTORY)])
        if past.shape[2] > _FEWEST:
            usual, middle = past[:, :, past.shape[2] // 4], past[_ALL, eeg, past.shape[2] // 2]
        else:
            usual, middle = np.zeros(size.shape), size[_ALL, eeg]
        levels = np.sort(np.where(usual > 0, usual, size)[:, eeg])
        dead = min(self._eeg - 1, int((levels[_ALL] == 0).sum()))
        across = levels[:, (self._eeg + dead) // 2, None]  # the median of the living channels
        limit = _FLAT * across[_ALL, 0]
        usual = np.where(usual[_ALL] > limit, usual, across)
        flat = size[_ALL, eeg] <= limit
        if flat.all() or (flat & (middle > limit)).any():
            return Fault.FLAT, flat
        if self._exceeds(size[_SLOW, self._eyes], usual[_SLOW, self._eyes], *_BLINK):
            return Fault.BLINK, flat
        if self._exceeds(size[_FAST, eeg], usual[_FAST, eeg], *_MUSCLE):
            return Fault.MUSCLE, flat
        if self._exceeds(size[_SLOW, eeg], usual[_SLOW, eeg], *_MOVEMENT):
            return Fault.MOVEMENT, flat
        return Fault.NONE, flat

    def _exceeds(self, size: FloatArray, usual: FloatArray, ratio: float, least_uv: float) -> bool:
        if self._in_microvolts:
            return bool((size > np.maximum(ratio * usual, least_uv)).any())
        return bool((size > _WITHOUT_UNIT * ratio * usual).any())
