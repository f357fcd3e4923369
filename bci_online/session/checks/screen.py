"""Checks of the screen, and of what the study wants to put on it."""

from collections import Counter
from collections.abc import Iterator

from bci_online.session.config.sections import DisplayTable
from bci_online.session.config.study import Study
from bci_online.session.events import Check
from bci_online.session.protocol import feasibility
from stimuli import StimulusError
from stimuli.presenter import Measured
from stimuli.presenter.lettering import font_file
from stimuli.presenter.scripts import is_garbled


def of_display(table: DisplayTable, measured: Measured) -> Iterator[Check]:
    """The lines about the screen itself."""
    display, (width_px, height_px) = measured.display, measured.size_px
    yield Check.of(
        "Screen",
        f"number {table.screen} of {measured.screens}, {width_px} × {height_px} pixels, "
        f"{display.width_cm:g} × {display.height_cm:.3g} cm at {display.distance_cm:g} cm, "
        f"gamma {display.gamma:.3g}",
    )
    if measured.vsync:
        yield Check.of("Refresh", f"{display.refresh_hz:.3f} Hz with vsync")
    else:
        found = f"no vsync: a virtual screen paced at {display.refresh_hz:g} Hz"
        yield Check.of("Refresh", found, warn="Never use a virtual screen with a person.")


def check(study: Study, measured: Measured) -> Iterator[Check]:
    """Those lines, and whether an SSVEP study's interfaces and words can be shown."""
    yield from of_display(study.display, measured)
    display = measured.display
    each = [own for one in study.searches.values() for own in feasibility.objections(one, display)]
    share = each.count(None) / len(each)
    found = f"{share:.0%} of the study's interfaces fit the screen and the limits"
    if reasons := Counter(filter(None, each)).most_common(1):
        found += f"; the rest are never shown (for one, {reasons[0][0]})"
    remedy = "Change the ranges under [factors], or sit nearer." if share < 0.1 else None
    yield Check.of("Interfaces", found, fail=feasibility.obstacle(study, display), warn=remedy)

    labels = [*(study.targets.labels or ()), *study.use.captions]
    yield of_text([*dict(study.text).values(), *labels])


def of_text(texts: list[str]) -> Check:
    """Whether these can be drawn."""
    try:
        for text in texts:
            font_file(text)
    except StimulusError as error:
        return Check(name="Text", result="fail", found=str(error))
    for text in filter(is_garbled, texts):
        remedy = "Install the FriBiDi library: on Windows, put fribidi.dll in a folder on PATH."
        return Check.of("Text", f'the letters of "{text}" would not be joined', fail=remedy)
    return Check.of("Text", "a font has every character")
