"""A state session's hints, stimuli and questions, as named stretches of its exported EEG."""

from collections.abc import Iterator

from bci_online.results.export.state_tables import rating_column, trial_row
from bci_online.results.export.tables import Stretch
from bci_online.session.log.folder import StateSession
from bci_online.session.state.course import Showing
from stimuli.codes import code_of

_DESCRIPTIONS = {
    "trial_type": (
        "hint, stimulus/LABEL, BAD_cut or BAD_repeated in place of a stimulus that does not count, "
        "rating/NAME while a question was shown, "
    ),
    "trial": "The trial, counted from 1.",
    "stimulus": "The name of the clip, sound, picture or task.",
    "label": "The state that it was meant to bring about.",
    "dropped_frames": "Frames of the clip that were never shown.",
}


def described(session: StateSession) -> dict[str, str]:
    """What each of these stretches' columns means."""
    return _DESCRIPTIONS | {
        rating_column(own.name): f"The answer, from {own.low} to {own.high}, to: {own.question}"
        for own in session.study.ratings
    }


def stretches(session: StateSession) -> dict[int, list[Stretch]]:
    """Those of each entry, by its ``id``."""
    found, labels = {}, session.study.labels
    for showing in session.course.showings:
        found[id(showing.presented)] = [*_presented(showing, labels)]
        for name, answer in showing.answers.items():
            details = {"trial": answer.trial + 1, rating_column(name): answer.value}
            found[id(answer)] = [
                (f"rating/{name}", answer.shown.start_s, answer.shown.end_s, details)
            ]
    return found


def _presented(showing: Showing, labels: list[str]) -> Iterator[Stretch]:
    presented, row = showing.presented, trial_row(showing)
    shown, label, where = presented.shown, presented.item.label, {"trial": row["trial"]}

    def coded(event: str) -> dict[str, int]:
        known = label in labels  # which it is, unless the line is damaged
        return (
            {"value": code_of({"event": event, "code": labels.index(label) + 1})} if known else {}
        )

    if shown.hint_s is not None:
        yield "hint", shown.hint_s, shown.onset_s or shown.offset_s, where | coded("hint")
    if shown.onset_s is not None:
        name = f"stimulus/{label}" if showing.counts else "BAD_cut" if shown.cut else "BAD_repeated"
        yield name, shown.onset_s, shown.offset_s, row | coded("stimulus")
        if "artefact" in presented.flags:
            yield "BAD_artefact", shown.onset_s, shown.offset_s, where
