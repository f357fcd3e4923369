"""The optimiser's view of a session, built from its log."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.config.study_file import StudyFile
from bci_online.session.events import Opened, Point, Proposal
from bci_online.session.log.course import Course
from bci_online.session.log.folder import Session, find_sessions
from bci_online.session.protocol import keyboard
from bci_online.session.protocol.conditions import next_condition
from calibration import Constraint, Observation
from stimuli import Display

if TYPE_CHECKING:
    from calibration import Optimizer, Population

_ARM_SEEDS = 2**40  # apart, so that arms share no random choice
GENTLE_SHARE = 0.1  # the gentlest interface may be this much weaker than the best


def allowed(study: Study, display: Display) -> Constraint:
    """Whether an interface fits the screen and the study's limits."""
    limits, spelling = study.stimulus_limits, study.search.layout == "speller"

    def holds(point: Point) -> bool:
        scene = study.scene(point)
        apart = not spelling or keyboard.within_octave(scene.frequencies_hz)
        return apart and limits.objection(scene, display) is None

    return holds


def earlier_blocks(
    file: StudyFile, *, virtual: bool, notify: Callable[[str], None]
) -> list[list[Observation]]:
    """The blocks of each earlier participant who responded. Real and virtual are never mixed."""
    study, latest = file.study, {}
    for session in sorted(find_sessions([file.data_folder], notify), key=lambda s: s.opened.at):
        confirmation = session.course.confirmation
        if (
            session.finished
            and session.course.observations
            and not (confirmation and confirmation.response in ("none", "leak"))
            and session.virtual == virtual
            and session.study.arm(session.course.arm).search.objective == study.search.objective
            and session.study.factors.space.names == study.factors.space.names
        ):
            latest[session.person] = session.course.observations
    return list(latest.values())


