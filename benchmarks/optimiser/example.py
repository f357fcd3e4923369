"""The optimiser's own plots, for one simulated person."""

from pathlib import Path

from benchmarks.optimiser.people import person
from calibration import Optimizer, ssvep_space
from calibration.plots import plot_convergence, plot_factors, plot_warp


def plots(people: int, images: Path) -> None:
    someone, optimizer = person(0, "typical"), Optimizer(ssvep_space())
    for block in range(15):
        point = optimizer.ask()
        optimizer.tell(point, someone.score(point, block))
    label = "Score (simulated)"
    plot_convergence(optimizer, label).savefig(images / "optimiser-convergence.png")
    plot_factors(optimizer, label).savefig(images / "optimiser-factors.png")
    plot_warp(optimizer.space).savefig(images / "optimiser-warp.png")
