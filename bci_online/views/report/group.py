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
from bci_online.views.words import OBJECTIVES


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
        factor_label=group_figures.factor_label,
    )


def _section(cohort: Cohort) -> dict[str, Any]:
    first, objective = cohort.members[0].session, OBJECTIVES[cohort.method.objective]
    best, drawn = cohort.shared.best if cohort.shared else {}, {}
    if len(cohort.members) > 1:
        space = cohort.study.factors.space
        drawn = {
            "group-interface": figures.interface(picture(first, best)) if best else None,
            "group-optima": group_figures.optima(space, cohort.recommended, best),
            "group-gains": group_figures.gains(cohort.gains, cohort.mean_gain, objective),
            "group-convergence": group_figures.convergence(cohort, objective),
        }
    return {
        "cohort": cohort,
        "objective": objective,
        "methods": methods(first),
        "figures": drawn,
    }
