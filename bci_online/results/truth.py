"""What only a virtual participant allows: judging an interface by the true response."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.session.config.factors import ends
from bci_online.session.config.study import Study
from bci_online.session.events import Point
from bci_online.session.protocol.search import allowed
from bci_online.simulation.person import true_response
from bci_online.simulation.surfaces import Participant
from calibration import Choice
from stimuli import Display

_NAMES = ("frequency_hz", "colour", "size_deg", "spacing_deg")
_USUAL_GAP_DEG = 5.0  # ranks the candidates where the targets have places of their own
MODELLED = {*_NAMES, "shape", "depth"}  # the factors that a virtual participant responds to
_GRIDS = ((41, 9, 14, 7), *[(5, 5, 7, 5)] * 5)  # each zooms in on the best of the one before


@dataclass(frozen=True)
class Truth:
    """A person's response to the interfaces that a study may show on a display."""

    surface: Participant
    study: Study
    display: Display

    def response(self, interface: Point) -> float:
        """The mean over the interface's targets."""
        scene = self.study.scene(interface)
        return true_response(self.surface, vars(scene.interface), scene.frequencies_hz)

    def share(self, interface: Point) -> float:
        """That, over the best within the study's ranges and limits."""
        return min(1.0, self.response(interface) / self._best)

    @cached_property
    def _best(self) -> float:
        space = self.study.factors.space
        shape, held = space["shape"], {}
        if "depth" in space:
            held["depth"] = min(ends(space["depth"])[1], self.study.limits.max_depth)
        shapes = shape.levels if isinstance(shape, Choice) else (getattr(shape, "value", ""),)
        return max(self._best_of(held | {"shape": one}) for one in shapes)

    def _best_of(self, held: Point) -> float:
        space = self.study.factors.space
        spans = [ends(space[name]) if name in space else (_USUAL_GAP_DEG,) * 2 for name in _NAMES]
        lower, upper = low, high = np.array(spans, float).T
        may_show, best = allowed(self.study, self.display), 0.0
        for counts in _GRIDS:
            axes = [np.unique(np.linspace(*spec)) for spec in zip(low, high, counts, strict=True)]
            for values in space.free:
                if isinstance(values, Choice) and values.name in _NAMES:
                    axes[_NAMES.index(values.name)] = np.array(values.levels)
            rows = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(_NAMES))
            ranked = rows[np.argsort(-self._responses(rows, held["shape"] == "circle"))]
            points = (held | dict(zip(_NAMES, row.tolist(), strict=True)) for row in ranked)
            searched = ({n: v for n, v in point.items() if n in space} for point in points)
            if (point := next(filter(may_show, searched), None)) is None:
                break
            row = np.array([point.get(name, _USUAL_GAP_DEG) for name in _NAMES])
            best = max(best, self.response(point))
            step = (high - low) / (np.array(counts) - 1)
            low, high = np.maximum(row - step, lower), np.minimum(row + step, upper)
        return best

    def _responses(self, rows: FloatArray, circle: bool) -> FloatArray:
        stimuli = np.column_stack([rows, np.full(len(rows), circle)])
        shifts = np.outer(self.study.offsets_hz, np.eye(1, 5))
        return np.asarray(sum(self.surface.response(stimuli + shift) for shift in shifts))
