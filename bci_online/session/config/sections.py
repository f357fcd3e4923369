"""The sections of a study file, with every key's default, bounds and meaning."""

from functools import cached_property
from typing import Annotated, Self, get_args

from pydantic import Field, model_validator

from bci_online.decoding.flicker import DECODERS, DEFAULT_DECODER
from bci_online.decoding.objectives.built_in import DEFAULT_OBJECTIVE, OBJECTIVES
from bci_online.session.config.factors import FactorsTable
from bci_online.session.config.keys import (
    ImageFile,
    Labels,
    Positive,
    Table,
    built_in_or_own,
    one_of,
)
from calibration import METHODS
from stimuli import PALETTE, Arrangement, Hue, Interface, Limits, Scene
from stimuli.interface import MAX_TARGETS, Layout

MAX_BLOCKS, MAX_MINUTES = 200, 30
Angle = Annotated[float, Field(ge=-80, le=80)]
_PER_TARGET = ("frequencies_hz", "phases_deg", "positions_deg", "images")
NO_SEARCH = "none"
USE_S = 3600.0
Words = Annotated[str, Field(max_length=2000)]


class DisplayTable(Table):
    """Measure the picture and the distance: sizes in degrees are only as true as they are."""

    width_cm: float | None = Field(None, ge=5, le=1000, examples=[53])
    """Of the picture, without the case."""
    height_cm: float | None = Field(None, ge=3, le=1000, examples=[30])
    """Without it, pixels are taken as square."""
    distance_cm: float | None = Field(None, ge=10, le=1000, examples=[60])
    """From the eyes."""
    gamma: float | None = Field(None, ge=1, le=4, examples=[2.2])
    """2.2 is usual in sRGB mode; a photometer knows better."""
    screen: int = Field(0, ge=0)
    """Which screen to fill, counted from 0."""
    monitor: str | None = Field(None, examples=["lab"])
    """A PsychoPy profile, for any width, distance or gamma left out."""
    refresh_hz: float | None = Field(None, ge=20, le=600, examples=[60])
    """The rate is always measured, and refused if it is 1% from this."""
    virtual: bool = False
    """Allow a screen without vsync, paced at refresh_hz. Never with a person."""
    window_px: tuple[Annotated[int, Field(ge=64, le=8192)], ...] | None = Field(
        None, min_length=2, max_length=2, examples=[[960, 540]]
    )
    """A window in place of the full screen. The centimetres are then the window's."""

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
    count: int = Field(4, ge=1, le=MAX_TARGETS)
    """How many targets flicker at once. A list below with a value for each sets it too."""
    layout: Annotated[str, one_of(*get_args(Layout))] = "grid"
    """Or row, column, cross, ring, or up to 8 at the screen's edges."""
    columns: int | None = Field(None, ge=1, le=MAX_TARGETS, examples=[2])
    """By default the grid is near square."""
    step_hz: float | None = Field(None, ge=0.05, examples=[1.0])
    """Between neighbours. By default 1, or 8 / count if that is less."""
    frequencies_hz: tuple[Annotated[float, Field(ge=1, le=300)], ...] | None = Field(
        None, min_length=1, examples=[[8.57, 10, 12, 15]]
    )
    """Each target's own. They stay so, unless [factors] gives frequency_hz, which is their mean."""
    phases_deg: tuple[float, ...] | None = Field(None, min_length=1, examples=[[0, 90, 180, 270]])
    """Each target's own. By default neighbours are a quarter of a cycle apart."""
    positions_deg: tuple[tuple[Angle, Angle], ...] | None = Field(
        None, min_length=1, examples=[[[0, 6], [-9, 0], [9, 0], [0, -6]]]
    )
    """Each target's centre, as [right, up] from the screen's, in place of a layout."""
    images: tuple[ImageFile, ...] | None = Field(
        None, min_length=1, examples=[["a.png", "b.png", "c.png", "d.png"]]
    )
    """A picture for each target, from beside this file."""
    waveform: Annotated[str, one_of("sine", "square")] = "sine"
    """Or "square" for on and off."""
    labels: Labels | None = Field(None, examples=[["left", "right", "stop", "go"]])
    """Shown in free use. By default 1, 2, 3 and so on."""
    palette: tuple[HueTable, ...] | None = Field(
        None, min_length=1, examples=[[{"colour": 128, "rgb": "#00ff00"}]]
    )
    """The hue at each level of the colour factor."""

    @model_validator(mode="after")
    def _one_for_each(self) -> Self:
        lists = {key: own for key in _PER_TARGET if (own := getattr(self, key))}
        if lists and "count" not in self.model_fields_set:
            object.__setattr__(self, "count", len(next(iter(lists.values()))))
        if self.labels is not None and len(self.labels) != self.count:
            raise ValueError(f"There are {len(self.labels)} labels for count = {self.count}")
        for own, usual in (("frequencies_hz", "step_hz"), ("positions_deg", "columns")):
            if own in lists and getattr(self, usual):
                raise ValueError(f"Give {own} or {usual}, and not both")
        if self.positions_deg and self.layout != "grid":
            raise ValueError("Give positions_deg or layout, and not both")
        scene = Scene(Interface(1, 0, 1, 0), self.arrangement)
        codes = zip(scene.frequencies_hz, scene.phases_deg, strict=True)
        if len({(hz, phase % 360) for hz, phase in codes}) < self.count:
            raise ValueError("Two targets have the same frequencies_hz and phases_deg. Change one")
        return self

    @cached_property
    def arrangement(self) -> Arrangement:
        """These settings as the presenter takes them."""
        palette = tuple(Hue(hue.colour, hue.rgb) for hue in self.palette or ()) or PALETTE
        given = {key: value for key, value in self if value and key not in ("labels", "palette")}
        return Arrangement(**given, palette=palette)


