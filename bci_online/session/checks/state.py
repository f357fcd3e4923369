"""The check list of a state experiment: the rig's, and its media, order and length."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from bci_online.features.electrodes import canonical_labels
from bci_online.session.checks import CheckedRig, Needs, checked, eeg, plan, screen
from bci_online.session.checks.reading import Reading
from bci_online.session.config.amplifier import AmplifierTable, to_add
from bci_online.session.events import Check
from bci_online.session.rigs.live import open_window
from bci_online.session.state.entries import Item
from bci_online.session.state.hazards import hazards_of
from bci_online.session.state.order import drift
from bci_online.session.state.protocol import longest_s
from bci_online.session.state.study_file import StateStudyFile
from bci_online.states.labels import MAX_CLASSES, SHORTEST_S
from bci_online.states.windows import LOWEST_RATE_HZ
from bci_online.streams.discovery import Found
from bci_online.streams.signal import SignalInfo
from stimuli import Display, Limits, StimulusError
from stimuli.media.flashes import Grid
from stimuli.presenter import Measured, Presenter

Notify = Callable[[str], None]
_MOST_DRIFT = 0.15  # of the session; assumed
_LISTED = 4  # stretches of flashes in a clip


def checked_state_rig(
    file: StateStudyFile,
    trials: Sequence[Item],
    notify: Notify,
    *,
    screened: bool = False,
    wait_s: float | None = None,
    began: SignalInfo | None = None,
) -> contextlib.AbstractContextManager[CheckedRig]:
    """Check the rig for these ``trials``, in a new session or in one that ``began`` earlier."""
    study = file.study
    sound = file.audible or any(table.tone for table in study.stimuli)
    needs = Needs(
        window=partial(
            open_window,
            study,
            Limits(),
            screened=screened,
            sound=sound,
            sound_device=study.media.sound_device,
        ),
        of_screen=lambda measured: _of_screen(file, measured, notify),
        of_eeg=partial(_of_eeg, study.amplifier),
        of_plan=lambda info: _of_plan(file, trials, info),
        adjusted=lambda reading: replace(reading, info=scored_everywhere(reading.info)),
        decides=False,
    )
    return checked(study, needs, notify, wait_s=wait_s, began=began)


def scored_everywhere(info: SignalInfo) -> SignalInfo:
    """A state can show anywhere on the scalp, so the signal is judged by every electrode."""
    return replace(info, scored=tuple(info.eeg))


def flashes(file: StateStudyFile, display: Display, notify: Notify) -> Iterator[Check]:
    """A line for each file that flashes or cannot be decoded, and one for the other clips."""
    grid, clean = Grid.of(display, file.study.media.size), 0
    for clip in (own for own in file.materials if own.media and own.media.kind != "picture"):
        try:
            found = hazards_of(clip, grid, file.data_folder, notify)
        except StimulusError as error:
            yield Check(name="Media", result="fail", found=str(error))
            continue
        if not found:
            clean += clip in file.clips
            continue
        when = ", ".join(map(str, found[:_LISTED])) + ", …" * (len(found) > _LISTED)
        remedy = (
            "Leave those stretches out with start_s and seconds, edit the clip, or use another. "
            "To show it all the same, give it allow_flashes = true."
        )
        yield Check.of(
            "Flashes",
            f"{clip.name} has flashes that can provoke a seizure, at {when}",
            fail=None if clip.table.allow_flashes else remedy,
            warn="The study allows them. Warn the participant, and stay with them.",
        )
    if clean:
        yield Check.of("Flashes", f"none that is hazardous in {clean} clip{'s' * (clean > 1)}")


def of_training(trials: Sequence[Item]) -> Iterator[Check]:
    """Warnings of what would be recorded well, but which ``state train`` could not learn from."""
    if short := sum(item.seconds <= SHORTEST_S for item in trials):
        found = f"{short} of the trials last {SHORTEST_S:g} s or less, and may be left out"
        yield Check.of("Training", found, warn="Make them longer, if you want a model.")
    if (count := len({item.label for item in trials})) > MAX_CLASSES:
        found = f"there are {count} labels, and a model takes {MAX_CLASSES}"
        yield Check.of("Training", found, warn="Use fewer, or train on a rating.")


def _of_screen(file: StateStudyFile, measured: Measured, notify: Notify) -> Iterator[Check]:
    study = file.study
    yield from screen.of_display(study.display, measured)
    texts = [*dict(study.text).values()]
    texts += [text for own in study.stimuli for text in (own.hint or "", own.text)]
    texts += [f"{own.question}\n{own.low_text}\n{own.high_text}" for own in study.ratings]
    yield screen.of_text(texts)
    if measured.sound:
        yield Check.of("Sound", measured.sound)
    elif measured.no_sound:
        yield Check.of(
            "Sound",
            measured.no_sound,
            fail="The study's media have sound." if file.audible else None,
            warn="There will be no tone, so tell the participant when to open their eyes.",
        )
    yield from flashes(file, measured.display, notify)


def _of_eeg(
    table: AmplifierTable, stream: Found, reading: Reading, presenter: Presenter | None
) -> Iterator[Check]:
    info, remedies = reading.info, []
    if not all(canonical_labels(reading.labels)):
        remedies.append(
            "Asymmetries, scalp maps and models from other caps need the electrodes' 10-20 names. "
            "Put them into any channels line and this one " + to_add(labels=info.labels)
        )
    labels = eeg.of_labels(reading, ", ".join(reading.labels), remedies)
    yield from eeg.of_amplifier(table, stream, reading, presenter, labels)
    if info.rate_hz < LOWEST_RATE_HZ:
        remedy = f"Set the amplifier to {LOWEST_RATE_HZ} Hz or more."
        yield Check.of("Bands", f"{info.rate_hz:g} Hz is too slow for the gamma band", fail=remedy)


def _of_plan(
    file: StateStudyFile, trials: Sequence[Item], info: SignalInfo | None
) -> Iterator[Check]:
    study, counts = file.study, Counter(item.label for item in trials)
    most_s = study.protocol.instructions_s + longest_s(study, [item.seconds for item in trials])
    least_s = most_s - len(trials) * len(study.ratings) * study.protocol.answer_s
    span = " to ".join(dict.fromkeys(f"{s / 60:.1f}" for s in (least_s, most_s)))
    each = ", ".join(f"{counts[label]} {label}" for label in study.labels)
    yield Check.of("Duration", f"{span} min, with {len(trials)} trials: {each}")
    if len(counts) > 1:
        off = drift(trials)
        found = f"each label's mean time is within {off:.0%} of the session from its middle"
        remedy = (
            "A model could tell the labels by the time alone, as electrodes dry and people tire. "
            'Give every label several trials, and use protocol.order = "balanced".'
        )
        confounded = off > _MOST_DRIFT or min(counts.values()) < 2
        yield Check.of("Order", found, warn=remedy if confounded else None)
    yield from of_training(trials)
    if info:
        yield plan.of_disk(most_s, file.data_folder, info)
