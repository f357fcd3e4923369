"""Self-paced use: real rest, a changed delay, and learning from selections."""

from dataclasses import replace

import numpy as np
import pytest

from bci_online.decoding.entropy_drop.delay import SHIFTS_S, Delay
from bci_online.decoding.model import Model
from bci_online.decoding.online import OnlineDecoder
from bci_online.decoding.online.cues import flicker_of
from bci_online.streams.signal import Chunk
from benchmarks.decoder import few_channels, resting
from tests.decoding.eeg import TARGETS, model, take

FLICKER = flicker_of(TARGETS)


def use(source, calibration=None, late_s=0.0, **options):
    """Wait for a command at each marker. Returns the decoder and the commands."""
    decoder, commands = OnlineDecoder(source.info, mains_hz=50, model=calibration), []
    chunks = (item for item in source.feed() if isinstance(item, Chunk))
    for marker in source.markers:
        paced = decoder.self_paced(marker.time_s - late_s, FLICKER, 1.7, **options)
        while not (command := paced.poll()):
            decoder.push(next(chunks))
        commands.append(command)
    for chunk in chunks:
        decoder.push(chunk)
    return decoder, commands


def wanted(source):
    return [TARGETS.markers.index(marker.text) for marker in source.markers]


def test_closing_the_eyes_is_no_command_but_a_response_in_the_alpha_band_is(data):
    found = [resting.sitting(number, resting.FOUR, calibrated=False) for number in (4, 10)]
    opened, closed, attempts = resting.totals(found)
    assert opened.false + closed.false <= 1  # these two have the most alpha
    assert len(attempts.right_after_s) >= 9


def test_three_channels_at_low_frequencies_beat_cca(data):
    people = few_channels.recordings("kolodziej", (0, 1, 2))
    ours, cca = (
        np.mean([few_channels.as_epochs(p, name) for p in people]) for name in ("dbn", "cca")
    )
    assert ours > cca + 0.03


@pytest.mark.parametrize("late_s", [0.02, -0.02])
def test_a_changed_delay_is_followed(late_s):
    source = take(1)
    decoder, commands = use(source, model(), late_s)
    assert decoder.shift_s == pytest.approx(late_s, abs=0.0045)
    assert [command.target for command in commands] == wanted(source)
    learnt = [trial.window.first for trial in decoder.model.trials if trial.inferred]
    assert learnt[-1] == round(0.14 * 250) - round(decoder.shift_s * 250)


def test_one_stray_trial_does_not_move_the_delay():
    stray = 60 - ((SHIFTS_S - 0.02) / 0.002) ** 2
    assert Delay().after(stray).shift_s == 0
    assert Delay().after(stray).after(stray).after(stray).shift_s == pytest.approx(0.02)


def test_what_is_learnt_from_selections_does_not_depend_on_chunks(tmp_path):
    decoder, commands = use(take(1))
    assert use(replace(take(1), chunk=7))[1] == commands
    decoder.save(tmp_path / "model.npz")
    trials = Model.load(tmp_path / "model.npz").trials
    assert [(trial.cued, trial.inferred) for trial in trials] == [
        (k, True) for k in wanted(take(1))
    ]


def test_nothing_is_learnt_from_one_target_over_and_over_or_without_adapt():
    source = take(1)
    same = replace(source, markers=tuple(m for m in source.markers if m.text == "a"))
    assert use(same)[0].model.trials == ()
    assert use(source, adapt=False)[0].model.trials == ()


def test_a_command_that_is_not_allowed_is_passed_over():
    source = take(1, rounds=1)
    commands = use(source, allows=lambda target, seconds: target != 0 and seconds > 1.15)[1]
    assert [command.target for command in commands] == [k or None for k in wanted(source)]
    assert all(command.window_s > 1.3 for command in commands)


def test_a_prior_makes_no_command_out_of_rest():
    commands = use(take(1, gain=0.0), prior=[0.998, 0.001, 0.001])[1]
    assert all(command.target is None for command in commands)
