"""An interface, and the targets that it is shown on."""

import math
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, Literal, get_args

from stimuli.colour import PALETTE, Hue
from stimuli.errors import StimulusError

Shape = Literal["square", "circle"]
Waveform = Literal["sine", "square"]
Pattern = Literal["plain", "checkerboard", "grating", "motion"]
Layout = Literal["grid", "row", "column", "cross", "ring", "edges"]
MAX_TARGETS = 40
MAX_AT_EDGES = 8
NO_IMAGE = "none"


@dataclass(frozen=True)
class Interface:
    """The factors that are optimised.

    Args:
        frequency_hz: The centre of the targets' frequencies. For a pattern it counts reversals,
            so it is always the frequency of the response, and twice that of any one point's light.
        colour: The sRGB grey level of equal luminance, from 0 to 255.
        size_deg: A target's side or diameter.
        spacing_deg: The gap between edges.
        shape: "square" or "circle".
        depth: The Michelson contrast of the flicker or the pattern.
        duty: The share of each cycle in which a plain square wave is on.
        background: The sRGB grey level of the screen behind the targets.
        pattern: "plain" flickers as a whole. A "checkerboard" or a sinusoidal "grating" reverses
            its contrast. With "motion" a grating swings a quarter of a cycle to each side.
        check_deg: The width of a check, or of one light or dark bar.
        image: A picture's file, which a plain target shows in place of its colour's hue.
    """

    frequency_hz: float
    colour: float
    size_deg: float
    spacing_deg: float
    shape: Shape = "square"
    depth: float = 1.0
    duty: float = 0.5
    background: float = 0.0
    pattern: Pattern = "plain"
    check_deg: float = 0.5
    image: str = NO_IMAGE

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
        if not (
            0 < self.duty < 1
            and 0 <= self.background <= 255
            and (self.pattern == "plain" or self.pattern in get_args(Pattern))
            and 0 < self.check_deg < math.inf
        ):
            raise StimulusError(
                f"{self} needs a duty between 0 and 1, a background from 0 to 255, a positive "
                f"check_deg and one of the patterns {', '.join(get_args(Pattern))}."
            )

    @property
    def stated(self) -> dict[str, Any]:
        """Its values, without those after ``shape`` that are at their defaults."""
        usual = {f.name: MISSING if f.name == "shape" else f.default for f in fields(self)}
        return {name: value for name, value in vars(self).items() if value != usual[name]}


@dataclass(frozen=True)
class Arrangement:
    """How many targets there are and how they differ.

    Args:
        count: From 1 to 40.
        columns: Of the grid, which is by default near square.
        step_hz: Between neighbouring frequencies. By default 1, or less where they would span more
            than 8 Hz.
        waveform: "sine" or "square".
        palette: The hue at each level of the colour factor.
        layout: "grid", "row", "column", a "cross" or "ring" about the centre, or the screen's
            "edges". Targets are in reading order, but clockwise from the top in a ring.
        frequencies_hz: Each target's own, in place of the steps. They move as one when the
            interface's frequency differs from their mean.
        phases_deg: Each target's own. By default neighbours are a quarter of a cycle apart.
        positions_deg: Each target's centre, as (right, up) from the screen's, in place of a layout.
        images: Each target's own picture file.
        down_columns: Frequencies and phases step down a grid's columns, and not along its rows.
    """

    count: int = 4
    columns: int | None = None
    step_hz: float | None = None
    waveform: Waveform = "sine"
    palette: tuple[Hue, ...] = PALETTE
    layout: Layout = "grid"
    frequencies_hz: tuple[float, ...] = ()
    phases_deg: tuple[float, ...] = ()
    positions_deg: tuple[tuple[float, float], ...] = ()
    images: tuple[str, ...] = ()
    down_columns: bool = False

    def __post_init__(self) -> None:
        most = MAX_AT_EDGES if self.layout == "edges" else MAX_TARGETS
        if not 1 <= self.count <= most:
            raise StimulusError(f"There can be 1 to {most} targets, not {self.count}.")
        if self.layout not in get_args(Layout):
            raise StimulusError(f"The layout must be one of {', '.join(get_args(Layout))}.")
        places = tuple((float(x), float(y)) for x, y in self.positions_deg)
        object.__setattr__(self, "positions_deg", places)
        for name in ("frequencies_hz", "phases_deg", "positions_deg", "images"):
            object.__setattr__(self, name, own := tuple(getattr(self, name)))
            if own and len(own) != self.count:
                raise StimulusError(f"{name} has {len(own)} values for {self.count} targets.")

    @property
    def apart_hz(self) -> float:
        """The step between neighbouring frequencies, given or not."""
        return self.step_hz or min(1.0, 8 / self.count)

    @property
    def centre_hz(self) -> float:
        """The mean of the targets' own frequencies, or 0 if they have none."""
        return sum(self.frequencies_hz) / self.count

    @property
    def offsets_hz(self) -> tuple[float, ...]:
        """Each target's frequency less the interface's."""
        if self.frequencies_hz:
            return tuple(hz - self.centre_hz for hz in self.frequencies_hz)
        return tuple(self.apart_hz * (k - (self.count - 1) / 2) for k in self.steps)

    @property
    def steps(self) -> tuple[int, ...]:
        """How many steps of frequency and of phase each target is from the lowest."""
        if not self.down_columns:
            return tuple(range(self.count))
        grid = self.grid
        ranks = {place: rank for rank, place in enumerate(sorted(grid))}
        return tuple(ranks[place] for place in grid)

    @property
    def is_grid(self) -> bool:
        """Whether the targets lie in rows and columns."""
        return self.layout in ("grid", "row", "column") and not self.positions_deg

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of columns and rows."""
        wide = 1.5 if self.count > 9 else 1.0
        columns = {"row": self.count, "column": 1}.get(self.layout, self.columns)
        columns = min(self.count, columns or math.ceil(math.sqrt(self.count * wide)))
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
        arrangement = replace(self.arrangement, **settings)
        return replace(self, interface=replace(self.interface, **look), arrangement=arrangement)

    @property
    def frequencies_hz(self) -> tuple[float, ...]:
        """The frequency at which each target drives the EEG."""
        targets, centre_hz = self.arrangement, self.interface.frequency_hz
        if targets.frequencies_hz:
            shift_hz = centre_hz - targets.centre_hz
            return tuple(hz + shift_hz for hz in targets.frequencies_hz)
        count, step_hz = targets.count, targets.apart_hz
        lowest_hz = centre_hz - step_hz * (count - 1) / 2
        return tuple(lowest_hz + step_hz * step for step in targets.steps)

    @property
    def phases_deg(self) -> tuple[float, ...]:
        """The phase of each at the onset."""
        usual = (90.0 * (step % 4) for step in self.arrangement.steps)
        return self.arrangement.phases_deg or tuple(usual)

    @property
    def light_per_response(self) -> float:
        """The frequency of one point's light over that of the response: ½ for a pattern."""
        return 1.0 if self.interface.pattern == "plain" else 0.5

    @property
    def images(self) -> tuple[str, ...]:
        """Each target's picture file, or nothing if they show none."""
        if self.interface.pattern != "plain":
            return ()
        if self.interface.image != NO_IMAGE:
            return (self.interface.image,) * self.arrangement.count
        return self.arrangement.images
