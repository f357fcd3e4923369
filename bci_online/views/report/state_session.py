"""The report on state sessions: what was presented, how it was rated, and what went wrong."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from bci_online.results.export import shareable
from bci_online.results.export.state_tables import rating_column, tables
from bci_online.results.export.tables import Row
from bci_online.results.state_summary import by_label
from bci_online.session.log.folder import StateSession
from bci_online.session.state.order import drift
from bci_online.views.report.plates import Page, Plate, render
from calibration.plots import GREY

_BLUE = "#0072b2"


def state_page(sessions: Sequence[StateSession], unread: Sequence[str] = ()) -> Page:
    """One page with a section for each session."""
    return render(
        "state_session.html",
        virtual=any(session.virtual for session in sessions),
        sections=[_section(session) for session in sessions],
        unread=unread,
        column=rating_column,
    )


def _section(session: StateSession) -> Row:
    rows, kept = tables(session), session.course.kept.values()
    checks = [check for part in session.parts[-1:] for check in part.checks]
    return {
        "session": session,
        "rows": rows,
        "labels": by_label(session),
        "drift": drift([own.presented.item for own in kept]) if kept else None,
        "damage": shareable.damage(session),
        "checks": [(check, shareable.finding(check)) for check in checks],
        "figures": {"timeline": _timeline(session.study.labels, rows["trials"])},
    }


def _timeline(labels: list[str], trials: list[Row]) -> Plate | None:
    if not (
        shown := [row for row in trials if row["onset_s"] is not None and row["label"] in labels]
    ):
        return None
    figure = Figure(figsize=(4.8, 0.8 + 0.25 * len(labels)), layout="constrained")
    axes = figure.subplots()
    axes.barh(
        [labels.index(row["label"]) for row in shown],
        [row["duration_s"] / 60 for row in shown],
        left=[row["onset_s"] / 60 for row in shown],
        color=[_BLUE if row["counted"] else GREY for row in shown],
    )
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="Minutes", xlim=(0, None), ylim=(len(labels) - 0.4, -0.6))
    return Plate(figure, shown)
