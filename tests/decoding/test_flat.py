"""Flat EEG gives no decision, by whichever door it comes in."""

from dataclasses import replace

import numpy as np
import pytest

from bci_online.decoding.estimators import FBCCA, EntropyDropDBN
from bci_online.decoding.evaluation.comparison import Score
from bci_online.decoding.flicker import DECODERS
from bci_online.decoding.online.cues import flicker_of
from bci_online.decoding.online.decoder import OnlineDecoder
from bci_online.decoding.online.verdict import cross_validate
from bci_online.streams.signal import Chunk
from tests.decoding.eeg import TARGETS, decisions, model, take

FLICKER = flicker_of(TARGETS)


def dying(value, **how):
    """The amplifier sticks just before the seventh of twelve trials, so its filter still rings."""
    source = take(1, **how)
    samples = source.samples.copy()
    samples[source.times_s > 22.9] = value
    return replace(source, samples=samples)


@pytest.mark.parametrize(
    ("value", "task"),
    [
        (0.0, {}),
        (np.nan, {"confidence": 0.3}),
        (187500.0, {"rest": True}),
        *((3.3, {"name": name}) for name in DECODERS),
    ],
)
def test_trials_after_the_amplifier_sticks_have_no_decision(value, task):
    task = task | {"model": model() if "name" in task else None}
    found = decisions(dying(value), **task)
    assert found[:6] == decisions(take(1), **task)[:6]
    assert [(trial.decision, trial.probability) for trial in found[6:]] == [(None, 0)] * 6
    score = Score.of(found, TARGETS.markers, 0.5)
    assert (score.scored, score.undecided, np.sum(score.confusion)) == (12, 6, 6)
    assert score.accuracy <= 0.5


@pytest.mark.parametrize("chunk", [7, 4000])
def test_a_running_decoder_neither_chooses_nor_learns(chunk):
    source = replace(dying(100.0, rate_hz=1000.0), chunk=chunk)
    decoder = OnlineDecoder(source.info, mains_hz=50)
    for item in source.feed():
        if isinstance(item, Chunk):
            decoder.push(item)
    assert decoder.decide(20.5, FLICKER).target is not None
    assert decoder.decide(23.0, FLICKER).target is None
    grown = decoder.decide_when_sure(23.0, FLICKER, max_window_s=2, confidence=0.3)
    assert (grown.target, grown.window_s) == (None, 2)
    waited = decoder.self_paced(23.0, FLICKER, max_s=6, threshold=-100).poll()
    assert (waited.target, waited.window_s) == (None, 6)
    decoder.learn(23.0, 1.6, FLICKER, 0)
    assert decoder.model.trials == ()


def test_cross_validation_gives_flat_trials_no_credit():
    first = [trial for trial in model().trials if trial.cued == 0]
    flat = [replace(t, window=replace(t.window, padded=0 * t.window.padded)) for t in first]
    verdict = cross_validate(replace(model(), trials=tuple(flat)), FLICKER, 1.0, None)
    assert (verdict.trials, verdict.accuracy, verdict.go) == (4, 0, False)


@pytest.mark.parametrize(
    ("kind", "labels", "none"),
    [(EntropyDropDBN, (0, 1), -1), (FBCCA, (-1, 1), -2), (FBCCA, ("a", "b"), "")],
)
def test_an_estimator_predicts_no_class_for_a_flat_epoch(kind, labels, none):
    wave = np.sin(2 * np.pi * 12 * np.arange(500) / 250)
    epochs = np.random.default_rng(0).normal(size=(4, 3, 500)) + wave
    decoder = kind(dict(zip(labels, (12, 15), strict=True)), rate_hz=250, tmin_s=-0.5).fit(epochs)
    epochs[1], epochs[2, :, 125:] = np.nan, 40
    assert decoder.predict(epochs).tolist() == [labels[0], none, none, labels[0]]
    assert decoder.predict_proba(epochs)[1:3].tolist() == [[0.5, 0.5]] * 2
    assert decoder.score(epochs, [labels[0]] * 4) == 0.5
