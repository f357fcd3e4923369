"""Which electrode a channel label names, and where it sits, by MNE's 10-05 montage."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from bci_online.arrays import FloatArray

MONTAGE = "spherical_1005"
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
# Sites that the montage lacks, each drawn at its nearest neighbour. CB1 and CB2 are Neuroscan's.
_STAND_INS = {"CB1": "POO9h", "CB2": "POO10h", "A1": "T9", "A2": "T10", "M1": "TP9", "M2": "TP10"}
_STAND_INS |= {"O9": "I1", "O10": "I2"}
_REFERENCE = r"REF\d?|LE|RE|AVG?|CAR|GND|CZ|[AM][12]|A1[-+]?A2|M1[-+]?M2"
_LABEL = re.compile(
    rf"(?:(?:EEG|RAW)[ _:.-]*)?([A-Z]+\d*H?)[. ]*(?:[-_:/ ]+(?:{_REFERENCE}))?[. ]*"
)
_LETTERS_AND_NUMBERS = re.compile(r"[A-H](1[1-9]|[23]\d)")


def canonical_label(label: str) -> str | None:
    """The 10-05 name in ``EEG Fp1``, ``Fc5.``, ``FPZ``, ``T3`` or ``O1-A2``, if there is one."""
    found = _LABEL.fullmatch(label.strip().upper())
    if not found:
        return None
    return _names().get(_OLD_NAMES.get(found[1], found[1]))


def canonical_labels(labels: Sequence[str]) -> list[str | None]:
    """The electrodes of a whole cap. In BioSemi's A1 to H32 scheme C3 is not the 10-20 site."""
    if sum(bool(_LETTERS_AND_NUMBERS.fullmatch(label)) for label in labels) > len(labels) / 3:
        return [None] * len(labels)
    references = Counter(label.rpartition("-")[2] for label in labels if "-" in label)
    for reference, count in references.most_common(1):  # O1-Pz is O1, if most are against Pz
        if count > max(1, len(labels) / 2):
            labels = [label.removesuffix(f"-{reference}") for label in labels]
    return [canonical_label(label) for label in labels]


def posterior(labels: Sequence[str]) -> list[int]:
    """The indices of parietal and occipital electrodes; empty where the labels do not tell."""
    return _in_rows(labels, {"P", "PPO", "PO", "POO", "O", "OI", "I", "CB"})


def occipital(labels: Sequence[str]) -> list[int]:
    """The indices of electrodes in the PO, O and I rows, and between them."""
    return _in_rows(labels, {"PO", "POO", "O", "OI", "I", "CB"})


def frontal_pole(labels: Sequence[str]) -> list[int]:
    """The indices of electrodes near the eyes: the Fp and AF rows."""
    return _in_rows(labels, {"Fp", "AFp", "AF"})


def scalp_positions(labels: Sequence[str]) -> FloatArray:
    """(n, 2) positions seen from above, nose up, and NaN where a label does not tell.

    Distance from the origin is the angle from Cz, and is 1 at the level of the nasion and ears.
    """
    names = [_STAND_INS.get(name or "", name or "") for name in canonical_labels(labels)]
    x, y, z = np.reshape([_montage().get(name, (np.nan,) * 3) for name in names], (-1, 3)).T
    radius, angle = np.arctan2(np.hypot(x, y), z) / (np.pi / 2), np.arctan2(y, x)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _in_rows(labels: Sequence[str], rows: set[str]) -> list[int]:
    names = canonical_labels(labels)
    return [i for i, name in enumerate(names) if name and name.rstrip("0123456789zh") in rows]


@cache
def _names() -> dict[str, str]:
    return {name.upper(): name for name in [*_montage(), *_STAND_INS]}


@cache
def _montage() -> dict[str, FloatArray]:
    from mne.channels import make_standard_montage

    return dict(make_standard_montage(MONTAGE).get_positions()["ch_pos"])


def visual(labels: Sequence[str]) -> list[int]:
    """The channels as far back as the labels tell, or else all of them."""
    return occipital(labels) or posterior(labels) or list(range(len(labels)))
