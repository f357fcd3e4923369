from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bci_online.decoding.evaluation import offline
from bci_online.decoding.flicker import DECODERS
from bci_online.errors import UserError
from bci_online.recordings.targets import Target
from bci_online.streams.signal import Marker
from tests.decoding.eeg import TARGETS, accuracy, decisions, model, take


def answers(source, **task):
    return [(t.decision, t.probability, t.rest_probability) for t in decisions(source, **task)]


@pytest.mark.parametrize("name", DECODERS)
def test_a_decision_uses_nothing_after_its_window(name):
    source, task = take(1, rounds=2), {"model": model(name), "window_s": 0.8}
    end = round((source.markers[3].time_s + 0.14 + 0.8) * 250)
    samples = source.samples.copy()
    samples[end:] = 1e3 * np.random.default_rng(0).normal(size=samples[end:].shape)
    before, after = answers(source, **task), answers(replace(source, samples=samples), **task)
    assert after[:4] == before[:4]
    assert answers(source.keeping(slice(end)), **task) == before[:4]
    assert after[4] != before[4]


@pytest.mark.parametrize("calibrated", [False, True])
def test_a_response_just_before_the_window_is_no_evidence(calibrated):
    """Each window starts when a strong response has ended, so only a leak could beat chance."""
    source = take(2, rounds=20, gain=1.0)
    late = TARGETS.model_copy(update={"start_s": 1.9, "stop_s": 2.5})
    assert accuracy(source, late, model=model() if calibrated else None) < 0.5
    assert accuracy(source, window_s=0.6) > 0.9


def test_earlier_flicker_of_one_target_does_not_favour_it():
    one = TARGETS.model_copy(update={"targets": TARGETS.targets[:1]})
    source = take(3, rounds=45, targets=one)
    between = [Marker(marker.time_s + 1.8, "rest") for marker in source.markers]
    both = tuple(sorted([*source.markers, *between], key=lambda marker: marker.time_s))
    found = decisions(replace(source, markers=both), window_s=0.5)
    assert np.mean([t.decision == "a" for t in found if t.marker == "rest"]) < 0.5


def test_no_decision_depends_on_the_markers_text():
    source = take(1, rest=True)
    renamed = replace(source, markers=tuple(Marker(m.time_s, "rest") for m in source.markers))
    assert answers(renamed, model=model(rest=True)) == answers(source, model=model(rest=True))


@settings(max_examples=6)
@given(chunk=st.integers(7, 2000), lag_s=st.floats(-5, 5), calibrated=st.booleans())
def test_chunks_and_late_markers_change_nothing(chunk, lag_s, calibrated):
    source = take(1, rounds=2, rate_hz=500.0)
    task = {"model": model(rate_hz=500.0) if calibrated else None, "confidence": 0.99}
    cut = replace(source, chunk=chunk, marker_lag_s=lag_s)
    assert decisions(cut, **task) == decisions(source, **task)


def _faulty(samples, fault):
    rng, samples = np.random.default_rng(0), samples.copy()
    match fault:
        case "flat":
            samples[:, 0] = 7
        case "saturates":
            samples[4000:, 1] = 187_500
        case "noisy":
            samples[:, 2] += 3000 * rng.normal(size=len(samples))
        case "comes loose":
            samples[4000:, 2] += 3000 * rng.normal(size=len(samples) - 4000)
        case "missing":
            samples[:, 3] = np.nan
        case "holes":
            samples[::97] = np.inf
        case "bridged":
            samples[:, 1] = samples[:, 0]
        case "average reference":
            samples -= samples.mean(axis=1, keepdims=True)
        case "blinks":
            for at in range(100, len(samples) - 75, 410):
                samples[at : at + 75] += 200 * np.outer(np.hanning(75), np.linspace(1, 0.5, 6))
        case "offset":
            samples += 3e5
        case "hum":
            samples += 500 * np.sin(2 * np.pi * 50 * np.arange(len(samples)) / 250)[:, None]
        case "volts":
            samples *= 1e-6
        case "counts":
            samples *= 44.7
    return samples


