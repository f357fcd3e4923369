"""The report on several people: the one interface that serves them best, and how they differ."""

from collections.abc import Sequence
from typing import Any

from bci_online.results.group import Cohort, Group
from bci_online.results.quality import cautions, logged_seed
from bci_online.session.log.folder import Session
from bci_online.views.report import figures, group_figures
from bci_online.views.report.methods import methods
from bci_online.views.report.person import picture
from bci_online.views.report.plates import render


def group_page(sessions: Sequence[Session], unread: Sequence[str] = ()) -> str:
    """The whole page, with a section for each method."""
    group = Group.of(sessions)
    return render(
        "group.html",
        virtual=any(session.virtual for session in sessions),
        group=group,
        unread=unread,
        sections=[_section(cohort) for cohort in group.cohorts],
        cautions=cautions,
        logged_seed=logged_seed,
    )


def _section(cohort: Cohort) -> dict[str, Any]:
    first, objective = cohort.members[0].session, cohort.study.objective.title
    best, drawn = cohort.shared.best if cohort.shared else {}, {}
    if len(cohort.members) > 1:
        shown = picture(first, best) if best else None
        drawn = {
            "group-interface": figures.interface(shown) if shown else None,
            "group-optima": group_figures.optima(cohort.study.factors, cohort.recommended, best),
            "group-gains": group_figures.gains(cohort.gains, cohort.mean_gain, objective),
            "group-convergence": group_figures.convergence(cohort, objective),
        }
    return {
        "cohort": cohort,
        "objective": objective,
        "methods": methods(first),
        "figures": drawn,
    }
