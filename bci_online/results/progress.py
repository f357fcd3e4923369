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
    def of(cls, session: Session, arm: str | None = None) -> Self:
        """Of an arm's search, or by default that of the session's present or best arm."""
        course = session.course.of_arm(arm or session.course.arm)
        in_minutes = has_short_blocks(session.study.arm(course.arm))
        ends = ends_min(session, course.arm)
        first = min(
            (b.block for b in course.blocks.values() if (b.phase, b.arm) == ("search", course.arm)),
            default=0,
        )
        at = {
            block: minutes if in_minutes else block + 1 - first for block, minutes in ends.items()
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


def ends_min(session: Session, arm: str | None) -> dict[int, float]:
    """When each block that counts ended in an arm's search, in minutes of the session."""
    course, ends_s, began_s = Course(), {}, None
    for event in session.events:
        before_s = course.protocol_s
        course.apply(event)
        if isinstance(event, Trial | Block) and (event.phase, event.arm) == ("search", arm):
            began_s = before_s if began_s is None else began_s
            ends_s[event.block] = course.protocol_s - began_s
    return {
        block: seconds / 60 for block, seconds in ends_s.items() if block not in course.discarded
    }
