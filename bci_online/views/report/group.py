"""The report on several people: the one interface that serves them best, and how they differ."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from bci_online.errors import UserError
from bci_online.session.events import Block, Calibration, Confirmation, Part, Proposal, Rest
from bci_online.session.folder import Session
from bci_online.session.search import allowed
from bci_online.views.report import figures, group_figures
from bci_online.views.report.methods import FACTORS, methods
from bci_online.views.report.person import chosen_interface, picture
from bci_online.views.report.plates import render
from bci_online.views.words import OBJECTIVES
from calibration import Continuous, Estimate, Point, Population
from calibration.values import TAIL

FEWEST_BLOCKS = 3  # scored ones, below which the population model passes a person over


def group_page(everyone: Sequence[Session]) -> str:
    """The whole page. The first session's study gives the factors' ranges and the screen drawn."""
    sessions = [session for session in everyone if _counts(session)]
    _check_comparable(sessions, len(everyone))
    first, objective = sessions[0], OBJECTIVES[sessions[0].study.search.objective]
    space = first.study.factors.space
    rigs = {(s.study.limits, s.study.targets, s.all(Part)[0].display): s for s in sessions}
    constraints = [allowed(s.study, display) for (_, _, display), s in rigs.items()]
    population = Population.fit(space, [s.course.observations for s in sessions])
    best, optima = population.best(constraints), population.optima(constraints)
    names, shares = _names(sessions), population.shares(best)
    confirmations = [session.last(Confirmation) for session in sessions]
    gains = {name: c.gain for name, c in zip(names, confirmations, strict=True) if c and c.gain}
    mean_gain = _mean([gain.mean for gain in gains.values()])
    people = [
        {
            "name": name,
            "session": session,
            "blocks": len(session.course.observations),
            "chosen": chosen_interface(session),
            "share": share,
            "gain": gains.get(name),
            "calibration": session.last(Calibration),
        }
        for name, session, share in zip(names, sessions, shares, strict=True)
    ]
    return render(
        "group.html",
        virtual=first.virtual,
        objective=objective,
        best=best,
        people=people,
        shares=shares,
        start_shares=population.shares(space.check(_start(first))),
        mean_gain=mean_gain,
        gains=gains,
        spread=[_spread(f.name, best, optima) for f in space.free if isinstance(f, Continuous)],
        left_out=[session for session in everyone if not _counts(session)],
        fewest_blocks=FEWEST_BLOCKS,
        differing=_differences(sessions),
        methods=methods(first),
        figures={
            "group-interface": figures.interface(picture(first, best)),
            "group-optima": group_figures.optima(space, optima, best),
            "group-gains": group_figures.gains(gains, mean_gain, objective),
            "group-convergence": group_figures.convergence([*map(_course, sessions)], objective),
        },
    )


def _counts(session: Session) -> bool:
    scored = sum(block.score is not None for block in session.course.observations)
    return scored >= FEWEST_BLOCKS


def _check_comparable(sessions: Sequence[Session], given: int) -> None:
    if len(sessions) < 2:
        raise UserError(
            f"A group needs two sessions with {FEWEST_BLOCKS} or more scored search blocks, and "
            f"{len(sessions)} of these {given} have that. Report on them one at a time."
        )
    first = sessions[0]
    for other in sessions:
        for what, differs in (
            ("one is simulated and one is not", first.virtual != other.virtual),
            (
                "their objectives differ",
                first.study.search.objective != other.study.search.objective,
            ),
        ):
            if differs:
                raise UserError(
                    f"{first.folder} and {other.folder} cannot be pooled: {what}. Report on each "
                    "kind by itself."
                )


def _differences(sessions: Sequence[Session]) -> list[str]:
    """The sections of the study file that are not the same for everyone."""
    sections = ("targets", "factors", "search", "protocol", "decoder", "limits")
    return [name for name in sections if len({getattr(s.study, name) for s in sessions}) > 1]


def _names(sessions: Sequence[Session]) -> list[str]:
    """Participants' IDs, numbered where one has several sessions."""
    ids, seen = [session.opened.participant for session in sessions], Counter[str]()
    names = []
    for name in ids:
        seen[name] += 1
        names.append(f"{name} ({seen[name]})" if ids.count(name) > 1 else name)
    return names


def _start(session: Session) -> Point:
    return session.all(Proposal)[0].start


def _mean(values: Sequence[float]) -> Estimate | None:
    """The mean over people, with its 90% t interval."""
    if len(values) < 2:
        return None
    mean, error = float(np.mean(values)), np.std(values, ddof=1) / np.sqrt(len(values))
    margin = float(stdtrit(len(values) - 1, 1 - TAIL) * error)
    return Estimate(mean, mean - margin, mean + margin)


def _spread(factor: str, best: Point, optima: Sequence[Point]) -> dict[str, object]:
    values, (name, unit) = np.array([point[factor] for point in optima]), FACTORS[factor]
    return {
        "name": name.capitalize() + f" ({unit.strip()})" * bool(unit),
        "numbers": [best[factor], values.mean(), values.std(ddof=1), values.min(), values.max()],
    }


def _course(session: Session) -> list[float]:
    """What the recommendation was thought to be worth after each search block."""
    worth: dict[int, float] = {}
    blocks = 0
    for event in session.events:
        blocks += isinstance(event, Block) and event.phase == "search"
        blocks -= isinstance(event, Rest) and event.rested.repeat
        if isinstance(event, Proposal) and event.estimate:
            worth[blocks] = event.estimate.mean
    return [worth.get(block, np.nan) for block in range(1, max(worth, default=0) + 1)]
