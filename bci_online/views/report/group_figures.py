"""Figures of several people. None where there is nothing to draw."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from bci_online.features.response import finite_mean
from bci_online.views.report.figures import HALF_IN, WIDE_IN, brief, count_along, sheet
from bci_online.views.report.methods import FACTORS
from calibration import Choice, Estimate, Point, Space
from calibration.plots import BLUE, GREY, ORANGE

_MOST_NAMED = 40


def optima(space: Space, points: Sequence[Point], best: Point) -> Figure | None:
    """Each person's best value of each factor, over the whole range that was searched."""
    if not space.free:
        return None
    figure = sheet(WIDE_IN, 2.5)
    panels = figure.subplots(1, len(space.free), squeeze=False).flat
    across = np.linspace(-0.5, 0.5, len(points))
    for factor, axes in zip(space.free, panels, strict=True):
        values, (name, unit) = [point[factor.name] for point in points], FACTORS[factor.name]
        if isinstance(factor, Choice):
            colours = [ORANGE if level == best[factor.name] else BLUE for level in factor.levels]
            axes.bar(factor.levels, [*map(values.count, factor.levels)], 0.6, color=colours)
            axes.set_ylabel("People")
            axes.locator_params("y", integer=True)
            continue
        axes.plot(across, values, "o", color=BLUE, ms=4, alpha=0.75, clip_on=False)
        axes.axhline(best[factor.name], color=ORANGE, ls="--", lw=1.2, clip_on=False)
        label = name.capitalize() + f" ({unit.strip()})" * bool(unit)
        axes.set(xlim=(-1, 1), xticks=[], ylim=(factor.low, factor.high), ylabel=label)
    return figure


def gains(each: Mapping[str, Estimate], mean: Estimate | None, objective: str) -> Figure | None:
    """A forest plot of the confirmed gains."""
    if not each:
        return None
    rows = [(brief(name), gain, BLUE, "o") for name, gain in each.items()]
    rows += [("Mean", mean, ORANGE, "D")] if mean else []
    figure = sheet(HALF_IN, max(2.65, 0.8 + 0.16 * min(len(rows), _MOST_NAMED)))
    axes = figure.subplots()
    axes.axvline(0, color=GREY, lw=0.8, ls=":")
    for row, (_, gain, colour, marker) in enumerate(rows):
        axes.plot([gain.low, gain.high], [row, row], color=colour, lw=1)
        axes.plot(gain.mean, row, marker, color=colour, ms=4)
    named = range(len(rows))[-1 if len(rows) > _MOST_NAMED else 0 :]
    axes.set_yticks(named, [rows[row][0] for row in named])
    axes.set(xlabel=f"Gain in {objective}", ylim=(len(rows) - 0.4, -0.6))
    return figure


def convergence(courses: Sequence[Sequence[float]], objective: str) -> Figure:
    """Each person's estimate after each block, and the mean while everyone is still searching."""
    figure = sheet(WIDE_IN, 2.6)
    axes = figure.subplots()
    for course in courses:
        axes.plot(np.arange(1, len(course) + 1), course, color=GREY, lw=0.7, alpha=0.6)
    shortest = min(map(len, courses))
    mean = finite_mean(np.array([course[:shortest] for course in courses]), axis=0)
    axes.plot(np.arange(1, shortest + 1), mean, color=BLUE, lw=2.2)
    axes.set_ylabel(objective)
    count_along(axes, "Block")
    return figure
