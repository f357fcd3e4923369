"""The entries of a session's log.

A ``Step`` is something the loop did, and a replay computes each step again. The other entries
record what happened around them. Each stands alone. Times are seconds on the session's clock.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from bci_online.streams.signal import SignalInfo
from calibration import Estimate, Observation
from stimuli import Display, Scene

FORMAT_VERSION = 2
Point = dict[str, Any]
Phase = Literal["search", "confirmation", "calibration", "practice"]
Arm = str  # a study's arm or, in a confirmation, also "start" or "recommended"
Response = Literal["shown", "unclear", "none", "leak"]
Purpose = Literal["instructions", "background", "rest", "longer", "signal"]
Flag = Literal["cut", "dropped frames", "gap", "artefact"]
Cut = Literal["escape", "stop", "pause", "silence", "limit", "veto", "signal"]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Entry(Value):
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Known(Value):
    """What an earlier ``day`` of the same person chose, and in which arm."""

    day: int
    interface: Point
    arm: Arm | None = None


class Opened(Entry):
    """The first entry. ``study`` has every setting as resolved, defaults included.

    ``earlier`` holds the earlier participants' blocks that set the prior. The arms search in
    ``arm_order``. A later ``day`` with a ``known`` interface checks it, and does not search.
    """

    event: Literal["opened"] = "opened"
    format: int = FORMAT_VERSION
    participant: str
    seed: int
    study: dict[str, Any]
    earlier: list[list[Observation]] = []
    arm_order: list[Arm] = []
    day: int = 1
    known: Known | None = None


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
    """One run of the program, with an XDF file whose LSL times plus ``shift_s`` are ours.

    ``format`` is that in which its entries were written. With ``saved_decoder`` it started from the
    session's decoder file, and not from the EEG of the parts before.
    """

    event: Literal["part"] = "part"
    format: int = FORMAT_VERSION
    saved_decoder: bool = False
    file: str
    shift_s: float
    signal: SignalInfo
    display: Display
    virtual: bool
    exposure_s: float
    versions: dict[str, str]
    checks: list[Check] = []


class Note(Entry):
    """An operator's control or note, or a warning.

    ``block`` is the block that it was given in or after, which is the one that a "comfort" rates
    and a "repeat" discards. ``interface`` is what a "veto" rules out.
    """

    event: Literal["note"] = "note"
    kind: str
    text: str = ""
    time_s: float
    block: int | None = None
    interface: Point | None = None


class Closed(Entry):
    """A part ended in good order. ``part`` repeats its first entry, in case that line is
    damaged."""

    event: Literal["closed"] = "closed"
    exposure_s: float
    reason: str = ""
    part: Part | None = None


class Facts(Value):
    """What the rig did. ``samples`` of this part had been read, and are on disk, at the end."""

    start_s: float
    end_s: float
    samples: int
    exposure_s: float


class Rested(Facts):
    """A stretch without flicker. If the operator's control ``cut`` it short, another follows."""

    cut: bool = False


class Shown(Facts):
    """A trial on the screen. Times are of flips; ``answered_s`` is when the decision went out."""

    baseline_s: float | None
    onset_s: float | None
    flicker_s: float
    dropped_frames: int
    answered_s: float | None
    cut: Cut | None


class Step(Entry):
    pass


class Staged(Step):
    """A step of a state session, which ``state/entries.py`` defines."""

    shown: Facts


class Rest(Step):
    """``index`` is (θ + α) / β, and ``state`` a state model's label.

    ``fault`` says why the EEG of the background, or of a wait for the "signal", was unusable.
    """

    event: Literal["rest"] = "rest"
    purpose: Purpose
    fault: str | None = None
    rested: Rested
    index: float | None = None
    state: str | None = None
    state_probabilities: dict[str, float] = {}


class Proposal(Step):
    """The next interface or, if ``stop`` gives a reason, the one to confirm.

    ``best`` is the recommendation so far, with its ``estimate`` after ``known`` search blocks, and
    ``start`` where the search began. A proposal made ``ahead``, while a block ran, does not know
    that block. The last one has the ``gentlest`` interface near the best, and the model's
    ``expected_gain`` of ``interface`` over the start. Each ``arm`` has proposals of its own, and
    after them all one without an arm gives the start.
    """

    event: Literal["proposal"] = "proposal"
    arm: Arm | None = None
    interface: Point
    stop: str | None
    best: Point
    estimate: Estimate | None
    start: Point
    known: int
    ahead: bool = False
    repeats: int | None = None  # the discarded block that this one is to replace
    gentlest: Point | None = None
    expected_gain: Estimate | None = None


