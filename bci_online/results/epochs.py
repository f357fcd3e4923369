"""The recorded EEG around a session's trials."""

import contextlib
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features import response
from bci_online.results.export.marks import events_of
from bci_online.session.config.amplifier import scored_columns
from bci_online.session.events import Trial
from bci_online.session.log.folder import Session
from bci_online.session.rigs.recorded import MissingEEG, part_chunks
from bci_online.streams.ring import RingBuffer

MULTIPLES = np.arange(10, 71) / 20  # of the cued frequency, so that people's harmonics line up
_WINDOW_S, _HOP_S = 0.5, 0.1
_SLACK_S = 20.0  # of EEG that may be read beyond an epoch before it is cut


def epochs(
    session: Session, trials: Sequence[Trial], start_s: float, stop_s: float
) -> Iterator[tuple[Trial, FloatArray]]:
    """Each trial with its (samples, all channels) about the onset, unless some of that is lost."""
    wanted = {id(trial) for trial in trials if trial.shown.onset_s is not None}
    for part in session.parts:
        info = part.signal
        waiting = deque(
            e for e in events_of(session, part) if isinstance(e, Trial) and id(e) in wanted
        )
        ring = RingBuffer(len(info.labels), info.rate_hz, stop_s - start_s + _SLACK_S)
        before, length = round(start_s * info.rate_hz), round((stop_s - start_s) * info.rate_hz)
        with (
            contextlib.suppress(MissingEEG),
            contextlib.closing(part_chunks(session.folder, part)) as chunks,
        ):
            while waiting:
                trial = waiting[0]
                onset = ring.index_at((trial.shown.onset_s or 0) + (trial.display_delay_s or 0))
                if onset is not None and (stop := onset + before + length) <= ring.count:
                    waiting.popleft()
                    with contextlib.suppress(LookupError):
                        if not ring.has_gap(stop - length, stop):
                            yield trial, ring.read(stop - length, stop)
                elif (chunk := next(chunks, None)) and chunk.samples.shape[1] == len(info.labels):
                    ring.append(chunk.samples, chunk.times_s)
                else:
                    break


def time_frequency(
    session: Session, trials: dict[str, list[Trial]]
) -> tuple[FloatArray, dict[str, FloatArray]]:
    """Times in s from the onset, and each group's mean power (MULTIPLES, times) on the scored
    channels. A group with no recorded EEG is left out."""
    study, info = session.study, session.parts[0].signal
    protocol, scored = study.protocol, scored_columns(info, study.amplifier)
    start_s = -min(1.0, protocol.cue_s + protocol.baseline_s)
    starts_s = np.arange(start_s, protocol.flicker_s - _WINDOW_S + 1e-6, _HOP_S)
    length, starts = round(_WINDOW_S * info.rate_hz), np.round((starts_s - start_s) * info.rate_hz)
    names = {id(trial): name for name, own in trials.items() for trial in own}
    powers: dict[str, list[FloatArray]] = {name: [] for name in trials}
    everything = [trial for own in trials.values() for trial in own]
    for trial, samples in epochs(session, everything, start_s, protocol.flicker_s + 0.05):
        hz = MULTIPLES * trial.cue_hz
        probes = response.probes(tuple(hz), length, info.rate_hz, study.amplifier.mains_hz)
        windows = samples[:, scored][starts.astype(int)[:, None] + np.arange(length)]
        power = ((probes @ windows) ** 2).reshape(len(starts), 2, len(hz), -1).sum(axis=1)
        power[:, hz >= info.rate_hz / 2] = np.nan
        powers[names[id(trial)]].append(response.finite_mean(power, axis=2).T)
    means = {
        name: response.finite_mean(np.array(own), axis=0) for name, own in powers.items() if own
    }
    return starts_s + _WINDOW_S / 2, means


def in_decibels(times_s: FloatArray, power: FloatArray) -> tuple[FloatArray, FloatArray]:
    """From that, the flicker's spectrum against its median, and the map against the time before."""
    before, during = times_s <= 1e-6 - _WINDOW_S / 2, times_s >= response.SETTLE_S + _WINDOW_S / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        spectrum = power[:, during].mean(axis=1)
        change = power / power[:, before].mean(axis=1, keepdims=True)
        middle = np.median(spectrum[np.isfinite(spectrum)]) if np.isfinite(spectrum).any() else 1
        return 10 * np.log10(spectrum / middle), 10 * np.log10(change)
