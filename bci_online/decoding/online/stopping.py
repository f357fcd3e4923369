"""Deciding when to decide: as soon as a cued trial is clear, or when a free choice is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bci_online.dbn.network import softmax
from bci_online.decoding.entropy_drop.decoder import Evidence, Known
from bci_online.decoding.flicker import Decision

Look = Callable[[float, float], Evidence | None]
"""The evidence of a window, by its offset and length in seconds; None until it has arrived."""

CONFIDENCE = 0.9
_SHORTEST_S = 0.4
_FIRST_LOOK_S, _QUICK_STEP_S, _QUICK_UNTIL_S, _STEP_S = 0.4, 0.1, 2.0, 0.25
RESPONSE_LOG_ODDS = 3.25
_AT_BEST = -1.75  # for the longest window, soon after the onset, outside the alpha band
# What is added to that. Short windows give noise more chances, most who mean to select have done
# so within a few seconds, and real alpha is more varied than any that the network has met.
_PER_LOG_SHORTNESS, _WHEN_LATE, _AS_A_SECOND_TRY = 1.0, 1.25, 1.0
_ANYWHERE = {"nothing": 0.5, "patterns": 0.0, "phase": 0.0}
_IN_ALPHA = {"nothing": 2.0, "patterns": 2.25, "phase": 1.25}
_ALPHA_HZ, _ALPHA_REACH_HZ, _LATE_S = 10.0, 2.75, 4.5
# Higher than for a cued trial, because it is tried at every step and a slip must be undone.
_COMMAND_CONFIDENCE = {"nothing": 0.97, "patterns": 0.96, "phase": 0.95}
_TRAILING_S = (2.0, 4.0)


def _is_sure(decision: Decision, confidence: float) -> bool:
    return decision.target is not None and max(decision.probabilities) >= confidence


class GrowingWindow:
    """Dynamic stopping: the window grows until the best target is likely enough."""

    def __init__(self, look: Look, max_window_s: float, confidence: float) -> None:
        self._look, self._max_s, self._confidence = look, max_window_s, confidence
        self._window_s = min(_SHORTEST_S, max_window_s)
        self._decision: Decision | None = None

    def poll(self) -> Decision | None:
        """The decision, or None while more samples are needed."""
        while not self._decision and (evidence := self._look(0.0, self._window_s)):
            decision = evidence.decision(self._window_s)
            if _is_sure(decision, self._confidence) or self._window_s >= self._max_s:
                self._decision = decision
            step_s = 0.1 if self._window_s < 1.2 else 0.2
            self._window_s = min(round(self._window_s + step_s, 3), self._max_s)
        return self._decision


@dataclass(frozen=True)
class _Weighed:
    """One window's decision, in which rest is as likely as not at the threshold."""

    decision: Decision
    length_s: float
    known: Known

    @property
    def is_clear(self) -> bool:
        sure = _is_sure(self.decision, _COMMAND_CONFIDENCE[self.known])
        return sure and self.decision.rest_probability <= 0.5


class SelfPaced:
    """Waits for a command. At each step it weighs the last 2 and 4 seconds.

    A command needs strong evidence both of a response and of which target it is. The state of the
    EEG may hold a command back, but never counts toward one. A ``prior`` over the targets bears
    only on which one it is. A command is passed over unless ``allows`` accepts its target and the
    time waited. ``on_command`` is told the target, and the deciding window's offset and length.
    """

    def __init__(
        self,
        look: Look,
        look_without_phase: Look,
        frequencies_hz: Sequence[float],
        *,
        start_s: float,
        max_s: float | None,
        threshold: float = RESPONSE_LOG_ODDS,
        prior: Sequence[float] | None = None,
        allows: Callable[[int, float], bool] = lambda *_: True,
        on_command: Callable[[int, float, float], None] = lambda *_: None,
    ) -> None:
        self._look, self._start_s, self._max_s = look, start_s, max_s
        self._look_without_phase = look_without_phase
        self._threshold, self._allows, self._on_command = threshold, allows, on_command
        targets, from_alpha_hz = len(frequencies_hz), np.subtract(frequencies_hz, _ALPHA_HZ)
        self._in_alpha = np.exp(-((from_alpha_hz / _ALPHA_REACH_HZ) ** 6))
        self._log_prior = np.zeros(targets) if prior is None else np.log(prior)
        self._elapsed_s = _FIRST_LOOK_S
        self._ended = False
        self.latest = Decision(None, (1 / targets,) * targets, 1.0, 0.0)

    @property
    def evidence(self) -> tuple[float, ...]:
        """Each target's present probability of being attended. What is left of 1 is rest."""
        return tuple(p * (1 - self.latest.rest_probability) for p in self.latest.probabilities)

    def poll(self) -> Decision | None:
        """A command, ``Decision(target=None)`` once ``max_s`` has passed, or None to go on."""
        while not self._ended:
            elapsed_s = self._elapsed_s
            if self._max_s is not None and self._start_s + elapsed_s > self._max_s + 1e-9:
                self.latest, self._ended = replace(self.latest, window_s=self._max_s), True
            elif not self._step(elapsed_s):
                return None
        return self.latest

    def _step(self, elapsed_s: float) -> bool:
        weighed = []
        for length_s in sorted({min(length_s, elapsed_s) for length_s in _TRAILING_S}):
            if not (evidence := self._look(elapsed_s - length_s, length_s)):
                return False
            weighed.append(self._weigh(evidence, length_s, elapsed_s))
        # The templates may be wrong: for a key far from the calibrated ones, or a new delay.
        stuck = weighed[-1].known == "phase" and elapsed_s >= _QUICK_UNTIL_S
        if stuck and (evidence := self._look_without_phase(elapsed_s - length_s, length_s)):
            weighed.append(self._weigh(evidence, length_s, elapsed_s, _AS_A_SECOND_TRY))
        step_s = _QUICK_STEP_S if elapsed_s < _QUICK_UNTIL_S else _STEP_S
        self._elapsed_s = round(elapsed_s + step_s, 3)
        best = max(weighed, key=lambda one: max(one.decision.with_rest(0.5)[:-1]))
        self.latest, target = replace(best.decision, target=None), best.decision.target
        if target is not None and best.is_clear and self._allows(target, elapsed_s):
            self.latest, self._ended = best.decision, True
            self._on_command(target, elapsed_s - best.length_s, best.length_s)
        return True

    def _weigh(
        self, evidence: Evidence, length_s: float, elapsed_s: float, surcharge: float = 0.0
    ) -> _Weighed:
        """The prior has no part in the log odds of a response, nor in how high they must be."""
        needed = (
            self._threshold
            + _AT_BEST
            + surcharge
            + max(evidence.resting_state, 0)
            + _PER_LOG_SHORTNESS * math.log(_TRAILING_S[-1] / length_s)
            + _WHEN_LATE * (elapsed_s > _LATE_S)
            + _ANYWHERE[evidence.known]
            + _IN_ALPHA[evidence.known] * float(softmax(evidence.targets) @ self._in_alpha)
        )
        targets, margin = evidence.targets + self._log_prior, evidence.response - needed
        evidence = replace(evidence, targets=targets, response=margin, resting_state=0.0)
        return _Weighed(evidence.decision(self._start_s + elapsed_s), length_s, evidence.known)
