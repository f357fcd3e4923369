import numpy as np
import pytest

from bci_online.features.electrodes import canonical_label, posterior, scalp_positions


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
