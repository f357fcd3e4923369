"""Differences and ratios of DE between paired electrodes (Zheng and Lu 2015)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features.electrodes import canonical_labels

# The paper prints F7 twice; F1 is the one lateral electrode of its cap that it then lacks.
_LEFT = (
    "Fp1 F7 F3 FT7 FC3 T7 P7 C3 TP7 CP3 P3 O1 AF3 F5 F1 FC5 FC1 C5 C1 CP5 CP1 P5 P1 PO7 PO5 PO3 CB1"
)
_FRONT_TO_BACK = (
    "FT7-TP7 FC5-CP5 FC3-CP3 FC1-CP1 FCz-CPz FC2-CP2 FC4-CP4 FC6-CP6 FT8-TP8 F7-P7 F5-P5 F3-P3 "
    "F1-P1 Fz-Pz F2-P2 F4-P4 F6-P6 F8-P8 Fp1-O1 Fp2-O2 Fpz-Oz AF3-CB1 AF4-CB2"
)


@dataclass(frozen=True)
class Pairs:
    """The pairs that a cap has, as names and channel indices, and those that it lacks."""

    names: tuple[str, ...]
    first: list[int]
    second: list[int]
    missing: tuple[str, ...]

    def difference(self, entropy: FloatArray) -> FloatArray:
        """DASM or DCAU (windows, pairs, bands) from DE (windows, channels, bands)."""
        return entropy[:, self.first] - entropy[:, self.second]

    def ratio(self, entropy: FloatArray) -> FloatArray:
        """RASM. It depends on the unit, and is unstable where DE is near 0."""
        below = entropy[:, self.second]
        return entropy[:, self.first] / np.where(below == 0, 1e-12, below)


def lateral_pairs(labels: Sequence[str]) -> Pairs:
    """The paper's 27 left-right pairs. A cap with none of them, such as a Muse, gets its own."""
    names = canonical_labels(labels)
    pairs = _present([f"{left}-{_mirror(left)}" for left in _LEFT.split()], names)
    if pairs.names:
        return pairs
    left = [name for name in names if name and re.search(r"[13579]h?$", name)]
    own = _present([f"{name}-{_mirror(name)}" for name in left], names)
    return Pairs(own.names, own.first, own.second, pairs.missing)


def caudal_pairs(labels: Sequence[str]) -> Pairs:
    """The paper's 23 frontal-posterior pairs."""
    return _present(_FRONT_TO_BACK.split(), canonical_labels(labels))


def _mirror(left: str) -> str:
    return re.sub(r"\d+", lambda number: str(int(number[0]) + 1), left)


def _present(wanted: list[str], names: list[str | None]) -> Pairs:
    found = [pair for pair in wanted if all(name in names for name in pair.split("-"))]
    first, second = ([names.index(pair.split("-")[side]) for pair in found] for side in (0, 1))
    return Pairs(tuple(found), first, second, tuple(pair for pair in wanted if pair not in found))
