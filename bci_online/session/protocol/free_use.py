"""Free use: the participant selects at their own pace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bci_online.features.rates import itr_bits_per_min
from bci_online.session.config.study import Study
from bci_online.session.events import Entry, Part, Selection, Use
from bci_online.session.protocol import keyboard
from bci_online.session.protocol.experiment import Experiment
from bci_online.session.protocol.trial_decoder import HEADER_LENGTH
from stimuli import Trial

_SHORTEST_FLICKER_S = 4.0  # less than this before a rest is due is not worth starting


def use_freely(experiment: Experiment, use: Use) -> None:
    """Selections until the text is copied, enough are made, or the flicker limit is reached."""
    course, use = experiment.course, experiment.commit(use)
    study = experiment.study.arm(course.chosen_arm)
    goal = keyboard.text_of(use, use.copy_keys)
    tries_left = 3 * len(use.copy_keys) + 10 if use.copy_keys else math.inf
    keys: list[int] = []
    made, stretch_s, block = 0, None, course.next_block
    while made != use.max_selections and tries_left:
        cue = keyboard.next_cue(use, keys)
        if use.copy_keys and cue is None:
            break
        left_s = study.limits.max_stretch_s - (stretch_s or 0.0)
        if stretch_s is None or (stretch_s and left_s < _SHORTEST_FLICKER_S):
            experiment.rest()
            block, stretch_s = block + 1, 0.0
            continue
        experiment.check_signal()
        experiment.observer.status(f'Copying "{goal}"' if goal else "Free use")
        experiment.observer.outlook(None, None)
        experiment.offer(block=block)
        flicker_s = min(study.use.timeout_s, left_s)
        order = replace(
            order_of(study, use, keys, cue, flicker_s, block), stretch=experiment.stretch
        )
        text_after = partial(keyboard.text_after, use, keys)
        selection = experiment.commit(experiment.steps.selection(use, order, text_after))
        stretch_s += selection.shown.flicker_s
        tries_left -= not selection.shown.cut
        if selection.decision is not None:
            keys, made = keyboard.after(use, keys, selection.decision), made + 1
        if selection.shown.cut == "limit":
            break


def order_of(
    study: Study, use: Use, keys: Sequence[int], cue: int | None, flicker_s: float, block: int
) -> Trial:
    """One spell of flicker, under the text that ``keys`` have spelt."""
    header = keyboard.text_of(use, keys)[-HEADER_LENGTH:]
    scene, cue_s = keyboard.scene_of(study, use), study.use.pause_s / 2
    return Trial(
        scene,
        cue,
        cue_s,
        0,
        flicker_s,
        block,
        free=True,
        header=header,
        fixation=study.protocol.fixation,
    )


@dataclass(frozen=True)
class UseSummary:
    """How one spell of free use went, with every pause and rest counted.

    Accuracy and ITR need to know what was meant, so they are None outside copy mode.
    """

    speller: bool
    changes: list[str]
    text: str
    selections: int
    minutes: float
    characters_per_min: float | None
    accuracy: float | None
    itr_bits_per_min: float | None


def summarise_uses(events: Sequence[Entry]) -> list[UseSummary]:
    """A summary of each spell of free use in a log."""
    spells: list[tuple[Use, list[Selection]]] = []
    own: list[Selection] = []
    for event in events:
        if isinstance(event, Use):
            spells.append((event, own := []))
        elif isinstance(event, Part):
            own = []  # selections whose first entry is damaged belong to no earlier spell
        elif isinstance(event, Selection):
            own.append(event)
    return [_summary(use, selections) for use, selections in spells]


def _summary(use: Use, selections: list[Selection]) -> UseSummary:
    made = [selection for selection in selections if selection.decision is not None]
    seconds = selections[-1].shown.end_s - selections[0].shown.start_s if selections else 0.0
    text = selections[-1].text if selections else ""
    accuracy = itr = None
    if made and use.copy_keys:
        accuracy = sum(selection.decision == selection.cue for selection in made) / len(made)
        itr = itr_bits_per_min(accuracy, len(use.labels), seconds / len(made))
    rate = 60 * len(text) / seconds if use.speller and seconds else None
    return UseSummary(use.speller, use.changes, text, len(made), seconds / 60, rate, accuracy, itr)
