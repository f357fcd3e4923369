"""Five populations of simulated people, each scored on a scale of their own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize

from bci_online.simulation.surfaces import LOWER, UPPER, Array, Participant, participant

NAMES = ("frequency_hz", "colour", "size_deg", "spacing_deg")
SHAPES = ("square", "circle")
TITLES = {
    "typical": "Typical",
    "misleading": "Misleading priors",
    "rising": "Bigger and brighter is better",
    "coupled": "Not a product of curves",
    "dip": "A dip at some hue",
}
Surface = Callable[[Array], Array]


def as_row(point: Mapping[str, Any]) -> Array:
    return np.array([*(point[name] for name in NAMES), SHAPES.index(point["shape"])], float)


def as_point(row: Array) -> dict[str, Any]:
    return {**dict(zip(NAMES, map(float, row), strict=False)), "shape": SHAPES[round(row[4])]}


@dataclass(frozen=True)
class Person:
    """A response surface with the noise and fatigue of ``base``, times ``scale``."""

    base: Participant
    surface: Surface
    scale: float

    @cached_property
    def peak(self) -> float:
        axes = [np.linspace(*spec) for spec in zip(LOWER, UPPER, (31, 24, 12, 7), strict=True)]
        grid = np.stack(np.meshgrid(*axes, [0, 1]), axis=-1).reshape(-1, 5)
        best = grid[np.argmax(self.surface(grid))]
        polished = minimize(
            lambda unit: -self.surface(np.append(LOWER + unit * (UPPER - LOWER), best[4])),
            (best[:4] - LOWER) / (UPPER - LOWER),
            bounds=[(0, 1)] * 4,
        )
        return float(-polished.fun)

    def share(self, point: Mapping[str, Any]) -> float:
        """The rested response as a share of this person's best."""
        return float(self.surface(as_row(point))) / self.peak

    def score(self, point: Mapping[str, Any], block: int) -> float:
        """One noisy block. Every method meets the same noise in the same block."""
        draw = np.random.default_rng([*self.base.noise_key, block]).standard_normal()
        tired = self.share(point) * (1 - self.base.fatigue_per_block) ** block
        return float(self.scale * (tired + self.base.noise_fraction * draw))


def _rising(base: Participant, rng: np.random.Generator) -> Surface:
    """Optima beyond the range, power laws or saturating gains, a third each."""
    kind = rng.integers(3)
    if kind == 0:
        colour, size = rng.uniform(280, 450), rng.uniform(10.5, 18)
        return replace(base, best_colour=colour, best_size_deg=size).response
    power, half = rng.uniform(0.4, 1.2, 2), rng.uniform(0.2, 0.7, 2)

    def surface(x: Array) -> Array:
        level, held = x[..., 1:3] / UPPER[1:3], x.copy()
        held[..., 1:3] = 255, 5.5
        gain = level**power if kind == 1 else level**2 / (level**2 + half**2)
        return base.response(held) * gain.prod(-1)

    return surface


def _coupled(base: Participant, rng: np.random.Generator) -> Surface:
    """A rotated bump, a ridge whose optima move with size, or a sum of curves, a third each."""
    kind = rng.integers(3)
    centre = np.clip(rng.normal([0.5, 0.85, 0.53, 0.5], [0.15, 0.15, 0.19, 0.2]), 0.05, 1)
    rotation, widths = np.linalg.qr(rng.standard_normal((4, 4)))[0], rng.uniform(0.2, 0.6, 4)
    slide_hz, slide_deg = rng.choice([-1, 1]) * rng.uniform(0.4, 0.9), rng.uniform(0.4, 0.9)
    weights = rng.dirichlet([6, 4, 4, 2])

    def surface(x: Array) -> Array:
        offset = (x[..., :4] - LOWER) / (UPPER - LOWER) - centre
        form = 1 + base.circle_gain * (x[..., 4] - 0.5)
        if kind == 0:
            return form * np.exp(-0.5 * ((offset @ rotation / widths) ** 2).sum(-1))
        if kind == 1:
            moved, larger = x.copy(), x[..., 2] - 5.5
            moved[..., 0] += slide_hz * larger
            apart = x[..., 3] - base.best_spacing_deg - slide_deg * larger
            return base.response(moved) * np.exp(-0.5 * (apart / 6) ** 2)
        return form * (np.exp(-0.5 * (offset / (0.6 * widths)) ** 2) @ weights)

    return surface


def _dip(base: Participant, rng: np.random.Generator) -> Surface:
    """A notch at green, red, yellow or anywhere in the brighter half."""
    hue = rng.choice([106, 125, 246, rng.uniform(130, 255), rng.uniform(130, 255)])
    depth, width = rng.uniform(0.3, 0.7), rng.uniform(10, 30)
    return lambda x: (
        base.response(x) * (1 - depth * np.exp(-0.5 * ((x[..., 1] - hue) / width) ** 2))
    )


def person(seed: int, population: str) -> Person:
    """One person, whose best score lies between 1.2 and 120."""
    rng = np.random.default_rng([seed, list(TITLES).index(population), 7])
    base = participant(seed, "atypical" if population == "misleading" else "typical")
    scale = 12 * 10 ** rng.uniform(-1, 1)
    reshape = {"rising": _rising, "coupled": _coupled, "dip": _dip}.get(population)
    return Person(base, reshape(base, rng) if reshape else base.response, scale)
