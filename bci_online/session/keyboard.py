"""What free use shows and spells: the study's targets, or a speller fitted to the screen."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from bci_online.errors import UserError
from bci_online.session.events import Point, Use
from bci_online.session.study import Study
from stimuli import Display, Scene

SPACE, BACKSPACE = "_", "⌫"
MAX_COPY = 500
_SMALLEST_KEY_DEG = 1.0
_GAP_SHARE = 0.25  # of a key's size; the gap that is kept before keys are made smaller
_NAMES = {"frequency_hz": "centre frequency", "size_deg": "size", "spacing_deg": "spacing"}


def plan_use(
    study: Study,
    display: Display,
    chosen: Point,
    *,
    speller: bool,
    copy: str | None,
    max_selections: int | None,
) -> Use:
    """Keep as much of the chosen interface as the labels, the screen and the limits allow."""
    numbers = [str(target + 1) for target in range(study.targets.count)]
    labels = list(study.use.speller_keys if speller else study.targets.labels or numbers)
    use = Use(
        speller=speller,
        labels=labels,
        interface=chosen,
        changes=[],
        copy_keys=_keys_of(copy, labels, speller) if copy is not None else [],
        max_selections=max_selections,
    )
    fitted = _fitted(study, display, use)
    changes = [
        f"{name} {chosen[key]:.1f} to {fitted[key]:.1f}{' Hz' if key == 'frequency_hz' else '°'}"
        for key, name in _NAMES.items()
        if fitted[key] != chosen[key]
    ]
    return use.model_copy(update={"interface": fitted, "changes": changes})


def scene_of(study: Study, use: Use, interface: Point | None = None) -> Scene:
    """What is on the screen in free use."""
    scene = study.scene(interface or use.interface)
    arrangement = scene.arrangement
    if use.speller:
        arrangement = replace(arrangement, count=len(use.labels), columns=None, step_hz=None)
    return Scene(scene.interface, arrangement, tuple(use.labels))


def after(use: Use, keys: Sequence[int], key: int) -> list[int]:
    """The keys that stand once another has been selected."""
    return list(keys[:-1]) if use.speller and use.labels[key] == BACKSPACE else [*keys, key]


def text_of(use: Use, keys: Sequence[int]) -> str:
    """What those keys say."""
    labels = [use.labels[key] for key in keys]
    return (
        "".join(" " if label == SPACE else label for label in labels)
        if use.speller
        else " ".join(labels)
    )


def next_cue(use: Use, keys: Sequence[int]) -> int | None:
    """In copy mode the key to look at, which is backspace after a slip; None when all is copied."""
    slipped = list(keys) != use.copy_keys[: len(keys)]
    if slipped and use.speller and BACKSPACE in use.labels:
        return use.labels.index(BACKSPACE)
    return use.copy_keys[len(keys)] if len(keys) < len(use.copy_keys) else None


def _keys_of(text: str, labels: list[str], speller: bool) -> list[int]:
    known = [label.casefold() for label in labels]
    try:
        words = list(text.replace(" ", SPACE)) if speller else shlex.split(text)
    except ValueError:
        raise UserError("The text to copy has an unmatched quote. Close it.") from None
    if not 0 < len(words) <= MAX_COPY:
        raise UserError(f"The text to copy has {len(words)} selections; give 1 to {MAX_COPY}.")
    if missing := sorted({word for word in words if word.casefold() not in known}):
        raise UserError(
            f"The text to copy has {', '.join(missing)}, but the keys are {' '.join(labels)}. "
            "Change the text, or the keys in the study file."
        )
    return [known.index(word.casefold()) for word in words]


def _fitted(study: Study, display: Display, use: Use) -> Point:
    limits, point = study.stimulus_limits, dict(use.interface)
    if use.speller:
        lowest_hz, *_, highest_hz = scene_of(study, use).frequencies_hz
        half_hz = (highest_hz - lowest_hz) / 2
        # Within an octave, no key's harmonic is another key's frequency.
        floor_hz = max(limits.min_frequency_hz, 2 * half_hz + 0.2) + half_hz + 0.01
        ceiling_hz = min(limits.max_frequency_hz, display.refresh_hz / 2 - 1) - half_hz - 0.01
        point["frequency_hz"] = min(max(point["frequency_hz"], floor_hz), ceiling_hz)
    size_deg, spacing_deg = point["size_deg"], point["spacing_deg"]

    def objection(size: float, spacing: float) -> str | None:
        scene = scene_of(study, use, point | {"size_deg": size, "spacing_deg": spacing})
        return limits.objection(scene, display)

    def tight(size: float) -> float:
        return float(min(spacing_deg, _GAP_SHARE * size))

    smallest_deg = min(size_deg, _SMALLEST_KEY_DEG)
    if reason := objection(smallest_deg, tight(smallest_deg)):
        raise UserError(f"{len(use.labels)} keys cannot be shown: {reason}. Use fewer keys.")
    size = _largest(lambda size: not objection(size, tight(size)), smallest_deg, size_deg)
    spacing = _largest(lambda spacing: not objection(size, spacing), tight(size), spacing_deg)
    return point | {"size_deg": size, "spacing_deg": spacing}


def _largest(allowed: Callable[[float], bool], low: float, high: float) -> float:
    """The largest allowed value, given that ``low`` is allowed."""
    if allowed(high):
        return high
    while high - low > 0.005:
        middle = (low + high) / 2
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return low
