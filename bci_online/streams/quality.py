"""Whether electrodes give usable EEG. All judgements but one hold in any unit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bci_online.arrays import BoolArray, FloatArray
from bci_online.features.missing import bridged
from bci_online.features.response import power_at

Fault = Literal["flat", "saturated", "mains", "noisy"]

_PIECE_S = 0.5
_RAIL_SHARE = 0.05
_MAINS_RATIO = 30.0  # of hum to all other power; a notch copes with less
_NOISY_RATIO = 8.0
_LOUD_UV = 150.0  # no EEG has this spread, unless its stated unit is wrong
_WRONG_UNIT_UV, _FALLING = 1000.0, 2.0  # it may be, where it is this large and falls like EEG
_HUM_TOLD_APART = 10.0  # under a hum stronger than this, what is left may be hum too
_CLEAR_HUM = 10.0  # times the power at the other mains frequency, and between the two
_SLOW_HZ, _FAST_HZ = tuple(range(3, 14)), tuple(range(30, 45))


@dataclass(frozen=True)
class Electrode:
    """One channel's ``spread`` in the stream's unit without the hum, and its fault if any."""

    spread: float
    mains_ratio: float
    fault: Fault | None
    loud: bool = False  # louder than any EEG

    @property
    def works(self) -> bool:
        """Whether it can hold EEG at all. Hum is filtered out, and some noise is weighted down."""
        return self.fault not in ("flat", "saturated") and not self.loud


def spreads(samples: FloatArray, rate_hz: float) -> FloatArray:
    """Standard deviations about a line in each half second, (pieces, channels)."""
    samples = bridged(samples)
    length = min(len(samples), max(4, round(_PIECE_S * rate_hz)))
    starts = sorted({*range(0, len(samples) - length, length), len(samples) - length})
    ramp = np.arange(length) - (length - 1) / 2
    ramp /= np.linalg.norm(ramp) or 1.0
    variances = []
    with np.errstate(invalid="ignore", over="ignore"):
        for start in starts:
            piece = samples[start : start + length] - samples[start]
            variances.append(piece.var(axis=0) - (ramp @ piece) ** 2 / length)
    return np.sqrt(np.maximum(variances, 0))


def electrodes(
    samples: FloatArray, rate_hz: float, mains_hz: float, microvolts_per_unit: float | None = None
) -> list[Electrode]:
    """Judge each channel of a few seconds of EEG (n, channels).

    A few missing samples are no fault. A channel that lacks many is flat. A noisy channel is
    far louder than the others or, where the unit is known, than any EEG.
    """
    samples = bridged(samples)
    samples = np.where(np.isfinite(samples).all(axis=0), samples, 0.0)
    total = np.median(spreads(samples, rate_hz), axis=0) ** 2
    hum = mains_power(samples, rate_hz, mains_hz)
    spread = np.sqrt(np.maximum(total - hum, 1e-4 * total))
    flat, railed = total == 0, _railed(samples)
    typical = np.median(spread[~flat]) if not flat.all() else 0.0
    flat |= spread < 0.01 * typical
    ratio = hum / np.where(flat, np.inf, spread**2)
    loud = ((spread_uv := spread * (microvolts_per_unit or 0)) > _LOUD_UV) & (
        ratio < _HUM_TOLD_APART
    )
    if loud.any():
        loud &= (spread_uv < _WRONG_UNIT_UV) | ~falling(samples, rate_hz, mains_hz)
    faults: dict[Fault, BoolArray] = {
        "flat": flat,
        "saturated": railed,
        "mains": ratio > _MAINS_RATIO,
        "noisy": loud | (spread > _NOISY_RATIO * typical),
    }
    return [
        Electrode(float(spread[c]), float(ratio[c]), fault, bool(loud[c]))
        for c in range(samples.shape[1])
        for fault in [next((f for f in faults if faults[f][c]), None)]
    ]


def falling(samples: FloatArray, rate_hz: float, mains_hz: float) -> BoolArray:
    """The channels whose power falls with frequency, as that of EEG does and white noise's not."""
    slow, fast = (power_at(samples, rate_hz, hz, mains_hz).mean(0) for hz in (_SLOW_HZ, _FAST_HZ))
    return slow >= _FALLING * fast


def mains_hum_hz(samples: FloatArray, rate_hz: float) -> int | None:
    """50 or 60, if the EEG (n, channels) clearly hums at one of them and not at the other."""
    if rate_hz <= 130:
        return None
    power = power_at(np.nan_to_num(bridged(samples)), rate_hz, [50, 60, 55], None)
    at_50, at_60, between = np.median(power, axis=1)
    if at_50 > _CLEAR_HUM * max(at_60, between):
        return 50
    return 60 if at_60 > _CLEAR_HUM * max(at_50, between) else None


def likely_mains_hz(samples: FloatArray, rate_hz: float) -> int:
    """For judging electrodes where no study gives it. If neither hum shows, either will do."""
    return mains_hum_hz(samples, rate_hz) or 50


def mains_power(samples: FloatArray, rate_hz: float, mains_hz: float) -> FloatArray:
    """Each channel's power at the mains frequency."""
    if mains_hz >= rate_hz / 2:
        return np.zeros(samples.shape[1])
    return power_at(samples, rate_hz, [mains_hz], None)[0]


def spoilt(samples: FloatArray, rate_hz: float, usual_spread: FloatArray) -> BoolArray:
    """The channels that go flat, lack many samples or swing far beyond their usual spread."""
    spread = spreads(samples, rate_hz)
    usable = (spread > 0.01 * usual_spread) & (spread < _NOISY_RATIO * usual_spread)
    return np.logical_not(usable.all(axis=0))


def _railed(samples: FloatArray) -> BoolArray:
    at_rail = (samples == samples.max(axis=0)) | (samples == samples.min(axis=0))
    return at_rail.mean(axis=0) > _RAIL_SHARE
