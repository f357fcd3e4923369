"""Checks of the screen, and of what the study wants to put on it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from bci_online.session.config.study import Study
from bci_online.session.events import Check, Point
from calibration import Choice, Continuous, Space
from stimuli import StimulusError
from stimuli.presenter import Measured
from stimuli.presenter.lettering import font_file

_SAMPLED = 2000


def check(study: Study, measured: Measured) -> Iterator[Check]:
    """The lines about the screen."""
    display, (width_px, height_px) = measured.display, measured.size_px
    yield Check.of(
        "Screen",
        f"number {study.display.screen} of {measured.screens}, {width_px} × {height_px} pixels, "
        f"{display.width_cm:g} × {display.height_cm:.3g} cm at {display.distance_cm:g} cm, "
        f"gamma {display.gamma:.3g}",
    )
    if measured.vsync:
        yield Check.of("Refresh", f"{display.refresh_hz:.3f} Hz with vsync")
    else:
        found = f"no vsync: a virtual screen paced at {display.refresh_hz:g} Hz"
        yield Check.of("Refresh", found, warn="Never use a virtual screen with a person.")

    limits = study.stimulus_limits
    objections = [limits.objection(study.scene(p), display) for p in _sample(study.factors.space)]
    share = objections.count(None) / len(objections)
    found = f"{share:.0%} of the study's interfaces fit the screen and the limits"
    if reasons := Counter(filter(None, objections)).most_common(1):
        found += f"; the rest are never shown (for one, {reasons[0][0]})"
    remedy = "Change the ranges under [factors], or sit nearer."
    yield Check.of(
        "Interfaces", found, fail=None if share else remedy, warn=remedy if share < 0.1 else None
    )

    try:
        for text in (
            *dict(study.text).values(),
            *(study.targets.labels or ()),
            *study.use.speller_keys,
        ):
            font_file(text)
    except StimulusError as error:
        yield Check(name="Text", result="fail", found=str(error))
    else:
        yield Check.of("Text", "a font has every character")


def _sample(space: Space) -> Iterator[Point]:
    random = np.random.default_rng(0)
    for _ in range(_SAMPLED):
        yield {
            factor.name: float(random.uniform(factor.low, factor.high))
            if isinstance(factor, Continuous)
            else factor.levels[random.integers(len(factor.levels))]
            if isinstance(factor, Choice)
            else factor.value
            for factor in space.factors
        }
