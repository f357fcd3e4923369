"""Each marker as a number from 1 to 255, for trigger ports and recorders that take no text."""

from collections.abc import Mapping, Sequence
from typing import Any

from stimuli.interface import MAX_TARGETS

_PER_TARGET = {  # the code is this plus the target, counted from 1
    "flicker": (0, "The flicker begins, with target {} cued"),
    "cue": (50, "Target {} is marked as the one to look at"),
    "chosen": (100, "Target {} is shown as the decoder's choice"),
}
_OTHERS = {
    "uncued flicker": (41, "The flicker begins with no cue, in free use"),
    "uncued cue": (91, "Still targets appear with no cue, in free use"),
    "baseline": (150, "The still baseline begins"),
    "end": (151, "The flicker ends"),
    "cut": (152, "The trial ends early"),
    "still": (160, "A rest, a pause or a message is shown"),
    "space": (170, "The participant presses the ready key"),
    **{str(n): (170 + n, f"The participant rates comfort as {n}") for n in range(1, 8)},
    "escape": (255, "The participant presses Escape"),
}
_OF_STATES = {  # in a session of clips or tasks, where labels take the targets' codes
    "end": (_OTHERS["end"][0], "The stimulus ends"),
    "cut": (_OTHERS["cut"][0], "The stimulus ends early"),
    "still": (_OTHERS["still"][0], "A rest, a question, a pause or a message is shown"),
    "space": (_OTHERS["space"][0], "The participant presses the space bar"),
    **{str(n % 10): (170 + n, f"The participant presses {n % 10}") for n in range(1, 11)},
    "escape": _OTHERS["escape"],
}
_PER_LABEL = {
    "stimulus": (0, "A stimulus begins, with the label {}"),
    "hint": (50, "The hint is shown before a stimulus with the label {}"),
}
MAX_LABELS = MAX_TARGETS


def code_of(marker: Mapping[str, Any]) -> int:
    """The code of a marker that a presenter sends."""
    event, target = marker["event"], marker.get("cue")
    if event in _PER_LABEL:
        return int(_PER_LABEL[event][0] + marker["code"])
    if event == "still" and marker["chosen"] is not None:
        event, target = "chosen", marker["chosen"]
    if event in _PER_TARGET:
        return (
            _OTHERS[f"uncued {event}"][0] if target is None else _PER_TARGET[event][0] + target + 1
        )
    name = "cut" if marker.get("cut") else marker.get("key", event.removeprefix("stimulus_"))
    return (_OTHERS.get(name) or _OF_STATES[name])[0]


def code_table() -> dict[int, str]:
    """What every code means, in rising order."""
    targets = range(1, MAX_TARGETS + 1)
    each = ((first + n, text.format(n)) for first, text in _PER_TARGET.values() for n in targets)
    return dict(sorted([*each, *_OTHERS.values()]))


def state_code_table(labels: Sequence[str]) -> dict[int, str]:
    """The same for a session of clips or tasks with these labels."""
    numbered = list(enumerate(labels, 1))
    each = ((first + n, text.format(s)) for first, text in _PER_LABEL.values() for n, s in numbered)
    return dict(sorted([*each, *_OF_STATES.values()]))
