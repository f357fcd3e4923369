"""Deciding when to decide: as soon as a cued trial is clear, or when a free choice is."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bci_online.decoding.entropy_drop.decoder import Evidence
from bci_online.decoding.flicker import Decision

Look = Callable[[float, float], Evidence | None]
"""The evidence of a window, by its offset and length in seconds; None until it has arrived."""

CONFIDENCE = 0.9
_SHORTEST_S = 0.4
STEP_S = 0.25
RESPONSE_LOG_ODDS = 3.25
_COMMAND_CONFIDENCE = 0.97  # higher, because it is tried at every step and a slip must be undone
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


class SelfPaced:
    """Waits for a command. At each step it weighs the last 2 and 4 seconds.

    A command needs strong evidence both of a response and of which target it is. The state of the
    EEG may hold a command back, but never counts toward one. A ``prior`` over the targets bears
    only on which one it is.
    """

    def __init__(
        self,
        look: Look,
        targets: int,
        *,
        start_s: float,
        max_s: float | None,
        threshold: float = RESPONSE_LOG_ODDS,
        prior: Sequence[float] | None = None,
        on_command: Callable[[Decision], None] = lambda _: None,
    ) -> None:
        self._look, self._start_s, self._max_s = look, start_s, max_s
        self._threshold, self._on_command = threshold, on_command
        self._log_prior = np.zeros(targets) if prior is None else np.log(prior)
        self._steps = 1
        self._ended = False
        self.latest = Decision(None, (1 / targets,) * targets, 1.0, 0.0)

    @property
    def evidence(self) -> tuple[float, ...]:
        """Each target's present probability of being attended. What is left of 1 is rest."""
        return tuple(p * (1 - self.latest.rest_probability) for p in self.latest.probabilities)

    def poll(self) -> Decision | None:
        """A command, ``Decision(target=None)`` once ``max_s`` has passed, or None to go on."""
        while not self._ended:
            elapsed_s = (self._steps + 1) * STEP_S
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
            margin = evidence.response - max(evidence.resting_state, 0) - self._threshold
            targets = evidence.targets + self._log_prior
            weighed.append(replace(evidence, targets=targets, response=margin, resting_state=0.0))
        self._steps += 1
        decisions = [evidence.decision(self._start_s + elapsed_s) for evidence in weighed]
        best = max(decisions, key=lambda decision: max(decision.with_rest(0.5)[:-1]))
        self._ended = best.rest_probability <= 0.5 and _is_sure(best, _COMMAND_CONFIDENCE)
        self.latest = best if self._ended else replace(best, target=None)
        if self._ended:
            self._on_command(best)
        return True
