"""The arithmetic of a protocol: how many trials, blocks and rests it has, and how long they
take."""

import math
from bisect import bisect_right
from dataclasses import dataclass

TAIL_S = 0.35  # of EEG after a flicker, which holds the end of the response
REST_EVERY_S = 60.0
GLANCE_S = 2.0  # the shortest rest, so that the operator sees what is coming
_LEAST_CONFIRMING, _MOST_CONFIRMING = 4, 12  # trials of each interface, in short blocks
_LEAST_PAIRS, _MOST_PAIRS = 2, 3  # of long blocks
_MOST_CALIBRATING, _CALIBRATING_AT_ONCE = 16, 4  # trials


@dataclass(frozen=True)
class Pace:
    """The fields are the study's keys of the same names. Repeats and pauses are not counted."""

    minutes: float | None
    blocks: int | None
    instructions_s: float
    background_s: float
    trials: int
    cue_s: float
    baseline_s: float
    flicker_s: float
    feedback_s: float
    rest_s: float
    rest_after_blocks: bool
    confirmation_pairs: int | None
    calibration_trials: int | None
    practice_trials: int = 0
    arms: tuple["Pace", ...] = ()  # which search in place of this one

    @property
    def trial_s(self) -> float:
        return self.cue_s + self.baseline_s + self.flicker_s + max(self.feedback_s, TAIL_S)

    @property
    def stretch_trials(self) -> int:
        """The most trials between two rests."""
        return max(1, int(REST_EVERY_S / self.trial_s + 1e-9))

    def rest_is_due(self, unrested: int, coming: int) -> bool:
        """Whether a block of so many trials needs a rest first, after so many without one."""
        return unrested > 0 and (self.rest_after_blocks or unrested + coming > self.stretch_trials)

    def duration_s(self, blocks: int, unrested: int = 0) -> float:
        """How long blocks take with the rests among them, after so many trials without one."""
        rests = 0
        for _ in range(blocks):
            if self.rest_is_due(unrested, self.trials):
                rests, unrested = rests + 1, 0
            within, unrested = divmod(unrested + self.trials - 1, self.stretch_trials)
            rests, unrested = rests + within, unrested + 1
        return blocks * self.trials * self.trial_s + rests * self.rest_s

    @property
    def search_blocks(self) -> int:
        """The blocks that the budget has room for."""
        if self.arms:
            return 0
        if self.minutes is None:
            return self.blocks or 0
        most = min(self.blocks or math.inf, 60 * self.minutes / self.trials / self.trial_s + 1)
        counts = range(1, int(most) + 1)
        return max(1, bisect_right(counts, 60 * self.minutes + 1e-6, key=self.duration_s))

    @property
    def pairs(self) -> range:
        """The numbers of pairs of blocks after which the confirmation may end."""
        if self.confirmation_pairs is not None:
            return range(self.confirmation_pairs, self.confirmation_pairs + 1)
        least, most = (-(-n // self.trials) for n in (_LEAST_CONFIRMING, _MOST_CONFIRMING))
        most = max(most, _MOST_PAIRS)
        return range(most if self.arms else max(least, _LEAST_PAIRS), most + 1)

    @property
    def compared(self) -> int:
        """How many interfaces the confirmation shows: the start, and each search's result."""
        return 1 + max(1, len(self.arms))

    def calibration_blocks(self, shown: int = 0) -> list[int]:
        """The trials in each block of the longest calibration, after so many have been shown."""
        total = _MOST_CALIBRATING if self.calibration_trials is None else self.calibration_trials
        size = max(self.trials, _CALIBRATING_AT_ONCE)
        return [min(size, total - done) for done in range(shown, total, size)]

    @property
    def closing_trials(self) -> int:
        """The most trials of the confirmation and the calibration."""
        return self.compared * self.pairs[-1] * self.trials + sum(self.calibration_blocks())

    @property
    def most_trials(self) -> int:
        return self.practice_trials + self.search_blocks * self.trials + self.closing_trials

    @property
    def most_flicker_s(self) -> float:
        """All the flicker that is planned, in every arm."""
        in_arms_s = sum(arm.search_blocks * arm.trials * arm.flicker_s for arm in self.arms)
        return self.most_trials * self.flicker_s + in_arms_s

    @property
    def search_s(self) -> float:
        """How long the search takes, or all the arms' with a rest after each."""
        return self.duration_s(self.search_blocks) + sum(a.search_s + a.rest_s for a in self.arms)

    def total_s(self, closing_trials: int) -> float:
        """From the instructions to the end, with so many trials after the search."""
        closing_s = self.rest_s + self.duration_s(-(-closing_trials // self.trials))
        opening_s = self.instructions_s + self.background_s + min(GLANCE_S, self.rest_s)
        return opening_s + self.practice_trials * self.trial_s + self.search_s + closing_s
