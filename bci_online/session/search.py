"""The optimiser's view of a session, built from its log."""

from collections.abc import Iterable, Sequence

from bci_online.errors import UserError
from bci_online.session.events import Block, Entry, Opened, Part, Point, Proposal, Rest
from bci_online.session.folder import LOG, Session, load_session
from bci_online.session.study import Study
from bci_online.session.study_file import StudyFile
from calibration import Constraint, Observation, Optimizer, Population
from stimuli import Display


def allowed(study: Study, display: Display) -> Constraint:
    """Whether an interface fits the screen and the study's limits."""
    limits = study.stimulus_limits
    return lambda point: limits.objection(study.scene(point), display) is None


def observations(events: Iterable[Entry]) -> list[Observation]:
    """The search blocks, without those that the operator had repeated."""
    blocks: list[Observation] = []
    for event in events:
        if isinstance(event, Block) and event.phase == "search":
            blocks.append(Observation(event.interface, event.score, event.standard_error))
        elif isinstance(event, Rest) and event.rested.repeat:
            blocks.pop()
    return blocks


def earlier_blocks(file: StudyFile, *, virtual: bool) -> list[list[Observation]]:
    """The blocks of a study's finished sessions. Real and virtual people are never mixed."""
    study = file.study
    sessions = (load_session(log.parent) for log in sorted(file.data_folder.glob(f"*/{LOG}")))
    return [
        observations(session.events)
        for session in sessions
        if session.finished
        and session.virtual == virtual
        and session.study.search.objective == study.search.objective
        and session.study.factors.space.names == study.factors.space.names
    ]


class Search:
    """Give it every step with ``apply``; ``optimizer`` then knows what the session does."""

    def __init__(self, study: Study, display: Display, opened: Opened) -> None:
        self._study, self._seed, self._allowed = study, opened.seed, allowed(study, display)
        space = study.factors.space
        self._population = Population.fit(space, opened.earlier) if opened.earlier else None
        self._steps: list[Entry] = []
        self._opinions: list[tuple[Point, float | None]] = []  # a rating, or None for a veto
        self._proposed: Point = {}
        self.optimizer = self._rebuilt()

    @classmethod
    def of(cls, session: Session) -> "Search":
        """The search as it stood at the end of a session's log."""
        if not (parts := session.all(Part)):
            raise UserError(f"{session.folder} has no blocks yet. Resume it first.")
        search = cls(session.study, parts[0].display, session.opened)
        for event in session.events:
            search.apply(event)
        return search

    @property
    def blocks(self) -> Sequence[Observation]:
        """The blocks that count."""
        return self.optimizer.history

    def apply(self, event: Entry) -> None:
        """Take in a step."""
        self._steps.append(event)
        if isinstance(event, Proposal):
            self._proposed = event.interface
        elif isinstance(event, Block) and event.phase == "search":
            self.optimizer.tell(event.interface, event.score, event.standard_error)
        elif isinstance(event, Rest):
            rested = event.rested
            if rested.comfort is not None:
                self._opinions.append((self.blocks[-1].point, rested.comfort))
            if rested.veto:
                self._opinions.append((self._proposed, None))
            if rested.comfort is not None or rested.veto or rested.repeat:
                self.optimizer = self._rebuilt()

    def propose(self, *, must_stop: str | None = None) -> Proposal:
        """The next interface, or the recommended one and why the search is over."""
        optimizer, table = self.optimizer, self._study.search
        stop = (
            optimizer.should_stop(target=table.target_score, min_gain=table.min_gain) or must_stop
        )
        best = optimizer.recommend()
        scored = any(block.score is not None for block in self.blocks)
        return Proposal(
            interface=best if stop else optimizer.ask(),
            stop=stop,
            best=best,
            estimate=optimizer.predict(best) if scored else None,
            start=optimizer.start(),
        )

    def _rebuilt(self) -> Optimizer:
        table = self._study.search
        optimizer = Optimizer(
            self._study.factors.space,
            seed=self._seed,
            method=table.method,
            constraints=[self._allowed],
            budget=table.blocks,
            two_stage=table.two_stage,
            comfort_floor=table.comfort_floor,
            population=self._population,
        )
        for block in observations(self._steps):
            optimizer.tell(block.point, block.score, block.standard_error)
        for point, comfort in self._opinions:
            if comfort is None:
                optimizer.veto(point)
            else:
                optimizer.rate(point, comfort)
        return optimizer
