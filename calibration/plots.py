"""Figures of a search. They are made without pyplot, so they need no display."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calibration.coding import KNOTS, knot_values, prior_cdf
from calibration.model.kernel import WARP_STRENGTH
from calibration.numerics import Array
from calibration.optimizer import Optimizer
from calibration.space import Choice, Continuous, Point, Space
from calibration.values import Estimate

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#666666"  # told apart with any colour vision
_LABELS = {
    "frequency_hz": "Frequency (Hz)",
    "colour": "Colour (grey level)",
    "size_deg": "Size (°)",
    "spacing_deg": "Spacing (°)",
    "shape": "Shape",
    "depth": "Modulation depth",
}
_BAND: dict[str, Any] = {"color": BLUE, "alpha": 0.18, "lw": 0, "label": "90% interval"}
_MOST_REFITS = 30


def _plain(text: object) -> str:
    """Keep a user's dollar signs from being read as mathematics."""
    return str(text).replace("$", r"\$")


def panels(
    count: int, width_in: float = 2.3, height_in: float = 2.6, across: int = 5
) -> tuple[Figure, list[Axes]]:
    """A figure of plain panels that share their y axis, ``across`` to a row."""
    columns, rows = min(max(count, 1), across), max(1, -(-count // across))
    figure = Figure((0.6 + width_in * columns, height_in * rows), dpi=150, layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for index, panel in enumerate(axes):
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_visible(index < max(count, 1))
    return figure, axes[: max(count, 1)]


def _legend(figure: Figure, panel: Axes) -> None:
    handles, labels = panel.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=4, frameon=False, fontsize=9)


def _nothing(message: str) -> Figure:
    figure, (panel,) = panels(1, 5)
    panel.set_axis_off()
    panel.text(0.5, 0.5, message, ha="center", color=GREY)
    return figure


def _show_scores(panel: Axes, blocks: Sequence[float], scores: Array, estimates: Array) -> None:
    """Keep the estimates readable: a wild score becomes an arrow at the edge."""
    high = np.median(estimates[:, 2])
    low = min(np.quantile(scores, 0.25, method="higher"), np.median(estimates[:, 1]))
    reach = 1.5 * max(high - low, 0.3 * abs(high))
    usual = np.append(scores, estimates)
    usual = usual[(usual >= low - reach) & (usual <= high + reach)]
    margin = 0.06 * (np.ptp(usual) or 1)
    bottom, top = usual.min() - margin, usual.max() + margin
    panel.set_ylim(bottom, top)
    for wild, edge, marker in ((scores > top, top, "^"), (scores < bottom, bottom, "v")):
        if len(at := np.array(blocks)[wild]):
            panel.plot(at, np.full(len(at), edge), marker, color=GREY, ms=4, clip_on=False)


def plot_convergence(optimizer: Optimizer, score_label: str = "Score") -> Figure:
    """Each block's score, and what the recommendation was thought to be worth after it.

    Args:
        optimizer: The search. It is fitted again after at most 30 of its blocks.
        score_label: The title of the y axis.
    """
    history = optimizer.history
    scores: dict[float, tuple[float, float | None]] = {
        block: (seen.score, seen.standard_error)
        for block, seen in enumerate(history, 1)
        if seen.score is not None
    }
    if not scores:
        return _nothing("No block has a score yet.")
    refits = np.unique(np.linspace(min(scores), len(history), _MOST_REFITS).round().astype(int))
    earlier = ((count, optimizer.after(count)) for count in refits.tolist())
    estimates = {count: then.predict(then.recommend()) for count, then in earlier}
    return plot_progress(
        scores, estimates, score_label, start=optimizer.predict(optimizer.start()).mean
    )


def plot_progress(
    scores: Mapping[float, tuple[float, float | None]],
    estimates: Mapping[float, Estimate],
    score_label: str = "Score",
    *,
    start: float | None = None,
    in_minutes: bool = False,
) -> Figure:
    """Convergence from values already known, each under its block's number or its time.

    Args:
        scores: Each block's (score, standard error).
        estimates: The recommendation's worth at the time.
        score_label: The title of the y axis.
        start: The starting interface's estimated score.
        in_minutes: Whether the keys are minutes and not block numbers.
    """
    figure, (panel,) = panels(1, 5.8, 3.5)
    values = np.array([score for score, _ in scores.values()])
    errors = [error or 0 for _, error in scores.values()]
    along, bounds = list(estimates), np.array(list(estimates.values()))
    if estimates:
        panel.plot(along, bounds[:, 0], color=BLUE, label="Recommendation", zorder=3)
        panel.fill_between(along, *bounds.T[1:], **_BAND)
    bars, size = errors if any(errors) else None, 2.5 if in_minutes else 4
    panel.errorbar(list(scores), values, bars, fmt="o", color=GREY, ms=size, lw=0.8, label="Block")
    if start is not None:
        panel.axhline(start, color=ORANGE, ls="--", label="Start")
    if estimates:
        _show_scores(panel, list(scores), values, bounds)
    panel.set(xlabel="Minutes of search" if in_minutes else "Block", ylabel=_plain(score_label))
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=not in_minutes, steps=[1, 2, 5, 10]))
    _legend(figure, panel)
    return figure


