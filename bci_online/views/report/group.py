"""The report on several people: the one interface that serves them best, and how they differ."""

from collections.abc import Sequence
from typing import Any

from bci_online.results.comparison import Comparison
from bci_online.results.group import Cohort, Group
from bci_online.results.quality import cautions, logged_seed
from bci_online.results.variants import CRITERION
from bci_online.session.log.folder import Session
from bci_online.views.report import comparison_figures, group_figures
from bci_online.views.report.methods import methods
from bci_online.views.report.person import interface_plate, picture
from bci_online.views.report.plates import Page, Plate, render


def group_page(
    sessions: Sequence[Session], unread: Sequence[str] = (), criterion: float = CRITERION
) -> Page:
    """The whole page, with a section for each method."""
    group = Group.of(sessions)
    return render(
        "group.html",
        virtual=any(session.virtual for session in sessions),
        group=group,
        unread=unread,
        sections=[_section(cohort, cohort.comparison(criterion)) for cohort in group.cohorts],
        cautions=cautions,
        logged_seed=logged_seed,
    )


def _section(cohort: Cohort, comparison: Comparison | None) -> dict[str, Any]:
    drawn = _pooled(cohort) if len(cohort.members) > 1 and not cohort.method.arms else {}
    return {
        "cohort": cohort,
        "comparison": comparison,
        "objective": cohort.study.objective.title,
        "methods": methods(cohort.members[0].session),
        "figures": drawn | (_compared(cohort, comparison) if comparison else {}),
    }


def _pooled(cohort: Cohort) -> dict[str, Plate | None]:
    best, objective = cohort.shared.best if cohort.shared else {}, cohort.study.objective.title
    optima = (
        {"person": m.name, **m.outcome.recommended} for m in cohort.members if m.outcome.recommended
    )
    gains = cohort.gains | ({"mean": cohort.mean_gain} if cohort.mean_gain else {})
    series = {f"{n}": own for n, own in enumerate(cohort.progress, 1)}
    series |= {"mean": cohort.mean_progress} if series else {}
    unit = "minutes" if cohort.method.short_blocks else "block"
    return {
        "group-interface": interface_plate(
            picture(cohort.members[0].session, best) if best else None
        ),
        "group-optima": Plate.of(
            group_figures.optima(cohort.study.factors, cohort.recommended, best), optima
        ),
        "group-gains": Plate.of(
            group_figures.gains(cohort.gains, cohort.mean_gain, objective),
            ({"series": name, **gain._asdict()} for name, gain in gains.items()),
        ),
        "group-convergence": Plate.of(
            group_figures.convergence(cohort, objective),
            ({"series": n, unit: at, "estimate": v} for n in series for at, v in series[n].items()),
        ),
    }


def _compared(cohort: Cohort, comparison: Comparison) -> dict[str, Plate | None]:
    people, measures = list(comparison.people), comparison.measures
    drawn = comparison_figures.responses(comparison)
    drawn["group-scores"] = comparison_figures.paired(measures["score"], people)
    drawn["group-curves"] = comparison_figures.curves(comparison.people, cohort.study.factors.used)
    if comparison.arms:
        drawn["group-criterion"] = comparison_figures.paired(measures["minutes"], people)
        for unit in ("blocks", "minutes"):
            drawn[f"group-{unit}"] = comparison_figures.convergence(comparison, unit)
    return drawn
