"""The report of ``state evaluate``: by classifier, person, band, feature and cap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bci_online.errors import UserError
from bci_online.files import refuse_existing, scratch_beside
from bci_online.states.breakdown import Breakdown
from bci_online.states.caps import ranking
from bci_online.states.names import Kind
from bci_online.states.scores import Permutation, Scores
from bci_online.views.report import state_figures
from bci_online.views.report.plates import Page, paper_style, render


@dataclass(frozen=True)
class StateFindings:
    """What ``state evaluate`` found. ``permutation`` is of the first of the ``results``.

    ``windows`` is from ``dataset.window_counts``.
    """

    results: Mapping[Kind, Scores]
    permutation: Permutation
    windows: Mapping[str, Mapping[str, int]]
    channels: Sequence[str]
    warnings: Sequence[str]
    notes: Sequence[str]
    simulated: bool


def check_report_path(path: Path) -> None:
    """Before the work that fills it."""
    refuse_existing(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"A report is an HTML file, and {path} is not. End its name in .html.")


def write_state_report(findings: StateFindings, breakdown: Breakdown, path: Path) -> None:
    """Write a new, self-contained page."""
    with paper_style():
        page = _page(findings, breakdown)
    with scratch_beside(path) as scratch:
        (draft := scratch / "report.html").write_text(page.html, encoding="utf-8")
        check_report_path(path)
        draft.rename(path)


def _page(findings: StateFindings, breakdown: Breakdown) -> Page:
    kind, scores = next(iter(findings.results.items()))
    chance = findings.permutation
    compared = {
        "classifiers": {str(kind): own for kind, own in findings.results.items()},
        "bands": breakdown.bands,
        "features": breakdown.features,
        "caps": breakdown.caps,
    }
    figures = {
        f"{name}-plot": state_figures.accuracies(rows, chance) for name, rows in compared.items()
    } | {
        "people-plot": state_figures.people(findings.results, chance),
        "ratings-plot": state_figures.ratings(scores),
        "scalp": state_figures.weights(breakdown.weights, findings.channels),
    }
    return render(
        "state.html",
        virtual=findings.simulated,
        findings=findings,
        kind=kind,
        scores=scores,
        by_group={name: own.groups for name, own in findings.results.items()},
        breakdown=breakdown,
        critical=ranking(breakdown.weights, findings.channels),
        figures=figures,
    )
