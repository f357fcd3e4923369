"""Each marker as a number from 1 to 255, for trigger ports and recorders that take no text."""

from collections.abc import Mapping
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


def code_of(marker: Mapping[str, Any]) -> int:
    """The code of a marker that a presenter sends."""
    event, target = marker["event"], marker.get("cue")
    if event == "still" and marker["chosen"] is not None:
        event, target = "chosen", marker["chosen"]
    if event in _PER_TARGET:
        return (
            _OTHERS[f"uncued {event}"][0] if target is None else _PER_TARGET[event][0] + target + 1
        )
    return _OTHERS["cut" if marker.get("cut") else marker.get("key", event)][0]


def code_table() -> dict[int, str]:
    """What every code means, in rising order."""
    targets = range(1, MAX_TARGETS + 1)
    each = ((first + n, text.format(n)) for first, text in _PER_TARGET.values() for n in targets)
    return dict(sorted([*each, *_OTHERS.values()]))
