"""What the loop asks of any rig."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from bci_online.session.events import Rested, Shown
from bci_online.session.operator import Action
from bci_online.streams.signal import Chunk
from stimuli import Still, Trial

Sink = Callable[[Chunk], None]


class Stopped(Exception):
    """The operator or the participant ended the run. The message says how."""


@dataclass(frozen=True)
class Break:
    """A stretch without flicker.

    It lasts ``seconds``, and until ``since_flicker_s`` have passed since the last flicker. An
    ``unbroken`` one starts again after a pause or a silence. Any of the ``offered`` controls
    ends it at once. With ``ready`` it then waits for the participant's key, and with ``rating`` it
    takes their comfort. The other fields are as in ``Still``.
    """

    text: str
    seconds: float
    since_flicker_s: float = 0.0
    unbroken: bool = False
    offered: tuple[Action, ...] = ()
    ready: bool = False
    rating: bool = False
    fixation: bool = False
    countdown: bool = False
    progress: float | None = None


class Watch(Protocol):
    """Decodes a trial as its EEG arrives."""

    @property
    def after_s(self) -> float:
        """How long after the onset an answer could first come."""

    def poll(self, onset_s: float) -> bool:
        """Look at the EEG so far, and say whether there is an answer."""

    def signal_is_lost(self) -> bool:
        """Whether the latest EEG is unusable."""

    def message(self) -> Mapping[str, Any] | None:
        """The answer, for other programs; None if it is to select nothing."""

    def feedback(self) -> Still:
        """The answer, for the participant."""


class Rig(Protocol):
    """Shows things, and meanwhile passes the EEG to its sink."""

    def rest(self, pause: Break) -> Rested:
        """Give the participant a break."""

    def trial(self, order: Trial, watch: Watch, feedback_s: float) -> Shown:
        """Show a trial and its feedback. In free use the flicker ends with the answer."""
