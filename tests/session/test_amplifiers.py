"""Sixteen amplifiers' real outlets, side by side, and the lines that their checks ask for."""

import contextlib
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from bci_online.session.checks import eeg
from bci_online.session.checks.reading import read
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile
from bci_online.streams.discovery import visible_streams
from bci_online.streams.inlet import Inlet
from bci_online.streams.listening import listen
from bci_online.streams.source import open_stream
from benchmarks.lab import RIG, wait_for
from tests.connectors import CONNECTORS, RMS_UV, Streaming, resting

WARNINGS = {
    "biosemi32": {"Labels"},
    "unicorn": {"Labels", "Unit"},
    "openbci_gui": {"Labels", "Unit"},
    "brainflow_lsl": {"Labels", "Unit", "Chunks"},
    "muselsl": {"Labels", "Clock"},
    "bluemuse": {"Labels", "Clock"},
    "eego": {"Labels", "Unit"},
    "neuroscan": {"Labels"},
}


@pytest.fixture(scope="module")
def heard():
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(CONNECTORS)) as pool:
        for name, connector in CONNECTORS.items():
            stack.enter_context(Streaming(name, connector))
        streams = wait_for(lambda: len(s := visible_streams()) >= len(CONNECTORS) and s, 20)
        inlets = list(pool.map(Inlet, streams))
        excerpts = pool.map(listen, inlets)
        return {i.stream.name: (i.stream, i.xml, e) for i, e in zip(inlets, excerpts, strict=True)}


def checked(stream, xml, excerpt, **keys):
    study = Study.model_validate(RIG | {"amplifier": {"mains_hz": 50} | keys})
    reading = read(xml, study.amplifier, excerpt)
    checks = list(eeg.check(study, stream, reading, None, None))
    assert not [check for check in checks if check.result == "fail"]
    return reading, reading.summary(study.amplifier), [c for c in checks if c.result == "warn"]


@pytest.mark.parametrize("name", CONNECTORS)
def test_each_has_the_right_channels_and_scale_or_is_told_the_lines_to_add(heard, name):
    connector = CONNECTORS[name]
    reading, summary, warnings = checked(*heard[name])
    assert summary["labels"] == connector.eeg_labels
    assert {check.name for check in warnings} == WARNINGS.get(name, set())
    assert reading.info.microvolts_per_unit in (None, connector.step_uv)
    assert summary["unit_known"] == (reading.info.microvolts_per_unit is not None)
    assert np.array(summary["rms_uv"]) == pytest.approx(RMS_UV, rel=0.3)

    lines = [line for check in warnings for line in re.findall(r"(?m)^\w+ = .*", check.remedy)]
    assert ("delay_s = 1" in lines) == (name == "brainflow_lsl")
    reading, summary, _ = checked(*heard[name], **tomllib.loads("\n".join(lines)))
    assert summary["labels"] == connector.eeg_labels
    assert reading.info.microvolts_per_unit == connector.step_uv


@pytest.mark.parametrize(
    ("name", "key", "labels"),
    [
        ("muselsl", "scored", ["TP9", "TP10"]),
        ("emotivpro", "scored", ["O1", "O2"]),
        ("dsi7", "scored", ["P3", "P4", "Pz"]),
        ("biosemi32", "reference", ["EX1", "EX2"]),
        ("actichamp", "reference", []),
    ],
)
def test_the_scored_channels_and_the_reference(heard, name, key, labels):
    assert checked(*heard[name])[1][key] == labels


def test_a_second_at_a_time_is_measured_as_such(heard):
    chunks_s = {name: excerpt.chunk_s for name, (_, _, excerpt) in heard.items() if excerpt.chunk_s}
    assert chunks_s == {"brainflow_lsl": pytest.approx(1, abs=0.2)}


def test_init_fills_in_what_the_stream_leaves_out_and_says_how_to_choose(tmp_path, cli):
    quiet = resting(250, 8)

    def humming(times_s):
        return quiet(times_s) + 30 * np.sin(2 * np.pi * 60 * times_s)[:, None]

    with Streaming("one", CONNECTORS["unicorn"], humming):
        with Streaming("two", CONNECTORS["unicorn"]):
            assert 'stream = "one"\nstream = "two"' in cli("init", tmp_path / "either.toml").err
        assert cli("init", tmp_path / "study.toml").status == 0
    table = StudyFile.load(tmp_path / "study.toml").study.amplifier
    assert (table.stream, table.mains_hz, table.unit) == ("one", 60, "uV")
    assert list(table.channels) == CONNECTORS["unicorn"].eeg_labels


@pytest.mark.parametrize("name", ["unicorn", "biosemi32"])
def test_a_stream_that_is_decoded_without_a_study_is_read_the_same_way(name):
    connector, told = replace(CONNECTORS[name], rate_hz=256), []
    live = open_stream(name, notify=told.append, with_markers=False)
    with Streaming(name, connector), live as source:
        info, feed, samples = source.info, source.feed(), []
        while len(samples) < 256:
            samples += list(next(feed).samples)
    assert [info.labels[column] for column in info.eeg] == connector.eeg_labels
    assert np.array(samples)[:, info.eeg].std(axis=0) == pytest.approx(RMS_UV, rel=0.5)
    assert told
