"""What every factor, objective and decoder must do, the examples' as well as the built-in ones."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bci_online import lab_code
from bci_online.decoding.decoder import decoder_named
from bci_online.decoding.evaluation import offline
from bci_online.decoding.flicker import DECODERS
from bci_online.decoding.objectives.built_in import OBJECTIVES
from bci_online.decoding.objectives.scoring import score
from bci_online.decoding.online.cues import flicker_of
from bci_online.session.config.factors import BUILT_IN
from calibration import Choice
from stimuli import Interface, Scene
from tests.decoding.eeg import TARGETS, take

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize("factor", [*BUILT_IN.values(), "own_factor:hue"], ids=str)
@given(share=st.floats(0.1, 1))
def test_a_factor_changes_what_is_drawn_and_nothing_of_the_count(factor, share):
    factor = lab_code.load(factor, EXAMPLES) if isinstance(factor, str) else factor
    values, scene = factor.values, Scene(Interface(15, 200, 4, 2))
    if isinstance(values, Choice):
        pair = values.levels[:2]
    else:
        pair = values.low, values.low + share * (values.high - values.low)
    draw = factor.draw or (lambda scene, value: scene.changed(**{factor.name: value}))
    first, second = (draw(scene, value) for value in pair)
    assert first != second
    assert first == draw(scene, pair[0])
    assert len({first, second}) == 2
    assert len(second.frequencies_hz) == 4
    assert factor.label[0].isupper()


@pytest.mark.parametrize("name", [*OBJECTIVES, "own_score:correlation"])
def test_an_objective_rises_with_the_response_and_ignores_the_gain(name, monkeypatch):
    monkeypatch.chdir(EXAMPLES)

    def mean(source):
        return np.mean([trial.score for trial in score(source, TARGETS, name)])

    strong, absent = take(1, gain=2), take(1, gain=0)
    assert mean(strong) > 2 * abs(mean(absent))
    assert mean(replace(strong, samples=4 * strong.samples)) == pytest.approx(mean(strong), 0.01)


@pytest.mark.parametrize("name", [*DECODERS, "own_decoder:Riemann"])
def test_a_decoder_gives_probabilities_that_point_to_the_target(name):
    decoder, flicker = decoder_named(name, EXAMPLES)(), flicker_of(TARGETS)
    taught, tested = (offline.collect(take(seed, gain=2), TARGETS).trials for seed in (1, 2))
    untaught = decoder.probabilities(tested[0].window, flicker)
    assert untaught is not None or decoder.learns()
    decoder.fit(taught)
    found = np.array([decoder.probabilities(trial.window, flicker) for trial in tested])
    assert found.shape == (12, 3)
    assert found.min() >= 0
    assert found.sum(axis=1) == pytest.approx(1)
    assert np.mean(found.argmax(axis=1) == [trial.cued for trial in tested]) > 0.8
    assert len(decoder.probabilities(tested[0].window.part(0, 125), flicker)) == 3
    decoder.fit([])
    assert np.array_equal(decoder.probabilities(tested[0].window, flicker), untaught)
