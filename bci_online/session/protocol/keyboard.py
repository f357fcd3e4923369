"""What free use shows: the study's targets, or a speller fitted to the screen."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bci_online.errors import UserError
from bci_online.session.config.factors import ends
from bci_online.session.config.study import Study
from bci_online.session.config.use import UseTable
from bci_online.session.events import Point, Use
from bci_online.speller import keys
from bci_online.speller.copying import goal_of, targets_of
from bci_online.speller.draft import Page
from stimuli import Display, Scene

_SMALLEST_KEY_DEG = 1.0
_LEAST_STEP_HZ, _FAIR_STEP_HZ = 0.05, 0.1  # between keys; under the second they are hard to tell
_ALPHA_TOP_HZ = 12.5  # under it, the decoder needs more evidence for a command
_MARGIN_HZ = 1e-6  # against rounding
_GAP_SHARE = 0.25  # of a key's size; the gap that is kept before keys are made smaller


class DoesNotFit(UserError):
    """The keys cannot be shown within the study's ranges and limits."""


def plan_use(
    study: Study,
    display: Display,
    chosen: Point,
    *,
    speller: bool,
    copy: str | None,
    max_selections: int | None,
    table: UseTable | None = None,
) -> Use:
    """Keep as much of the chosen interface as the labels, the screen and the study allow.

    A ``table`` takes the place of the study's own.
    """
    table = table or study.use
    numbers = [str(target + 1) for target in range(study.targets.count)]
    labels = list(table.speller_keys if speller else study.targets.labels or numbers)
    use = Use(
        speller=speller,
        labels=labels,
        interface=dict(chosen),
        down_columns=speller,
        changes=[],
        copy_keys=[] if speller or copy is None else targets_of(copy, labels),
        copy_text=spellable(copy, table) if speller and copy is not None else None,
        max_selections=max_selections,
        more=list(table.second_page) * speller,
        **table.model_dump(include={"language", "pause_s", "timeout_s"}),
    )
    if "spacing_deg" not in chosen:
        use.interface["spacing_deg"] = _GAP_SHARE * chosen["size_deg"]
    searched = study.search.layout == "speller" and len(labels) == study.keyboard.count
    if speller and not searched:
        use = _tuned(study, display, use)
    fitted = _fitted(study, display, use)
    if not (speller or "spacing_deg" in chosen):
        del fitted["spacing_deg"]
    changes = [
        f"{factor.title} {chosen[key]:.1f} to {fitted[key]:.1f}{factor.unit}"
        for key, factor in study.factors.used.items()
        if fitted[key] != chosen[key]
    ]
    if use.step_hz:
        changes.append(
            f"step between keys {_usual_step_hz(study, use):.2f} to {use.step_hz:.2f} Hz"
        )
    return use.model_copy(update={"interface": fitted, "changes": changes})


