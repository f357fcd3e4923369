"""The study file: everything about a session that a researcher chooses."""

import math
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, model_validator

from bci_online import lab_code
from bci_online.decoding.decoder import decoder_named
from bci_online.decoding.objectives.built_in import objective_named
from bci_online.decoding.objectives.objective import Objective
from bci_online.session.config import sections
from bci_online.session.config.factors import FactorsTable
from bci_online.session.config.keys import Table
from bci_online.session.config.pace import Pace
from stimuli import Arrangement, Interface, Limits, Scene
from stimuli.limits import MIN_STILL_S

LONG_BLOCKS = {  # the protocol's defaults in a study of long blocks
    "instructions_s": 15.0,
    "background_s": 30.0,
    "trials": 8,
    "cue_s": 1.0,
    "baseline_s": 2.0,
    "flicker_s": 4.0,
    "feedback_s": 0.5,
    "rest_after_blocks": True,
    "max_repeats": 4,
}


class Study(Table):
    """A checked study file."""

    data_folder: str = Field("sessions", min_length=1)
    """A folder for each participant is made here, relative to this file."""
    seed: int = Field(0, ge=0)
    """With the participant's ID, it fixes every random choice."""
    display: sections.DisplayTable
    amplifier: sections.AmplifierTable
    targets: sections.TargetsTable = sections.TargetsTable()
    factors: FactorsTable = FactorsTable()
    search: sections.SearchTable = sections.SearchTable()
    protocol: sections.ProtocolTable = sections.ProtocolTable()
    decoder: sections.DecoderTable = sections.DecoderTable()
    state: sections.StateTable = sections.StateTable()
    use: sections.UseTable = sections.UseTable()
    limits: sections.LimitsTable = sections.LimitsTable()
    text: sections.TextTable = sections.TextTable()
    _code_folder: Path | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _completed(self) -> Self:
        """Fill in the defaults that follow from other keys, then check the keys together."""
        for section, implied in _implied_defaults(self).items():
            table = getattr(self, section)
            unset = {key: v for key, v in implied.items() if key not in table.model_fields_set}
            object.__setattr__(self, section, table.model_copy(update=unset))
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
                self.pace.most_trials * protocol.flicker_s,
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

    def settings(self) -> dict[str, Any]:
        """Every key with its value, so that this study can be rebuilt whatever the defaults are."""
        own = self.model_dump(mode="json", exclude={"factors"})
        return own | {"factors": self.factors.settings()}

    @property
    def lab_code(self) -> list[str]:
        """The ``module:name`` of each factor, objective and decoder that is the lab's own."""
        names = *self.factors.sources.values(), self.search.objective, self.decoder.name
        return [name for name in names if lab_code.is_reference(name)]

    @property
    def code_folder(self) -> Path | None:
        """Where that code may be imported from. None in a stored session, which runs none."""
        return self._code_folder

    def with_code(self, folder: Path) -> Self:
        """This study, allowed to import the lab's code from ``folder``. A wrong name shows now."""
        study = self.model_copy(update={"factors": self.factors.loaded(folder)})
        study._code_folder = folder.resolve()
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
        return Pace(minutes=self.search.minutes, blocks=self.search.blocks, **protocol)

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
        built_in = {
            key: value for key, value in interface.items() if key not in self.factors.sources
        }
        look = Interface(**{"depth": self.limits.max_depth, **built_in})
        return self.factors.drawn(Scene(look, arrangement, labels), interface)

    @property
    def keyboard(self) -> Arrangement:
        """The speller's keys."""
        count = len(self.use.speller_keys)
        return replace(self.targets.arrangement, count=count, columns=None, step_hz=None)

    @property
    def _searched(self) -> tuple[Arrangement, tuple[str, ...]]:
        if self.search.layout == "speller":
            return self.keyboard, self.use.speller_keys
        return self.targets.arrangement, ()


def _implied_defaults(study: Study) -> dict[str, dict[str, Any]]:
    """A study that counts blocks, or needs long ones, and sets no minutes, gets long blocks."""
    search, protocol = study.search, study.protocol
    implied: dict[str, dict[str, Any]]
    pooled = study.objective.pooled or search.comfort_floor is not None
    if search.minutes is None and (search.blocks or protocol.trials > 1 or pooled):
        single = protocol.trials == 1 and "trials" in protocol.model_fields_set
        implied = {"search": {"blocks": 15}, "protocol": {} if single else dict(LONG_BLOCKS)}
    else:
        implied = {"search": {"minutes": 3.0}, "protocol": {"trials": 4} if pooled else {}}
        implied["protocol"]["max_repeats"] = min(4, -(-max(protocol.trials, 4 * pooled) // 2))
    if study.objective.needs_baseline:
        implied["protocol"]["baseline_s"] = LONG_BLOCKS["baseline_s"]
    if search.comfort_floor is not None:
        implied["protocol"]["rest_after_blocks"] = True
    if search.layout == "speller":  # a key takes longer to find, and to tell from its neighbours
        implied["protocol"]["cue_s"] = 1.0
        implied["decoder"] = {"window_s": min(2.0, protocol.flicker_s)}
    return implied
