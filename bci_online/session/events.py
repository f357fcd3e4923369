"""The entries of a session's log.

A ``Step`` is something the loop did, and a replay goes through the steps again in order. The other
entries record what happened around them. Times are seconds on the session's clock.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from bci_online.streams.signal import SignalInfo
from calibration import Estimate, Observation
from stimuli import Display

FORMAT_VERSION = 1
Point = dict[str, Any]
Phase = Literal["search", "confirmation", "calibration"]
Flag = Literal["cut", "dropped frames", "gap", "artefact"]
Cut = Literal["escape", "stop", "pause", "silence", "limit"]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Entry(Value):
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Opened(Entry):
    """The first entry. ``earlier`` holds the earlier participants' blocks that set the prior."""

    event: Literal["opened"] = "opened"
    format: int = FORMAT_VERSION
    participant: str
    seed: int
    study_sha256: str
    earlier: list[list[Observation]] = []


class Screening(Entry):
    """The answer to the photosensitivity question."""

    event: Literal["screening"] = "screening"
    question: str
    at_risk: bool


class Check(Value):
    """One line of the rig's check list."""

    name: str
    result: Literal["pass", "warn", "fail"]
    found: str
    remedy: str = ""

    @classmethod
    def of(
        cls, name: str, found: str, *, fail: str | None = None, warn: str | None = None
    ) -> "Check":
        """A pass, unless a remedy is given as ``fail`` or ``warn``."""
        result: Literal["pass", "warn", "fail"] = "fail" if fail else "warn" if warn else "pass"
        return cls(name=name, result=result, found=found, remedy=fail or warn or "")


class Part(Entry):
    """One run of the program, with an XDF file whose LSL times plus ``shift_s`` are ours."""

    event: Literal["part"] = "part"
    file: str
    shift_s: float
    signal: SignalInfo
    display: Display
    virtual: bool
    exposure_s: float
    versions: dict[str, str]
    checks: list[Check] = []


class Note(Entry):
    """An operator's control or note, or a warning."""

    event: Literal["note"] = "note"
    kind: str
    text: str = ""
    time_s: float


class Closed(Entry):
    """A part ended in good order."""

    event: Literal["closed"] = "closed"
    exposure_s: float


class Facts(Value):
    """What the rig did. ``samples`` of this part had been read, and are on disk, at the end."""

    end_s: float
    samples: int
    exposure_s: float


class Rested(Facts):
    """A stretch without flicker, and what the operator asked for in it."""

    start_s: float
    veto: bool = False
    repeat: bool = False
    comfort: float | None = None


class Shown(Facts):
    """A trial on the screen. Times are of flips; ``answered_s`` is when the decision went out."""

    start_s: float
    baseline_s: float | None
    onset_s: float | None
    flicker_s: float
    dropped_frames: int
    answered_s: float | None
    cut: Cut | None


class Step(Entry):
    pass


class Rest(Step):
    """``index`` is (θ + α) / β, and ``state`` a state model's label."""

    event: Literal["rest"] = "rest"
    purpose: Literal["instructions", "background", "rest", "longer"]
    rested: Rested
    index: float | None = None
    state: str | None = None
    state_probabilities: dict[str, float] = {}


class Proposal(Step):
    """The next interface or, if ``stop`` gives a reason, the recommended one.

    ``best`` is the recommendation so far, and ``start`` where the search began.
    """

    event: Literal["proposal"] = "proposal"
    interface: Point
    stop: str | None
    best: Point
    estimate: Estimate | None
    start: Point


class Answer(Step):
    """A decision on one stretch of flicker. ``display_delay_s`` is a photodiode's measure."""

    block: int
    cue: int | None
    shown: Shown
    decision: int | None
    probabilities: list[float]
    window_s: float | None
    display_delay_s: float | None


class Trial(Answer):
    event: Literal["trial"] = "trial"
    phase: Phase
    flags: list[Flag]


class Spectra(Value):
    """Mean power on the scored channels, in the stream's unit squared."""

    frequencies_hz: list[float]
    baseline: list[float]
    flicker: list[float]


class Block(Step):
    """``score`` is the study's objective; ``accuracy`` and ITR are of the live decisions."""

    event: Literal["block"] = "block"
    block: int
    phase: Phase
    arm: Literal["start", "recommended"] | None
    interface: Point
    trials_used: int
    score: float | None = None
    standard_error: float | None = None
    ersp: float | None = None
    snr: float | None = None
    accuracy: float | None = None
    itr_bits_per_min: float | None = None
    ersp_by_channel: dict[str, float | None] = {}
    electrode_faults: dict[str, str] = {}
    spectra: Spectra | None = None


class Confirmation(Step):
    """Recommended minus start. ``chosen`` is the start only if the other proved worse."""

    event: Literal["confirmation"] = "confirmation"
    gain: Estimate | None
    accuracy_gain: Estimate | None
    chosen: Point


class Calibration(Step):
    """The decoder's cross-validated accuracy on the chosen interface. It ends the protocol."""

    event: Literal["calibration"] = "calibration"
    accuracy: Estimate | None
    trials: int
    go: bool


class Use(Step):
    """Free use begins. ``changes`` says how the interface was altered to hold the labels."""

    event: Literal["use"] = "use"
    speller: bool
    labels: list[str]
    interface: Point
    changes: list[str]
    copy_keys: list[int]
    max_selections: int | None


class Selection(Answer):
    """``text`` is all that has been selected or spelt so far."""

    event: Literal["selection"] = "selection"
    label: str | None
    text: str


Event = Annotated[
    Opened
    | Screening
    | Part
    | Note
    | Closed
    | Rest
    | Proposal
    | Trial
    | Block
    | Confirmation
    | Calibration
    | Use
    | Selection,
    Field(discriminator="event"),
]
EVENT: TypeAdapter[Event] = TypeAdapter(Event)


def facts(entry: Entry) -> Facts | None:
    """What the rig did in a step, if it did anything."""
    if isinstance(entry, Answer):
        return entry.shown
    return entry.rested if isinstance(entry, Rest) else None
