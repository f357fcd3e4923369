"""The factors of an interface, their ranges and what is known about them."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from calibration.errors import CalibrationError

Point = dict[str, Any]
Constraint = Callable[[Point], bool]
Curve = Literal["general", "rising", "frequency", "colour", "size", "spacing"]

METHODS = ("tuning", "published", "unwarped", "latin", "orthogonal", "random")
FREQUENCY = "frequency_hz"  # the factor in which an interface's targets differ
MAX_FACTORS = 20
MAX_LEVELS = 64


@dataclass(frozen=True)
class Normal:
    """A belief about where a factor's best value lies, in the factor's units."""

    mean: float
    sd: float

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < self.sd < math.inf):
            raise CalibrationError(
                f"A prior needs a finite mean and an sd above 0, not {self.mean} and {self.sd}."
            )


@dataclass(frozen=True)
class Continuous:
    """A factor with a range.

    Args:
        name: Its key in a point.
        low: The start of its range, in its own unit.
        high: The end of its range.
        prior: Where its best value is thought to lie.
        curve: The shape of response to expect. "general" assumes nothing and "rising" mostly climbs
            to ``high``. The others are in real units (Hz, grey level 0-255, degrees), so they stay
            right on any range.
    """

    name: str
    low: float
    high: float
    prior: Normal | None = None
    curve: Curve = "general"

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise CalibrationError(
                f"The range of {self.name} must rise, but is {self.low} to {self.high}. "
                "To hold it at one value, fix it."
            )
        if self.curve not in get_args(Curve):
            raise CalibrationError(
                f"The curve of {self.name} is {self.curve!r}; use one of {get_args(Curve)}."
            )
        if self.curve not in ("general", "rising") and self.low < 0:
            raise CalibrationError(f"{self.name} cannot be negative; start its range at 0 or more.")

    def check(self, value: Any) -> float:
        slack = 1e-9 * (self.high - self.low)
        try:
            if self.low - slack <= float(value) <= self.high + slack:
                return float(value)
        except (TypeError, ValueError):
            pass
        raise CalibrationError(
            f"{self.name} is {value!r}, but must be a number from {self.low:g} to {self.high:g}."
        )


@dataclass(frozen=True)
class Choice:
    """A factor with named levels.

    Args:
        name: Its key in a point.
        levels: Its values; at most 64.
        effect: The expected spread of the response between levels, as a share of the response.
        preferred: The level at which the search starts. By default it is the first.
    """

    name: str
    levels: tuple[Any, ...]
    effect: float = 0.35
    preferred: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(self.levels))
        if not 0 < len(set(self.levels)) == len(self.levels) <= MAX_LEVELS:
            raise CalibrationError(
                f"{self.name} needs 1 to {MAX_LEVELS} different levels, not {list(self.levels)}."
            )
        if not 0 < self.effect < math.inf:
            raise CalibrationError(f"The effect of {self.name} must be above 0, not {self.effect}.")

    def check(self, value: Any) -> Any:
        if value not in self.levels:
            raise CalibrationError(
                f"{self.name} is {value!r}, but must be one of {', '.join(map(str, self.levels))}."
            )
        return self.levels[self.levels.index(value)]


@dataclass(frozen=True)
class Fixed:
    """A factor held at one value."""

    name: str
    value: Any

    def __post_init__(self) -> None:
        if isinstance(self.value, int) and not isinstance(self.value, bool):
            object.__setattr__(self, "value", float(self.value))

    def check(self, value: Any) -> Any:
        numbers = isinstance(value, int | float) and isinstance(self.value, float)
        if not (math.isclose(value, self.value) if numbers else value == self.value):
            raise CalibrationError(f"{self.name} is {value!r}, but is fixed at {self.value!r}.")
        return self.value


Dimension = Continuous | Choice | Fixed


@dataclass(frozen=True)
class Space:
    """Every interface that a study may try. Each method returns a changed copy."""

    factors: tuple[Dimension, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "factors", tuple(self.factors))
        if not 0 < len(set(self.names)) == len(self.factors) <= MAX_FACTORS:
            raise CalibrationError(
                f"A space needs 1 to {MAX_FACTORS} differently named factors, not {self.names}."
            )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(factor.name for factor in self.factors)

    @property
    def free(self) -> tuple[Continuous | Choice, ...]:
        return tuple(factor for factor in self.factors if not isinstance(factor, Fixed))

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Dimension:
        if name not in self:
            raise CalibrationError(f"There is no factor {name!r}; use {', '.join(self.names)}.")
        return self.factors[self.names.index(name)]

    def with_factor(self, factor: Dimension) -> "Space":
        """Replace the factor of the same name, or add this one."""
        return Space(tuple(({f.name: f for f in self.factors} | {factor.name: factor}).values()))

    def narrow(self, name: str, low: float, high: float) -> "Space":
        """Give a factor another range (a wider one too), keeping its curve and its prior.

        A default prior is dropped if it lies over half its sd outside the range, where it would
        hold the search at one end.
        """
        factor = replace(self._ranged(name), low=float(low), high=float(high))
        usual = {f.name: f.prior for f in ssvep_space().factors if isinstance(f, Continuous)}
        if (prior := factor.prior) and prior == usual.get(name):
            outside = max(low - prior.mean, prior.mean - high) > prior.sd / 2
            factor = replace(factor, prior=None) if outside else factor
        return self.with_factor(factor)

    def fix(self, name: str, value: Any) -> "Space":
        """Hold a factor at one of its levels, or at any number."""
        factor = self[name]
        if isinstance(factor, Continuous):
            factor = Continuous(name, -1e290, 1e290)
        return self.with_factor(
            Fixed(name, value if isinstance(factor, Fixed) else factor.check(value))
        )

    def with_prior(self, name: str, prior: Normal | None) -> "Space":
        """Give the factor ``name`` another prior, or with None remove it."""
        return self.with_factor(replace(self._ranged(name), prior=prior))

    def covering(self, points: Iterable[Mapping[str, Any]]) -> "Space":
        """This space, widened until it holds every value in ``points``."""
        tried: dict[str, dict[Any, None]] = {
            f.name: {f.value: None} for f in self.factors if isinstance(f, Fixed)
        }
        for point in points:
            for name, value in point.items():
                tried.setdefault(name, {})[value] = None
        space, own = self, {f.name: f for f in self.factors}
        known = {f.name: f for f in (*ssvep_space().factors, DEPTH)}
        for name, values in tried.items():
            factor = own.get(name)
            if factor is None or isinstance(factor, Fixed):
                if len(values) == 1:
                    continue
                factor = known.get(name)
            if isinstance(factor, Choice):
                factor = replace(factor, levels=tuple(dict.fromkeys([*factor.levels, *values])))
            elif any(isinstance(value, str) for value in values):
                factor = Choice(name, tuple(values))
            elif isinstance(factor, Continuous):
                ends = (factor.low, factor.high, *values)
                factor = replace(factor, low=min(ends), high=max(ends))
            else:
                factor = Continuous(name, min(values), max(values))
            space = space.with_factor(factor)
        return space

    def check(self, point: Mapping[str, Any]) -> Point:
        """A clean copy of a point of this space. Fixed factors may be left out."""
        if missing := [factor.name for factor in self.free if factor.name not in point]:
            raise CalibrationError(f"The point has no {', '.join(missing)}; give every factor.")
        fixed = {f.name: f.value for f in self.factors if isinstance(f, Fixed)}
        return {f.name: f.check(point.get(f.name, fixed.get(f.name))) for f in self.factors}

    def _ranged(self, name: str) -> Continuous:
        factor = self[name]
        if not isinstance(factor, Continuous):
            raise CalibrationError(f"{name} is fixed or has levels, so it has no range or prior.")
        return factor


DEPTH = Continuous("depth", 0.1, 1.0, curve="rising")


def ssvep_space() -> Space:
    """The five factors of an SSVEP interface, with the priors of doi:10.13245/j.hust.210720."""
    return Space(
        (
            Continuous("frequency_hz", 5.0, 25.0, Normal(15.0, 4.0), "frequency"),
            Continuous("colour", 0.0, 255.0, Normal(255.0, 90.0), "colour"),
            Continuous("size_deg", 0.5, 10.0, Normal(5.5, 3.0), "size"),
            Continuous("spacing_deg", 0.0, 10.0, Normal(5.0, 2.5), "spacing"),
            Choice("shape", ("square", "circle"), effect=0.05, preferred="circle"),
        )
    )
