"""A recording's features as named arrays, for other programs."""

from collections import Counter
from typing import Any

import numpy as np

from bci_online.errors import UserError
from bci_online.features.bands import BANDS_HZ
from bci_online.features.rejection import Fault
from bci_online.features.smoothing import fit_dynamics
from bci_online.states.method import feature_array, pairs_for
from bci_online.states.names import Feature, Smoothing
from bci_online.states.tracking import MEMORY_S, Tracker
from bci_online.states.windows import Windows

VERSION = 1


def feature_arrays(windows: Windows, smoothing: Smoothing = Smoothing.NONE) -> dict[str, Any]:
    """Every feature as (windows, channels or pairs, 5), with what names and dates its rows.

    Rejected windows stay in, and are flagged. Smoothing bridges them, with dynamics that are
    fitted to this same recording.
    """
    if smoothing != Smoothing.NONE and not windows.clean.any():
        raise UserError("No second of the recording is clean, so it cannot be smoothed.")
    arrays: dict[str, Any] = {
        "version": VERSION,
        "channels": np.array(windows.channels),
        "bands": np.array(list(BANDS_HZ)),
        "bands_hz": np.array(list(BANDS_HZ.values())),
        "onset_s": windows.onsets_s,
        "rejected": ~windows.clean,
        "reason": np.array([Fault(f).name.lower() if f else "" for f in windows.faults]),
        "smoothing": str(smoothing),
    }
    power = windows.power
    if smoothing != Smoothing.NONE:
        power = np.where(windows.clean[:, None, None] & (power > 0), power, np.nan)
    for feature in Feature:
        values = feature_array(feature, power, windows.channels)
        if smoothing != Smoothing.NONE and values.size:
            flat = values.reshape(len(values), -1)
            track = Tracker(fit_dynamics([flat]).responsive(MEMORY_S), smoothing)(flat)
            values = track.features.reshape(values.shape)
        arrays[feature.value] = values
        if pairs := pairs_for(feature, windows.channels):
            arrays[f"{feature}_pairs"] = np.array(pairs.names, str)
            arrays[f"{feature}_missing"] = np.array(pairs.missing, str)
    return arrays


def summary(arrays: dict[str, Any]) -> dict[str, Any]:
    """Of ``feature_arrays``: the sizes, the rejected seconds by reason, and the missing pairs."""
    return {
        "windows": len(arrays["onset_s"]),
        "shapes": {feature.value: arrays[feature].shape for feature in Feature},
        "rejected": Counter(arrays["reason"][arrays["rejected"]].tolist()),
        "missing_pairs": {name: arrays[f"{name}_missing"].tolist() for name in ("dasm", "dcau")},
    }
