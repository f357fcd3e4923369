"""The study file: everything about a session that a researcher chooses."""

import math
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bci_online.decoding.flicker import DECODERS, DEFAULT_DECODER
from bci_online.session.config.amplifier import AmplifierTable
from bci_online.session.config.keys import Labels, Positive, Table, one_of
from bci_online.session.config.pace import Pace
from calibration import DEPTH, METHODS, Continuous, Normal, Space, ssvep_space
from stimuli import PALETTE, Arrangement, Hue, Interface, Limits, Scene
from stimuli.interface import MAX_TARGETS
from stimuli.limits import MIN_STILL_S

TEMPLATE = Path(__file__).with_name("study.toml")
MAX_BLOCKS, MAX_MINUTES = 200, 30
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
OBJECTIVES = ("whitened", "ersp", "snr", "accuracy", "itr")
SPELLER_KEYS = (*"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,", "⌫")


def _no_prior(value: Any) -> Any:
    if isinstance(value, str) and value.lower() != "none":
        raise ValueError('It must be { mean = ..., sd = ... } or "none"')
    return None if isinstance(value, str) else value


Words = Annotated[str, Field(max_length=2000)]


class DisplayTable(Table):
    screen: int = Field(0, ge=0)
    width_cm: float | None = Field(None, ge=5, le=1000)
    height_cm: float | None = Field(None, ge=3, le=1000)
    distance_cm: float | None = Field(None, ge=10, le=1000)
    gamma: float | None = Field(None, ge=1, le=4)
    monitor: str | None = None
    refresh_hz: float | None = Field(None, ge=20, le=600)
    virtual: bool = False
    window_px: tuple[Annotated[int, Field(ge=64, le=8192)], ...] | None = Field(
        None, min_length=2, max_length=2
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        missing = [k for k in ("width_cm", "distance_cm", "gamma") if getattr(self, k) is None]
        if missing and not self.monitor:
            raise ValueError(f"Give {' and '.join(missing)}, or a PsychoPy profile as monitor")
        if self.virtual and self.refresh_hz is None:
            raise ValueError("A virtual screen has no rate of its own, so give refresh_hz")
        return self


class HueTable(Table):
    colour: float = Field(gt=0, le=255)
    rgb: str = Field(pattern="^#[0-9a-fA-F]{6}$")


class TargetsTable(Table):
    count: int = Field(4, ge=2, le=MAX_TARGETS)
    columns: int | None = Field(None, ge=1, le=MAX_TARGETS)
    step_hz: float | None = Field(None, ge=0.05)
    waveform: Annotated[str, one_of("sine", "square")] = "sine"
    labels: Labels | None = None
    palette: tuple[HueTable, ...] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _labelled(self) -> Self:
        if self.labels is not None and len(self.labels) != self.count:
            raise ValueError(f"There are {len(self.labels)} labels for count = {self.count}")
        return self

    @property
    def arrangement(self) -> Arrangement:
        """These settings as the presenter takes them."""
        palette = tuple(Hue(hue.colour, hue.rgb) for hue in self.palette or ()) or PALETTE
        waveform: Any = self.waveform
        return Arrangement(self.count, self.columns, self.step_hz, waveform, palette)


class PriorTable(Table):
    mean: float
    sd: Positive


class FactorTable(Table):
    range: tuple[float, float] | None = None
    fixed: float | None = None
    prior: Annotated[PriorTable | None, BeforeValidator(_no_prior)] = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.fixed is not None and self.model_fields_set - {"fixed"}:
            raise ValueError("A fixed factor has no range or prior. Remove them")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("Its range must rise; to hold one value, use fixed")
        return self


class ShapeTable(Table):
    fixed: Annotated[str, one_of("square", "circle")] | None = None


class FactorsTable(Table):
    frequency_hz: FactorTable = FactorTable()
    colour: FactorTable = FactorTable()
    size_deg: FactorTable = FactorTable()
    spacing_deg: FactorTable = FactorTable()
    shape: ShapeTable = ShapeTable()
    depth: FactorTable | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for name, (low, high) in _POSSIBLE.items():
            factor = getattr(self, name) or FactorTable()
            for value in factor.range or [factor.fixed]:
                if value is not None and not low <= value <= high:
                    raise ValueError(f"{name} has {value:g}; keep it from {low:g} to {high:g}")
        return self

    @property
    def space(self) -> Space:
        """The interfaces to search."""
        space = ssvep_space().with_factor(DEPTH) if self.depth else ssvep_space()
        for name in space.names:
            factor = getattr(self, name)
            if factor.fixed is not None:
                space = space.fix(name, factor.fixed)
            if getattr(factor, "range", None):
                space = space.narrow(name, *factor.range)
            if "prior" in factor.model_fields_set:
                space = space.with_prior(name, factor.prior and Normal(**dict(factor.prior)))
        return space


_POSSIBLE = {
    "frequency_hz": (1, 300),
    "colour": (0, 255),
    "size_deg": (0.1, 60),
    "spacing_deg": (0, 60),
    "depth": (0.01, 1),
}


class SearchTable(Table):
    minutes: float | None = Field(None, gt=0, le=MAX_MINUTES)
    blocks: int | None = Field(None, ge=1, le=MAX_BLOCKS)
    method: Annotated[str, one_of(*METHODS)] = "tuning"
    objective: Annotated[str, one_of(*OBJECTIVES)] = "whitened"
    layout: Annotated[str, one_of("targets", "speller")] = "targets"
    choose: Annotated[str, one_of("best", "gentlest")] = "best"
    score_window_s: float = Field(0.25, ge=0.2, le=2)
    two_stage: bool = False
    target_score: Positive | None = None
    min_gain: float | None = Field(None, gt=0, lt=1)
    comfort_floor: float | None = Field(None, ge=1, le=7)
    learn_from_earlier: bool = False


class ProtocolTable(Table):
    """Without ``confirmation_pairs`` or ``calibration_trials``, that step ends once it is sure."""

    instructions_s: float = Field(10.0, ge=0, le=600)
    background_s: float = Field(20.0, ge=3, le=60)
    trials: int = Field(1, ge=1, le=200)
    cue_s: float = Field(0.7, ge=0.1, le=10)
    baseline_s: float = Field(0.0, ge=0, le=10)
    flicker_s: float = Field(2.0, ge=1.5, le=20)
    feedback_s: float = Field(0.4, ge=0, le=4)
    rest_s: float = Field(10.0, ge=0, le=600)
    rest_after_blocks: bool = False
    max_repeats: int = Field(1, ge=0, le=200)
    max_dropped_frames: int = Field(0, ge=0)
    confirmation_pairs: int | None = Field(None, ge=0, le=20)
    calibration_trials: int | None = Field(None, ge=0, le=1000)


class DecoderTable(Table):
    name: Annotated[str, one_of(*DECODERS)] = DEFAULT_DECODER
    window_s: float = Field(1.0, ge=0.25, le=10)
    start_s: float = Field(0.14, ge=0, le=0.3)
    dynamic_stopping: bool = False


class StateTable(Table):
    model: str | None = None
    longer_rest_above: Positive | None = None
    longer_rest_on: str | None = None
    extra_rest_s: float = Field(20.0, gt=0, le=600)

    @model_validator(mode="after")
    def _modelled(self) -> Self:
        if self.longer_rest_on and not self.model:
            raise ValueError("longer_rest_on names one of a model's labels, so give model too")
        return self


class UseTable(Table):
    pause_s: float = Field(1.0, ge=MIN_STILL_S, le=4)
    timeout_s: float = Field(15.0, ge=2, le=60)
    speller_keys: Labels = Field(SPELLER_KEYS, min_length=2, max_length=MAX_TARGETS)
    speller_on_lsl: bool = False


class LimitsTable(Table):
    max_area_share: float = Field(Limits.max_area_share, gt=0, le=1)
    max_depth: float = Field(Limits.max_depth, gt=0, le=1)
    min_frequency_hz: float = Field(Limits.min_frequency_hz, ge=2)
    max_frequency_hz: Positive = Limits.max_frequency_hz
    max_red_share: float = Field(Limits.max_red_share, ge=0.34, le=1)
    max_trial_s: Positive = Limits.max_trial_s
    max_stretch_s: float = Field(Limits.max_stretch_s, ge=2)
    max_total_s: Positive = Limits.max_total_s
    min_rest_s: float = Field(Limits.min_rest_s, ge=0)


class TextTable(Table):
    instructions: Words = (
        "Look at the marked target, and keep looking while it flickers.\n"
        "If you feel unwell, look away and press Escape."
    )
    background: Words = "Sit still with your eyes open."
    cue: Words = "Look at the marked target"
    rest: Words = "Rest."
    paused: Words = "Paused. Please wait."
    finished: Words = "Finished. Thank you."


class Study(Table):
    """A checked study file."""

    data_folder: str = Field("sessions", min_length=1)
    seed: int = Field(0, ge=0)
    display: DisplayTable
    amplifier: AmplifierTable
    targets: TargetsTable = TargetsTable()
    factors: FactorsTable = FactorsTable()
    search: SearchTable = SearchTable()
    protocol: ProtocolTable = ProtocolTable()
    decoder: DecoderTable = DecoderTable()
    state: StateTable = StateTable()
    use: UseTable = UseTable()
    limits: LimitsTable = LimitsTable()
    text: TextTable = TextTable()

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
        if search.objective == "ersp" and protocol.baseline_s < 1:
            raise ValueError("The objective ersp needs a protocol.baseline_s of 1 or more")
        return self

    def settings(self) -> dict[str, Any]:
        """Every key with its value, so that this study can be rebuilt whatever the defaults are."""
        factors: dict[str, Any] = {"depth": None}
        for factor in self.factors.space.factors:
            if isinstance(factor, Continuous):
                prior = asdict(factor.prior) if factor.prior else "none"
                factors[factor.name] = {"range": [factor.low, factor.high], "prior": prior}
            else:
                factors[factor.name] = {"fixed": getattr(factor, "value", None)}
        return self.model_dump(mode="json") | {"factors": factors}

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
        return Scene(Interface(**{"depth": self.limits.max_depth, **interface}), *self._searched)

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
    pooled = search.objective != "whitened" or search.comfort_floor is not None
    if search.minutes is None and (search.blocks or protocol.trials > 1 or pooled):
        single = protocol.trials == 1 and "trials" in protocol.model_fields_set
        implied = {"search": {"blocks": 15}, "protocol": {} if single else dict(LONG_BLOCKS)}
    else:
        implied = {"search": {"minutes": 3.0}, "protocol": {"trials": 4} if pooled else {}}
        implied["protocol"]["max_repeats"] = min(4, -(-max(protocol.trials, 4 * pooled) // 2))
    if search.objective == "ersp":
        implied["protocol"]["baseline_s"] = LONG_BLOCKS["baseline_s"]
    if search.comfort_floor is not None:
        implied["protocol"]["rest_after_blocks"] = True
    if search.layout == "speller":  # a key takes longer to find, and to tell from its neighbours
        implied["protocol"]["cue_s"] = 1.0
        implied["decoder"] = {"window_s": min(2.0, protocol.flicker_s)}
    return implied
