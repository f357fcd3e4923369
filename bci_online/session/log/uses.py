"""What a log says of free use: how each spell went, and how much flicker a day has had."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from bci_online.features.rates import itr_bits_per_min
from bci_online.session.events import Closed, Entry, Part, Selection, Use
from bci_online.speller.transcript import Transcript


@dataclass(frozen=True)
class UseSummary:
    """How one spell of free use went, with every pause and rest counted.

    Accuracy and ITR need to know what was meant, so they are None outside copy mode.
    """

    speller: bool
    changes: list[str]
    text: str
    selections: int
    minutes: float
    characters_per_min: float | None
    accuracy: float | None
    itr_bits_per_min: float | None


def spells_of_use(events: Sequence[Entry]) -> list[tuple[Use, list[Selection]]]:
    """Each spell of free use in a log, with its selections."""
    spells: list[tuple[Use, list[Selection]]] = []
    own: list[Selection] = []
    for event in events:
        if isinstance(event, Use):
            spells.append((event, own := []))
        elif isinstance(event, Part):
            own = []  # selections whose first entry is damaged belong to no earlier spell
        elif isinstance(event, Selection):
            own.append(event)
    return spells


def said_in(selections: Sequence[Selection]) -> str:
    """The text of one spell, with a line for each text that was cleared on the way."""
    transcript = Transcript()
    for selection in selections:
        transcript.add(selection.label, selection.text)
    return transcript.text


def summarise_uses(events: Sequence[Entry]) -> list[UseSummary]:
    """A summary of each spell of free use in a log."""
    return [_summary(use, selections) for use, selections in spells_of_use(events)]


def flicker_in_use_s(events: Sequence[Entry], day: date) -> float:
    """The flicker of free use on a day of this computer's. One that a crash hid counts in full."""
    shown_s = hidden_s = 0.0
    for event in (event for event in events if event.at.astimezone().date() == day):
        if isinstance(event, Selection):
            shown_s += event.shown.flicker_s
        elif isinstance(event, Use):
            hidden_s = event.timeout_s
        elif isinstance(event, Part | Closed):
            shown_s, hidden_s = shown_s + hidden_s * isinstance(event, Part), 0.0
    return shown_s + hidden_s


def _summary(use: Use, selections: list[Selection]) -> UseSummary:
    made = [selection for selection in selections if selection.decision is not None]
    seconds = selections[-1].shown.end_s - selections[0].shown.start_s if selections else 0.0
    text, accuracy, itr = said_in(selections), None, None
    if made and use.copying:
        accuracy = sum(selection.decision == selection.cue for selection in made) / len(made)
        itr = itr_bits_per_min(accuracy, len(use.labels), seconds / len(made))
    rate = 60 * len(text) / seconds if use.speller and seconds else None
    return UseSummary(use.speller, use.changes, text, len(made), seconds / 60, rate, accuracy, itr)
