"""The gentlest interface that is nearly as good as the best."""

from collections.abc import Callable

import numpy as np

from calibration.belief import Belief
from calibration.numerics import Array, Mask, Rng
from calibration.region import Region

# Which way each factor is gentler. A whole range of one counts as much as that of another.
_GENTLER = {"colour": -1, "size_deg": -1, "depth": -1, "frequency_hz": 1}
_SURE = 0.6  # the chance of being near enough to the best
_STEPS, _TRIES = (0.25, 0.12, 0.05), 80


def gentlest(
    belief: Belief,
    region: Region,
    best: Array,
    within: float,
    acceptable: Callable[[Array], Mask],
    rng: Rng,
) -> Array:
    """The allowed row furthest from ``best`` in the gentle directions that probably keeps all but
    the share ``within`` of its response."""
    cube, found = region.cube, best
    ways = cube.ranged * np.array([_GENTLER.get(factor.name, 0) for factor in cube.factors])
    for step in _STEPS if ways.any() else ():
        moves = rng.random((_TRIES, len(ways))) * (rng.random((_TRIES, len(ways))) < 0.6)
        rows = np.vstack([best, found, cube.snap(found + ways * step * moves)])
        shares = belief.shares(rows)
        near = ((shares >= (1 - within) * shares[0]).mean(1) >= _SURE) & acceptable(rows)
        near &= shares.mean(1) >= (1 - within) * shares[0].mean()
        near[:2] = True
        found = rows[near][region.best(rows[near], rows[near] @ ways) or 0]
    return found
