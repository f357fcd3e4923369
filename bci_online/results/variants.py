"""What one session compared: its arms, its fixed conditions, or its result and the start."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bci_online.decoding.objectives.built_in import DEFAULT_OBJECTIVE
from bci_online.results.progress import ends_min
from bci_online.session.config.study import Study
from bci_online.session.events import Block, Point, Trial
from bci_online.session.log.folder import Session
from bci_online.session.protocol.search import allowed, score_options
from calibration import Choice, Observation, Optimizer

CRITERION = 0.9  # of the person's best
_CURVE_POINTS = 25


class Step(NamedTuple):
    """The ``share`` of the person's best that a search's recommendation had reached by then."""

    blocks: int
    minutes: float
    share: float


def condition_name(study: Study, point: Point) -> str:
    """For example "size_deg 2, shape circle": the values that differ between conditions."""
    varied = (
        f.name
        for f in study.factors.space.free
        if len({c[f.name] for c in study.fixed_conditions}) > 1
    )
    return ", ".join(f"{name} {str(point[name]).removesuffix('.0')}" for name in varied) or "all"


@dataclass(frozen=True)
class Variants:
    """Scores are from blocks that no search chose by, so that they are unbiased."""

    session: Session

    @cached_property
    def blocks(self) -> dict[str, list[Block]]:
        """The scored blocks of each variant, in the study's order."""
        study, course = self.session.study, self.session.course
        if conditions := study.fixed_conditions:
            scored = [block for block in course.phase("search") if block.score is not None]
            return {
                condition_name(study, point): [b for b in scored if b.interface == point]
                for point in conditions
            }
        scored = [block for block in course.phase("confirmation") if block.score is not None]
        names = [*([arm.name for arm in study.arms] or ["recommended"]), "start"]
        return {name: [block for block in scored if block.arm == name] for name in names}

    @property
    def complete(self) -> bool:
        """Whether every variant has a score."""
        return all(self.blocks.values())

    @cached_property
    def trials(self) -> dict[str, list[Trial]]:
        """The trials in those blocks that count."""
        counted = self.session.course.counted_trials(self.session.study.protocol.max_repeats)
        numbers = {name: {block.block for block in own} for name, own in self.blocks.items()}
        return {name: [t for t in counted if t.block in own] for name, own in numbers.items()}

    @property
    def scores(self) -> dict[str, float]:
        """Each variant's mean score."""
        return {name: fmean(b.score or 0.0 for b in own) for name, own in self.blocks.items()}

    @property
    def relative_scores(self) -> dict[str, float]:
        """Those over their mean size, since people differ tenfold, but a lab's own as it is."""
        scores = self.scores
        scale = fmean(map(abs, scores.values())) if self.session.study.objective.zero_based else 1
        return {name: score / (scale or 1) for name, score in scores.items()}

    @property
    def accuracy(self) -> dict[str, float]:
        """The share of each variant's live decisions that were right."""
        return {
            n: fmean(t.decision == t.cue for t in own) if own else np.nan
            for n, own in self.trials.items()
        }

    @cached_property
    def steps(self) -> dict[str, list[Step]]:
        """Each arm's search, judged by one model of all this person's blocks."""
        found = {}
        for arm in (arm.name for arm in self.session.study.arms):
            minutes = [0.0, *ends_min(self.session, arm).values()]
            best = {p.known: p.best for p in self.session.course.searches.get(arm, [])}
            shares = self._shares(arm, list(best.values())) if best else []
            found[arm] = [
                Step(known, minutes[min(known, len(minutes) - 1)], share)
                for known, share in sorted(zip(best, shares, strict=True))
            ]
        return found

    def reached(self, arm: str, criterion: float = CRITERION) -> Step | None:
        """When an arm's recommendation came to this share of the best, and stayed there."""
        steps = self.steps[arm]
        below = [index for index, step in enumerate(steps) if step.share < criterion]
        return next(iter(steps[below[-1] + 1 if below else 0 :]), None)

    def curves(self) -> dict[str, dict[float | str, float]]:
        """The share of the best along each factor, with the others at their best."""
        arm = next(iter(self.session.study.searches))
        model, found = self._models[_kind(self.session.study.arm(arm))], {}
        best = model.recommend()
        for factor in self.session.study.arm(arm).factors.space.free:
            if isinstance(factor, Choice):
                values = list(factor.levels)
            else:
                values = np.linspace(factor.low, factor.high, _CURVE_POINTS).tolist()
            shares = self._shares(arm, [best | {factor.name: value} for value in values])
            found[factor.name] = dict(zip(values, shares, strict=True))
        return found

    def _shares(self, arm: str | None, points: list[Point]) -> list[float]:
        floor, top = self._scale
        estimates = self._models[_kind(self.session.study.arm(arm))].predict_many(points)
        return [min(1.0, (estimate.mean - floor) / (top - floor)) for estimate in estimates]

    @cached_property
    def _scale(self) -> tuple[float, float]:
        """The score without a response, and the person's best."""
        models = self._models.values()
        scores = [
            seen.score for model in models for seen in model.history if seen.score is not None
        ]
        floor = 0.0 if self._scored_by.objective.zero_based else min(scores)
        return floor, max(floor + 1e-300, *(m.predict(m.recommend()).mean for m in models))

    @cached_property
    def _scored_by(self) -> Study:
        """Where arms differ in their objective, the whitened response stands in for all."""
        study = self.session.study
        if all(own.search.objective == study.search.objective for own in study.searches.values()):
            return study
        search = study.search.model_copy(update={"objective": DEFAULT_OBJECTIVE})
        return study.model_copy(update={"search": search})

    @cached_property
    def _models(self) -> dict[object, Optimizer]:
        """The default model, fitted once to all the arms that have the same targets and factors."""
        session, told = self.session, dict[object, tuple[Study, list[Observation]]]()
        for block in session.course.blocks.values():
            if block.phase in ("search", "confirmation") and not block.discarded:
                study = session.study.arm(block.arm)
                told.setdefault(_kind(study), (study, []))[1].append(self._observation(block))
        models = {}
        for kind, (study, blocks) in told.items():
            if any(seen.score is not None for seen in blocks):
                points = [seen.point for seen in blocks]
                options = score_options(study.model_copy(update={"search": self._scored_by.search}))
                limits = [allowed(study, session.parts[0].display)]
                models[kind] = Optimizer(
                    study.factors.space.covering(points), constraints=limits, **options
                )
                for seen in blocks:
                    models[kind].tell(
                        seen.point, seen.score, seen.standard_error, trials=seen.trials
                    )
        return models

    def _observation(self, block: Block) -> Observation:
        if self._scored_by is self.session.study:
            return Observation(
                block.interface, block.score, block.standard_error, tuple(block.trials)
            )
        usable = (
            trial for trial in self.session.course.trials.get(block.block, ()) if trial.responses
        )
        each = tuple((trial.cue_hz, trial.responses[trial.cue or 0]) for trial in usable)
        return Observation(block.interface, fmean(s for _, s in each) if each else None, None, each)


def _kind(study: Study) -> object:
    return study.targets.arrangement, study.search.layout, study.factors.space.names
