"""Whether the EEG shows a response to the cued target at all.

Light that leaks into the electrodes, and any rhythm of the person's own, shows at a target's
frequency whether or not that target is cued. The cue is drawn at random and the search never sees
it coming, so a randomisation test tells the two from a response. Where all targets have one
frequency, as a single target has, it can only test that the response is above zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bci_online.session.events import Response, Trial

SIGNIFICANT = 0.005
ENOUGH_TRIALS = 20  # with fewer, a response that does not show may still be there
_HOPELESS = 0.1  # a chance above this is not worth more of the participant's time
_DRAWS = 20_000
_APART_CYCLES = (
    1.5  # a target this many cycles a trial from the cued one shows none of its response
)
_LEAST_ALONE = 0.3  # a whitened response that a change in the background may give; assumed
_LEAK_SHARE = 0.5  # of the cued target's response, at the others
_LEAK_LEAST, _LEAK_ERRORS = 1.5, 4.0  # a whitened response, and standard errors above 0


class ResponseCheck(NamedTuple):
    """``hopeless``: more trials would hardly show a response."""

    response: Response
    p: float | None
    hopeless: bool


def check_response(
    trials: Sequence[Trial], offsets_hz: Sequence[float], flicker_s: float
) -> ResponseCheck:
    """Judge usable trials. For those logged without responses, the decoder's beliefs stand in."""
    if not trials:
        return ResponseCheck("unclear", None, False)
    values = np.array([trial.responses or trial.probabilities for trial in trials])
    each, cues = np.arange(len(trials)), [trial.cue or 0 for trial in trials]
    if not np.ptp(offsets_hz):  # with one frequency, its response is set against its negative
        values, cues = np.outer(values[each, cues] - _LEAST_ALONE, [1, -1]), [0] * len(trials)
    values -= values.mean(axis=1, keepdims=True)
    spread = values.std(axis=1, keepdims=True) + 1e-12
    values /= np.maximum(spread, np.median(spread))  # so that no one trial decides
    random = np.random.default_rng(0)
    by_chance = sum(row[random.integers(len(row), size=_DRAWS)] for row in values)
    p = float((1 + np.sum(by_chance >= values[each, cues].sum() - 1e-9)) / (1 + _DRAWS))
    if len(trials) >= ENOUGH_TRIALS / 2 and _leaks(trials, np.array(offsets_hz) * flicker_s):
        return ResponseCheck("leak", p, len(trials) >= ENOUGH_TRIALS)
    if p < SIGNIFICANT:
        return ResponseCheck("shown", p, False)
    if len(trials) < ENOUGH_TRIALS:
        return ResponseCheck("unclear", p, False)
    return ResponseCheck("none", p, p > _HOPELESS)


def _leaks(trials: Sequence[Trial], cycles: np.ndarray) -> bool:
    """Whether the targets that were not looked at show clearly, and nearly as the cued one does."""
    pairs = [
        (trial.responses[trial.cue], np.mean(np.array(trial.responses)[apart]))
        for trial in trials
        if trial.responses and trial.cue is not None
        if (apart := abs(cycles - cycles[trial.cue]) >= _APART_CYCLES).any()
    ]
    if len(pairs) < ENOUGH_TRIALS / 2:
        return False
    cued, uncued = np.array(pairs).T
    error = uncued.std(ddof=1) / len(uncued) ** 0.5
    return bool(uncued.mean() > max(_LEAK_SHARE * cued.mean(), _LEAK_LEAST, _LEAK_ERRORS * error))
