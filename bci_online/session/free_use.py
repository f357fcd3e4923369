"""Free use: the participant selects at their own pace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bci_online.features.rates import itr_bits_per_min
from bci_online.session import keyboard
from bci_online.session.bench import Bench
from bci_online.session.events import Entry, Rest, Selection, Use
from bci_online.session.watch import HEADER_LENGTH, Watch, flicker_of
from stimuli import Trial

_SHORTEST_FLICKER_S = 4.0  # less than this before a rest is due is not worth starting


def use_freely(bench: Bench, use: Use) -> None:
    """Selections until the text is copied, enough are made, or the flicker limit is reached."""
    recorded = bench.journal.upcoming is not None
    use = bench.commit(use)
    study, scene = bench.study, keyboard.scene_of(bench.study, use)
    flicker = flicker_of(scene, bench.display.refresh_hz)
    goal = keyboard.text_of(use, use.copy_keys)
    tries_left = 3 * len(use.copy_keys) + 10 if use.copy_keys else math.inf
    keys: list[int] = []
    made, stretch_s = 0, None

    def text_after(key: int | None) -> str:
        return keyboard.text_of(use, keys if key is None else keyboard.after(use, keys, key))

    while not recorded or isinstance(bench.journal.upcoming, Rest | Selection):
        cue = keyboard.next_cue(use, keys)
        if made == use.max_selections or not tries_left or (use.copy_keys and cue is None):
            break
        left_s = study.limits.max_stretch_s - (stretch_s or 0.0)
        if stretch_s is None or (stretch_s and left_s < _SHORTEST_FLICKER_S):
            bench.rest()
            bench.block, stretch_s = bench.block + 1, 0.0
            continue
        bench.observer.status(f'Copying "{goal}"' if goal else "Free use")
        flicker_s = min(study.use.timeout_s, left_s)
        header = text_after(None)[-HEADER_LENGTH:]
        cue_s = study.use.pause_s / 2
        order = Trial(scene, cue, cue_s, 0, flicker_s, bench.block, free=True, header=header)
        watch = Watch(order, flicker, bench.analysis, study.decoder, bench.observer, text_after)
        shown = bench.rig.trial(order, watch, study.use.pause_s - cue_s)
        target = watch.target
        label = None if target is None else use.labels[target]
        selection = bench.commit(
            Selection(label=label, text=text_after(target), **watch.answer(shown))
        )
        stretch_s += shown.flicker_s
        tries_left -= not shown.cut
        if selection.decision is not None:
            keys, made = keyboard.after(use, keys, selection.decision), made + 1
        if shown.cut == "limit":
            break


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
    for event in events:
        if isinstance(event, Use):
            spells.append((event, []))
        elif isinstance(event, Selection):
            spells[-1][1].append(event)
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