@pytest.mark.parametrize(
    "fault",
    [
        *("flat", "saturates", "noisy", "comes loose", "missing", "holes", "bridged"),
        *("average reference", "blinks", "offset", "hum", "volts", "counts"),
    ],
)
def test_faults_do_not_break_it(fault):
    source = take(1)
    source = replace(source, samples=_faulty(source.samples, fault))
    assert accuracy(source) > 0.9
    assert accuracy(source, model=model()) > 0.9
    own = offline.train([("faulty", offline.collect(source, TARGETS))], TARGETS, "dbn")
    assert accuracy(take(2), model=own) > 0.9


@pytest.mark.parametrize(
    ("channels", "rate_hz"), [(1, 250.0), (2, 64.0), (4, 125.0), (6, 2048.0), (256, 128.0)]
)
def test_any_cap_and_rate(channels, rate_hz):
    how = {"channels": channels, "rate_hz": rate_hz, "gain": 1.5}
    assert accuracy(take(1, **how)) > 0.8
    assert accuracy(take(1, **how), model=model(**how)) > 0.9
    assert len(model(**how).labels) <= 16


def test_calibration_tells_apart_targets_that_differ_only_in_phase():
    same = tuple(Target(marker=f"p{k}", frequency_hz=13, phase_deg=90 * k) for k in range(4))
    targets = TARGETS.model_copy(update={"targets": same})
    assert "share a frequency" in offline.Task(targets).cautions[0]
    assert accuracy(take(1, targets=targets), targets, model=model(targets=targets, rounds=1)) > 0.9


def test_rest_is_an_answer_once_learnt_or_asked_for():
    source = take(1, rest=True)
    assert "rest" not in {trial.decision for trial in decisions(source)}
    assert accuracy(source, rest=True) > 0.85
    assert accuracy(source, model=model(rest=True)) > 0.85


def test_dynamic_stopping_is_quicker_for_a_clearer_response():
    def mean_s(gain):
        return np.mean([t.window_s for t in decisions(take(1, gain=gain), confidence=0.95)])

    assert mean_s(1.0) < 0.6 < mean_s(0.1) <= 1.5


def test_a_sure_decision_comes_out_before_its_whole_window_is_in():
    source, fed = replace(take(1, gain=1.0), chunk=10), []
    watched = SimpleNamespace(
        info=source.info, feed=lambda: (fed.append(item) or item for item in source.feed())
    )
    first = next(offline.decode(watched, offline.Task(TARGETS, confidence=0.9)))
    assert first.window_s < 1
    assert fed[-1].times_s[-1] < first.onset_s + 0.14 + first.window_s + 0.05


def test_trials_without_their_eeg_are_left_out_with_a_note():
    source, notes = take(1), []
    lost = (source.times_s > 12.9) & (source.times_s < 17.5)
    broken = replace(source.keeping(~lost), markers=(Marker(-5.0, "a"), *source.markers))
    broken = replace(broken, markers=(*broken.markers, Marker(1e4, "b")))
    found = list(offline.decode(broken, offline.Task(TARGETS), notes.append))
    assert [t.onset_s for t in found] == [
        m.time_s for m in source.markers if not 12 < m.time_s < 17
    ]
    assert "left out 4" in notes[0]


def test_a_dead_amplifier_is_reported():
    source, notes = take(1), []
    dead = replace(source, samples=np.zeros_like(source.samples))
    list(offline.decode(dead, offline.Task(TARGETS), notes.append))
    assert "every channel was flat in 12 of 12" in notes[0]
    with pytest.raises(UserError, match="holds any signal"):
        offline.train([("dead", offline.collect(dead, TARGETS))], TARGETS, "dbn")


def test_flicker_beyond_the_band_is_refused():
    fast = TARGETS.model_copy(update={"targets": (Target(marker="a", frequency_hz=40),)})
    with pytest.raises(UserError, match="40 Hz"):
        decisions(take(1, rate_hz=64.0), fast)
