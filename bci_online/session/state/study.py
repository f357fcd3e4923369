"""The study file of a state experiment. Its rig is described as an SSVEP study's is."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bci_online.session.config.amplifier import AmplifierTable
from bci_online.session.config.keys import Table, one_of
from bci_online.session.config.sections import DisplayTable, TextTable, TriggersTable, Words
from bci_online.session.config.study import Study
from stimuli.codes import MAX_LABELS
from stimuli.media.files import MAX_S, MIN_S

MAX_TRIALS, MAX_RATINGS = 1000, 10
_MAX_NAME = 60
_USUAL = TextTable()


def _tidy(name: str) -> str:
    if not 0 < len(name := " ".join(name.split())) <= _MAX_NAME:
        raise ValueError(f"It must have 1 to {_MAX_NAME} characters")
    return name


def _as_text(name: Any) -> Any:
    return str(name) if type(name) is int else name


Name = Annotated[str, BeforeValidator(_as_text), AfterValidator(_tidy)]


class StimulusTable(Table):
    """A clip, a sound or a picture or, without a file, a timed task."""

    label: Name = Field(examples=["positive"])
    """The state that it is meant to bring about, which a model learns."""
    file: str | None = Field(None, min_length=1, examples=["clips/comedy.mp4"])
    """Relative to this file. With a *, as in "faces/happy/*.jpg", each file that matches."""
    start_s: float = Field(0.0, ge=0)
    """Where in the file to start."""
    seconds: float | None = Field(None, ge=MIN_S, le=MAX_S, examples=[240])
    """A task or a picture needs it. A clip or a sound otherwise plays to its end."""
    repeats: int = Field(1, ge=1, le=MAX_TRIALS)
    """How many times it is presented."""
    name: Name | None = Field(None, examples=["comedy"])
    """In the log and the exports. By default the file's name, or the label."""
    hint: Words | None = Field(None, examples=["A film follows."])
    """Shown before it, in place of text.hint."""
    text: Words = Field("", examples=["Count back from {number} by {step}"])
    """Along the top throughout. Here and in the hint, {number} and {step} are drawn anew."""
    tone: bool = False
    """Sound a tone at the end, for someone whose eyes are closed."""
    muted: bool = False
    """Show a clip without its sound."""
    allow_flashes: bool = False
    """Show a clip although it has hazardous flashes."""

    @model_validator(mode="after")
    def _timed(self) -> Self:
        if not self.file and (self.seconds is None or self.start_s):
            raise ValueError("A task needs seconds, and no start_s. Or give a file")
        return self


class RatingTable(Table):
    """A question after every stimulus, answered with one digit."""

    name: Name = Field(examples=["valence"])
    """What `state train` and the exports call it."""
    question: Words = Field(min_length=1, examples=["How did you feel?"])
    """Shown above the scale."""
    low: int = Field(1, ge=0, le=8)
    """The lowest answer, from 0."""
    high: int = Field(9, ge=1, le=9)
    """The highest, up to 9."""
    low_text: Words = Field("", examples=["very unpleasant"])
    """What the lowest answer means."""
    high_text: Words = Field("", examples=["very pleasant"])
    """What the highest answer means."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low = {self.low} must be below high = {self.high}")
        return self

    @property
    def keys(self) -> tuple[str, ...]:
        """The answers."""
        return tuple(map(str, range(self.low, self.high + 1)))


class StateProtocolTable(Table):
    """Each trial is a hint, the stimulus, the questions and a rest."""

    instructions_s: float = Field(10.0, ge=0, le=600)
    """How long the instructions are shown."""
    hint_s: float = Field(5.0, ge=0, le=600)
    """Before each stimulus."""
    answer_s: float = Field(45.0, ge=1, le=600)
    """The longest wait for the answer to one question."""
    rest_s: float = Field(15.0, ge=0, le=600)
    """Between trials."""
    order: Annotated[str, one_of("balanced", "listed")] = "balanced"
    """With "listed", everyone gets the stimuli in this file's order, round after round."""
    ready_key: bool = False
    """After the instructions and each rest, wait until the participant presses the space bar."""


class MediaTable(Table):
    size: float = Field(1.0, ge=0.1, le=1)
    """The share of the screen's width and height that a clip or a picture may fill."""
    sound_device: Annotated[int, Field(ge=0)] | str | None = Field(None, examples=[3])
    """An output's number, or part of its name. By default the system's."""


class StateTextTable(Table):
    """What the participant reads, in any language."""

    instructions: Words = (
        "Sit comfortably, and keep as still as you can.\nIf you want to stop, press Escape."
    )
    hint: Words = "Get ready."
    answer: Words = "Press a number, then the space bar."
    rest: Words = _USUAL.rest
    ready: Words = _USUAL.ready
    paused: Words = _USUAL.paused
    finished: Words = _USUAL.finished


class StateStudy(Table):
    """A checked study file of a state experiment."""

    data_folder: str = Field("state-sessions", min_length=1)
    """A folder for each participant is made here, relative to this file."""
    seed: int = Field(0, ge=0)
    """With the participant's ID and the orders that others had, it fixes the order."""
    display: DisplayTable
    amplifier: AmplifierTable
    protocol: StateProtocolTable = StateProtocolTable()
    media: MediaTable = MediaTable()
    triggers: TriggersTable = TriggersTable()
    text: StateTextTable = StateTextTable()
    stimuli: tuple[StimulusTable, ...] = Field(min_length=1, max_length=MAX_TRIALS)
    ratings: tuple[RatingTable, ...] = Field((), max_length=MAX_RATINGS)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(self.labels) > MAX_LABELS:
            raise ValueError(f"There are {len(self.labels)} labels. The limit is {MAX_LABELS}")
        for what, names in (("labels", self.labels), ("ratings", [r.name for r in self.ratings])):
            counts = Counter(name.casefold() for name in names)
            if alike := [f'"{name}"' for name in names if counts[name.casefold()] > 1]:
                raise ValueError(f"The {what} {' and '.join(alike)} are too alike. Change one")
        return self

    @property
    def labels(self) -> list[str]:
        """Each once, in the file's order, which gives their integer markers."""
        return list(dict.fromkeys(stimulus.label for stimulus in self.stimuli))

    @property
    def scales(self) -> dict[str, tuple[int, int]]:
        """Each rating's lowest and highest answer."""
        return {rating.name: (rating.low, rating.high) for rating in self.ratings}

    def settings(self) -> dict[str, Any]:
        """Every key with its value, so that this study can be rebuilt whatever the defaults are."""
        return self.model_dump(mode="json")


AnyStudy = Study | StateStudy