class SearchTable(Table):
    minutes: float | None = Field(None, gt=0, le=MAX_MINUTES)
    """The budget, rests included."""
    blocks: int | None = Field(None, ge=1, le=MAX_BLOCKS, examples=[15])
    """A budget in blocks. Without minutes, the blocks are long."""
    method: Annotated[str, one_of(*METHODS, NO_SEARCH)] = "tuning"
    """Or published, unwarped, latin, orthogonal or random. "none" shows fixed conditions."""
    repeats: int = Field(8, ge=1, le=MAX_BLOCKS)
    """With the method "none", how many blocks each condition gets."""
    objective: Annotated[str, built_in_or_own(OBJECTIVES, "objective")] = DEFAULT_OBJECTIVE
    """Or module:name, or ersp, snr, accuracy or itr, which get long blocks without minutes."""
    layout: Annotated[str, one_of("targets", "speller")] = "targets"
    """With "speller", the search is on the speller's keys."""
    choose: Annotated[str, one_of("best", "gentlest")] = "best"
    """With "gentlest", take the gentlest interface within 10% of the best."""
    score_window_s: float = Field(0.25, ge=0.2, le=2)
    """The objectives accuracy and itr use windows this short, so that they do not saturate."""
    two_stage: bool = False
    """For latin and orthogonal: a wide screen, then the best levels again."""
    target_score: Positive | None = Field(None, examples=[20])
    """Stop once the best interface very probably scores this. State the objective too."""
    min_gain: float | None = Field(None, gt=0, lt=1, examples=[0.03])
    """Stop once less than this share is left to gain."""
    comfort_floor: float | None = Field(None, ge=1, le=7, examples=[4])
    """Recommend only what is probably rated above this, from 1 to 7."""
    learn_from_earlier: bool = False
    """Start from what the study's finished sessions found."""


class ProtocolTable(Table):
    """There is always a rest at least once a minute."""

    instructions_s: float = Field(10.0, ge=0, le=600)
    """How long the instructions are shown."""
    background_s: float = Field(20.0, ge=3, le=60)
    """Rest at the start, from which the background EEG is learnt."""
    trials: int = Field(1, ge=1, le=200)
    """In each block. More than 1, without search.minutes, means 15 long blocks."""
    cue_s: float = Field(0.7, ge=0.1, le=10)
    """For finding the marked target."""
    baseline_s: float = Field(0.0, ge=0, le=10)
    """Still targets before the flicker. The objective ersp needs 1 or more, and gets 2."""
    flicker_s: float = Field(2.0, ge=1.5, le=20)
    """In each trial."""
    feedback_s: float = Field(0.4, ge=0, le=4)
    """The decoder's choice is shown for this long."""
    rest_s: float = Field(10.0, ge=0, le=600)
    """The length of a rest."""
    rest_after_blocks: bool = False
    """Rest after every block."""
    max_repeats: int = Field(1, ge=0, le=200)
    """How many flagged trials of a block are shown again."""
    max_dropped_frames: int = Field(0, ge=0)
    """More than this flags a trial."""
    practice_trials: int = Field(0, ge=0, le=40)
    """Before the search. They count for nothing."""
    fixation: bool = True
    """Keep a mark on the cued target through the flicker."""
    countdown: bool = True
    """In rests, show the seconds left and the session's progress."""
    ready_key: bool = False
    """After the instructions and each rest, wait until the participant presses the space bar."""
    ask_comfort: bool = False
    """After each search block, ask the participant to press 1 to 7. A comfort_floor does too."""
    confirmation_pairs: int | None = Field(None, ge=0, le=20, examples=[3])
    """Fresh blocks of each interface that is compared. By default until it is sure."""
    calibration_trials: int | None = Field(None, ge=0, le=1000, examples=[16])
    """On the chosen interface, for the decoder. By default until it is sure."""


