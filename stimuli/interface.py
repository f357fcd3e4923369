"""An interface, and the grid of targets that it is shown on."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from stimuli.colour import PALETTE, Hue
from stimuli.errors import StimulusError

Shape = Literal["square", "circle"]
Waveform = Literal["sine", "square"]
MAX_TARGETS = 40


@dataclass(frozen=True)
class Interface:
    """The factors that are optimised.

    ``frequency_hz`` is the centre of the targets' frequencies, ``colour`` the sRGB grey level of
    equal luminance, ``size_deg`` the side or diameter, ``spacing_deg`` the gap between edges and
    ``depth`` the flicker's Michelson contrast.
    """

    frequency_hz: float
    colour: float
    size_deg: float
    spacing_deg: float
    shape: Shape = "square"
    depth: float = 1.0

    def __post_init__(self) -> None:
        if not (
            0 < self.frequency_hz < math.inf
            and 0 <= self.colour <= 255
            and 0 < self.size_deg < math.inf
            and 0 <= self.spacing_deg < math.inf
            and self.shape in ("square", "circle")
            and 0 <= self.depth <= 1
        ):
            raise StimulusError(
                f"{self} needs a positive frequency and size, a colour from 0 to 255, a spacing "
                'of 0 or more, the shape "square" or "circle" and a depth from 0 to 1.'
            )


@dataclass(frozen=True)
class Arrangement:
    """How many targets there are and how they differ.

    By default the grid is near square, and frequencies are 1 Hz apart, or closer where they would
    span more than 8 Hz.
    """

    count: int = 4
    columns: int | None = None
    step_hz: float | None = None
    waveform: Waveform = "sine"
    palette: tuple[Hue, ...] = PALETTE

    def __post_init__(self) -> None:
        if not 2 <= self.count <= MAX_TARGETS:
            raise StimulusError(f"There can be 2 to {MAX_TARGETS} targets, not {self.count}.")

    @property
    def apart_hz(self) -> float:
        """The step between neighbouring frequencies, given or not."""
        return self.step_hz or min(1.0, 8 / self.count)

    @property
    def offsets_hz(self) -> tuple[float, ...]:
        """Each target's frequency less the interface's."""
        return tuple(self.apart_hz * (k - (self.count - 1) / 2) for k in range(self.count))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of columns and rows."""
        wide = 1.5 if self.count > 9 else 1.0
        columns = min(self.count, self.columns or math.ceil(math.sqrt(self.count * wide)))
        return columns, math.ceil(self.count / columns)

    @property
    def grid(self) -> tuple[tuple[int, int], ...]:
        """Each target's column and row, in reading order."""
        columns = self.shape[0]
        return tuple((target % columns, target // columns) for target in range(self.count))


@dataclass(frozen=True)
class Scene:
    """An interface on an arrangement, with a label on each target if any are given.

    ``own_factors`` are the names and values of a lab's factors, which the markers repeat.
    """

    interface: Interface
    arrangement: Arrangement = Arrangement()
    labels: tuple[str, ...] = ()
    own_factors: tuple[tuple[str, Any], ...] = ()

    def changed(self, **settings: Any) -> "Scene":
        """A copy with other values for any fields of its ``Interface`` or its ``Arrangement``."""
        look = {key: settings.pop(key) for key in vars(self.interface) if key in settings}
        interface, arrangement = (
            replace(self.interface, **look),
            replace(self.arrangement, **settings),
        )
        return replace(self, interface=interface, arrangement=arrangement)

    @property
    def frequencies_hz(self) -> tuple[float, ...]:
        """A comb around the interface's frequency."""
        count, step_hz = self.arrangement.count, self.arrangement.apart_hz
        lowest_hz = self.interface.frequency_hz - step_hz * (count - 1) / 2
        return tuple(lowest_hz + step_hz * target for target in range(count))

    @property
    def phases_deg(self) -> tuple[float, ...]:
        """A quarter of a cycle between neighbouring frequencies."""
        return tuple(90.0 * (target % 4) for target in range(self.arrangement.count))
