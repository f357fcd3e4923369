"""The figures of a state report. None where there is nothing to draw."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bci_online.arrays import FloatArray
from bci_online.features.bands import BANDS_HZ
from bci_online.states.names import Kind
from bci_online.states.scores import Permutation, Scores
from bci_online.views.report.figures import brief, legend_above, sheet
from bci_online.views.report.plates import Plate
from bci_online.views.report.scalp import scalp_maps
from calibration.plots import BLUE, GREY

_MOST_NAMED = 60


def accuracies(results: Mapping[str, Scores], chance: Permutation) -> Plate:
    """Each result's mean and interval."""
    figure = sheet(0.7 + 0.22 * len(results))
    axes, rows = figure.add_subplot(), []
    for place, (name, scores) in enumerate(results.items()):
        low, high = scores.interval
        axes.plot([low, high], [place, place], color=BLUE)
        axes.plot(scores.mean, place, "o", color=BLUE, markersize=5, clip_on=False)
        rows.append({"name": name, "balanced_accuracy": scores.mean, "low": low, "high": high})
    _accuracy_axes(axes, list(results), chance)
    return Plate(figure, rows)


def people(results: Mapping[Kind, Scores], chance: Permutation) -> Plate | None:
    """Each group's accuracy with the first classifier, best first, and with the others."""
    by_kind = {kind: scores.groups for kind, scores in results.items()}
    (kind, first), *others = by_kind.items()
    if not 1 < len(first) <= _MOST_NAMED:
        return None
    names = sorted(first, key=lambda name: -first[name])
    figure = sheet(0.9 + 0.15 * len(names))
    axes, places = figure.add_subplot(), range(len(names))
    for number, (_, own) in enumerate(others):
        label = "" if number else "other classifiers"
        axes.plot([own[n] for n in names], places, "|", color=GREY, label=label, clip_on=False)
    values = [first[name] for name in names]
    axes.plot(values, places, "o", color=BLUE, markersize=4, label=str(kind), clip_on=False)
    _accuracy_axes(axes, names, chance)
    legend_above(figure, axes)
    rows = [{"group": n} | {str(k): own[n] for k, own in by_kind.items()} for n in names]
    return Plate(figure, rows)


def ratings(scores: Scores) -> Plate | None:
    """Each trial's mean estimate against its rating."""
    if not (rated := [trial for trial in scores.trials if trial.estimate is not None]):
        return None
    values = np.array([(trial.rating, trial.estimate) for trial in rated])
    figure, ends = sheet(2.8), [values.min(), values.max()]
    axes = figure.add_subplot(xlabel="Rating", ylabel="Estimate")
    axes.plot(ends, ends, ":", color=GREY)
    axes.plot(*values.T, "o", color=BLUE, markersize=4, alpha=0.6)
    rows = [{"group": t.group, "rating": t.rating, "estimate": t.estimate} for t in rated]
    return Plate(figure, rows)


def weights(importance: FloatArray, channels: Sequence[str]) -> Plate | None:
    """A scalp map for each band, from ``importance`` (channels, 5)."""
    above = importance - np.nanmin(importance)
    relative = above / (np.nanmax(above) or 1)
    maps = {
        f"{name} {low}–{high} Hz": dict(zip(channels, relative[:, band].tolist(), strict=True))
        for band, (name, (low, high)) in enumerate(BANDS_HZ.items())
    }
    return scalp_maps(maps, "Weight, from the least to the largest")


def _accuracy_axes(axes: Axes, names: Sequence[str], chance: Permutation) -> None:
    axes.axvline(chance.mean, color=GREY, linestyle=":", zorder=0)
    axes.set_yticks(range(len(names)), [brief(name, 26) for name in names])
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="Balanced accuracy")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