class DecoderTable(Table):
    name: Annotated[str, built_in_or_own(DECODERS, "decoder")] = DEFAULT_DECODER
    """Or cca, fbcca, etrca, tdca or module:name."""
    window_s: float = Field(1.0, ge=0.25, le=10)
    """The EEG for one decision in a cued trial."""
    start_s: float = Field(0.14, ge=0, le=0.3)
    """The visual delay, after which that window starts."""
    dynamic_stopping: bool = False
    """Decide as soon as the decoder is sure, within flicker_s."""


class StateTable(Table):
    """In each rest the participant's (theta + alpha) / beta is logged, and a model's label."""

    model: str | None = Field(None, examples=["fatigue.npz"])
    """From `bci-online state train`, relative to this file."""
    longer_rest_above: Positive | None = Field(None, examples=[1.5])
    """Lengthen a rest when the ratio is this many times its first value."""
    longer_rest_on: str | None = Field(None, examples=["tired"])
    """Lengthen a rest when the model gives this label."""
    extra_rest_s: float = Field(20.0, gt=0, le=600)
    """By this much."""

    @model_validator(mode="after")
    def _modelled(self) -> Self:
        if self.longer_rest_on and not self.model:
            raise ValueError("longer_rest_on names one of a model's labels, so give model too")
        return self


class LimitsTable(Table):
    """These bound exposure. They do not make flicker safe for a photosensitive person."""

    max_area_share: float = Field(Limits.max_area_share, gt=0, le=1)
    """The share of the screen that may flicker."""
    max_depth: float = Field(Limits.max_depth, gt=0, le=1)
    """The flicker's Michelson contrast, which is used unless depth is a factor."""
    min_frequency_hz: float = Field(Limits.min_frequency_hz, ge=2)
    """For any target."""
    max_frequency_hz: Positive = Limits.max_frequency_hz
    """For any target, which also stays below half the refresh rate."""
    max_background: float = Field(Limits.max_background, ge=0, le=255)
    """The grey level of the screen behind the targets."""
    max_stripe_pairs: Positive = Limits.max_stripe_pairs
    """Pairs of light and dark checks or bars across one target."""
    max_red_share: float = Field(Limits.max_red_share, ge=0.34, le=1)
    """R / (R + G + B) in light. From 0.8 it is a hazard of its own."""
    max_trial_s: Positive = Limits.max_trial_s
    """The flicker in one cued trial."""
    max_stretch_s: float = Field(Limits.max_stretch_s, ge=2)
    """The flicker between two rests in free use."""
    max_total_s: Positive = Limits.max_total_s
    """The flicker in one sitting. If it is given and max_use_s is not, free use counts too."""
    max_use_s: Positive | None = None
    """The flicker in free use on one day."""
    min_rest_s: float = Field(Limits.min_rest_s, ge=0)
    """The shortest rest that the presenter accepts."""


class TriggersTable(Table):
    """The integer markers also go out as TTL pulses, if a port is named."""

    serial: str | None = Field(None, min_length=1, examples=["COM3"])
    """A serial port, such as "/dev/ttyUSB0" on Linux. Each code is one byte."""
    parallel: str | None = Field(None, min_length=1, examples=["0x378"])
    """Or a parallel port's address, or "/dev/parport0" on Linux."""
    baud: int = Field(115200, ge=300, le=4_000_000)
    """The serial port's rate."""
    pulse_ms: float = Field(10.0, ge=1, le=100)
    """Make it longer than two of the amplifier's samples."""

    @model_validator(mode="after")
    def _one_port(self) -> Self:
        if self.serial and self.parallel:
            raise ValueError("Give serial or parallel, and not both")
        return self


class ArmTable(Table):
    """A named variant of the study. Each participant is searched once in every arm."""

    name: str = Field(pattern=r"^\w[\w .+-]{0,39}$")
    inherits: bool = True  # false in the log, whose arms have their sections in full
    search: SearchTable | None = None
    protocol: ProtocolTable | None = None
    targets: TargetsTable | None = None
    factors: FactorsTable | None = None


class TextTable(Table):
    """What the participant reads, in any language."""

    instructions: Words = (
        "Look at the marked target, and keep looking while it flickers.\n"
        "If you feel unwell, look away and press Escape."
    )
    background: Words = "Sit still with your eyes open."
    cue: Words = "Look at the marked target"
    rest: Words = "Rest."
    ready: Words = "Press the space bar when you are ready."
    comfort: Words = "How comfortable was that? Press a key from 1 (worst) to 7 (best)."
    paused: Words = "Paused. Please wait."
    asleep: Words = "Paused. To go on, look at 1 and then at 2."
    finished: Words = "Finished. Thank you."
