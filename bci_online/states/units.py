"""The EEG's unit, on which differential entropy depends."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.features.bands import THETA
from bci_online.streams.channels import microvolts_per_unit
from bci_online.streams.signal import SignalInfo

Notify = Callable[[str], None]

_JUDGED_S = 5
_EEG_UV = (1.0, 150.0)  # RMS from 4 to 50 Hz; narrow enough that only one unit can fit
_SCALES = {"nV": 1e-3, "µV": 1.0, "mV": 1e3, "V": 1e6}


def stated_scale(info: SignalInfo, unit: str | None) -> float | None:
    """Microvolts per unit, from the user's ``unit`` or else from the source."""
    if unit is None:
        return info.microvolts_per_unit
    if (scale := microvolts_per_unit(unit)) is None:
        raise UserError(f'The unit "{unit}" is not known. Give uV, mV or V.')
    return scale


def apparent_scale(name: str, seconds: Iterable[FloatArray], notify: Notify) -> float:
    """Microvolts per unit, from the first band powers (channels, 5) that hold a signal."""
    first = np.array(list(islice((power for power in seconds if power.any()), _JUDGED_S)))
    if not len(first):
        return 1.0  # all is flat in any unit
    total = first[:, :, THETA:].sum(axis=2)
    size = float(np.sqrt(np.median(total[total > 0])))
    for unit, scale in _SCALES.items():
        if _EEG_UV[0] <= size * scale <= _EEG_UV[1]:
            notify(f'"{name}" states no unit. Its amplitude fits {unit}; if not, give --unit.')
            return scale
    raise UserError(
        f'"{name}" states no unit, and its amplitude of {size:.2g} fits none. Differential '
        "entropy depends on the unit: give it with --unit uV, mV or V."
    )
