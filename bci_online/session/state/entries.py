"""The entries that only a state session's log has. Trials count from 0, in the plan's order."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from bci_online.session.events import (
    Closed,
    Entry,
    Facts,
    Note,
    Opened,
    Part,
    Rest,
    Screening,
    Staged,
    Value,
)

Ending = Literal["escape", "stop", "pause", "silence", "repeat", "skip"]
Flag = Literal["gap", "artefact", "dropped frames", "sound dropouts"]


class Item(Value):
    """One stimulus of a study. ``sha256`` is that of its file, which the session does not copy."""

    name: str
    label: str
    kind: Literal["clip", "sound", "picture", "task"]
    seconds: float = Field(gt=0)
    sha256: str | None = None


class Plan(Entry):
    """The trials in the order that this participant gets them."""

    event: Literal["plan"] = "plan"
    trials: list[Item]


class Played(Facts):
    """A hint and its stimulus, from the flip at ``onset_s`` to that at ``offset_s``.

    ``sound_delay_s`` is how long after the onset the sound driver was asked to start.
    """

    hint_s: float | None
    onset_s: float | None
    offset_s: float
    dropped_frames: int
    sound_dropouts: int
    sound_delay_s: float | None
    cut: Ending | None


class Presented(Staged):
    """A stimulus, with the ``text`` that went with it. If it was cut, it comes again.

    ``usable_share`` is that of its EEG in which most electrodes worked.
    """

    event: Literal["stimulus"] = "stimulus"
    trial: int = Field(ge=0)
    item: Item
    text: str
    shown: Played
    flags: list[Flag] = Field(default_factory=list)
    usable_share: float | None = None
    electrode_faults: dict[str, str] = Field(default_factory=dict)


class Rated(Staged):
    """The answer to one question on a trial, and who gave it; both None if nobody did."""

    event: Literal["rating"] = "rating"
    trial: int = Field(ge=0)
    name: str
    value: int | None
    by: Literal["participant", "operator"] | None


StateEvent = Annotated[
    Opened | Screening | Part | Note | Closed | Rest | Plan | Presented | Rated,
    Field(discriminator="event"),
]
STATE_EVENT: TypeAdapter[StateEvent] = TypeAdapter(StateEvent)
