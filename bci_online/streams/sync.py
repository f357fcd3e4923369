"""The offset that puts a stream's timestamps on this machine's LSL clock."""

from collections import deque

PERIOD_S = 2.0
_PLAUSIBLE_AGE_S = (-0.1, 2.0)


class ClockSync:
    """Trusts LSL's clock correction while it makes samples look fresh on arrival.

    Stamps in Unix time or on a device's own clock are placed by their promptest arrival instead.
    ``watch=False`` judges the first samples only, which suits a recording played at speed.
    """

    def __init__(self, *, watch: bool) -> None:
        self.offset_s = 0.0
        self.foreign = False
        self.age_s = 0.0
        self._watch = watch
        self._span_s = 0.0
        self._due_s: float | None = None
        self._promptest = deque([float("inf")], maxlen=3)

    @property
    def needs_arrivals(self) -> bool:
        """Whether it matters exactly when samples arrive."""
        return self.foreign or self._due_s is None

    def due(self, now_s: float, first_stamp_s: float, last_stamp_s: float) -> bool:
        """Note a chunk's arrival, and say whether it is time for ``update``."""
        self._promptest[-1] = min(self._promptest[-1], now_s - last_stamp_s)
        self._span_s = last_stamp_s - first_stamp_s
        return self._due_s is None or now_s >= self._due_s

    def update(self, now_s: float, correction_s: float) -> None:
        """Set ``offset_s`` from LSL's latest correction and the recent arrivals."""
        by_arrival_s = min(self._promptest)
        self.age_s = by_arrival_s - correction_s
        if self._watch or self._due_s is None:
            ahead_s = 0.0 if self._watch else self._span_s  # as a player at speed may be
            self.foreign = not _PLAUSIBLE_AGE_S[0] - ahead_s <= self.age_s <= _PLAUSIBLE_AGE_S[1]
        self.offset_s = by_arrival_s if self.foreign else correction_s
        self._promptest.append(float("inf"))
        self._due_s = now_s + PERIOD_S
