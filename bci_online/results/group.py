"""What several sessions say together. Each method is a cohort, in which a person counts once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from bci_online.errors import UserError
from bci_online.results.comparison import Comparison
from bci_online.results.decisions import Readiness
from bci_online.results.outcome import Outcome
from bci_online.results.progress import Progress, has_short_blocks
from bci_online.results.variants import CRITERION, Variants, condition_name
from bci_online.session.config.study import Study
from bci_online.session.log.folder import Session
from bci_online.session.protocol.search import allowed, score_options
from calibration import CalibrationError, Continuous, Estimate, Point, Population
from calibration.population import FEWEST_BLOCKS
from calibration.values import TAIL

_NO_RESPONSE = {
    "unclear": "too few trials showed a response",
    "none": "no response was found",
    "leak": "light leaked into the electrodes",
}


class Method(NamedTuple):
    """The settings that sessions must share to be pooled."""

    search: str
    two_stage: bool
    objective: str
    short_blocks: bool
    choose: str
    offsets_hz: tuple[float, ...]
    arms: tuple[tuple[str, str], ...]  # each one's name and method
    conditions: tuple[str, ...]

    @classmethod
    def of(cls, study: Study) -> Self:
        table, short = study.search, has_short_blocks(study)
        return cls(
            table.method,
            table.two_stage,
            table.objective,
            short,
            table.choose,
            study.offsets_hz,
            tuple((arm.name, study.arm(arm.name).search.method) for arm in study.arms),
            tuple(condition_name(study, point) for point in study.fixed_conditions),
        )


@dataclass(frozen=True)
class Member:
    """A session under the name of its folder."""

    name: str
    session: Session

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome.of(self.session.course)

    @property
    def gain(self) -> Estimate | None:
        """On fresh blocks, of the interface that was put against the start, kept or not."""
        confirmation = self.session.course.confirmation
        return confirmation.gain if confirmation else None

    @property
    def readiness(self) -> Readiness | None:
        return Readiness.of(self.session)

    @property
    def unfit(self) -> str | None:
        """Why the session cannot be pooled, if it cannot."""
        if self.outcome.response in _NO_RESPONSE:
            return _NO_RESPONSE[self.outcome.response]
        if self.session.study.arms and not self.session.course.confirmation:
            return "its arms have not been compared yet"
        if sum(seen.score is not None for seen in self.session.course.observations) < FEWEST_BLOCKS:
            return f"it has fewer than {FEWEST_BLOCKS} scored search blocks"
        if not self.session.parts:
            return "its log no longer says which screen it had, or whether its EEG was real"
        return None if self.outcome.recommended else "its log holds no recommendation"


class Shared(NamedTuple):
    """The model's one interface for a cohort, and each member's expected share of their own best
    there and at the first member's starting interface."""

    best: Point
    shares: list[float]
    start_shares: list[float]

    @property
    def mean_share(self) -> float:
        return float(np.mean(self.shares))

    @property
    def mean_start_share(self) -> float:
        return float(np.mean(self.start_shares))


