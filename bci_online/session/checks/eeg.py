"""Checks of the amplifier, from a few seconds of its stream."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.features.electrodes import posterior
from bci_online.features.missing import bridged
from bci_online.features.response import power_at
from bci_online.session.config.amplifier import column_of, scored_columns
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.session.protocol.photodiode import light_delay_s
from bci_online.streams import quality
from bci_online.streams.clock import find_breaks, sample_times
from bci_online.streams.inlet import Inlet
from bci_online.streams.reader import Reader
from bci_online.streams.ring import RingBuffer
from bci_online.streams.signal import SignalInfo
from stimuli import Still
from stimuli.presenter import Presenter

_START_S, _LISTEN_S = 5.0, 3.0
_RATE_TOLERANCE = 0.01  # which moves a 15 Hz response by 0.15 Hz
_FLASHES, _FLASH_S = 8, 0.35  # on and then off for this long each: far slower than flicker
_PLAUSIBLE_UV = (0.3, 1000.0)


def check(
    study: Study,
    inlet: Inlet,
    info: SignalInfo,
    presenter: Presenter | None,
    state_model: Path | None,
) -> Iterator[Check]:
    """The lines about the amplifier. ``UserError`` is raised if it sends nothing."""
    stream = inlet.stream
    yield Check.of("Stream", str(stream))  # not its host or source id, which identify the rig
    yield _labels(study, info)
    ring = RingBuffer(len(info.labels), info.rate_hz, 2 * _FLASHES * _FLASH_S + 2)
    with Reader(inlet, live=True) as reader:
        _await_start(reader, inlet)
        _listen(reader, ring, 0.3)  # the first samples may come in a heap
        first, listened_s = ring.count, _listen(reader, ring, _LISTEN_S)
        if (count := ring.count - first) < 100:
            raise UserError(
                f"{stream} sent {count} samples in {_LISTEN_S:g} s. Start its streaming."
            )
        start = max(first, ring.count - round(2 * _LISTEN_S * info.rate_hz))
        samples, stamps_s = ring.read(start, ring.count), ring.stamps(start, ring.count)
        yield _rate(info, stamps_s, count / listened_s)
        yield _clock(reader)
        if study.amplifier.photodiode and presenter:
            yield _display_delay(
                presenter, reader, ring, column_of(info, study.amplifier.photodiode)
            )
    judged = quality.electrodes(
        samples[:, info.eeg], info.rate_hz, study.amplifier.mains_hz, info.microvolts_per_unit
    )
    yield _unit(info, judged)
    yield _electrodes(study, info, judged)
    yield _mains(study, samples[:, info.eeg], info.rate_hz)
    if state_model:
        yield _state_model(study, info, state_model)


def _await_start(reader: Reader, inlet: Inlet) -> None:
    """Some senders start a while after a reader connects. That wait says nothing of their rate."""
    while not reader.take(0.1):
        if reader.silent_s > _START_S:
            raise UserError(f"{inlet.stream} sent nothing in {_START_S:g} s. Start its streaming.")


def _listen(reader: Reader, ring: RingBuffer, seconds: float) -> float:
    start_s = time.monotonic()
    while (chunk := reader.take()) or time.monotonic() < start_s + seconds:
        if chunk:
            ring.append(chunk.samples, chunk.times_s)
        else:
            time.sleep(0.01)
    return time.monotonic() - start_s


def _labels(study: Study, info: SignalInfo) -> Check:
    scored = [info.labels[column] for column in scored_columns(info, study.amplifier)]
    unused = [label for label, kind in zip(info.labels, info.kinds, strict=True) if kind != "eeg"]
    found = f"{len(info.eeg)} EEG channels; scoring on {', '.join(scored)}"
    found += f"; not decoded: {', '.join(unused)}" if unused else ""
    placed = study.amplifier.score_channels or posterior(scored)
    remedy = (
        "No label is of a site over the visual cortex. Give amplifier.labels or score_channels."
    )
    return Check.of("Labels", found, warn=None if placed else remedy)


def _rate(info: SignalInfo, stamps_s: FloatArray, arriving_hz: float) -> Check:
    step_s = float(np.median(np.diff(sample_times(stamps_s, arriving_hz))))
    # Stamps can be made up from the stated rate, so the count of arrivals must agree roughly.
    stamped_hz = 1 / step_s if step_s > 0 else 0.0
    true_hz = stamped_hz if abs(stamped_hz / arriving_hz - 1) < 0.2 else arriving_hz
    gaps = len(find_breaks(stamps_s, true_hz))
    found = f"{true_hz:.2f} Hz measured, {info.rate_hz:g} Hz stated; {gaps} gaps"
    if abs(true_hz / info.rate_hz - 1) > _RATE_TOLERANCE:
        remedy = "Give the true rate as amplifier.rate_hz, or mend the link if it drops samples."
        return Check.of("Rate", found, fail=remedy)
    remedy = "Trials with gaps are repeated. Move the receiver nearer."
    return Check.of("Rate", found, warn=remedy if gaps else None)


def _clock(reader: Reader) -> Check:
    age_s = reader.sync.age_s
    if not reader.sync.foreign:
        return Check.of("Clock", f"LSL time; samples are {1000 * age_s:.0f} ms old on arrival")
    base = "Unix time" if age_s < -1e9 else f"{-age_s:+.1f} s from LSL time"
    found = f"the timestamps are {base}, so samples are placed by when they arrive"
    return Check.of("Clock", found, warn="For the best timing, have the sender stamp in LSL time.")


def _display_delay(presenter: Presenter, reader: Reader, ring: RingBuffer, column: int) -> Check:
    delays_s = []
    for lit in [True, False] * _FLASHES:
        presenter.show(Still(patch=lit))
        report = presenter.report(5.0)
        _listen(reader, ring, _FLASH_S)
        if lit and report and (delay_s := light_delay_s(ring, column, report.time_s)):
            delays_s.append(delay_s)
    if len(delays_s) < _FLASHES - 2:
        found = f"it saw {len(delays_s)} of {_FLASHES} flashes"
        remedy = "Fix it on the screen's bottom left corner, and check amplifier.photodiode."
        return Check.of("Photodiode", found, fail=remedy)
    delay_ms, jitter_ms = 1000 * np.median(delays_s), 1000 * np.std(delays_s)
    return Check.of("Photodiode", f"display delay {delay_ms:.1f} ms, jitter {jitter_ms:.1f} ms")


def _unit(info: SignalInfo, judged: list[quality.Electrode]) -> Check:
    spread = float(np.median([electrode.spread for electrode in judged]))
    remedy = (
        "Scores and decoding do not need it, but exports and state models do: give amplifier.unit."
    )
    if info.microvolts_per_unit is None:
        return Check.of("Unit", f"none is stated; the EEG's spread is {spread:.3g}", warn=remedy)
    spread_uv = spread * info.microvolts_per_unit
    if _PLAUSIBLE_UV[0] < spread_uv < _PLAUSIBLE_UV[1]:
        return Check.of("Unit", f"the EEG's spread is {spread_uv:.1f} µV")
    return Check.of("Unit", f"a spread of {spread_uv:.3g} µV is implausible for EEG", warn=remedy)


def _electrodes(study: Study, info: SignalInfo, judged: list[quality.Electrode]) -> Check:
    faults = {column: e.fault for column, e in zip(info.eeg, judged, strict=True) if e.fault}
    if not faults:
        return Check.of("Electrodes", "none is flat, saturated or noisy")
    found = ", ".join(f"{info.labels[column]} {fault}" for column, fault in faults.items())
    dead = [not judged[info.eeg.index(c)].works for c in scored_columns(info, study.amplifier)]
    remedy = "Reseat them, check reference and ground, or leave them out of amplifier.channels."
    return Check.of("Electrodes", found, fail=remedy if np.mean(dead) > 0.5 else None, warn=remedy)


def _mains(study: Study, eeg: FloatArray, rate_hz: float) -> Check:
    stated_hz = study.amplifier.mains_hz
    other_hz = 110 - stated_hz
    if rate_hz > 130:
        power = power_at(np.nan_to_num(bridged(eeg)), rate_hz, [stated_hz, other_hz, 55], None)
        stated, other, between = np.median(power, axis=1)
        if other > 10 * max(stated, between):
            found = f"the hum is at {other_hz} Hz, but amplifier.mains_hz is {stated_hz}"
            return Check.of("Mains", found, fail=f"Set mains_hz = {other_hz}.")
    return Check.of("Mains", f"{stated_hz} Hz")


def _state_model(study: Study, info: SignalInfo, path: Path) -> Check:
    from bci_online.states.model import load_model
    from bci_online.states.rest import RestState

    try:
        RestState(info, model=path, mains_hz=study.amplifier.mains_hz)
        labels = load_model(path).classes
    except UserError as error:
        return Check(name="State model", result="fail", found=str(error))
    unknown = study.state.longer_rest_on not in (None, *labels)
    remedy = "Give one of these as state.longer_rest_on." if unknown else None
    return Check.of("State model", f"its labels are {', '.join(labels)}", fail=remedy)
