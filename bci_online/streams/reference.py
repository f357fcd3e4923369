"""Giving a reference to EEG that an amplifier sends without one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features.missing import bridged
from bci_online.streams import quality
from bci_online.streams.signal import SignalInfo

_SHORTEST_S = 0.5  # in which electrodes can be judged
_FEWEST_AVERAGED = 4  # the mean of fewer takes too much of the response with it
_NEARLY_AS_QUIET = 3.0  # times the spread that the average leaves
_QUIETER = 0.7  # times the spread without any reference


def referenced(samples: FloatArray, info: SignalInfo) -> FloatArray:
    """``samples`` (n, channels) with the mean of ``info.reference`` taken from the EEG and EOG.

    Each row depends on that row alone, so it does not matter how samples are cut into chunks.
    """
    if not info.reference or samples.shape[1] != len(info.kinds):  # as in a damaged file
        return samples
    with np.errstate(invalid="ignore", over="ignore"):
        common = np.take(samples, info.reference, axis=1).mean(axis=1, keepdims=True)
        return np.where(np.array(info.kinds) != "other", samples - common, samples)


def in_words(info: SignalInfo) -> str:
    """What ``referenced`` subtracts, such as "EX1 and EX2"."""
    names = [info.labels[column] for column in info.reference]
    if names[2:]:
        return f"the average of {len(names)} electrodes"
    return " and ".join(names) or "nothing"


def supplied(
    info: SignalInfo, proposed: Sequence[int], samples: FloatArray
) -> tuple[SignalInfo, str]:
    """``info`` with the reference that fits some seconds of ``samples``, and a note of it."""
    if len(samples) >= _SHORTEST_S * info.rate_hz:
        mains_hz = quality.likely_mains_hz(samples[:, info.eeg], info.rate_hz)
        info = replace(info, reference=fitting(samples, info.eeg, proposed, info.rate_hz, mains_hz))
    return info, f"The EEG was sent without a reference. Subtracted here: {in_words(info)}."


def averaged(
    samples: FloatArray, eeg: Sequence[int], rate_hz: float, mains_hz: float
) -> tuple[int, ...]:
    """The electrodes that are fit for an average reference; none if they are too few."""
    alive = _alive(samples, eeg, rate_hz, mains_hz)
    if len(alive) < _FEWEST_AVERAGED:
        return ()
    # Noise that all channels share would hide a bad one.
    level = (whole := bridged(samples[:, alive])) - np.median(whole, axis=0)
    own = level - np.median(level, axis=1, keepdims=True)
    judged = quality.electrodes(own, rate_hz, mains_hz)
    return tuple(c for c, e in zip(alive, judged, strict=True) if e.fault != "noisy")


def fitting(
    samples: FloatArray,
    eeg: Sequence[int],
    proposed: Sequence[int],
    rate_hz: float,
    mains_hz: float,
) -> tuple[int, ...]:
    """The ``proposed`` reference if its electrodes are on the head, or else the average."""
    average = averaged(samples, eeg, rate_hz, mains_hz)
    if not proposed or len(_alive(samples, proposed, rate_hz, mains_hz)) < len(proposed):
        return average

    def spread(reference: Sequence[int]) -> float:
        with np.errstate(invalid="ignore"):
            common = samples[:, reference].mean(axis=1, keepdims=True) if reference else 0.0
            spreads = quality.spreads(samples[:, average or eeg] - common, rate_hz)
        return float(np.median(np.nan_to_num(spreads, nan=np.inf)))

    most = max(_NEARLY_AS_QUIET * spread(average), _QUIETER * spread(()))
    return tuple(proposed) if spread(proposed) <= most else average


def _alive(
    samples: FloatArray, columns: Sequence[int], rate_hz: float, mains_hz: float
) -> list[int]:
    judged = quality.electrodes(samples[:, columns], rate_hz, mains_hz)
    return [column for column, electrode in zip(columns, judged, strict=True) if electrode.works]
