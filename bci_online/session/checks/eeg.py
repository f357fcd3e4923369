"""Checks of the amplifier, from a few seconds of its stream."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bci_online.errors import UserError
from bci_online.features.electrodes import canonical_labels, posterior
from bci_online.session.checks.reading import Reading, rounded_rate_hz
from bci_online.session.config.amplifier import AmplifierTable, column_of, scored_columns, to_add
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.session.protocol.photodiode import light_delay_s
from bci_online.session.rigs.live import live_reader
from bci_online.streams import reference
from bci_online.streams.channels import unit_text
from bci_online.streams.discovery import Found
from bci_online.streams.ring import RingBuffer
from bci_online.streams.signal import SignalInfo
from bci_online.streams.sync import ClockSync
from stimuli import Still
from stimuli.presenter import Presenter

_LONGEST_CHUNK_S = 3.2  # a trial's EEG must still be at hand when its last chunk comes
_FLASHES, _FLASH_S = 8, 0.35  # on and then off for this long each: far slower than flicker


def check(
    study: Study,
    stream: Found,
    reading: Reading,
    presenter: Presenter | None,
    state_model: Path | None,
) -> Iterator[Check]:
    """The lines about the amplifier in an SSVEP session."""
    table = study.amplifier
    yield from of_amplifier(table, stream, reading, presenter, _visual_labels(table, reading))
    if state_model:
        yield _state_model(study, reading.info, state_model)


def of_amplifier(
    table: AmplifierTable,
    stream: Found,
    reading: Reading,
    presenter: Presenter | None,
    labels: Check,
) -> Iterator[Check]:
    """The lines that every kind of session has, with its own on the ``labels``."""
    yield Check.of("Stream", str(stream))  # not its host or source id, which identify the rig
    yield labels
    if reading.info.reference or reading.lacks_reference:
        yield _reference(reading.info)
    yield _rate(reading)
    if reading.excerpt.chunk_s:
        yield _chunks(table, reading.excerpt.chunk_s)
    yield _clock(reading.excerpt.sync)
    if table.photodiode and presenter:
        yield _display_delay(table, stream, reading, presenter)
    yield _unit(reading)
    yield _electrodes(table, reading)
    yield _mains(table, reading)


def of_labels(reading: Reading, used: str, remedies: list[str]) -> Check:
    """The line on the channels, of which a session says how they are ``used``."""
    info, left_out = reading.info, reading.left_out
    unused = [
        f"{label} ({left_out[label]})" if label in left_out else label
        for label in info.labels
        if label not in reading.labels
    ]
    found = f"{len(info.eeg)} EEG channels; {used}"
    found += f"; not decoded: {', '.join(unused)}" if unused else ""
    if left_out:
        settle = "Some channels were left out because of their samples. To settle the choice, add "
        remedies = [settle + to_add(channels=reading.labels), *remedies]
    return Check.of("Labels", found, warn="\n".join(remedies) or None)


def _visual_labels(table: AmplifierTable, reading: Reading) -> Check:
    info, remedies = reading.info, []
    scored = [info.labels[column] for column in scored_columns(info, table)]
    if not (table.score_channels or posterior(scored)):
        unplaced = not all(canonical_labels(reading.labels))
        remedies.append(
            "No label is of a site over the visual cortex, where the response is strongest. "
            + (
                "Name those at the back of the head as score_channels, or put the electrodes' "
                "10-20 names into any channels line and this one " + to_add(labels=info.labels)
                if unplaced
                else "Add an electrode there if you can, or accept these "
                + to_add(score_channels=scored)
            )
        )
    return of_labels(reading, f"scoring on {', '.join(scored)}", remedies)


def _reference(info: SignalInfo) -> Check:
    if not info.reference:
        remedy = "Name the channels to subtract as amplifier.reference when a session begins."
        return Check.of("Reference", "the stream has none, and none is subtracted", warn=remedy)
    return Check.of("Reference", f"{reference.in_words(info)}, subtracted here")


def _rate(reading: Reading) -> Check:
    excerpt, stated_hz = reading.excerpt, reading.info.rate_hz
    found = f"{excerpt.rate_hz:.2f} Hz measured, {stated_hz:g} Hz stated; {excerpt.gaps} gaps"
    if excerpt.contradicts(stated_hz):
        rate_hz = rounded_rate_hz(excerpt)
        remedy = "Mend the link if it drops samples, or else add " + to_add(rate_hz=rate_hz)
        return Check.of("Rate", found, fail=remedy)
    remedy = "Trials with gaps are repeated. Move the receiver nearer."
    return Check.of("Rate", found, warn=remedy if excerpt.gaps else None)


def _chunks(table: AmplifierTable, chunk_s: float) -> Check:
    found = f"samples come every {chunk_s:.1f} s, so each decision can be that much later"
    remedy = "Have the sender use shorter chunks."
    if chunk_s > _LONGEST_CHUNK_S:
        return Check.of("Chunks", found, fail=f"{remedy} The limit is {_LONGEST_CHUNK_S:.0f} s.")
    if not table.delay_s:
        remedy += (
            " If it also holds samples back, its stamps are late and nothing here can show it. "
            "Only for one that keeps a second queued, like OpenBCI's brainflow_lsl.py, add "
            + to_add(delay_s=1)
        )
    return Check.of("Chunks", found, warn=remedy)


def _clock(sync: ClockSync) -> Check:
    age_s = sync.age_s
    if not sync.foreign:
        return Check.of("Clock", f"LSL time; samples are {1000 * age_s:.0f} ms old on arrival")
    base = "Unix time" if age_s < -1e9 else f"{-age_s:+.1f} s from LSL time"
    found = f"the timestamps are {base}, so samples are placed by when they arrive"
    return Check.of("Clock", found, warn="For the best timing, have the sender stamp in LSL time.")


def _display_delay(
    table: AmplifierTable, stream: Found, reading: Reading, presenter: Presenter
) -> Check:
    info, chunk_s = reading.info, reading.excerpt.chunk_s
    lag_s = 1.2 * chunk_s + table.delay_s + _FLASH_S
    ring = RingBuffer(len(info.labels), info.rate_hz, 2 * (_FLASHES * _FLASH_S + lag_s))
    flashes_s = []
    with live_reader(stream, table, info, chunk_s) as reader:

        def listen(seconds: float) -> None:
            until_s = time.monotonic() + seconds
            while time.monotonic() < until_s:
                if chunk := reader.take(0.01):
                    ring.append(chunk.samples, chunk.times_s)

        listen(lag_s)
        for lit in [True, False] * _FLASHES:
            presenter.show(Still(patch=lit))
            if (report := presenter.report(5.0)) and lit:
                flashes_s.append(report.time_s)
            listen(_FLASH_S)
        listen(lag_s)
    column = column_of(info, table.photodiode or "")
    delays_s = [delay_s for at_s in flashes_s if (delay_s := light_delay_s(ring, column, at_s))]
    if len(delays_s) < _FLASHES - 2:
        found = f"it saw {len(delays_s)} of {_FLASHES} flashes"
        remedy = "Fix it on the screen's bottom left corner, and check amplifier.photodiode."
        return Check.of("Photodiode", found, fail=remedy)
    delay_ms, jitter_ms = 1000 * np.median(delays_s), 1000 * np.std(delays_s)
    return Check.of("Photodiode", f"display delay {delay_ms:.1f} ms, jitter {jitter_ms:.1f} ms")


def _unit(reading: Reading) -> Check:
    scale, spread = reading.info.microvolts_per_unit, reading.spread
    if scale and not reading.unit_doubt:
        step = f", in steps of {scale:.4g} µV" if unit_text(scale)[0].isdigit() else ""
        return Check.of("Unit", f"the EEG's spread is {spread * scale:.1f} µV{step}")
    remedy = "Scores and decoding do not need it, but exports and state models do. "
    if reading.likely_unit:
        remedy += "This one gives the size of EEG. If the amplifier's manual agrees, add "
        remedy += to_add(unit=reading.likely_unit)
    else:
        example = 'the µV in one count, such as "0.1 uV"' if reading.is_counts else 'such as "uV"'
        remedy += f"Give amplifier.unit from the amplifier's manual: {example}."
    return Check.of(
        "Unit", f"{reading.unit_doubt}; the values' spread is {spread:.3g}", warn=remedy
    )


def _electrodes(table: AmplifierTable, reading: Reading) -> Check:
    info, judged = reading.info, reading.electrodes
    faults = [
        f"{name} {e.fault}" for name, e in zip(reading.labels, judged, strict=True) if e.fault
    ]
    if not faults:
        return Check.of("Electrodes", "none is flat, saturated or noisy")
    dead = [not judged[info.eeg.index(c)].works for c in scored_columns(info, table)]
    remedy = "Reseat them, check reference and ground, or leave them out of amplifier.channels."
    if reading.is_counts and np.mean([electrode.loud for electrode in judged]) > 0.5:
        remedy += ' If the values are raw counts, give their step as amplifier.unit, like "0.1 uV".'
    working = [name for name, e in zip(reading.labels, judged, strict=True) if e.works]
    if 0 < len(working) < len(judged):
        remedy += " To go on with those that work, add " + to_add(channels=working)
    failure = remedy if np.mean(dead) > 0.5 else None
    return Check.of("Electrodes", ", ".join(faults), fail=failure, warn=remedy)


def _mains(table: AmplifierTable, reading: Reading) -> Check:
    stated_hz, hum_hz = table.mains_hz, reading.hum_hz
    if hum_hz in (None, stated_hz):
        return Check.of("Mains", f"{stated_hz} Hz")
    found = f"the hum is at {hum_hz} Hz, but amplifier.mains_hz is {stated_hz}"
    return Check.of("Mains", found, fail="Set " + to_add(mains_hz=hum_hz))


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
