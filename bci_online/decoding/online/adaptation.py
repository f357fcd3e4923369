"""Which selections of free use are safe to learn from."""

from collections import deque

from bci_online.decoding.epochs import Epoch

# A false command comes alone, or over and over on one target. A person at work does neither.
_RUN, _WITHIN_S = 3, 45.0


class Selections:
    """Holds each selection back until it is part of a run on more than one target."""

    def __init__(self) -> None:
        self._latest: deque[tuple[float, int | None]] = deque(maxlen=_RUN)
        self._held: deque[Epoch] = deque(maxlen=_RUN)

    def add(self, onset_s: float, trial: Epoch) -> None:
        """Take in the latest selection."""
        self._latest.append((onset_s, trial.cued))
        self._held.append(trial)

    def trusted(self) -> list[Epoch]:
        """Hand over those that are held, if the latest make such a run."""
        onsets_s, targets = zip(*self._latest, strict=True)
        in_run = len(targets) == _RUN and max(onsets_s) - min(onsets_s) <= _WITHIN_S
        if not in_run or len(set(targets)) < 2:
            return []
        return [self._held.popleft() for _ in range(len(self._held))]
