"""Where on the head the response is."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse, Polygon
from matplotlib.tri import Triangulation

from bci_online.arrays import FloatArray
from bci_online.features.electrodes import scalp_positions
from bci_online.views.report.figures import brief, sheet
from bci_online.views.report.plates import Plate
from calibration.plots import BLUE

MOST_BARS = 16
_LONGEST_EDGE = 0.75  # in head radii: nothing is filled in between electrodes further apart


def scalp(response: Mapping[str, float | None], measure: str) -> Figure | None:
    """The strongest electrodes as bars, beside a map of those whose positions are known."""
    labels, values = list(response), np.array(list(response.values()), float)
    measured = np.flatnonzero(np.isfinite(values))
    if not len(measured):
        return None
    positions = scalp_positions(labels)
    placed = np.flatnonzero(np.isfinite(positions[:, 0] + values))
    figure = sheet(2.6)
    *maps, bars = figure.subplots(1, 1 + bool(len(placed)), squeeze=False).flat
    strongest = measured[np.argsort(-values[measured])[:MOST_BARS]]
    bars.barh(range(len(strongest)), values[strongest], color=BLUE, height=0.7)
    bars.set_yticks(range(len(strongest)), [brief(labels[index], 10) for index in strongest])
    bars.set(xlabel=measure, ylim=(len(strongest) - 0.4, -0.6))
    for axes in maps:
        scale = Normalize(min(0, values[placed].min()), max(1, values[placed].max()))
        colours = ScalarMappable(scale, "viridis")
        _head(axes, positions[placed], values[placed], colours)
        figure.colorbar(colours, ax=axes, shrink=0.8, label=measure, location="bottom")
    return figure


def scalp_maps(responses: Mapping[str, Mapping[str, float]], measure: str) -> Plate | None:
    """Named maps on one scale, of the electrodes whose positions are known."""
    rows: list[dict[str, Any]] = [
        {"series": name, "electrode": label, "x": x, "y": y, "value": value}
        for name, own in responses.items()
        for (label, value), (x, y) in zip(
            own.items(), scalp_positions(list(own)).tolist(), strict=True
        )
        if np.isfinite(x + value)
    ]
    if not rows:
        return None
    names, values = (
        list(dict.fromkeys(row["series"] for row in rows)),
        [row["value"] for row in rows],
    )
    figure = sheet(0.3 + 1.5 * (down := -(-len(names) // 2)))
    colours = ScalarMappable(Normalize(min(0, *values), max(1, *values)), "viridis")
    for place, name in enumerate(names, 1):
        own = np.array(
            [[row[k] for k in ("x", "y", "value")] for row in rows if row["series"] == name]
        )
        axes = figure.add_subplot(down, min(2, len(names)), place, title=brief(name, 24))
        _head(axes, own[:, :2], own[:, 2], colours, 14)
    figure.colorbar(colours, ax=figure.axes, shrink=0.7, label=measure)
    return Plate(figure, rows)


def _head(
    axes: Axes, positions: FloatArray, values: FloatArray, colours: ScalarMappable, size: int = 46
) -> None:
    outline: dict[str, Any] = {
        "facecolor": "white",
        "edgecolor": "black",
        "linewidth": 0.9,
        "zorder": 0,
    }
    axes.add_patch(Polygon([(-0.13, 0.98), (0, 1.14), (0.13, 0.98)], **outline))
    for side in (-1, 1):
        axes.add_patch(Ellipse((side, 0), 0.16, 0.36, **outline))
    axes.add_patch(Circle((0, 0), 1, **outline))
    x, y = positions.T
    style: dict[str, Any] = {"cmap": colours.cmap, "norm": colours.norm}
    with contextlib.suppress(ValueError, RuntimeError):  # fewer than three, or all in a line
        mesh = Triangulation(x, y)
        corners = positions[mesh.triangles]
        edges = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)
        mesh.set_mask(edges.max(axis=1) > _LONGEST_EDGE)
        levels = np.linspace(colours.norm.vmin or 0, colours.norm.vmax or 1, 15)
        axes.tricontourf(mesh, values, levels, **style).set(edgecolor="face", linewidth=0.3)
    size = size if len(x) <= 32 else size // 4
    axes.scatter(x, y, size, values, edgecolors="black", linewidths=0.5, **style)
    reach = max(1.16, 0.06 + np.abs(positions).max())
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    axes.set_axis_off()
