"""Training examples: sessions with injected responses, passed through the same code as real EEG."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop.decoder import EntropyDrop
from bci_online.decoding.entropy_drop.delay import Delay
from bci_online.decoding.entropy_drop.features import DropFeatures
from bci_online.decoding.epochs import Epoch, Window
from bci_online.decoding.flicker import Flicker
from bci_online.decoding.from_mne import eeg_info
from bci_online.decoding.online.front_end import FrontEnd
from bci_online.streams.signal import Chunk
from tools.pretrain.recorded import closed_eyes, real_background
from tools.pretrain.synthetic import (
    Random,
    Responder,
    background_eeg,
    log_uniform,
    random_flicker,
)

_START_S = 0.14
_GAP_S = 0.4
_TESTS = 14
_WINDOWS = 4
_EARLY_TRIALS = 2  # these show what decoding with no history is like
_REST_SHARE = 0.33  # of the tests with the eyes open
_UNNOTICED_SHARE = 0.15
_REAL_SHARE = 0.75  # of the backgrounds, where recordings are given


@dataclass(frozen=True)
class _Planned:
    flicker: Flicker
    cued: int | None
    seconds: float
    gain: float
    tested: bool = False
    noticed: bool = True  # or else its response stays in the background, as in a long wait
    alpha: float = 0.0  # the share of its amplitude with the eyes closed


def session_examples(
    seed: tuple[int, ...], recordings: Path | None
) -> Iterator[tuple[DropFeatures, int | None]]:
    """One person's test windows with their cues, both with and without calibration.

    Without the folder of ``recordings``, the background is synthetic and the eyes never close.
    """
    rng = np.random.default_rng(seed)
    rate_hz = float(rng.choice([128, 200, 250, 250, 256, 256, 300]))
    channels = int(rng.choice([1, 1, 2, 3, 4, 4, 6, 7, 8, 8, 8, 8, 8, 9, 14]))
    mains_hz = float(rng.choice([50, 60])) if rng.random() < 0.85 else None
    plan = _plan(rng, eyes_close=recordings is not None and rng.random() < 0.65)
    lengths = [round((trial.seconds + _GAP_S) * rate_hz) for trial in plan]
    onsets = round(log_uniform(rng, 1, 40) * rate_hz) + np.cumsum([0, *lengths])
    if recordings and rng.random() < _REAL_SHARE:
        eeg = real_background(rng, recordings, onsets[-1], channels, rate_hz)
    else:
        eeg = background_eeg(rng, onsets[-1], channels, rate_hz)
    before = Responder.draw(rng, eeg, rate_hz)
    if recordings and any(trial.alpha for trial in plan):
        gate = np.repeat([0.0, *(trial.alpha for trial in plan)], [onsets[0], *lengths])
        gate = uniform_filter1d(
            np.roll(gate, round(rng.uniform(0, 0.7) * rate_hz)), int(rate_hz / 2)
        )
        eeg += gate[:, None] * closed_eyes(rng, recordings, eeg, rate_hz)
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
    delay, lingering_s, notes_rest = Delay(), rng.uniform(0.02, 0.4), rng.random() < 0.4
    for trial, onset, end in zip(plan, onsets.tolist(), onsets[1:].tolist(), strict=False):
        flicker, n = trial.flicker, round((_START_S + trial.seconds) * rate_hz)
        length = min(n + round(rate_hz), len(eeg) - onset)
        response = people[trial.tested].respond(
            rng, flicker, amplitudes[flicker, trial.tested], trial.cued, length
        )
        fading = np.exp(-np.maximum(np.arange(length) - n, 0) / rate_hz / lingering_s)
        eeg[onset : onset + length] += trial.gain * fading[:, None] * response
        front.push(Chunk(eeg[front.count : end], np.arange(front.count, end) / rate_hz))
        whole = front.window(onset, _START_S, trial.seconds)
        assert whole
        if not trial.tested:
            learnt.append(Epoch(whole, flicker, trial.cued))
        elif not decoder.trials:
            decoder.fit(learnt)
        by_shift: FloatArray | None = None
        for calibrated in (
            [False, True] if trial.tested else [False][: len(learnt) <= _EARLY_TRIALS]
        ):
            for window in _windows(rng, whole):
                background = front.background(
                    onset, window, decoder.background if calibrated else None
                )
                found = decoder.features(
                    window, background, flicker, calibrated=calibrated, delay=delay
                )
                if found:
                    by_shift = found.by_shift
                    yield found, trial.cued
        if by_shift is not None and trial.cued is not None:
            delay = delay.after(by_shift[trial.cued])
        if notes_rest if trial.cued is None else trial.noticed:
            front.note_flicker(onset, onset + n, flicker, None if trial.tested else trial.cued)


def _windows(rng: Random, whole: Window) -> list[Window]:
    """From the shortest to the longest. Half begin with the trial, as most do in use."""
    seconds = sorted(log_uniform(rng, 0.3, 1.3 * whole.seconds) for _ in range(_WINDOWS))
    lengths = [min(len(whole), round(one * whole.rate_hz)) for one in seconds]
    return [whole.part(int(rng.integers(len(whole) - n + 1) * rng.integers(2)), n) for n in lengths]


def _plan(rng: Random, *, eyes_close: bool) -> list[_Planned]:
    """Calibration on other interfaces, on the tested one or on both, and then the tests."""
    targets = int(rng.choice([2, 3, 3, 4, 4, 4, 4, 5, 6, 8, 12, 32, 40, 40]))
    locked = rng.random() < (0.5 if targets < 12 else 0.85)
    flicker = random_flicker(rng, targets, locked, 45)
    plan: list[_Planned] = []
    if rng.random() < 0.25:
        for _ in range(int(log_uniform(rng, 1, 6))):
            other, gain = random_flicker(rng, 4, locked, 30), rng.random() ** 1.5 * 1.4
            plan += [_Planned(other, cued % 4, 3.0, gain) for cued in range(rng.integers(2, 8))]
    if targets >= 12 and rng.random() < 0.6:  # four targets amid the speller's keys
        hz = np.mean(flicker.frequencies_hz) + rng.uniform(-2.5, -0.5) + np.arange(4)
        four = replace(flicker, frequencies_hz=tuple(hz), phases_deg=(0, 90, 180, 270))
        gain = log_uniform(rng, 0.9, 1.8)
        plan += [_Planned(four, cued % 4, 3.0, gain) for cued in range(rng.integers(6, 24))]
    if not plan or rng.random() < 0.5:
        seconds = log_uniform(rng, 1, 4) if targets < 20 else 1.1
        gain = rng.random() * 1.5 if rng.random() < 0.15 else 1.0
        count = int(log_uniform(rng, 3, max(110 / seconds, 3 * targets)))
        order = np.resize(rng.permutation(targets), count).tolist()
        plan += [_Planned(flicker, cued, seconds, gain) for cued in order]
    plan.insert(int(rng.integers(_EARLY_TRIALS)), _Planned(flicker, None, 3.0, 1.0))
    gain, longest_s = rng.lognormal(0, 0.2), float(rng.choice([1.2, 2, 3, 4.2, 4.2]))
    closed, cued, noticed = False, None, True
    for _ in range(_TESTS):
        closed ^= eyes_close and rng.random() < (0.35 if closed else 0.2)
        resting = rng.random() < (0.8 if closed else _REST_SHARE)
        if noticed or cued is None or rng.random() < 0.4:
            cued = None if resting else int(rng.integers(targets))
        noticed, alpha = rng.random() > _UNNOTICED_SHARE, closed * (1 if cued is None else 0.4)
        plan.append(_Planned(flicker, cued, longest_s, gain, True, noticed, alpha))
    return plan
