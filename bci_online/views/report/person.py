"""The report on one session, however far it got."""

from collections.abc import Sequence

from bci_online.decoding.online.verdict import FEWEST_TRIALS
from bci_online.errors import UserError
from bci_online.results.decisions import Readiness, decisions_by_phase
from bci_online.results.export import shareable
from bci_online.results.export.tables import tables
from bci_online.results.outcome import Outcome
from bci_online.results.progress import Progress
from bci_online.results.quality import cautions, quality
from bci_online.results.responses import Responses
from bci_online.results.variants import Variants
from bci_online.session.events import Note, Point, Rest
from bci_online.session.log.folder import Session
from bci_online.session.log.uses import summarise_uses
from bci_online.session.protocol.search import GENTLE_SHARE, Search
from bci_online.views.picture import Picture, picture_of
from bci_online.views.report import figures
from bci_online.views.report.methods import methods
from bci_online.views.report.plates import Page, Plate, render
from bci_online.views.report.scalp import scalp
from calibration import CalibrationError
from calibration.plots import factor_curve, plot_factors, plot_progress

_LONG_BLOCK = 4  # trials, from which a block's accuracy and ITR are worth drawing
_ACROSS = 3  # factors in a row


def session_page(session: Session) -> Page:
    """The whole page."""
    study, course, rows = session.study, session.course, tables(session)
    outcome, objective = Outcome.of(course), study.arm(course.arm).objective.title
    drawable = outcome.chosen or outcome.recommended
    shown = picture(session, drawable) if drawable and session.parts else None
    responses, confirmation = Responses.of(course, drawable), course.confirmation
    rests = [r.model_dump() | {"probabilities": r.state_probabilities} for r in session.all(Rest)]
    tested = "gentlest" if study.search.choose == "gentlest" else "recommended"
    states = (
        {"rest": n, "purpose": rest["purpose"], "index": rest["index"], **rest["probabilities"]}
        for n, rest in enumerate((rest for rest in rests if rest["index"] is not None), 1)
    )
    drawn = {
        "interface": interface_plate(shown),
        "convergence": _convergence(session, outcome, objective),
        "factors": _factors(session, outcome.recommended, objective),
        "rest-state": Plate.of(figures.rest_state(rests, study.state.longer_rest_above), states),
    }
    if study.protocol.trials >= _LONG_BLOCK:
        drawn["decoding"] = Plate.of(
            figures.decoding(rows["blocks"], len(study.offsets_hz)), rows["blocks"]
        )
    if responses and (scene := session.scene(responses.interface)):
        drawn |= _response_plates(session, responses, scene.frequencies_hz)
    variants, fresh = Variants(session), [b for b in rows["blocks"] if b["phase"] == "confirmation"]
    if study.arms or study.fixed_conditions:
        blocks = {name: own for name, own in variants.blocks.items() if own}
        each = (
            {"series": n, "block": b.block + 1, "score": b.score} for n in blocks for b in blocks[n]
        )
        drawn["variants"] = Plate.of(figures.variants(blocks, study.objective.title), each)
    elif confirmation and confirmation.gain and not outcome.advice:
        name, blocks_shown = (
            "Rejected" if outcome.kept_start else tested.capitalize(),
            course.phase("confirmation"),
        )
        drawn["confirmation"] = Plate(
            figures.confirmation(blocks_shown, confirmation.gain, objective, name), fresh
        )
    return render(
        "session.html",
        virtual=session.virtual,
        session=session,
        objective=objective,
        cautions=cautions(session),
        outcome=outcome,
        variants=variants,
        Outcome=Outcome,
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


def interface_plate(shown: Picture | None) -> Plate | None:
    """That picture, with each target's edges in cm."""
    if not shown:
        return None
    places = enumerate(zip(shown.frequencies_hz, shown.boxes, strict=True), 1)
    rows = [{"target": n, "frequency_hz": hz, **box._asdict()} for n, (hz, box) in places]
    return Plate(figures.interface(shown), rows)


def _response_plates(
    session: Session, responses: Responses, targets_hz: Sequence[float]
) -> dict[str, Plate | None]:
    unit = session.parts[0].signal.microvolts_per_unit if session.parts else None
    powers = (
        {"series": name, "frequency_hz": hz, "power": value * (unit or 1) ** 2}
        for name, (along, power) in responses.spectra.items()
        for hz, value in zip(along, power.tolist(), strict=True)
    )
    electrodes = ({"electrode": k, responses.measure: v} for k, v in responses.by_channel.items())
    return {
        "spectra": Plate.of(figures.spectra(responses.spectra, targets_hz, unit), powers),
        "scalp": Plate.of(scalp(responses.by_channel, responses.measure), electrodes),
    }


def _convergence(session: Session, outcome: Outcome, objective: str) -> Plate | None:
    """Without a response the estimates are of noise, so only the scores are drawn."""
    if not (progress := Progress.of(session)).scores:
        return None
    estimates = progress.estimates if outcome.recommended else {}
    figure = plot_progress(progress.scores, estimates, objective, in_minutes=progress.in_minutes)
    rows = [
        {"minutes" if progress.in_minutes else "block": at, "score": score, "standard_error": error}
        | (estimates[at]._asdict() if at in estimates else {})
        for at, (score, error) in progress.scores.items()
    ]
    return Plate(figures.resized(figure, 3.6 if estimates else 2.6), rows)


def _factors(session: Session, recommended: Point | None, objective: str) -> Plate | None:
    """The log has no curves, so the model is fitted again."""
    factors = session.study.arm(session.course.arm).factors
    if not (recommended and factors.space.free):
        return None
    try:
        with Search.of(session) as search:
            optimizer = search.optimizer
        figure = plot_factors(optimizer, objective, recommended=recommended, across=_ACROSS)
        curves = {f.name: factor_curve(optimizer, f, recommended) for f in factors.space.free}
    except (UserError, CalibrationError):  # the screen is lost, or the study no longer fits the log
        return None
    for axes, name in zip(figure.axes, curves, strict=False):
        axes.set_xlabel(factors.used[name].label.replace("Centre f", "F"))
    rows = [
        {"factor": name, "value": value, **estimate._asdict()}
        for name, curve in curves.items()
        for value, estimate in curve.items()
    ]
    return Plate(figures.resized(figure, 0.6 + 1.5 * -(-len(figure.axes) // _ACROSS)), rows)