class Search:
    """Proposes from whatever ``course`` holds at the time, for its present arm."""

    def __init__(self, study: Study, display: Display, opened: Opened, course: Course) -> None:
        self._whole, self._display, self._opened, self._course = study, display, opened, course
        self._populations: dict[str | None, Population | None] = {}
        self._worker = ThreadPoolExecutor(1, "optimiser")
        self._ahead: tuple[tuple[int, int], Future[Proposal]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.shutdown(cancel_futures=True)

    @classmethod
    def of(cls, session: Session) -> "Search":
        """The search as it stood at the end of a session's log."""
        if not session.parts:
            raise UserError(f"{session.folder} has no blocks yet. Resume it first.")
        return cls(session.study, session.parts[0].display, session.opened, session.course)

    @property
    def _study(self) -> Study:
        return self._whole.arm(self._course.arm)

    @property
    def optimizer(self) -> "Optimizer":
        """One that knows every block, rating and veto so far."""
        return self._maker(self._course.observations)()

    def warm_up(self) -> None:
        """Start loading the optimiser, which takes seconds the first time."""
        make = self._maker([])
        self._worker.submit(lambda: make().ask())

    def think_ahead(self, showing: Point) -> None:
        """Start on the proposal to follow a block that is about to be shown."""
        if self._study.fixed_conditions:
            return
        known = self._course.observations
        work = self._worker.submit(
            self._proposer([*known, Observation(showing, None)], len(known), ahead=True)
        )
        self._ahead = (len(known) + 1, self._course.opinions), work

    def propose(self, *, resting: bool, must_stop: str | None = None) -> Proposal:
        """The next interface, or the one to confirm and why the search is over.

        Outside a rest it is the one thought of ahead, so that the participant does not wait.
        """
        known, ahead, self._ahead = self._course.observations, self._ahead, None
        current = ahead and ahead[0] == (len(known), self._course.opinions)
        if (
            ahead
            and current
            and not (resting or must_stop or self._course.owed or ahead[1].result().stop)
        ):
            return Proposal(**ahead[1].result().model_dump(exclude={"at"}))
        owed = self._course.owed
        proposal = self._worker.submit(self._proposer(known, len(known), must_stop))
        if owed and not must_stop:
            repeat = {"interface": owed.interface, "stop": None, "repeats": owed.block}
            return proposal.result().model_copy(update=repeat)
        return proposal.result()

    def again(self, logged: Proposal, observations: list[Observation]) -> Proposal:
        """A logged proposal as it comes out now, from these blocks."""
        known = observations[: logged.known]
        told = known + [Observation(seen.point, None) for seen in observations[logged.known :]]
        proposal = self._proposer(told, len(known), logged.stop, ahead=logged.ahead)()
        repeat = logged.model_dump(include={"interface", "stop", "repeats"})
        return proposal if logged.repeats is None else proposal.model_copy(update=repeat)

    def may_show(self, interface: Point, arm: str | None = None) -> bool:
        """Whether a logged interface is free of any veto, and within today's limits."""
        study = self._whole.arm(arm or self._course.arm)
        return interface not in self._course.vetoes and allowed(study, self._display)(interface)

    def can_veto(self, interface: Point) -> bool:
        """Whether an interface would be left after this one's veto."""
        if conditions := self._study.fixed_conditions:
            return any(point not in (interface, *self._course.vetoes) for point in conditions)
        return self._maker([])().can_veto(interface)

    def _proposer(
        self, told: list[Observation], known: int, must_stop: str | None = None, ahead: bool = False
    ) -> Callable[[], Proposal]:
        """Works out a proposal, on any thread, from how things stand now."""
        study, course = self._study, self._course
        if study.fixed_conditions:
            vetoes = list(course.vetoes)
            return partial(next_condition, study, self._opened.seed, told, vetoes, must_stop)
        make, arm = self._maker(told), course.arm
        return lambda: self._proposal(make(), arm, known, must_stop, ahead)

    def _proposal(
        self,
        optimizer: "Optimizer",
        arm: str | None,
        known: int,
        must_stop: str | None,
        ahead: bool,
    ) -> Proposal:
        table, best, start = self._whole.arm(arm).search, optimizer.recommend(), optimizer.start()
        scored = any(block.score is not None for block in optimizer.history)
        stop = must_stop
        if table.target_score or table.min_gain:
            stop = stop or optimizer.should_stop(target=table.target_score, min_gain=table.min_gain)
        gentlest = optimizer.gentlest(GENTLE_SHARE) if stop else None
        last = gentlest if gentlest and table.choose == "gentlest" else best
        return Proposal(
            arm=arm,
            interface=last if stop else optimizer.ask(),
            stop=stop,
            best=best,
            estimate=optimizer.predict(best) if scored else None,
            start=start,
            known=known,
            ahead=ahead,
            gentlest=gentlest,
            expected_gain=optimizer.predict_gain(last, start) if stop and scored else None,
        )

    def _maker(self, blocks: list[Observation]) -> Callable[[], "Optimizer"]:
        """Builds, on any thread, an optimiser that knows these blocks and today's opinions."""
        course, study, table = self._course, self._study, self._study.search
        vetoes, rated = list(course.vetoes), dict(course.comfort)
        arm, blocks_rated = course.arm, ((course.blocks.get(n), r) for n, r in rated.items())
        ratings = [(block.interface, r) for block, r in blocks_rated if block and block.arm == arm]
        seed = self._opened.seed + _ARM_SEEDS * [None, *self._whole.searches].index(arm)

        def make() -> "Optimizer":
            from calibration import Optimizer

            optimizer = Optimizer(
                study.factors.space,
                seed=seed,
                method="tuning" if study.fixed_conditions else table.method,
                constraints=[allowed(study, self._display)],
                budget=study.pace.search_blocks
                if table.method in ("latin", "orthogonal")
                else None,
                two_stage=table.two_stage,
                comfort_floor=table.comfort_floor,
                population=self._population(arm),
                **score_options(study),
            )
            for seen in blocks:
                optimizer.tell(seen.point, seen.score, seen.standard_error, trials=seen.trials)
            for point, comfort in ratings:
                optimizer.rate(point, comfort)
            for point in vetoes:
                if optimizer.can_veto(point):  # as only format 1 could log one that it cannot
                    optimizer.veto(point)
            return optimizer

        return make

    def _population(self, arm: str | None) -> "Population | None":
        from calibration import Population

        study = self._whole.arm(arm)
        if arm not in self._populations:
            uses = study.search.learn_from_earlier or (self._opened.day > 1 and not arm)
            earlier = self._opened.earlier if uses else []
            fitted = Population.fit(study.factors.space, earlier, **score_options(study))
            self._populations[arm] = fitted or None
        return self._populations[arm]


def score_options(study: Study) -> dict[str, Any]:
    """What the optimiser must know of the scores. A pooled one is of all the targets already."""
    objective = study.objective
    offsets_hz = () if objective.pooled else study.offsets_hz
    return {"offsets_hz": offsets_hz, "zero_based": objective.zero_based}