class Spread(NamedTuple):
    """Of one factor, over the members' recommended interfaces."""

    mean: float
    sd: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class Cohort:
    """The people of one method. The first one's study gives the factors' ranges."""

    method: Method
    members: list[Member]

    @property
    def study(self) -> Study:
        return self.members[0].session.study

    @cached_property
    def shared(self) -> Shared | None:
        """None for one person, for arms, or if no interface is within every session's limits."""
        if len(self.members) < 2 or self.method.arms:
            return None
        sessions, space = [member.session for member in self.members], self.study.factors.space
        rigs = {(s.study.stimulus_limits, s.study.targets, s.parts[0].display): s for s in sessions}
        constraints = [allowed(s.study, s.parts[0].display) for s in rigs.values()]
        histories = [session.course.observations for session in sessions]
        population = Population.fit(space, histories, **score_options(self.study))
        try:
            best, start = population.best(constraints), self.members[0].outcome.start
            return Shared(best, population.shares(best), population.shares(start or best))
        except CalibrationError:
            return None

    def comparison(self, criterion: float = CRITERION) -> Comparison | None:
        """Of the people who have a score for every variant, if there are two."""
        people = {member.name: Variants(member.session) for member in self.members}
        complete = {name: own for name, own in people.items() if own.complete}
        return Comparison(complete, criterion) if len(complete) > 1 else None

    @property
    def recommended(self) -> list[Point]:
        """What each member's own session recommended."""
        return [point for member in self.members if (point := member.outcome.recommended)]

    @property
    def spread(self) -> dict[str, Spread]:
        """For each continuous factor that two or more people have."""
        found = {}
        for factor in self.study.factors.space.free if not self.method.arms else ():
            own = [point[factor.name] for point in self.recommended if factor.name in point]
            if isinstance(factor, Continuous) and len(own) > 1:
                mean, sd = float(np.mean(own)), float(np.std(own, ddof=1))
                found[factor.name] = Spread(mean, sd, min(own), max(own))
        return found

    @property
    def gains(self) -> dict[str, Estimate]:
        return {member.name: member.gain for member in self.members if member.gain}

    @property
    def mean_gain(self) -> Estimate | None:
        """With its 90% t interval between people, or that of their own errors if it is wider.

        Rejected interfaces count too, since leaving them out would bias it.
        """
        if len(values := [gain.mean for gain in self.gains.values()]) < 2:
            return None
        mean = float(np.mean(values))
        margin = float(stats.t.ppf(1 - TAIL, len(values) - 1) * stats.sem(values))
        own = [(gain.high - gain.low) / 2 for gain in self.gains.values()]
        margin = max(margin, float(np.linalg.norm(own)) / len(own))
        return Estimate(mean, mean - margin, mean + margin)

    @cached_property
    def progress(self) -> list[dict[float, float]]:
        """Each member's logged estimates, by minute or block."""
        each = (Progress.of(member.session).estimates for member in self.members)
        return [{at: estimate.mean for at, estimate in own.items()} for own in each if own]

    @property
    def mean_progress(self) -> dict[float, float]:
        """Their mean, for as long as everyone was searching."""
        each = self.progress
        shared = (x for own in each for x in own if all(min(o) <= x <= max(o) for o in each))
        along = sorted(set(shared))
        means = np.mean([np.interp(along, list(own), list(own.values())) for own in each], axis=0)
        return dict(zip(along, means.tolist(), strict=True))

    @property
    def differing(self) -> list[str]:
        """The sections of the study file that are not the same for everyone."""
        studies = [member.session.study.settings() for member in self.members]
        sections = ("targets", "factors", "search", "protocol", "decoder", "limits", "arms")
        return [name for name in sections if any(s[name] != studies[0][name] for s in studies)]


@dataclass(frozen=True)
class Group:
    """``left_out`` gives the reason for each of ``everyone`` who is in no cohort, by name.

    A person's ``later_days`` build on their first, so they are listed and never pooled.
    """

    everyone: list[Member]
    later_days: list[Member]
    cohorts: list[Cohort]
    left_out: dict[str, str]

    @classmethod
    def of(cls, sessions: Sequence[Session]) -> Self:
        """Of one person's sessions by one method, the latest finished one counts."""
        _check_alike([session for session in sessions if session.parts])
        everyone = [*map(Member, _names(sessions), sessions)]
        first = [member for member in everyone if member.session.opened.day == 1]
        left_out = {member.name: reason for member in first if (reason := member.unfit)}
        methods: dict[Method, dict[str, list[Member]]] = {}
        for member in first:
            if member.name not in left_out:
                people = methods.setdefault(Method.of(member.session.study), {})
                people.setdefault(member.session.person, []).append(member)
        for own in (own for people in methods.values() for own in people.values()):
            own.sort(key=lambda m: (m.session.finished, m.session.opened.at), reverse=True)
            left_out |= {other.name: f"it is the same person as {own[0].name}" for other in own[1:]}
        cohorts = [Cohort(key, [own[0] for own in ones.values()]) for key, ones in methods.items()]
        return cls(everyone, [m for m in everyone if m.session.opened.day > 1], cohorts, left_out)


def _check_alike(sessions: Sequence[Session]) -> None:
    if len(kinds := {session.virtual: session.folder for session in sessions}) > 1:
        raise UserError(
            f"{kinds[True]} and {kinds[False]} cannot be pooled: one is simulated and one is not. "
            "Report on each kind by itself."
        )


def _names(sessions: Sequence[Session]) -> list[str]:
    """The folders' names, numbered where they are the same."""
    folders, seen = [session.folder.resolve().name for session in sessions], Counter[str]()
    names = []
    for name in folders:
        seen[name] += 1
        names.append(f"{name} ({seen[name]})" if folders.count(name) > 1 else name)
    return names
