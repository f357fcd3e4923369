"""Kinds of stream that no one amplifier defines, read from made-up excerpts."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online.errors import UserError
from bci_online.recordings import reader
from bci_online.session.checks import eeg
from bci_online.session.checks.reading import read
from bci_online.session.config.amplifier import AmplifierTable, recorded_header, scored_columns
from bci_online.session.config.study import Study
from bci_online.session.log.recorder import Recorder
from bci_online.streams.channels import describe_xml, microvolts_per_unit, parse_header, unit_text
from bci_online.streams.listening import Excerpt
from bci_online.streams.reference import referenced
from bci_online.streams.signal import Chunk
from bci_online.streams.sync import ClockSync
from benchmarks.lab import RIG
from tests.connectors import CONNECTORS, RMS_UV, Channel, Connector, resting

BIOSEMI = replace(CONNECTORS["biosemi32"], rate_hz=256)
EXTRAS = ("counter", "wrapping", "time", "codes", "zero", "battery", "acceleration", "nan")


def sent(connector, seed=0):
    uv = resting(connector.rate_hz, len(connector.eeg_labels), seed)(range(3 * connector.rate_hz))
    return connector.samples(0, uv, np.random.default_rng(seed + 1)).astype(float)


def reading(connector, samples=None, began=None, **keys):
    samples = sent(connector) if samples is None else samples
    excerpt = Excerpt(samples, connector.rate_hz, 0, 0, 0, ClockSync(watch=True))
    return read(connector.xml(), AmplifierTable(mains_hz=50, **keys), excerpt, began)


@given(
    st.lists(st.sampled_from(EXTRAS), max_size=4),
    st.integers(8, 24),
    st.lists(st.sampled_from(EXTRAS), max_size=4),
    st.sampled_from([1e-3, 1, 1e6]),
    st.integers(0, 99),
)
def test_only_the_eeg_of_a_bare_stream_is_decoded(before, count, after, step_uv, seed):
    if step_uv != 1:  # a sensor can have the EEG's spread in some unit
        before, after = ([h for h in own if h != "acceleration"] for own in (before, after))
    channels = [Channel(holds=what) for what in (*before, *["eeg"] * count, *after)]
    connector = Connector(250, 10, channels, format="double64", step_uv=step_uv)
    found = reading(connector, sent(connector, seed))
    assert found.labels == connector.eeg_labels
    assert found.info.microvolts_per_unit is None
    assert microvolts_per_unit(found.likely_unit) == step_uv


def test_a_dead_electrode_among_the_others_is_a_fault_and_not_left_out():
    samples = sent(connector := CONNECTORS["unicorn"])
    samples[:, 3] = 0
    found = reading(connector, samples)
    assert found.labels == connector.eeg_labels
    study = Study.model_validate(RIG)
    lines = {check.name: check for check in eeg.check(study, "stream", found, None, None)}
    assert lines["Electrodes"].found == "ch4 flat"
    assert '\nchannels = ["ch1", "ch2", "ch3", "ch5", ' in lines["Electrodes"].remedy


@given(st.floats(1e-4, 1e3))
def test_any_step_can_be_given_and_is_recorded(step_uv):
    connector = replace(CONNECTORS["openbci_gui"], step_uv=step_uv, offset_uv=0)
    found = reading(connector, unit=unit_text(step_uv))
    assert np.array(found.rms_uv) == pytest.approx(RMS_UV, rel=0.3)
    recorded = describe_xml(recorded_header(found.info, connector.xml()))
    assert recorded.microvolts_per_unit == step_uv


def test_a_scaling_factor_is_not_applied_twice_to_floats():
    counts = replace(CONNECTORS["brainamp_raw"], format="float32")
    assert reading(counts, sent(counts).round()).info.microvolts_per_unit == 0.1
    scaled = reading(replace(counts, step_uv=1))
    assert scaled.info.microvolts_per_unit is None
    assert "scaling factor" in scaled.unit_doubt


@pytest.mark.parametrize("unplugged", [0.0, 3000.0])
def test_an_unplugged_reference_gives_way_to_the_average(unplugged):
    samples = sent(BIOSEMI)
    samples[:, 33:35] = np.random.default_rng(0).normal(0, unplugged, (len(samples), 2))
    samples[:, 5] = 262143
    found = reading(BIOSEMI, samples)
    assert found.info.reference == (*range(1, 5), *range(6, 33))
    assert [e.fault for e in found.electrodes] == [None] * 4 + ["flat"] + [None] * 27
    assert np.median(found.rms_uv) == pytest.approx(RMS_UV, rel=0.3)


def test_the_study_can_choose_the_reference_and_the_recording_names_it():
    assert not reading(BIOSEMI, reference="none").info.reference
    found = reading(BIOSEMI, reference="A32")
    assert found.labels == BIOSEMI.eeg_labels[:-1]
    assert parse_header(recorded_header(found.info, BIOSEMI.xml())).unsubtracted == ("A32",)
    with pytest.raises(UserError, match='no one channel "M1"'):
        reading(BIOSEMI, reference=["M1", "M2"])


@given(st.integers(1, 700))
def test_the_reference_spares_other_channels_and_ignores_chunking(cut):
    samples = sent(BIOSEMI)
    info = replace(describe_xml(BIOSEMI.xml()), reference=tuple(range(1, 33)))
    whole = referenced(samples, info)
    assert (whole == np.vstack([referenced(own, info) for own in np.split(samples, [cut])])).all()
    assert (whole[:, 0] == samples[:, 0]).all()


def test_an_unreferenced_recording_is_read_as_its_session_read_it(tmp_path):
    samples, info = sent(BIOSEMI), reading(BIOSEMI).info
    with Recorder(path := tmp_path / "a.xdf", recorded_header(info, BIOSEMI.xml())) as recorder:
        recorder.samples(Chunk(samples, np.arange(len(samples)) / info.rate_hz))
    recording = reader.read(path)
    assert "EX1 and EX2" in recording.notes[-1]
    assert (next(recording.blocks()).samples == referenced(samples, info)).all()


def test_a_channel_without_a_unit_among_voltages_is_no_electrode():
    channels = list(CONNECTORS["gusbamp"].channels)
    channels.insert(3, Channel("Mystery", "EEG", holds="rotation"))
    assert "Mystery" not in reading(Connector(256, 8, channels)).labels


def test_a_spare_input_that_is_scored_on_is_eeg():
    assert "EX3" in reading(BIOSEMI, score_channels=["EX3"]).labels
    with pytest.raises(UserError, match="Trig1, which is not read as EEG"):
        reading(BIOSEMI, score_channels=["Trig1"])


@pytest.mark.parametrize("name", ["biosemi32", "brainamp_raw", "muselsl", "eego"])
def test_a_session_of_an_earlier_version_resumes_as_it_was_recorded(name):
    connector = replace(CONNECTORS[name], rate_hz=256)
    stated = describe_xml(connector.xml())
    began = replace(stated.with_eeg(range(len(stated.labels) - 1)), microvolts_per_unit=1.0)
    info = reading(connector, began=began).info
    assert info == began
    if name == "muselsl":
        assert scored_columns(info, AmplifierTable(mains_hz=50)) == [0, 1, 2, 3]


@given(
    st.sampled_from(["biosemi32", "unicorn", "muselsl", "neuroscan"]),
    st.sampled_from([np.nan, np.inf, 0.0, 1e30]),
    st.sampled_from([np.s_[:], np.s_[:, ::2], np.s_[::50], np.s_[100:, 1:]]),
)
def test_ruined_samples_give_a_check_list_that_is_strict_json(name, value, where):
    samples = sent(connector := replace(CONNECTORS[name], rate_hz=256))
    samples[where] = value
    found, study = reading(connector, samples), Study.model_validate(RIG)
    assert list(eeg.check(study, "stream", found, None, None))
    assert json.dumps(found.summary(study.amplifier), allow_nan=False)
