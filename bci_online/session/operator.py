"""How an operator steers a session, and what they can watch."""

import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.events import Entry, Point
from bci_online.streams.signal import Chunk
from stimuli import Scene

Action = Literal["pause", "resume", "stop", "repeat", "veto", "comfort", "note", "skip", "rate"]
MAX_NOTE = 2000
RATINGS = tuple("1234567")


@dataclass(frozen=True)
class Repertoire:
    """The controls of a kind of session: ``when`` some can be used, and those that ``always`` can.

    A typed digit is the control ``digit``, and ``help`` lists what can be typed.
    """

    when: Mapping[Action, str]
    help: str
    digit: Action = "comfort"
    always: tuple[Action, ...] = ("pause", "resume", "stop", "note")


OF_SSVEP = Repertoire(
    {
        "repeat": "A search block can be repeated while it runs or in the rest after it.",
        "veto": "An interface can be vetoed in the rest before it is shown or, where blocks have "
        "no rests between them, while it is shown.",
        "comfort": "A search block can be rated while it runs or in the rest after it.",
    },
    "pause (p), resume (r), stop (s), repeat (b), veto (v), 1 to 7, note TEXT (n)",
)
OF_STATES = Repertoire(
    {
        "repeat": "A trial can be repeated while it runs, or until the next one begins.",
        "skip": "A trial can be skipped during its hint or its stimulus.",
        "rate": "An answer can be given for the participant while its question is shown.",
    },
    "pause (p), resume (r), stop (s), repeat (b), skip, a rating's digit, note TEXT (n)",
    digit="rate",
)


class Scale(NamedTuple):
    """A question's name and its answers."""

    name: str
    keys: tuple[str, ...]


class Control(NamedTuple):
    """A request, with the block and the interface that it was about when it was made."""

    action: Action
    text: str = ""
    block: int | None = None
    interface: Point | None = None


@dataclass(frozen=True)
class Offer:
    """What can be asked for besides pause, resume, stop and note, and what it would be about."""

    actions: tuple[Action, ...] = ()
    block: int | None = None
    interface: Point | None = None
    can_veto: Callable[[Point], bool] = lambda _: True
    scale: Scale | None = None


class Controls:
    """Takes an operator's requests on any thread. Each is refused with a reason, or is logged."""

    def __init__(self, repertoire: Repertoire = OF_SSVEP) -> None:
        self.paused, self.repertoire = False, repertoire
        self._offer: Offer | None = Offer()
        self._waiting: queue.SimpleQueue[Control] = queue.SimpleQueue()
        self._lock = threading.Lock()

    @property
    def offered(self) -> frozenset[Action]:
        """The controls that make sense now."""
        offer = self._offer
        return frozenset((*self.repertoire.always, *offer.actions) if offer else ())

    @property
    def about(self) -> Offer | None:
        """What requests are about now; None once the session has ended."""
        return self._offer

    def submit(self, action: str, text: str = "", seen: Offer | None = None) -> None:
        """Ask for something, or get a ``UserError`` that says why it cannot be done.

        It is about the offer that the operator has ``seen``, if their display lags behind.
        """
        always, when = self.repertoire.always, self.repertoire.when
        if action not in (known := (*always, *when)):
            raise UserError(f'There is no control "{action}". Use {", ".join(known)}.')
        # A rating names its block, so it is still good when the session has just moved on.
        late = action == "comfort" and seen is not None and action in seen.actions
        if (offer := self._offer) and not late and action not in (*always, *offer.actions):
            raise UserError(f"Not now. {when[action]}")
        offer = seen if offer and seen and action in seen.actions else offer
        if action == "comfort" and text.strip() not in RATINGS:
            raise UserError("A comfort rating is a whole number from 1 (worst) to 7.")
        if action == "rate" and offer and (scale := offer.scale):
            if text.strip() not in scale.keys:
                low, high = scale.keys[0], scale.keys[-1]
                raise UserError(f"{scale.name} is a whole number from {low} to {high}.")
            text = f"{scale.name} {text.strip()}"
        if action == "note" and not 0 < len(text.strip()) <= MAX_NOTE:
            raise UserError(f"A note needs 1 to {MAX_NOTE} characters.")
        interface = offer.interface if offer and action == "veto" else None
        if offer and interface and not offer.can_veto(interface):
            raise UserError(
                "That veto would leave no interface to show. Stop the session if this one must "
                "not be shown."
            )
        text = text.encode(errors="replace").decode().strip()
        with self._lock:
            if not (offer and self._offer):
                raise UserError("The session has ended, so nothing more is logged.")
            self._waiting.put(Control(action, text, offer.block, interface))

    def offer(self, offer: Offer) -> None:
        """Say what requests are about from now on."""
        self._offer = offer

    def close(self) -> None:
        """Refuse any further request. Those already accepted can still be taken."""
        with self._lock:
            self._offer = None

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

    def outlook(self, left_s: float | None, rest_s: float | None) -> None:
        """As a trial or rest begins: the most time that the protocol still needs (None in free
        use), and how long this rest will last (None in a trial)."""

    def chunk(self, chunk: Chunk) -> None:
        """Live EEG, on the session's clock, with the columns of the latest ``Part``."""

    def scene(self, scene: Scene) -> None:
        """A trial with this scene is about to be shown."""

    def evidence(self, frequencies_hz: Sequence[float], probabilities: Sequence[float]) -> None:
        """The targets on the screen, and the decoder's belief in each (empty before it has one)."""


class Observers(Observer):
    """Several observers as one."""

    def __init__(self, *observers: Observer) -> None:
        for name in (name for name in vars(Observer) if not name.startswith("_")):
            setattr(self, name, partial(_tell_each, [getattr(one, name) for one in observers]))


@dataclass(frozen=True)
class Operator:
    """Whoever steers and watches."""

    controls: Controls = field(default_factory=Controls)
    observer: Observer = field(default_factory=Observer)


def _tell_each(listeners: Sequence[Callable[..., None]], *news: object) -> None:
    for listener in listeners:
        listener(*news)
