"""The choices that make a state model, and the feature vectors that they give."""

from dataclasses import dataclass

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.features.asymmetry import Pairs, caudal_pairs, lateral_pairs
from bci_online.features.bands import BANDS_HZ, differential_entropy
from bci_online.states.names import Feature, Smoothing
from bci_online.states.windows import Windows

_FEWEST_FOR_PATTERN = 3


@dataclass(frozen=True)
class Method:
    """How windows become a classifier's input.

    ``normalise`` separates scalp pattern from level, and pulls in far values. ``fluctuations`` adds
    each feature's variability and coupling, where the smoothing is causal.
    """

    feature: Feature = Feature.DE
    smoothing: Smoothing = Smoothing.CAUSAL
    normalise: bool = True
    fluctuations: bool = True
    bands: tuple[str, ...] = tuple(BANDS_HZ)


def has_level(method: Method, channels: tuple[str, ...]) -> bool:
    """Whether the vectors end with the scalp's mean, from which their other values depart."""
    return (
        method.normalise and method.feature == Feature.DE and len(channels) >= _FEWEST_FOR_PATTERN
    )


def pairs_for(feature: Feature, channels: tuple[str, ...]) -> Pairs | None:
    """The electrode pairs of a feature that has them."""
    if feature in (Feature.DE, Feature.PSD):
        return None
    return caudal_pairs(channels) if feature == Feature.DCAU else lateral_pairs(channels)


def feature_array(feature: Feature, power: FloatArray, channels: tuple[str, ...]) -> FloatArray:
    """(windows, channels or pairs, 5) from band power in µV². NaN power gives NaN."""
    if feature == Feature.PSD:
        return power
    entropy = differential_entropy(power)
    if (pairs := pairs_for(feature, channels)) is None:
        return entropy
    return pairs.ratio(entropy) if feature == Feature.RASM else pairs.difference(entropy)


def vectors(windows: Windows, method: Method) -> FloatArray:
    """A classifier's input (windows, features), with NaN for flat channels and rejected windows.

    Normalised DE is each channel less the band's mean over the scalp, and then those five means.
    People differ mostly in the means, which would otherwise enter every feature.
    """
    usable = windows.clean[:, None, None] & (windows.power > 0)
    values = feature_array(
        method.feature, np.where(usable, windows.power, np.nan), windows.channels
    )
    if not values.shape[1]:
        raise UserError(
            f"The electrodes {', '.join(windows.channels[:12])} form none of the pairs of "
            f"{method.feature.upper()}. Use --feature de."
        )
    if has_level(method, windows.channels):
        count = usable.sum(axis=1, keepdims=True)
        level = np.nansum(values, axis=1, keepdims=True) / np.where(count, count, np.nan)
        values = np.concatenate([values - level, level], axis=1)
    values = values[:, :, [band in method.bands for band in BANDS_HZ]]
    return values.reshape(len(values), values.shape[1] * values.shape[2])
