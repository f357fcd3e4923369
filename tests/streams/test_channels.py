import pytest

from bci_online.errors import UserError
from bci_online.streams.channels import describe, describe_xml, microvolts_per_unit


@pytest.mark.parametrize(
    ("scale", "texts"),
    [
        (1, ["µV", "μV", "uV", "microvolts", "Micro Volt", "-6"]),
        (1e3, ["mV", "millivolts"]),
        (1e6, ["V", "volts"]),
        (None, ["", "counts", "0", "g"]),
    ],
)
def test_units(scale, texts):
    assert {microvolts_per_unit(text) for text in texts} == {scale}


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("eeg", ["EEG Fp1", "Fc5.", "Right AUX", "EXG Channel 0", "S1", "E12", "O1-A2"]),
        ("eog", ["HEOG", "VEOGU", "EOG left", "LOC"]),
        ("other", ["TRG", "Status", "Accel X", "ECG ECG", "sampleNumber", "EEG A2-A1", "GYROX"]),
    ],
)
def test_a_label_outranks_a_blanket_type(kind, labels):
    info = describe("amp", 250, ["Oz", *labels], ["EEG"] * (len(labels) + 1), [])
    assert set(info.kinds[1:]) == {kind}


def test_missing_and_repeated_labels_become_unique():
    assert describe("amp", 250, ["Oz", "Oz", "None"], [""] * 4, []).labels == (
        ("Oz", "Oz_2", "ch3", "ch4")
    )


def test_a_sensor_among_voltages_does_not_hide_the_unit():
    info = describe("amp", 250, ["a", "b", "c"], [], ["uV", "uV", "%"])
    assert (info.eeg, info.microvolts_per_unit) == ([0, 1], 1)
    assert describe("amp", 250, ["a", "b"], [], ["uV", "V"]).microvolts_per_unit is None


def test_a_bare_header_is_enough_and_a_broken_one_is_refused():
    xml = "<info><channel_count>2</channel_count><nominal_srate>250,5</nominal_srate></info>"
    info = describe_xml(xml)
    assert (info.labels, info.rate_hz, info.eeg) == (("ch1", "ch2"), 250.5, [0, 1])
    with pytest.raises(UserError, match="unreadable"):
        describe_xml(xml[:-3])
