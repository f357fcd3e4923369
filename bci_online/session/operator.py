"""How an operator steers a session, and what they can watch."""

import queue
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from bci_online.errors import UserError
from bci_online.session.events import Entry
from bci_online.session.study import Study
from bci_online.streams.signal import Chunk
from stimuli import Scene

Action = Literal["pause", "resume", "stop", "repeat", "veto", "comfort", "note"]
ACTIONS: tuple[Action, ...] = get_args(Action)
MAX_NOTE = 2000
_ALWAYS: frozenset[Action] = frozenset({"pause", "resume", "stop", "note"})
_WHEN = {
    "repeat": "A search block can be repeated while it runs or in the rest after it.",
    "veto": "An interface can be vetoed in the rest before it is shown.",
    "comfort": "A search block can be rated while it runs or in the rest after it.",
}


class Control(NamedTuple):
    action: Action
    text: str = ""


class Controls:
    """Takes an operator's requests on any thread. ``offered`` are those that make sense now."""

    def __init__(self) -> None:
        self.offered = _ALWAYS
        self.paused = False
        self._waiting: queue.SimpleQueue[Control] = queue.SimpleQueue()

    def submit(self, action: str, text: str = "") -> None:
        """Ask for something, or get a ``UserError`` that says why it cannot be done."""
        if action not in ACTIONS:
            raise UserError(f'There is no control "{action}". Use {", ".join(ACTIONS)}.')
        if action not in self.offered:
            raise UserError(f"Not now. {_WHEN[action]}")
        if action == "comfort" and text.strip() not in list("1234567"):
            raise UserError("A comfort rating is a whole number from 1 (worst) to 7.")
        if action == "note" and not 0 < len(text.strip()) <= MAX_NOTE:
            raise UserError(f"A note needs 1 to {MAX_NOTE} characters.")
        self._waiting.put(Control(action, text.encode(errors="replace").decode().strip()))

    def offer(self, *actions: Action) -> None:
        """Say what can be asked for, besides pause, resume, stop and note."""
        self.offered = _ALWAYS | set(actions)

    def take(self) -> Control | None:
        """The oldest request not yet taken."""
        return None if self._waiting.empty() else self._waiting.get()


class Observer:
    """Told what happens, on the session's own thread: an override must return at once."""

    def begin(self, study: Study) -> None:
        """A session is about to run, or to be gone through again."""

    def event(self, event: Entry) -> None:
        """An entry of the log, new or from an earlier run."""

    def status(self, text: str) -> None:
        """What is going on, or being waited for."""

    def chunk(self, chunk: Chunk) -> None:
        """Live EEG, on the session's clock, with the columns of the latest ``Part``."""

    def scene(self, scene: Scene) -> None:
        """A trial with this scene is about to be shown."""

    def evidence(self, frequencies_hz: Sequence[float], probabilities: Sequence[float]) -> None:
        """The targets on the screen, and the decoder's belief in each (empty before it has one)."""


class Observers(Observer):
    """Several observers as one."""

    def __init__(self, *observers: Observer) -> None:
        self._observers = observers

    def begin(self, study: Study) -> None:
        for observer in self._observers:
            observer.begin(study)

    def event(self, event: Entry) -> None:
        for observer in self._observers:
            observer.event(event)

    def status(self, text: str) -> None:
        for observer in self._observers:
            observer.status(text)

    def chunk(self, chunk: Chunk) -> None:
        for observer in self._observers:
            observer.chunk(chunk)

    def scene(self, scene: Scene) -> None:
        for observer in self._observers:
            observer.scene(scene)

    def evidence(self, frequencies_hz: Sequence[float], probabilities: Sequence[float]) -> None:
        for observer in self._observers:
            observer.evidence(frequencies_hz, probabilities)