class Answer(Step):
    """A decision on one stretch of flicker. ``display_delay_s`` is a photodiode's measure.

    ``decoder`` names the one that decided, which is a stand-in while the study's lacks trials.
    ``scene`` is what was drawn, where an arm or a lab's own factors had a say in it.
    """

    block: int
    interface: Point
    cue: int | None
    scene: Scene | None = None
    shown: Shown
    decoder: str | None = None
    decision: int | None
    probabilities: list[float]
    window_s: float | None
    display_delay_s: float | None


class Trial(Answer):
    """A cued trial, in a block of ``planned`` ones.

    ``responses`` are every target's whitened response, and empty if the EEG was not ``usable``.
    """

    event: Literal["trial"] = "trial"
    phase: Phase
    arm: Arm | None
    planned: int
    max_repeats: int | None = None  # where arms may differ in it
    cue_hz: float
    flags: list[Flag]
    usable: bool
    responses: list[float] = []


class Spectra(Value):
    """Mean power on the scored channels, in the stream's unit squared."""

    frequencies_hz: list[float]
    baseline: list[float] | None
    flicker: list[float]


class Block(Step):
    """``score`` is the study's objective; ``accuracy`` and ITR are of the live decisions.

    ``trials`` are the (frequency in Hz, score) that the optimiser takes one by one. A block that
    the operator had repeated is ``discarded``, also where the note that says so comes after it.
    """

    event: Literal["block"] = "block"
    block: int
    phase: Phase
    arm: Arm | None
    interface: Point
    trials_used: int
    discarded: bool = False
    trials: list[tuple[float, float]] = []
    score: float | None = None
    standard_error: float | None = None
    ersp: float | None = None
    snr: float | None = None
    accuracy: float | None = None
    itr_bits_per_min: float | None = None
    ersp_by_channel: dict[str, float | None] = {}
    snr_by_channel: dict[str, float | None] = {}
    electrode_faults: dict[str, str] = {}
    spectra: Spectra | None = None


class Confirmation(Step):
    """Whether there was a ``response``, and the interface that is ``chosen`` for free use.

    ``gain`` and ``accuracy_gain`` are the confirmed interface's over the start's on fresh blocks,
    and ``weighed_gain`` adds the search's evidence. ``response_p`` is the chance of responses this
    specific to the cued target if there were none. Without a response nothing is chosen. With arms,
    ``arms`` has each one's mean on fresh blocks, and the gains are of the best ``arm``.
    """

    event: Literal["confirmation"] = "confirmation"
    response: Response
    response_p: float | None = None
    gain: Estimate | None
    accuracy_gain: Estimate | None
    weighed_gain: Estimate | None = None
    chosen: Point | None
    arm: Arm | None = None
    arms: dict[Arm, Estimate] = {}


class Calibration(Step):
    """The decoder's accuracy on trials of the chosen interface that it had not learnt from.

    It ends the protocol.
    """

    event: Literal["calibration"] = "calibration"
    interface: Point | None
    accuracy: Estimate | None
    trials: int
    go: bool


class Use(Step):
    """Free use begins. ``changes`` says how the interface was altered to hold the labels.

    A speller has ``more`` keys on its second page, and may have a ``copy_text``, where other
    targets have ``copy_keys``. Without ``pause_s`` the pause adapts. ``allowance_s`` is the flicker
    that is left for today, unless free use counts toward the sitting's limit.
    """

    event: Literal["use"] = "use"
    speller: bool
    labels: list[str]
    interface: Point
    step_hz: float | None = None
    down_columns: bool = False
    changes: list[str]
    copy_keys: list[int]
    max_selections: int | None
    more: list[str] = []
    copy_text: str | None = None
    language: str = "none"
    pause_s: float | None = None
    timeout_s: float = 60.0
    allowance_s: float | None = None

    @property
    def copying(self) -> bool:
        """Whether the participant is cued."""
        return bool(self.copy_text or self.copy_keys)


class Selection(Answer):
    """``text`` is what stands of all that has been selected or spelt so far.

    ``words`` were offered as completions, and ``prior`` is each key's probability before the EEG.
    ``arrival`` is the evidence for the selected key at the flicker's start and at its end, from
    which the ``pause_s`` before later flickers adapts.
    """

    event: Literal["selection"] = "selection"
    label: str | None
    text: str
    words: tuple[str, ...] = ()
    prior: tuple[float, ...] = ()
    arrival: tuple[float, float] | None = None
    pause_s: float | None = None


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
    if isinstance(entry, Answer | Staged):
        return entry.shown
    return entry.rested if isinstance(entry, Rest) else None