def factor_curve(
    optimizer: Optimizer, factor: Continuous | Choice, at: Point
) -> dict[Any, Estimate]:
    """The estimate at each value of ``factor``, with the others as in the point ``at``."""
    values = list(factor.levels if isinstance(factor, Choice) else knot_values(factor).tolist())
    return dict(
        zip(values, optimizer.predict_many([at | {factor.name: v} for v in values]), strict=True)
    )


def plot_factors(
    optimizer: Optimizer,
    score_label: str = "Score",
    *,
    recommended: Point | None = None,
    across: int = 5,
) -> Figure:
    """The response along each factor, with the others at their recommended values.

    Args:
        optimizer: The search.
        score_label: The title of the y axis.
        recommended: Stands in for the optimiser's own choice.
        across: The number of panels in a row.
    """
    tried = [seen.point for seen in optimizer.history if seen.score is not None]
    factors = optimizer.space.free
    if not (tried and factors):
        return _nothing("No block has a score yet." if factors else "Every factor is fixed.")
    best, (figure, axes) = recommended or optimizer.recommend(), panels(len(factors), across=across)
    for factor, panel in zip(factors, axes, strict=True):
        curve = factor_curve(optimizer, factor, best)
        values, (mean, low, high) = list(curve), np.array(list(curve.values())).T
        chosen = best[factor.name]
        if isinstance(factor, Choice):
            at, chosen = np.arange(len(values)), values.index(chosen)
            panel.errorbar(
                at, mean, [mean - low, high - mean], fmt="o", color=BLUE, label="Estimate"
            )
            panel.set_xticks(at, [_plain(value) for value in values])
            panel.set_xlim(-0.6, len(values) - 0.4)
        else:
            panel.plot(values, mean, color=BLUE, label="Estimate")
            panel.fill_between(values, low, high, **_BAND)
            rug = [point[factor.name] for point in tried]
            along = panel.get_xaxis_transform()
            panel.plot(rug, [0.025] * len(rug), "|", color=GREY, transform=along, label="Tried")
        panel.axvline(chosen, color=ORANGE, ls="--", lw=1, label="Recommended")
        panel.set_xlabel(_plain(_LABELS.get(factor.name, factor.name)))
    for panel in axes[::across]:
        panel.set_ylabel(_plain(score_label))
    _legend(figure, axes[0])
    return figure


def plot_warp(space: Space) -> Figure:
    """How the CDF of each prior in ``space`` stretches the likely values and shrinks the rest."""
    factors = [factor for factor in space.free if isinstance(factor, Continuous)]
    if not factors:
        return _nothing("No factor has a range to warp.")
    figure, axes = panels(len(factors))
    for factor, panel in zip(factors, axes, strict=True):
        values, warped = knot_values(factor), prior_cdf(factor, KNOTS)
        density = np.gradient(warped)
        panel.fill_between(
            values, density / density.max(), color=BLUE, alpha=0.12, lw=0, label="Prior"
        )
        panel.plot(values, warped, color=BLUE, label="Published warp")
        panel.plot(
            values, KNOTS + WARP_STRENGTH * (warped - KNOTS), color=ORANGE, label="Default warp"
        )
        panel.plot(values, KNOTS, color=GREY, ls=":", label="No warp")
        panel.set_xlabel(_plain(_LABELS.get(factor.name, factor.name)))
    for panel in axes[::5]:
        panel.set_ylabel("Warped position")
    _legend(figure, axes[0])
    return figure
