from dataclasses import replace

import pytest

from bci_online.decoding.online.cues import flicker_of
from bci_online.decoding.online.decoder import OnlineDecoder
from bci_online.streams.signal import Chunk
from benchmarks.decoder import paced
from tests.decoding.eeg import TARGETS, take

FLICKER = flicker_of(TARGETS)


def session(source, *, polling=False, name="dbn"):
    """Decide each trial and then learn from it."""
    decoder, made = OnlineDecoder(source.info, name=name, mains_hz=50), []
    chunks = (item for item in source.feed() if isinstance(item, Chunk))
    for marker in source.markers:
        while not decoder.has_window(marker.time_s + 0.6):
            decoder.push(next(chunks))
            if polling:
                decoder.decide(marker.time_s, FLICKER, window_s=0.5)
        made.append(decoder.decide(marker.time_s, FLICKER, window_s=0.5))
        decoder.learn(marker.time_s, 1.64, FLICKER, TARGETS.markers.index(marker.text))
    return decoder, made


def test_asking_early_and_often_changes_no_answer():
    source = take(1, gain=0.2)
    assert session(replace(source, chunk=40), polling=True)[1] == session(source)[1]


def test_cued_trials_improve_later_decisions():
    source = take(1, rounds=16, gain=0.12)
    decoder, made = session(source)
    learnt = plain = 0.0
    for marker, decision in list(zip(source.markers, made, strict=True))[-24:]:
        cued = TARGETS.markers.index(marker.text)
        learnt += decision.probabilities[cued]
        alone = decoder.decide(marker.time_s, FLICKER, window_s=0.5, calibrated=False)
        plain += alone.probabilities[cued]
    assert learnt > 1.1 * plain


def test_a_long_session_keeps_only_its_latest_trials(monkeypatch):
    every = session(take(1), name="tdca")[0].model.trials
    monkeypatch.setattr("bci_online.decoding.entropy_drop.decoder._KEPT_TRIALS", 5)
    kept = session(take(1), name="tdca")[0].model.trials
    assert [trial.cued for trial in kept] == [trial.cued for trial in every[-5:]]


@pytest.mark.parametrize(("gain", "go"), [(0.5, True), (0.0, False)])
@pytest.mark.parametrize("name", ["dbn", "tdca"])
def test_calibration_ends_in_a_verdict(gain, go, name):
    verdict = session(take(1, gain=gain), name=name)[0].cross_validate(FLICKER)
    assert (verdict.go, verdict.trials) == (go, 12)
    assert verdict.low <= verdict.accuracy <= verdict.high


def test_forty_keys_are_spelt_after_calibration_on_four_and_looking_away_is_silent():
    tally = paced.speller(seed=0, selections=20, timeouts=2, strength=5)
    assert len(tally.right_after_s) >= 19
    assert tally.false == 0