def scene_of(
    study: Study, use: Use, interface: Point | None = None, *, asleep: bool = False
) -> Scene:
    """What is on the screen in free use, but for the completions.

    A speller that is ``asleep`` has two keys at the edges, so that the eyes can rest between them.
    """
    grid = replace(
        study.keyboard, count=len(use.labels), step_hz=use.step_hz, down_columns=use.down_columns
    )
    if asleep:
        apart_hz = grid.apart_hz * (grid.count - 1 - 2 * (grid.count // 3))
        grid = replace(grid, count=2, layout="edges", step_hz=apart_hz or grid.apart_hz)
    captions = tuple(key.caption for key in keys_on(use, "asleep" if asleep else "first"))
    arrangement = grid if use.speller else study.targets.arrangement
    return study.drawn(interface or use.interface, arrangement, captions)


def keys_on(use: Use, page: Page, words: Sequence[str] = ()) -> tuple[keys.Key, ...]:
    """What each target does, with these completions."""
    if not use.speller:
        return tuple(keys.Key("choose", label, label) for label in use.labels)
    if page in ("asleep", "waking"):
        return keys.WAKE
    return keys.page(use.labels if page == "first" else use.more, words, len(use.labels))


def spellable(text: str, table: UseTable) -> str:
    """A text to copy, as the speller would type it. One that it cannot type is refused."""
    return goal_of(text, keys.page([*table.speller_keys, *table.second_page]))


def within_octave(frequencies_hz: Sequence[float]) -> bool:
    """Whether no key's harmonic is another key's frequency."""
    return 2 * min(frequencies_hz) >= max(frequencies_hz) + 0.2


def _tuned(study: Study, display: Display, use: Use) -> Use:
    """The keys' frequencies as near to the chosen one as the study, an octave and the limits allow.

    Keys keep to the range of ``frequency_hz`` or, where that is too narrow, to the frequencies that
    the study's own targets can have. They move closer together only if they must.
    """
    chosen_hz = use.interface["frequency_hz"]
    low_hz, high_hz = _ends(study, "frequency_hz") or (chosen_hz, chosen_hz)
    gaps, usual_hz = len(use.labels) - 1, _usual_step_hz(study, use)
    if high_hz - low_hz < gaps * min(_FAIR_STEP_HZ, usual_hz):
        low_hz, high_hz = low_hz + min(study.offsets_hz), high_hz + max(study.offsets_hz)
    limits, tiny = study.stimulus_limits, {"size_deg": 0.1, "spacing_deg": 0.0}
    low_hz = max(low_hz, limits.min_frequency_hz) + _MARGIN_HZ
    high_hz = min(high_hz, limits.max_frequency_hz, display.refresh_hz / 2 - 0.5) - _MARGIN_HZ
    step_hz = min(usual_hz, (high_hz - low_hz) / gaps)
    top_hz = min(high_hz, chosen_hz + step_hz * gaps / 2)
    if low_hz < _ALPHA_TOP_HZ < chosen_hz and top_hz - _ALPHA_TOP_HZ >= gaps * _FAIR_STEP_HZ:
        low_hz, step_hz = _ALPHA_TOP_HZ, min(step_hz, (top_hz - _ALPHA_TOP_HZ) / gaps)
    while step_hz >= _LEAST_STEP_HZ:
        first_hz, last_hz = low_hz + step_hz * gaps / 2, high_hz - step_hz * gaps / 2
        nearest_hz = min(max(chosen_hz, first_hz), last_hz)
        centres_hz = [nearest_hz, *np.arange(first_hz, last_hz, 0.05).tolist()]
        for hz in sorted(centres_hz, key=lambda hz: abs(hz - chosen_hz)):
            tuned = {"interface": use.interface | {"frequency_hz": hz}}
            found = use.model_copy(
                update=tuned | {"step_hz": step_hz if step_hz < usual_hz else None}
            )
            scene = scene_of(study, found, found.interface | tiny)
            if within_octave(scene.frequencies_hz) and not limits.objection(scene, display):
                return found
        step_hz *= 0.9
    raise DoesNotFit(
        f"{len(use.labels)} keys do not fit in the study's {low_hz:.1f} to {high_hz:.1f} Hz. Give "
        "frequency_hz a wider range, or use fewer speller_keys."
    )


def _usual_step_hz(study: Study, use: Use) -> float:
    return replace(study.keyboard, count=len(use.labels)).apart_hz


def _ends(study: Study, name: str) -> tuple[float, float] | None:
    return next((ends(values) for values in study.factors.space.free if values.name == name), None)


def _fitted(study: Study, display: Display, use: Use) -> Point:
    """The largest keys and gaps up to the chosen ones that fit, within any ranges that they
    have."""
    limits, point = study.stimulus_limits, dict(use.interface)
    can_sleep = use.speller and keys.has(use.labels + use.more, "pause")
    size_deg, spacing_deg = point["size_deg"], point["spacing_deg"]
    least_size, least_gap = ((_ends(study, n) or (0.0,))[0] for n in ("size_deg", "spacing_deg"))

    def objection(size: float, spacing: float) -> str | None:
        sized = point | {"size_deg": size, "spacing_deg": spacing}
        scenes = (scene_of(study, use, sized, asleep=asleep) for asleep in {False, can_sleep})
        return next(filter(None, (limits.objection(scene, display) for scene in scenes)), None)

    def tight(size: float) -> float:
        return float(min(spacing_deg, max(least_gap, _GAP_SHARE * size)))

    smallest_deg = min(size_deg, max(least_size, _SMALLEST_KEY_DEG))
    if reason := objection(smallest_deg, tight(smallest_deg)):
        raise DoesNotFit(
            f"{len(use.labels)} keys of {smallest_deg:g}° cannot be shown: {reason}. Use fewer "
            "keys, or let size_deg and spacing_deg go lower."
        )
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
