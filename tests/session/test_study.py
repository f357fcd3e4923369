import re
import subprocess
import sys

import pytest

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile
from bci_online.session.config.template import template
from bci_online.tomlfile import parse_toml
from benchmarks.lab import write_study


def test_the_template_has_every_key_and_shows_the_true_defaults():
    text = template()
    plain = parse_toml(text, Study, "template")
    shown = parse_toml(re.sub(r"(?m)^# (\w+ = (?!.*e\.g\.))", r"\1", text), Study, "template")
    assert shown.model_dump(exclude={"factors"}) == plain.model_dump(exclude={"factors"})
    assert shown.factors.space == plain.factors.space
    for section, keys in plain.model_dump().items():
        for key in keys if isinstance(keys, dict) else [section]:
            assert re.search(rf"(?m)^(# )?{key} = |\[\[{key}]]", text), key


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"search": {"block": 3}}, r"search\.block is not a known key\. Did you mean blocks"),
        ({"search": {"blocks": 201}}, r"search\.blocks = 201.*200"),
        ({"targets": {"count": 41}}, r"targets\.count = 41.*40"),
        ({"search": {"objective": "f1"}}, r"search\.objective.*ersp, snr"),
        ({"search": {"target_score": 10}}, "target_score = 10 needs its objective"),
        ({"amplifier": {"mains_hz": None}}, r"amplifier\.mains_hz is missing"),
        ({"amplifier": {"unit": "counts"}}, r"amplifier\.unit.*voltage"),
        ({"display": {"refresh_hz": None}}, "give refresh_hz"),
        ({"display": {"gamma": None}}, "Give gamma"),
        ({"protocol": {"flicker_s": 6}}, r"flicker_s is 6 s, above limits\.max_trial_s"),
        ({"protocol": {"rest_s": 0}}, r"min_rest_s"),
        ({"factors": {"colour": {"range": [0, 300]}}}, "colour has 300"),
    ],
)
def test_a_mistake_names_its_key(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        StudyFile.load(write_study(tmp_path, **changes))


PAPER = {"trials": 8, "cue_s": 1, "baseline_s": 2, "flicker_s": 4, "rest_after_blocks": True}


@pytest.mark.parametrize(
    ("changes", "blocks", "protocol"),
    [
        ({}, 51, {"trials": 1, "rest_after_blocks": False}),
        ({"search": {"blocks": 9}}, 9, PAPER),
        ({"protocol": {"trials": 6}}, 15, PAPER | {"trials": 6}),
        ({"search": {"blocks": 9}, "protocol": {"trials": 1}}, 9, {"trials": 1}),
        ({"search": {"minutes": 2}, "protocol": {"trials": 4}}, 8, {"trials": 4, "flicker_s": 2}),
        ({"search": {"method": "published", "objective": "ersp", "blocks": 15}}, 15, PAPER),
    ],
)
def test_blocks_and_trials_keep_their_meaning(tmp_path, changes, blocks, protocol):
    study = StudyFile.load(write_study(tmp_path, short=False, **changes)).study
    assert study.pace.search_blocks == blocks
    assert study.protocol.model_dump(include=set(protocol)) == protocol
    assert Study.model_validate(study.settings()).settings() == study.settings()


def test_init_writes_a_study_that_loads_and_overwrites_nothing(cli, tmp_path):
    assert cli("init", tmp_path / "study.toml").status == 0
    assert StudyFile.load(tmp_path / "study.toml").data_folder == tmp_path / "sessions"
    assert "never overwritten" in cli("init", tmp_path / "study.toml").err


def test_a_mistake_is_reported_without_the_heavy_imports(tmp_path):
    study = write_study(tmp_path, search={"block": 3})
    command = [sys.executable, "-X", "importtime", "-m", "bci_online", "check", study]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Did you mean blocks" in done.stderr
    assert not re.search(r"\| +(torch|scipy|mne|pandas|matplotlib)\n|Traceback", done.stderr)
