"""The confusion plot."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bci_online.decoding.evaluation.comparison import Score

_MOST_COUNTS = 8  # answers; with more, the cells are too small for numbers
_MOST_TICKS = 20


def draw_confusions(scores: Mapping[str, Score], path: Path) -> None:
    """One panel per decoder, each row shaded by its share of that marker's trials."""
    columns = min(3, len(scores))
    rows = math.ceil(len(scores) / columns)
    figure = Figure((4.2 * columns + 0.8, 4.2 * rows), layout="constrained")
    for number, (name, score) in enumerate(scores.items(), 1):
        axes, counts = figure.add_subplot(rows, columns, number), np.array(score.confusion)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100)
        ticks = range(0, len(counts), math.ceil(len(counts) / _MOST_TICKS))
        labels = [score.answers[tick][:16] for tick in ticks]
        axes.set_xticks(ticks, labels, rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(ticks, labels, fontsize=8, parse_math=False)
        axes.set(xlabel="Decision", ylabel="Marker", title=f"{name}: {score.accuracy or 0:.1%}")
        if len(counts) <= _MOST_COUNTS:
            for (row, column), count in np.ndenumerate(counts):
                ink = "white" if shares[row, column] > 0.55 else "black"
                axes.text(column, row, str(count), ha="center", va="center", color=ink)
    figure.colorbar(image, ax=figure.axes, label="% of the marker's trials", shrink=0.7)
    figure.savefig(path, dpi=100)
