"""The factors of an interface: the built-in ones, a lab's own, and the study's [factors]."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, Field, PrivateAttr, RootModel, model_validator

from bci_online import lab_code
from bci_online.errors import UserError
from bci_online.session.config.keys import Positive, Table, beside_the_study
from calibration import DEPTH, Choice, Continuous, Fixed, Normal, Space, ssvep_space
from calibration.space import Curve
from stimuli import Scene
from stimuli.interface import NO_IMAGE, Pattern


@dataclass(frozen=True)
class Factor:
    """Something about the interface that the search can vary.

    Args:
        values: Its name with its range and prior, as a ``calibration.Continuous``, or with its
            levels, as a ``calibration.Choice``. A study file can narrow or fix them.
        draw: Gives the scene to show, from a scene and a value, usually by ``Scene.changed``.
            What it returns passes through the limits like any other scene. Without it, the
            factor sets the scene's setting of the same name.
        unit: Printed after a value, such as "°".
        title: Its name in reports.
        description: A sentence for the BIDS export.
        possible: The ends within which a study may set its range.
    """

    values: Continuous | Choice
    draw: Callable[[Scene, Any], Scene] | None = None
    unit: str = ""
    title: str = ""
    description: str = ""
    possible: tuple[float, float] | None = None

    @property
    def name(self) -> str:
        """Its key in the study file, in an interface and in tables."""
        return self.values.name

    @property
    def label(self) -> str:
        """For an axis, for example "Size (°)"."""
        title = self.title or self.name
        return title[0].upper() + title[1:] + f" ({self.unit.strip()})" * bool(self.unit)


_PUBLISHED = {factor.name: factor for factor in ssvep_space().free}
BUILT_IN = {
    values.name: Factor(values, None, *words)
    for values, *words in (
        (_PUBLISHED["frequency_hz"], " Hz", "centre frequency",
         "The centre of the targets' frequencies in Hz.", (1, 300)),
        (_PUBLISHED["colour"], "", "colour",
         "The targets' colour, as the sRGB grey level of equal luminance: blue is 66, green 106, "
         "red 125, yellow 246 and white 255.", (0, 255)),
        (_PUBLISHED["size_deg"], "°", "size",
         "A target's side or diameter in degrees of visual angle.", (0.1, 60)),
        (_PUBLISHED["spacing_deg"], "°", "spacing",
         "The gap between targets' edges in degrees of visual angle.", (0, 60)),
        (_PUBLISHED["shape"], "", "shape", "The targets' shape: square or circle."),
        (DEPTH, "", "modulation depth", "The flicker's Michelson contrast.", (0.01, 1)),
        (Continuous("duty", 0.1, 0.9), "", "duty cycle",
         "The share of each cycle in which a square wave is on.", (0.05, 0.95)),
        (Continuous("background", 0, 255), "", "background",
         "The screen behind the targets, as an sRGB grey level.", (0, 255)),
        (Choice("pattern", get_args(Pattern)), "", "pattern",
         "Plain flicker, a reversing checkerboard or grating, or a grating in motion."),
        (Continuous("check_deg", 0.25, 2), "°", "check size",
         "The width of a pattern's checks or bars in degrees of visual angle.", (0.1, 30)),
        (Choice("image", (NO_IMAGE, "face.png")), "", "image",
         "The picture file that every target shows, or none."),
    )
}  # fmt: skip
_WORDS = ("unit", "title", "description")
_TAKEN = {  # by a built-in factor, or by another column of the exported tables
    *BUILT_IN,
    *("participant", "virtual", "day", "method", "block", "trial", "phase", "arm", "objective"),
    *("score", "ersp", "snr", "accuracy", "comfort", "cue", "decision", "decoder", "correct"),
    *("probability", "flicker_s", "window_s", "label", "text", "kind", "onset", "duration"),
}


def ends(values: Continuous | Choice | Fixed) -> tuple[float, float]:
    """The lowest and the highest value that a numeric factor can have in a study."""
    if isinstance(values, Continuous):
        return values.low, values.high
    levels = values.levels if isinstance(values, Choice) else (values.value,)
    return min(levels), max(levels)


def _no_prior(value: Any) -> Any:
    if isinstance(value, str) and value.lower() != "none":
        raise ValueError('It must be { mean = ..., sd = ... } or "none"')
    return None if isinstance(value, str) else value


class PriorTable(Table):
    mean: float
    sd: Positive


class FactorTable(Table):
    """What a study says of one factor. The log adds what a lab's own factor says of itself."""

    source: str | None = Field(None, alias="from", pattern=r"^\w+(\.\w+)*:\w+$")
    range: tuple[float, float] | None = None
    levels: tuple[float | str, ...] | None = Field(None, min_length=1)
    fixed: float | str | None = None
    prior: Annotated[PriorTable | None, BeforeValidator(_no_prior)] = None
    curve: Curve | None = None
    unit: str | None = None
    title: str | None = None
    description: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        return {"from": given} if isinstance(given, str) and ":" in given else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ranged = self.range or "prior" in self.model_fields_set
        if sum(map(bool, (ranged, self.levels, self.fixed is not None))) > 1:
            raise ValueError("Give one of fixed, levels, or a range with its prior")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("Its range must rise; to hold one value, use fixed")
        return self

    def applied_to(self, factor: Factor) -> Continuous | Choice | Fixed:
        """The factor's values as this table narrows or fixes them."""
        values, name = factor.values, factor.name
        given = self.range or self.levels or [self.fixed] * (self.fixed is not None)
        allowed = [_allowed(factor, value) for value in given]
        if self.levels and isinstance(values, Choice):
            preferred = values.preferred if values.preferred in allowed else None
            return replace(values, levels=tuple(allowed), preferred=preferred)
        if self.levels or self.fixed is not None:
            return Choice(name, tuple(allowed)) if self.levels else Fixed(name, allowed[0])
        if self.curve and isinstance(values, Continuous):
            values = replace(values, curve=self.curve)
        space = Space((values,))
        space = space.narrow(name, *self.range) if self.range else space
        if "prior" in self.model_fields_set:
            space = space.with_prior(name, Normal(**dict(self.prior)) if self.prior else None)
        return space[name]


