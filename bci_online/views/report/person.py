"""The report on one session, however far it got."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bci_online.features.response import finite_mean
from bci_online.session.events import (
    Answer,
    Block,
    Calibration,
    Closed,
    Confirmation,
    Note,
    Part,
    Point,
    Proposal,
    Rest,
    Screening,
)
from bci_online.session.export.tables import Row, tables
from bci_online.session.folder import Session
from bci_online.session.free_use import summarise_uses
from bci_online.session.search import Search
from bci_online.views.picture import Picture, picture_of
from bci_online.views.report import figures
from bci_online.views.report.methods import methods
from bci_online.views.report.plates import render
from bci_online.views.report.quality import quality
from bci_online.views.report.scalp import scalp
from bci_online.views.words import OBJECTIVES
from calibration.plots import plot_convergence, plot_factors


def session_page(session: Session) -> str:
    """The whole page."""
    study, rows, parts = session.study, tables(session), session.all(Part)
    objective, chosen = OBJECTIVES.get(study.search.objective, "Response"), chosen_interface(session)
    rests = [r.model_dump() | {"probabilities": r.state_probabilities} for r in session.all(Rest)]
    drawn: dict[str, Any] = {
        "decoding": figures.decoding(rows["blocks"], study.targets.count),
        "rest-state": figures.rest_state(rests, study.state.longer_rest_above),
    }
    typical = _typical_blocks(session, chosen)
    if chosen:
        optimizer = Search.of(session).optimizer
        scene, unit = study.scene(typical[0].interface), parts[0].signal.microvolts_per_unit
        drawn |= {
            "interface": figures.interface(picture(session, chosen)),
            "convergence": figures.resized(plot_convergence(optimizer, objective), 2.8),
            "factors": figures.resized(plot_factors(optimizer, objective), 2.2),
            "spectra": figures.spectra(typical, scene.frequencies_hz, unit),
            "scalp": scalp(_mean_ersp(typical)),
        }
    if (confirmation := session.last(Confirmation)) and confirmation.gain:
        blocks = session.all(Block)
        drawn["confirmation"] = figures.confirmation(blocks, confirmation.gain, objective)
    return render(
        "session.html",
        virtual=session.virtual,
        session=session,
        objective=objective,
        warnings=_warnings(session),
        chosen=chosen,
        picture=chosen and picture(session, chosen),
        proposal=session.last(Proposal),
        confirmation=confirmation,
        calibration=session.last(Calibration),
        typical=typical,
        figures=drawn,
        blocks=rows["blocks"],
        phases=_phases(rows["blocks"]),
        uses=summarise_uses(session.events),
        quality=quality(session, rows),
        parts=parts,
        notes=session.all(Note),
        methods=methods(session),
        minutes=_minutes(session),
    )


def chosen_interface(session: Session) -> Point | None:
    """What the session settled on, or else its best so far. None before the first score."""
    proposal, confirmation = session.last(Proposal), session.last(Confirmation)
    if proposal is None or proposal.estimate is None:
        return None
    return confirmation.chosen if confirmation else proposal.best


def picture(session: Session, interface: Point) -> Picture:
    """An interface on this session's screen."""
    study, display = session.study, session.all(Part)[0].display
    return picture_of(study.scene(interface), display, study.limits.max_red_share)


def _typical_blocks(session: Session, chosen: Point | None) -> list[Block]:
    """The blocks on the chosen interface or, if it has not been shown, the best block."""
    scored = [block for block in session.all(Block) if block.score is not None]
    best = sorted(scored, key=lambda block: block.score or 0.0)[-1:]
    return [block for block in scored if block.interface == chosen] or best


def _mean_ersp(blocks: Sequence[Block]) -> dict[str, float | None]:
    values = np.array([list(block.ersp_by_channel.values()) for block in blocks], float)
    return dict(zip(blocks[0].ersp_by_channel, finite_mean(values, axis=0).tolist(), strict=True))


def _phases(blocks: Sequence[Row]) -> list[Row]:
    """Decoding in each phase and arm, as means over its blocks weighted by their trials."""
    groups: dict[str, list[Row]] = {}
    for block in blocks:
        if block["accuracy"] is not None and not block["discarded"]:
            name = ": ".join(filter(None, [block["phase"].capitalize(), block["arm"]]))
            groups.setdefault(name, []).append(block)
    phases = []
    for name, own in groups.items():
        trials = [block["trials_used"] for block in own]
        means = {
            column: float(np.average([block[column] for block in own], weights=trials))
            for column in ("accuracy", "itr_bits_per_min")
        }
        phases.append({"name": name, "trials": sum(trials), **means})
    return phases


def _minutes(session: Session) -> float:
    """Time in the chair, without that between one part and the next."""
    spans: list[list[float]] = []
    for event in session.events:
        if isinstance(event, Part):
            spans.append([])
        elif isinstance(event, Rest | Answer):
            done = event.rested if isinstance(event, Rest) else event.shown
            spans[-1] += [done.start_s, done.end_s]
    return sum(span[-1] - span[0] for span in spans if span) / 60


def _warnings(session: Session) -> list[str]:
    parts, warnings = len(session.all(Part)), []
    if any(screening.at_risk for screening in session.all(Screening)):
        warnings.append(
            "The participant may be photosensitive, by the answer to the screening question. "
            "No flicker was shown after it."
        )
    elif not session.finished:
        warnings.append(
            "Unfinished: this is the session so far. It can be continued with --resume."
        )
    if unclosed := parts - len(session.all(Closed)):
        warnings.append(
            f"{unclosed} of {parts} runs of the program crashed, were killed or are still going. "
            "Every step that they logged is included."
        )
    return warnings
