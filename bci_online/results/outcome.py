"""A session's result, from its log alone."""

from dataclasses import dataclass
from typing import Self

from bci_online.session.events import Point, Response
from bci_online.session.log.course import Course
from calibration import Estimate

ADVICE: dict[Response, str] = {
    "unclear": "Too few trials showed a response to recommend an interface, so the starting one "
    "is kept. Give the search more time.",
    "none": "No response to the cued target was found, so nothing is recommended. Check that the "
    "electrodes lie over the visual cortex and make good contact, that the participant looked at "
    "the marked target, and that the stream is this participant's.",
    "leak": "Every target's frequency shows in the EEG, whether it was looked at or not, so "
    "nothing is recommended. Light or the screen's field is probably reaching the electrodes or "
    "their leads: cover them, move them away from the screen, and check the ground.",
}


@dataclass(frozen=True)
class Outcome:
    """Whatever the session has not reached is None.

    ``recommended`` is the search's best, so far or once it is ``over``, and None where no response
    was shown. ``confirmed`` is the interface that was put against ``start`` on fresh blocks, and
    every gain is of that one. ``chosen`` is the interface for free use.
    """

    over: bool
    response: Response | None
    recommended: Point | None
    estimate: Estimate | None
    gentlest: Point | None
    start: Point | None
    confirmed: Point | None
    chosen: Point | None
    minutes: float

    @classmethod
    def of(cls, course: Course) -> Self:
        last = course.proposals[-1] if course.proposals else None
        response = course.confirmation.response if course.confirmation else None
        refused = course.calibration and not course.chosen  # also if the verdict's line is lost
        shown = response in (None, "shown") and not refused
        trusted = last if last and last.estimate and shown else None
        return cls(
            over=bool(course.confirmation or (last and last.stop and not course.arm)),
            response=response,
            recommended=trusted.best if trusted else None,
            estimate=trusted.estimate if trusted else None,
            gentlest=trusted.gentlest if trusted else None,
            start=course.start,
            confirmed=last.interface if last and last.stop else None,
            chosen=course.chosen,
            minutes=course.protocol_s / 60,
        )

    @property
    def advice(self) -> str | None:
        """Why nothing is recommended, and what to check."""
        return ADVICE.get(self.response) if self.response else None

    @property
    def kept_start(self) -> bool:
        """Whether there was a response, but the starting interface proved the better."""
        return self.response == "shown" and self.chosen == self.start != self.confirmed
