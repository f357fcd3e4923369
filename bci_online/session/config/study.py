"""The study file: everything about a session that a researcher chooses."""

import math
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, ValidationError, model_validator

from bci_online import lab_code
from bci_online.decoding.decoder import decoder_named
from bci_online.decoding.objectives.built_in import objective_named
from bci_online.decoding.objectives.objective import Objective
from bci_online.session.config import implied, sections, variants
from bci_online.session.config.amplifier import AmplifierTable
from bci_online.session.config.factors import BUILT_IN, FactorsTable, FactorTable
from bci_online.session.config.keys import Table
from bci_online.session.config.pace import Pace
from bci_online.session.config.use import UseTable
from stimuli import Arrangement, Interface, Limits, Scene
from stimuli.interface import NO_IMAGE
from stimuli.limits import MIN_STILL_S


class Study(Table):
    """A checked study file."""

    data_folder: str = Field("sessions", min_length=1)
    """A folder for each participant is made here, relative to this file."""
    seed: int = Field(0, ge=0)
    """With the participant's ID, it fixes every random choice."""
    display: sections.DisplayTable
    amplifier: AmplifierTable
    targets: sections.TargetsTable = sections.TargetsTable()
    factors: FactorsTable = FactorsTable()
    search: sections.SearchTable = sections.SearchTable()
    protocol: sections.ProtocolTable = sections.ProtocolTable()
    decoder: sections.DecoderTable = sections.DecoderTable()
    state: sections.StateTable = sections.StateTable()
    use: UseTable = UseTable()
    limits: sections.LimitsTable = sections.LimitsTable()
    triggers: sections.TriggersTable = sections.TriggersTable()
    text: sections.TextTable = sections.TextTable()
    arms: tuple[sections.ArmTable, ...] = Field((), max_length=variants.MAX_ARMS)
    conditions: tuple[dict[str, float | str], ...] = Field((), max_length=variants.MAX_CONDITIONS)
    _arms: dict[str, "Study"] = PrivateAttr(default_factory=dict)
    _code_folder: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _completed(self) -> Self:
        """Fill in the defaults that follow from other keys, then check the keys together."""
        self._arms = {
            arm.name: self._arm_of(number, arm) for number, arm in enumerate(self.arms, 1)
        }
        for section, defaults in implied.defaults(self).items():
            table = getattr(self, section)
            unset = {key: v for key, v in defaults.items() if key not in table.model_fields_set}
            if unset:
                given = table.model_dump(exclude_unset=True)
                object.__setattr__(self, section, type(table).model_validate(given | unset))
        object.__setattr__(self, "factors", implied.factors(self))
        self._check_stimuli()
        protocol, limits, search = self.protocol, self.limits, self.search
        trial, still_s = (
            ("protocol.flicker_s", protocol.flicker_s),
            protocol.cue_s + protocol.baseline_s,
        )
        block_s = protocol.trials * self.pace.trial_s
        for name, value, other, bound in (
            (*trial, "limits.max_trial_s", limits.max_trial_s),
            ("limits.min_rest_s", limits.min_rest_s, "protocol.rest_s", protocol.rest_s),
            ("decoder.window_s", self.decoder.window_s, *trial),
            ("search.score_window_s", search.score_window_s, *trial),
            ("the pause before flicker", MIN_STILL_S, "protocol.cue_s + baseline_s", still_s),
            ("one block", block_s, "60 × search.minutes", 60 * (search.minutes or math.inf)),
            (
                "all the planned flicker",
                self.pace.most_flicker_s,
                "limits.max_total_s",
                limits.max_total_s,
            ),
        ):
            if value > bound:
                raise ValueError(f"{name} is {value:g} s, above {other} = {bound:g}. Change one")
        if self.objective.needs_baseline and protocol.baseline_s < 1:
            raise ValueError(
                f"The objective {search.objective} needs a protocol.baseline_s of 1 or more"
            )
        return self

    def _arm_of(self, number: int, arm: sections.ArmTable) -> "Study":
        names = [other.name.casefold() for other in self.arms]
        if names.count(arm.name.casefold()) > 1 or arm.name.casefold() in ("start", "recommended"):
            raise ValueError(f'arms[{number}].name = "{arm.name}" is taken. Give it another')
        if len(names) < 2 or self.conditions:
            raise ValueError("arms needs two or more [[arms]] to compare, and no [[conditions]]")
        try:
            study = Study.model_validate(variants.arm_keys(self, arm))
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"arms[{number}] ({arm.name}): {reason}") from None
        if study.search.method == sections.NO_SEARCH:
            raise ValueError(f"arms[{number}] ({arm.name}): its search.method must be a search")
        if (
            len(study.offsets_hz) != len(self.offsets_hz)
            or study.targets.count != self.targets.count
        ):
            raise ValueError(
                f"arms[{number}] ({arm.name}): its targets.count and search.layout must give as "
                "many targets as the study has"
            )
        return study

    def _check_stimuli(self) -> None:
        named = self.factors.root
        if "duty" in named and self.targets.waveform != "square":
            raise ValueError('factors.duty needs targets.waveform = "square"')
        if "check_deg" in named and "pattern" not in named and not self.arms:
            raise ValueError("factors.check_deg needs a factors.pattern to apply to")
        if self.conditions and self.search.method != sections.NO_SEARCH:
            raise ValueError(
                'conditions are not searched. Use search.method = "none", or no method'
            )

    def arm(self, name: str | None) -> "Study":
        """The study that an arm amounts to. Any other name, or none, gives this one."""
        return self._arms.get(name or "", self)

    @property
    def searches(self) -> dict[str | None, "Study"]:
        """Each arm's study by name or, without arms, this one under None."""
        return {**self._arms} if self._arms else {None: self}  # type: ignore[dict-item]

    @cached_property
    def fixed_conditions(self) -> list[dict[str, Any]]:
        """The interfaces of a study with no search, and otherwise nothing."""
        fixed = self.search.method == sections.NO_SEARCH
        return variants.conditions(self.factors, self.conditions) if fixed else []

    @property
    def images(self) -> list[str]:
        """The picture files that any target can show."""
        names: list[Any] = []
        for study in (self, *self._arms.values()):
            table = study.factors.root.get("image", FactorTable())
            names += [*(study.targets.images or ()), *(table.levels or ()), table.fixed or NO_IMAGE]
        return sorted({name.replace("\\", "/") for name in names} - {NO_IMAGE})

    def settings(self) -> dict[str, Any]:
        """Every key with its value, so that this study can be rebuilt whatever the defaults are."""
        own = self.model_dump(mode="json", exclude={"factors", "arms"})
        arms = [
            {"name": name, "inherits": False} | {key: whole[key] for key in variants.ARM_SECTIONS}
            for name, whole in ((name, arm.settings()) for name, arm in self._arms.items())
        ]
        return own | {"factors": self.factors.settings(), "arms": arms}

    @property
    def lab_code(self) -> list[str]:
        """The ``module:name`` of each factor, objective and decoder that is the lab's own."""
        names = *self.factors.sources.values(), self.search.objective, self.decoder.name
        own = [name for name in names if lab_code.is_reference(name)]
        return list(dict.fromkeys(own + [n for arm in self._arms.values() for n in arm.lab_code]))

    @property
    def code_folder(self) -> Path | None:
        """Where that code may be imported from. None in a stored session, which runs none."""
        return self._code_folder

    def with_code(self, folder: Path) -> Self:
        """This study, allowed to import the lab's code from ``folder``. A wrong name shows now."""
        study = self.model_copy(update={"factors": self.factors.loaded(folder)})
        study._code_folder = folder.resolve()
        study._arms = {name: arm.with_code(folder) for name, arm in self._arms.items()}
        for reference in self.lab_code:
            lab_code.load(reference, folder)
        if lab_code.is_reference(self.decoder.name):
            decoder_named(self.decoder.name, folder)
        return study

    @property
    def objective(self) -> Objective:
        """What a trial scores."""
        return objective_named(self.search.objective, self._code_folder)

    @property
    def pace(self) -> Pace:
        """How many trials, blocks and rests the protocol comes to."""
        protocol = self.protocol.model_dump(include={field.name for field in fields(Pace)})
        blocks = len(self.fixed_conditions) * self.search.repeats
        budget = (None, blocks) if blocks else (self.search.minutes, self.search.blocks)
        return Pace(*budget, **protocol, arms=tuple(arm.pace for arm in self._arms.values()))

    @property
    def stimulus_limits(self) -> Limits:
        """The limits as the presenter takes them."""
        return Limits(**dict(self.limits), mains_hz=self.amplifier.mains_hz)

    @property
    def offsets_hz(self) -> tuple[float, ...]:
        """Where the searched targets' frequencies lie about the interface's."""
        return self._searched[0].offsets_hz

    def scene(self, interface: dict[str, Any]) -> Scene:
        """What a point of the search looks like. Unless searched, depth is the most allowed."""
        return self.drawn(interface, *self._searched)

    def drawn(
        self, interface: dict[str, Any], arrangement: Arrangement, labels: tuple[str, ...]
    ) -> Scene:
        """The same on other targets. A lab's own factors change it only ``with_code``."""
        built_in = {key: value for key, value in interface.items() if key in BUILT_IN}
        if "spacing_deg" not in built_in and (self.arms or not implied.is_spaced(self)):
            built_in["spacing_deg"] = implied.gap_deg(arrangement, built_in.get("size_deg", 0))
        look = Interface(**{"depth": self.limits.max_depth, **built_in})
        return self.factors.drawn(Scene(look, arrangement, labels), interface)

    @property
    def keyboard(self) -> Arrangement:
        """The speller's keys. Those of a row, which often follow each other, are far apart in
        frequency: a blend of two near frequencies looks like the one between them."""
        targets, count = self.targets.arrangement, len(self.use.speller_keys)
        return Arrangement(
            count, waveform=targets.waveform, palette=targets.palette, down_columns=True
        )

    @property
    def _searched(self) -> tuple[Arrangement, tuple[str, ...]]:
        if self.search.layout == "speller":
            return self.keyboard, self.use.captions[: len(self.use.speller_keys)]
        return self.targets.arrangement, ()
