"""The parts that a phase-locked response is built from, and that all targets share.

A *drive* is a train of impulses, one per displayed frame. Each drive has its own impulse response
on the scalp, which is a smooth function drawn from a *basis*.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy import sparse

from bci_online.arrays import FloatArray
from bci_online.decoding.epochs import harmonics_hz, highest_hz
from bci_online.decoding.flicker import Flicker
from stimuli.flicker import band_limited_square

_FEWEST_FOR_LAYOUT = 9  # with fewer targets, each one's own harmonics say as much
_SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0))
_PLACES = ((0, 1), (1, 0), (0, 2), (1, 1))  # half-cycles of a cosine across and down the grid
_KEPT_VARIANCE = 0.03  # of a basis's strongest direction


@dataclass(frozen=True)
class Group:
    """Basis functions with one drive and one prior variance."""

    drive: str
    centre_s: float
    width_s: float
    low_hz: float
    high_hz: float


GROUPS = (
    *(
        group
        for drive in ("step", "edge")
        for group in (
            Group(drive, 0.11, 0.06, 0, 25),
            Group(drive, 0.10, 0.05, 25, 65),
            Group(drive, 0.25, 0.10, 0, 40),
        )
    ),
    Group("third", 0.12, 0.05, 20, 75),
    Group("onset", 0.2, 0.35, 0, 16),
    *(Group(f"{d}{place}", 0.11, 0.06, 0, 60) for d in ("step", "edge") for place in _PLACES),
    *(Group(f"side{side}", 0.11, 0.06, 0, 50) for side in _SIDES),
)


@cache
def basis(group: Group, rate_hz: float) -> FloatArray:
    """(lags, functions): independent directions of a band-limited response in an envelope."""
    lags_s = np.arange(round((group.centre_s + 2.5 * group.width_s) * rate_hz)) / rate_hz
    envelope = np.exp(-0.5 * ((lags_s - group.centre_s) / group.width_s) ** 2)
    apart = 2 * (lags_s[:, None] - lags_s)
    high, low = min(group.high_hz, rate_hz / 2), min(group.low_hz, rate_hz / 4)
    band = high * np.sinc(high * apart) - low * np.sinc(low * apart)
    values, vectors = np.linalg.eigh(band * np.outer(envelope, envelope))
    kept = values > _KEPT_VARIANCE * values[-1]
    return vectors[:, kept] * np.sqrt(values[kept] / values[-1])


def luminance(flicker: Flicker, refresh_hz: float, frames: int) -> FloatArray:
    """(targets, frames), from 0 to 1."""
    cycles = np.outer(flicker.frequencies_hz, np.arange(frames) / refresh_hz)
    cycles += np.array(flicker.phases_deg)[:, None] / 360
    if flicker.waveform == "square":
        return ((cycles + 1e-9) % 1 < 0.5).astype(float)
    if flicker.waveform == "band-limited square":
        return 0.5 + 0.5 * band_limited_square(cycles.T, flicker.frequencies_hz, refresh_hz).T
    return 0.5 + 0.5 * np.sin(2 * np.pi * cycles)


@lru_cache(maxsize=4)
def drives(flicker: Flicker, rate_hz: float, length: int) -> dict[str, FloatArray]:
    """Each drive (targets, length), from the onset.

    ``step`` is the change of luminance and ``edge`` its size, so between them on and off edges have
    responses of their own. On a large grid both vary with the target's place, and each neighbour's
    steps are a drive too. ``third`` is the third harmonic, which a sine's steps and edges lack.
    """
    refresh_hz = flicker.refresh_hz or 2 * rate_hz
    frames = int(length * refresh_hz / rate_hz) + 1
    change = np.diff(luminance(flicker, refresh_hz, frames), axis=1, prepend=0)
    impulses = _impulses(np.arange(frames) * rate_hz / refresh_hz, length)
    found = {"step": change @ impulses, "edge": np.abs(change) @ impulses}
    cycles = np.outer(flicker.frequencies_hz, np.arange(length) / rate_hz)
    third = np.sin(6 * np.pi * (cycles + np.array(flicker.phases_deg)[:, None] / 360))
    found["third"] = third * (harmonics_hz(flicker)[:, 2:3] < highest_hz(rate_hz))
    found["onset"] = np.tile(np.eye(1, length), (len(flicker), 1))
    if flicker.grid is None or len(flicker) < _FEWEST_FOR_LAYOUT:
        return found
    grid = np.array(flicker.grid)
    angles = np.pi * (grid - grid.min(axis=0) + 0.5) / (np.ptp(grid, axis=0) + 1)
    for place in _PLACES:
        weight = np.cos(angles * place).prod(axis=1, keepdims=True)
        found |= {f"{name}{place}": weight * found[name] for name in ("step", "edge")}
    for side in _SIDES:
        found[f"side{side}"] = (grid - grid[:, None] == side).all(axis=2) @ found["step"]
    return found


def _impulses(positions: FloatArray, length: int) -> sparse.csr_array:
    """(impulses, length): a band-limited impulse at each fractional sample position."""
    taps = np.floor(positions).astype(int)[:, None] + np.arange(-3, 5)
    apart = taps - positions[:, None]
    values = np.sinc(apart) * np.sinc(apart / 4)
    inside = (taps >= 0) & (taps < length)
    entries = (values[inside], (np.nonzero(inside)[0], taps[inside]))
    return sparse.csr_array(entries, shape=(len(positions), length))
