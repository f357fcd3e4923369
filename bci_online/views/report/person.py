"""The report on one session, however far it got."""

from matplotlib.figure import Figure

from bci_online.decoding.online.verdict import FEWEST_TRIALS
from bci_online.errors import UserError
from bci_online.results.decisions import Readiness, decisions_by_phase
from bci_online.results.export import shareable
from bci_online.results.export.tables import tables
from bci_online.results.outcome import Outcome
from bci_online.results.progress import Progress
from bci_online.results.quality import cautions, quality
from bci_online.results.responses import Responses
from bci_online.session.events import Note, Point, Rest
from bci_online.session.log.folder import Session
from bci_online.session.protocol.free_use import summarise_uses
from bci_online.session.protocol.search import GENTLE_SHARE, Search
from bci_online.views.picture import Picture, picture_of
from bci_online.views.report import figures
from bci_online.views.report.methods import methods
from bci_online.views.report.plates import render
from bci_online.views.report.scalp import scalp
from calibration import CalibrationError
from calibration.plots import plot_factors, plot_progress

_LONG_BLOCK = 4  # trials, from which a block's accuracy and ITR are worth drawing
_ACROSS = 3  # factors in a row


def session_page(session: Session) -> str:
    """The whole page."""
    study, course, rows = session.study, session.course, tables(session)
    outcome, objective = Outcome.of(course), study.objective.title
    drawable = outcome.chosen or outcome.recommended
    shown = picture(session, drawable) if drawable and session.parts else None
    responses, confirmation = Responses.of(course, drawable), course.confirmation
    rests = [r.model_dump() | {"probabilities": r.state_probabilities} for r in session.all(Rest)]
    tested = "gentlest" if study.search.choose == "gentlest" else "recommended"
    drawn = {
        "interface": figures.interface(shown) if shown else None,
        "convergence": _convergence(session, outcome, objective),
        "factors": _factors(session, outcome.recommended, objective),
        "rest-state": figures.rest_state(rests, study.state.longer_rest_above),
    }
    if study.protocol.trials >= _LONG_BLOCK:
        drawn["decoding"] = figures.decoding(rows["blocks"], len(study.offsets_hz))
    if responses and (scene := session.scene(responses.interface)):
        unit = session.parts[0].signal.microvolts_per_unit if session.parts else None
        drawn["spectra"] = figures.spectra(responses.spectra, scene.frequencies_hz, unit)
        drawn["scalp"] = scalp(responses.by_channel, responses.measure)
    if confirmation and confirmation.gain and not outcome.advice:
        name = "Rejected" if outcome.kept_start else tested.capitalize()
        blocks = course.phase("confirmation")
        drawn["confirmation"] = figures.confirmation(blocks, confirmation.gain, objective, name)
    return render(
        "session.html",
        virtual=session.virtual,
        session=session,
        objective=objective,
        cautions=cautions(session),
        outcome=outcome,
        tested=tested,
        gentle_share=GENTLE_SHARE,
        fewest_trials=FEWEST_TRIALS,
        picture=shown,
        confirmation=confirmation,
        readiness=Readiness.of(session),
        responses=responses,
        figures=drawn,
        blocks=rows["blocks"],
        phases=decisions_by_phase(session),
        uses=summarise_uses(session.events),
        quality=quality(session, rows),
        notes=session.all(Note),
        shareable=shareable,
        methods=methods(session),
    )


def picture(session: Session, interface: Point) -> Picture | None:
    """An interface on this session's screen, if it is known how it looks."""
    scene, display = session.scene(interface), session.parts[0].display
    return picture_of(scene, display, session.study.limits.max_red_share) if scene else None


def _convergence(session: Session, outcome: Outcome, objective: str) -> Figure | None:
    """Without a response the estimates are of noise, so only the scores are drawn."""
    if not (progress := Progress.of(session)).scores:
        return None
    estimates = progress.estimates if outcome.recommended else {}
    figure = plot_progress(progress.scores, estimates, objective, in_minutes=progress.in_minutes)
    return figures.resized(figure, 3.6 if estimates else 2.6)


def _factors(session: Session, recommended: Point | None, objective: str) -> Figure | None:
    """The log has no curves, so the model is fitted again."""
    if not (recommended and session.study.factors.space.free):
        return None
    try:
        with Search.of(session) as search:
            optimizer = search.optimizer
        figure = plot_factors(optimizer, objective, recommended=recommended, across=_ACROSS)
    except (UserError, CalibrationError):  # the screen is lost, or the study no longer fits the log
        return None
    used = session.study.factors.used
    for axes, factor in zip(figure.axes, optimizer.space.free, strict=False):
        axes.set_xlabel(used[factor.name].label)
    return figures.resized(figure, 0.6 + 1.5 * -(-len(figure.axes) // _ACROSS))
