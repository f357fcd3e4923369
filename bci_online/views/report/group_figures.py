"""Figures of several people. None where there is nothing to draw."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from bci_online.results.group import Cohort
from bci_online.session.config.factors import FactorsTable
from bci_online.views.report.figures import brief, count_along, sheet
from calibration import Choice, Estimate, Point
from calibration.plots import BLUE, GREY, ORANGE

_MOST_NAMED = 40


def optima(factors: FactorsTable, points: Sequence[Point], best: Point) -> Figure | None:
    """Each person's recommended value of each factor, over the whole range that was searched."""
    if not (space := factors.space).free:
        return None
    figure = sheet(1.6 * (rows := -(-len(space.free) // 3)))
    for place, factor in enumerate(space.free, 1):
        axes = figure.add_subplot(rows, min(3, len(space.free)), place)
        values = [point[factor.name] for point in points if factor.name in point]
        if isinstance(factor, Choice):
            colours = [
                ORANGE if level == best.get(factor.name) else BLUE for level in factor.levels
            ]
            counts = [*map(values.count, factor.levels)]
            axes.bar([*map(str, factor.levels)], counts, 0.6, color=colours)
            axes.set_ylabel("People")
            axes.tick_params("x", labelsize="small")
            axes.locator_params("y", integer=True)
            continue
        across = np.linspace(-0.5, 0.5, len(values))
        axes.plot(across, values, "o", color=BLUE, ms=4, alpha=0.75, clip_on=False)
        if factor.name in best:
            axes.axhline(best[factor.name], color=ORANGE, ls="--", lw=1.2, clip_on=False)
        limits = min([factor.low, *values]), max([factor.high, *values])
        axes.set(xlim=(-1, 1), xticks=[], ylim=limits, ylabel=factors.used[factor.name].label)
    return figure


def gains(each: Mapping[str, Estimate], mean: Estimate | None, objective: str) -> Figure | None:
    """A forest plot of the gains on fresh blocks."""
    if not each:
        return None
    rows = [(brief(name), gain, BLUE, "o") for name, gain in each.items()]
    rows += [("Mean", mean, ORANGE, "D")] if mean else []
    figure = sheet(max(2.35, 0.8 + 0.16 * min(len(rows), _MOST_NAMED)))
    axes = figure.subplots()
    axes.axvline(0, color=GREY, lw=0.8, ls=":")
    for row, (_, gain, colour, marker) in enumerate(rows):
        axes.plot([gain.low, gain.high], [row, row], color=colour, lw=1)
        axes.plot(gain.mean, row, marker, color=colour, ms=4)
    named = range(len(rows))[-1 if len(rows) > _MOST_NAMED else 0 :]
    axes.set_yticks(named, [rows[row][0] for row in named])
    axes.set(xlabel=f"{objective}: gain", ylim=(len(rows) - 0.4, -0.6))
    return figure


def convergence(cohort: Cohort, objective: str) -> Figure | None:
    """Each person's logged estimates, and their mean."""
    if not cohort.progress:
        return None
    figure, mean = sheet(2.6), cohort.mean_progress
    axes = figure.subplots()
    for own in cohort.progress:
        axes.plot(list(own), list(own.values()), color=GREY, lw=0.7, alpha=0.6)
    axes.plot(list(mean), list(mean.values()), color=BLUE, lw=2.2)
    axes.set(xlabel="Minutes of search", ylabel=objective)
    if not cohort.method.short_blocks:
        count_along(axes, "Block")
    return figure
