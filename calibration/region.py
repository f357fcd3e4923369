"""The part of a space that the caller's constraints and the operator's vetoes leave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from calibration.coding import Coding
from calibration.errors import CalibrationError
from calibration.numerics import Array, Mask, Rng
from calibration.space import Constraint, Point

VETO_RADIUS = 0.4  # in length scales: 2 Hz, 51 grey levels, 1.3° of size or 3.2° of spacing
_POOL, _BATCH, _MAX_BATCHES = 48, 64, 600  # allowed rows wanted; random rows tried for them
_BISECTIONS = 2


@dataclass(frozen=True)
class Region:
    """Only rows that ``allows`` has passed ever leave the optimiser."""

    coding: Coding
    constraints: Sequence[Constraint] = ()
    vetoes: Sequence[Point] = ()

    def allows(self, rows: Array) -> Mask:
        allowed = self.near(rows, self.coding.rows(self.vetoes)).sum(1) == 0
        if self.constraints:
            allowed[allowed] = [
                all(holds(point) for holds in self.constraints)
                for point in self.coding.points(rows[allowed])
            ]
        return allowed

    def near(self, rows: Array, centres: Array) -> Mask:
        """(rows, centres): whether a veto of the centre would cover the row."""
        if not len(centres):
            return np.zeros((len(rows), 0), bool)
        return self._distances(rows, centres) <= VETO_RADIUS

    @cached_property
    def pool(self) -> Array:
        """Allowed rows from all over the region."""
        rng, found = np.random.default_rng(0), []
        for batch in range(_MAX_BATCHES):
            rows = self.coding.random(_BATCH, rng)
            if batch % 2:  # a tight region often hugs the ends of the ranges
                ends = self.coding.ranged & (rng.random(rows.shape) < 0.5)
                rows = np.where(ends, rows.round(), rows)
            found += list(rows[self.allows(rows)])
            if len(found) >= _POOL or (found and batch >= _MAX_BATCHES // 10):
                return np.array(found[:_POOL])
        if self.allows(self.coding.prior_best[None])[0]:
            return self.coding.prior_best[None]
        raise CalibrationError(
            f"None of {_BATCH * _MAX_BATCHES} interfaces tried meets the constraints"
            f"{' and vetoes' if self.vetoes else ''}. Relax a limit, or move the factors' ranges "
            "to where the limits hold."
        )

    def best(self, rows: Array, values: Array) -> int | None:
        """The index of the allowed row with the highest value, asking as little as it can."""
        order = np.argsort(-values, kind="stable")
        for some in np.split(order, [1, 8, 32, 128]):
            if len(some) and (allowed := self.allows(rows[some])).any():
                return int(some[allowed.argmax()])
        return None

    def best_row(self, rows: Array, values: Array) -> Array:
        """The allowed row with the highest value, or the first row if none is allowed."""
        return rows[self.best(rows, values) or 0]

    def first(self, rows: Array) -> Array:
        """The first allowed row, or else an allowed one near the first."""
        return self.nearest(self.best_row(rows, np.zeros(len(rows))))

    def maximise(self, value: Callable[[Array], Array], starts: Array, rng: Rng) -> Array:
        """The allowed row of highest value: the best start, improved by sweeps and small steps."""
        coding = self.coding

        def better(rows: Array) -> Array:
            found = self.best(rows, value(rows))
            return self.pool[0] if found is None else rows[found]

        best = better(np.vstack([coding.snap(starts), self.pool[:8]]))
        for axis in range(len(coding.factors)):
            best = better(np.vstack([best, coding.sweep(best, axis, 33)]))
        for spread in (0.06, 0.02):
            best = better(np.vstack([best, coding.jitter(np.tile(best, (32, 1)), spread, rng)]))
        return best

    def pull(self, rows: Array, anchor: Array) -> Array:
        """Move each forbidden row towards the allowed ``anchor`` until it is allowed."""
        rows, stray = rows.copy(), ~self.allows(rows)
        outside = rows[stray]
        inside = np.tile(anchor, (len(outside), 1))
        for _ in range(_BISECTIONS if stray.any() else 0):
            middle = self.coding.snap(np.where(self.coding.ranged, (inside + outside) / 2, inside))
            allowed = self.allows(middle)[:, None]
            inside, outside = np.where(allowed, middle, inside), np.where(allowed, outside, middle)
        rows[stray] = inside
        return rows

    def nearest(self, row: Array) -> Array:
        """An allowed row close to this one, with as few factors changed as it can find."""
        if self.allows(row[None])[0]:
            return row
        found = self.pool[self._distances(self.pool, row[None]).argmin()]
        for centre in (row, None, None):
            for axis in np.argsort(self.coding.length_scales):
                through = found if centre is None else centre
                rows = np.vstack([found, self.coding.sweep(through, axis, 81)])
                found = self.best_row(rows, -self._distances(rows, row[None])[:, 0])
        return found

    def _distances(self, rows: Array, others: Array) -> Array:
        scales = self.coding.length_scales
        return cdist(self.coding.embed(rows, scales), self.coding.embed(others, scales))
