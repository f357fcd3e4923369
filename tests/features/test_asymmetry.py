import numpy as np

from bci_online.features.asymmetry import caudal_pairs, lateral_pairs


def test_pairs_are_found_by_name_and_missing_ones_reported():
    labels = ["EEG T4", "Fp1.", "EEG T3", "O1-A2", "F3"]
    entropy = np.arange(1.0, 6)[None, :, None]
    lateral, caudal = lateral_pairs(labels), caudal_pairs(labels)
    assert (lateral.names, caudal.names) == (("T7-T8",), ("Fp1-O1",))
    assert (lateral.difference(entropy), lateral.ratio(entropy)) == (2, 3)
    assert caudal.difference(entropy) == -2
    assert (len(lateral.missing), len(caudal.missing)) == (26, 22)
    assert "F3-F4" in lateral.missing


def test_a_muse_gets_its_own_pairs():
    assert lateral_pairs(["TP9", "AF7", "AF8", "TP10"]).names == ("TP9-TP10", "AF7-AF8")
