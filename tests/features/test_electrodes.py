import numpy as np
import pytest

from bci_online.features.electrodes import (
    canonical_label,
    canonical_labels,
    posterior,
    scalp_positions,
)


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("EEG Fp1", "Fp1"),
        ("Fc5.", "FC5"),
        ("FPZ", "Fpz"),
        ("T3", "T7"),
        ("EEG T6-REF", "P8"),
        ("O1-A2", "O1"),
        ("Fp1-F7", None),
        ("ch1", None),
    ],
)
def test_labels(label, name):
    assert canonical_label(label) == name


def test_positions_are_seen_from_above_with_the_nose_up():
    positions = scalp_positions(["Cz", "Fpz", "T3", "ch1"])
    assert np.allclose(positions[:3], [[0, 0], [0, 0.8], [-0.8, 0]], atol=0.01)
    assert np.isnan(positions[3]).all()


def test_biosemis_letters_are_not_taken_for_sites():
    assert posterior(["Fz", "PO3", "Oz"]) == [1, 2]
    assert np.isnan(scalp_positions([f"{a}{n}" for a in "ABCD" for n in range(1, 33)])).all()


def test_a_reference_that_most_channels_share_is_not_part_of_their_names():
    assert canonical_labels(["EEG O1-Pz", "EEG O2-Pz", "Trigger"]) == ["O1", "O2", None]
    assert canonical_labels(["Fp1-F7", "F7-T7", "T7-P7"]) == [None] * 3
