"""How a search went, from the estimates that it logged."""

from dataclasses import dataclass
from typing import Self

from bci_online.session.config.study import Study
from bci_online.session.events import Block, Trial
from bci_online.session.log.course import Course
from bci_online.session.log.folder import Session
from calibration import Estimate


def has_short_blocks(study: Study) -> bool:
    """Whether blocks follow without rests, so that time matters and not their count."""
    return not study.protocol.rest_after_blocks


@dataclass(frozen=True)
class Progress:
    """Keys are minutes since the search began if ``in_minutes``, and else blocks from 1.

    ``scores`` are the counting blocks' with their standard errors. ``estimates`` are of the
    recommendation as it stood after a block.
    """

    in_minutes: bool
    scores: dict[float, tuple[float, float | None]]
    estimates: dict[float, Estimate]

    @classmethod
    def of(cls, session: Session) -> Self:
        course, in_minutes = session.course, has_short_blocks(session.study)
        at = {
            block: minutes if in_minutes else block + 1
            for block, minutes in _ends_min(session).items()
            if block not in course.discarded
        }
        counting = list(at.values())
        scores = {
            at[block.block]: (block.score, block.standard_error)
            for block in course.phase("search")
            if block.score is not None
        }
        estimates = {
            counting[min(proposal.known, len(counting)) - 1]: proposal.estimate
            for proposal in course.proposals
            if proposal.estimate and proposal.known and counting
        }
        return cls(in_minutes, scores, dict(sorted(estimates.items())))


def _ends_min(session: Session) -> dict[int, float]:
    """When each search block ended, without the time between runs of the program."""
    course, ends_s, began_s = Course(), {}, None
    for event in session.events:
        before_s = course.protocol_s
        course.apply(event)
        if isinstance(event, Trial | Block) and event.phase == "search":
            began_s = before_s if began_s is None else began_s
            ends_s[event.block] = course.protocol_s - began_s
    return {block: seconds / 60 for block, seconds in ends_s.items()}
