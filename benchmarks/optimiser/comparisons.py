"""The default beside other optimisers and beside the paper's methods."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.optimiser.people import TITLES
from benchmarks.optimiser.runs import (
    blocks_to,
    column,
    default_search,
    print_table,
    search,
    with_error,
)
from calibration.plots import panels

# Each peer's title, and the most people it is run on: the five take about 16 minutes of CPU.
PEERS = {
    "botorch-pibo": ("BoTorch with πBO", 60),
    "botorch": ("Stock BoTorch", 30),
    "optuna-gp": ("Optuna GP", 60),
    "optuna-tpe": ("Optuna TPE", 100),
    "bayesian-optimization": ("bayesian-optimization", 40),
}
# Each arm's title and its settings; the two-stage budgets are the paper's.
ARMS = {
    "published": ("Published (warped GP)", {"budget": 32}),
    "published uniform-start": ("Warped GP, uniform start", {"budget": 32}),
    "unwarped": ("Unwarped GP", {"budget": 32}),
    "latin two-stage": ("Latin hypercube, two stages", {"budget": 25, "two_stage": True}),
    "orthogonal two-stage": ("Orthogonal array, two stages", {"budget": 32, "two_stage": True}),
    "random": ("Random search", {"budget": 32}),
}
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#666666", "#56B4E9")
_GOOD = 0.9
Curves = Mapping[str, np.ndarray]


def _draw(panel: Axes, curves: Curves, title: str) -> None:
    for (label, shares), colour in zip(curves.items(), _COLOURS, strict=False):
        blocks, mean = np.arange(1, shares.shape[1] + 1), shares.mean(0)
        error = shares.std(0, ddof=1) / len(shares) ** 0.5
        panel.plot(blocks, mean, color=colour, label=label)
        panel.fill_between(blocks, mean - error, mean + error, color=colour, alpha=0.15, lw=0)
    panel.axhline(_GOOD, color="black", ls=":", lw=0.8)
    panel.set(xlabel="Blocks", ylim=(0.2, 1), xlim=(1, None), title=title)


def _save(figure: Figure, axes: list[Axes], path: Path) -> None:
    axes[0].set_ylabel("True response / person's best")
    figure.savefig(path)


def _default(population: str, people: int) -> np.ndarray:
    return column(default_search(population, people))


def _at(shares: np.ndarray, blocks: tuple[int, ...]) -> list[float | str]:
    return [shares[:, b - 1].mean() if b <= shares.shape[1] else "" for b in blocks]


def populations(people: int, images: Path) -> None:
    """The default on each kind of person."""
    rows = []
    for population, title in TITLES.items():
        shares = _default(population, people)
        means = [with_error(shares[:, b - 1]) for b in (10, 15, 25)]
        rows.append([title, *means, np.quantile(shares[:, 14], 0.1)])
    header = ["People", "10 blocks", "15 blocks", "25 blocks", "10th percentile at 15"]
    print_table(f"The default on {people} simulated people of each kind", header, rows)


def peers(people: int, images: Path) -> None:
    """The default and five other optimisers, on typical people."""
    ours, blocks = _default("typical", people), (5, 10, 15, 25, 40)
    curves = {"Default": ours} | {
        title: column(search(name, "typical", 40, min(most, people)))
        for name, (title, most) in PEERS.items()
    }
    rows = [
        [title, len(s), *_at(s, blocks), blocks_to(_GOOD, s), blocks_to(_GOOD, ours[: len(s)])]
        for title, s in curves.items()
    ]
    header = ["Optimiser", "People", *map(str, blocks), "Blocks to 0.90", "Default, same people"]
    print_table("Beside other optimisers, on typical people", header, rows)
    figure, axes = panels(2, 4.6, 4.2)
    _draw(axes[0], curves, "Beside other optimisers (simulated)")
    kinds = {title: _default(population, people)[:, :25] for population, title in TITLES.items()}
    _draw(axes[1], kinds, "The default on five kinds of people (simulated)")
    for panel in axes:
        panel.legend(loc="lower right", frameon=False, fontsize=8)
    _save(figure, axes, images / "optimiser-peers.png")


def paper(people: int, images: Path) -> None:
    """The comparison of doi:10.13245/j.hust.210720, with right and with misleading priors."""
    figure, axes = panels(2, 4.6, 4.2)
    for population, panel in zip(("typical", "misleading"), axes, strict=True):
        curves = {"Default": _default(population, people)[:, :32]} | {
            title: column(search(name, population, settings["budget"], people, **settings))
            for name, (title, settings) in ARMS.items()
        }
        _, published, kernel_only, unwarped, latin, orthogonal, _ = curves.values()
        levels = (unwarped[:, 17].mean(), latin[:, -1].mean(), orthogonal[:, -1].mean())
        rows = [
            [title, *_at(shares, (15, 25, 32)), *(blocks_to(level, shares) for level in levels)]
            for title, shares in curves.items()
        ]
        header = ["Method", "15", "25", "32", "Blocks to match unwarped at 18"]
        header += ["Latin at 25", "Orthogonal at 32"]
        print_table(f"The paper's comparison: {TITLES[population].lower()}", header, rows)
        for title, warped in (("Published", published), ("Uniform start", kernel_only)):
            print(
                f"\n{title} minus unwarped at 15 blocks: {with_error((warped - unwarped)[:, 14])}"
            )
        _draw(panel, curves, f"{TITLES[population]} (simulated)")
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        frameon=False,
        fontsize=9,
    )
    _save(figure, axes, images / "optimiser-paper.png")
