"""Training examples: synthetic sessions, passed through the same code as real EEG."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bci_online.decoding.entropy_drop.decoder import EntropyDrop
from bci_online.decoding.entropy_drop.features import DropFeatures
from bci_online.decoding.epochs import Epoch
from bci_online.decoding.flicker import Flicker
from bci_online.decoding.from_mne import eeg_info
from bci_online.decoding.online.front_end import FrontEnd
from bci_online.streams.signal import Chunk
from tools.pretrain.synthetic import (
    Random,
    Responder,
    background_eeg,
    log_uniform,
    random_flicker,
)

_START_S = 0.14
_GAP_S = 0.6
_TESTS = 24
_WINDOWS = 3
_EARLY_TRIALS = 4  # these show what decoding with no history is like
_REST_SHARE = 0.35


@dataclass(frozen=True)
class _Planned:
    flicker: Flicker
    cued: int | None
    seconds: float
    gain: float
    tested: bool = False


def session_examples(seed: tuple[int, ...]) -> Iterator[tuple[DropFeatures, int | None]]:
    """One person's test windows with their cues, both with and without calibration."""
    rng = np.random.default_rng(seed)
    rate_hz = float(rng.choice([128, 200, 250, 250, 256, 256, 300]))
    channels = int(rng.choice([1, 2, 3, 4, 5, 6, 8, 8, 8, 8, 9, 12, 16]))
    mains_hz = float(rng.choice([50, 60]))
    plan = _plan(rng)
    lengths = [round((trial.seconds + _GAP_S) * rate_hz) for trial in plan]
    onsets = round(log_uniform(rng, 1, 30) * rate_hz) + np.cumsum([0, *lengths])
    eeg = background_eeg(rng, onsets[-1], channels, rate_hz)
    before = Responder.draw(rng, eeg, rate_hz)
    people, quirks = (before, before.later(rng)), int(rng.integers(2**31))
    amplitudes = {
        (flicker, tested): people[tested].amplitudes(
            quirks + round(1e3 * flicker.frequencies_hz[0]), flicker
        )
        for flicker, tested in {(trial.flicker, trial.tested) for trial in plan}
    }

    info = eeg_info(("",) * channels, rate_hz)
    front, decoder = FrontEnd(info, info.eeg, mains_hz), EntropyDrop(mains_hz)
    learnt: list[Epoch] = []
    for trial, onset, end in zip(plan, onsets.tolist(), onsets[1:].tolist(), strict=False):
        flicker, n = trial.flicker, round((_START_S + trial.seconds) * rate_hz)
        response = people[trial.tested].respond(
            rng, flicker, amplitudes[flicker, trial.tested], trial.cued, n
        )
        eeg[onset : onset + n] += trial.gain * response
        front.push(Chunk(eeg[front.count : end], np.arange(front.count, end) / rate_hz))
        whole = front.window(onset, _START_S, trial.seconds)
        assert whole
        if not trial.tested:
            learnt.append(Epoch(whole, flicker, trial.cued))
        elif not decoder.trials:
            decoder.fit(learnt)
        early = [False] * _WINDOWS * (len(learnt) <= _EARLY_TRIALS)
        for calibrated in [True, False] * _WINDOWS if trial.tested else early:
            length = min(len(whole), round(log_uniform(rng, 0.22, 1.3 * trial.seconds) * rate_hz))
            window = whole.part(int(rng.integers(len(whole) - length + 1)), length)
            background = front.background(onset, window, decoder.background if calibrated else None)
            if found := decoder.features(window, background, flicker, calibrated=calibrated):
                yield found, trial.cued
        front.note_flicker(onset, onset + n, flicker, None if trial.tested else trial.cued)


def _plan(rng: Random) -> list[_Planned]:
    """Calibration on other interfaces, on the tested one or on both, and then the tests."""
    targets = int(rng.choice([2, 3, 3, 4, 4, 4, 6, 8, 12, 20, 32, 40]))
    locked = rng.random() < 0.6
    flicker = random_flicker(rng, targets, locked, 45)
    plan: list[_Planned] = []
    if rng.random() < 0.4:
        for _ in range(int(log_uniform(rng, 1, 7))):
            other, gain = random_flicker(rng, 4, locked, 30), rng.random() ** 1.5 * 1.4
            plan += [_Planned(other, cued % 4, 3.0, gain) for cued in range(rng.integers(2, 8))]
    if not plan or rng.random() < 0.5:
        seconds = log_uniform(rng, 1, 4) if targets < 20 else 1.1
        gain = rng.random() * 1.5 if rng.random() < 0.15 else 1.0
        count = int(log_uniform(rng, 1 if plan else targets, max(130 / seconds, 2 * targets)))
        plan += [_Planned(flicker, cued % targets, seconds, gain) for cued in range(count)]
    plan.insert(int(rng.integers(_EARLY_TRIALS)), _Planned(flicker, None, 3.0, 1.0))
    gain, longest_s = rng.lognormal(0, 0.2), float(rng.choice([1.2, 2, 3, 4.5]))
    for _ in range(_TESTS):
        cued = None if rng.random() < _REST_SHARE else int(rng.integers(targets))
        plan.append(_Planned(flicker, cued, longest_s, gain, tested=True))
    return plan
