"""A state model's critical bands and channels, drawn as scalp maps."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from bci_online.arrays import FloatArray
from bci_online.features.bands import BANDS_HZ
from bci_online.features.electrodes import scalp_positions

_COLOURS = "viridis"
_FEWEST_FOR_A_MAP = 8
_NAMED = 3


def draw_importance(weights: FloatArray, channels: Sequence[str], title: str, path: Path) -> None:
    """One map per band from ``weights`` (channels, 5), or a grid if few positions are known."""
    positions = scalp_positions(channels)
    placed = np.flatnonzero(np.isfinite(positions[:, 0] + weights[:, 0]))
    norm = Normalize(np.nanmin(weights), np.nanmax(weights))
    colours = ScalarMappable(norm, _COLOURS)
    figure = Figure(figsize=(11, 2.9), layout="constrained")
    if len(np.unique(positions[placed], axis=0)) >= max(_FEWEST_FOR_A_MAP, len(placed)):
        names = [channels[index] for index in placed]
        for band, (name, (low, high)) in enumerate(BANDS_HZ.items()):
            axes = figure.add_subplot(1, 5, band + 1, title=f"{name} {low}–{high} Hz")
            _scalp(axes, weights[placed, band], positions[placed], names, colours)
    else:
        axes = figure.add_subplot()
        axes.imshow(weights.T, cmap=_COLOURS, norm=norm, aspect="auto")
        axes.set_xticks(range(len(channels)), channels, rotation=90, parse_math=False)
        axes.set_yticks(range(5), list(BANDS_HZ))
    figure.colorbar(colours, ax=figure.axes, shrink=0.75, pad=0.02, label="Mean |weight|")
    figure.suptitle(title, parse_math=False)
    figure.savefig(path, dpi=110)


def _scalp(
    axes: Axes, values: FloatArray, positions: FloatArray, names: list[str], colours: ScalarMappable
) -> None:
    from mne.viz import plot_topomap

    plot_topomap(
        values,
        positions * 0.1,
        axes=axes,
        sphere=0.1,
        cmap=_COLOURS,
        vlim=(colours.norm.vmin, colours.norm.vmax),
        contours=0,
        res=128,
        show=False,
    )
    strongest = ", ".join(names[index] for index in np.argsort(-values)[:_NAMED])
    axes.set_xlabel(strongest, parse_math=False)