def _allowed(factor: Factor, value: float | str | None) -> Any:
    if factor.name == "image":
        return beside_the_study(str(value))
    if isinstance(factor.values, Choice):
        spelt = {str(level).casefold(): level for level in factor.values.levels}
        return factor.values.check(spelt.get(str(value).strip().casefold(), value))
    if not isinstance(value, float):
        raise ValueError(f'{factor.name} has "{value}", and takes numbers')
    if factor.possible and not factor.possible[0] <= value <= factor.possible[1]:
        raise ValueError(
            "{} has {:g}; keep it from {:g} to {:g}".format(factor.name, value, *factor.possible)
        )
    return value


class FactorsTable(RootModel[dict[str, FactorTable]]):
    """The published five factors are there by default. Any other is used only if it is named."""

    root: dict[str, FactorTable] = Field(default_factory=dict)
    _code: dict[str, Factor] = PrivateAttr(default_factory=dict)
    _spaced: bool = PrivateAttr(True)

    @model_validator(mode="before")
    @classmethod
    def _without_unused(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: table for name, table in given.items() if table is not None}

    @model_validator(mode="after")
    def _known(self) -> Self:
        for name, table in self.root.items():
            if name not in BUILT_IN and not table.source:
                close = difflib.get_close_matches(name.lower(), BUILT_IN, 1)
                hint = f"Did you mean {close[0]}?" if close else f"Use {', '.join(BUILT_IN)}."
                raise ValueError(f'{name} is not a factor. {hint} Your own is "module:name"')
            if table.source and (name in _TAKEN or not name.isidentifier()):
                raise ValueError(
                    f"{name} cannot name your own factor: use a new name of letters and _"
                )
            if name == "image" and not (table.levels or table.fixed):
                raise ValueError('image needs its files, as levels = ["a.png", ...] or fixed')
            if not table.source:
                table.applied_to(BUILT_IN[name])
        return self

    def completed(self, tables: Mapping[str, FactorTable], *, spaced: bool) -> "FactorsTable":
        """A copy with these tables. Targets that are not ``spaced`` need no such factor."""
        copy = FactorsTable(self.root | dict(tables))
        copy._spaced = spaced
        return copy

    def loaded(self, folder: Path) -> "FactorsTable":
        """A copy with the lab's own factors imported from ``folder``."""
        copy = self.completed({}, spaced=self._spaced)
        for name, source in self.sources.items():
            factor = copy._code[name] = lab_code.load(source, folder)
            if not isinstance(factor, Factor) or not factor.draw or factor.name != name:
                raise UserError(
                    f'{source} must be a bci_online.Factor with a draw, named "{name}" as its key '
                    "under [factors] is."
                )
            try:
                self.root[name].applied_to(factor)
            except ValueError as error:
                raise UserError(f"factors.{name}: {str(error).rstrip('.')}.") from None
        return copy

    @cached_property
    def sources(self) -> dict[str, str]:
        """The ``module:name`` of each of the lab's own factors."""
        return {name: table.source for name, table in self.root.items() if table.source}

    @cached_property
    def used(self) -> dict[str, Factor]:
        """Each factor of the study. Until they are ``loaded``, the lab's own cannot draw."""
        usual = {name for name in _PUBLISHED if self._spaced or name != "spacing_deg"}
        built_in = {n: f for n, f in BUILT_IN.items() if n in usual or n in self.root}
        return built_in | {name: self._own(name) for name in self.sources}

    @cached_property
    def space(self) -> Space:
        """The interfaces to search."""
        tables = (self.root.get(name, FactorTable()) for name in self.used)
        return Space(tuple(map(FactorTable.applied_to, tables, self.used.values())))

    def settings(self) -> dict[str, Any]:
        """Each factor's table with nothing left to its defaults, or to a lab's code."""
        tables: dict[str, Any] = {}
        for values in self.space.factors:
            if isinstance(values, Continuous):
                prior = asdict(values.prior) if values.prior else "none"
                table = {"range": [values.low, values.high], "prior": prior, "curve": values.curve}
            elif isinstance(values, Choice):
                table = {"levels": list(values.levels)}
            else:
                table = {"fixed": values.value}
            if source := self.sources.get(values.name):
                words = {key: getattr(self.used[values.name], key) for key in _WORDS}
                table |= {"from": source, **words}
            tables[values.name] = table
        return tables

    def drawn(self, scene: Scene, interface: Mapping[str, Any]) -> Scene:
        """The scene as the lab's own factors change it, if they are loaded."""
        own = tuple((name, interface[name]) for name in self.sources if name in interface)
        for name, factor in self._code.items():
            with lab_code.blamed_on(self.sources[name]):
                changed = factor.draw(scene, interface[name]) if factor.draw else scene
                if changed.arrangement.count != scene.arrangement.count:
                    raise ValueError("a factor cannot change the number of targets")
            scene = changed
        return replace(scene, own_factors=own) if own else scene

    def _own(self, name: str) -> Factor:
        """From the lab's code or, in a stored session, from the log alone."""
        table = self.root[name]
        words = {key: said for key in _WORDS if (said := getattr(table, key)) is not None}
        if name in self._code:
            return replace(self._code[name], **words)
        if table.range:
            return Factor(Continuous(name, *table.range), **words)
        return Factor(Choice(name, table.levels or (table.fixed,)), **words)
