"""The pause between selections, as long as this person needs to find the next key."""

from bci_online.session.config.use import LONGEST_PAUSE_S
from stimuli.limits import MIN_STILL_S

FIRST_PAUSE_S = 1.0
_READY = 0.4  # the evidence at a flicker's start over that at its end, at which the pause holds
_STEP_S = 0.3  # the change for each unit by which that ratio is off
_SLIP_S = 0.1  # added when something is deleted
_MEMORY = 0.75  # of the usual evidence, from one selection to the next
_LEAST_EVIDENCE = 0.5


class Pause:
    """Shortens while the eyes are on the key when the flicker starts, and lengthens when not."""

    def __init__(self, seconds: float, *, adapts: bool) -> None:
        self.seconds, self._adapts = seconds, adapts
        self._usual: float | None = None

    def heard(self, early: float, late: float, *, deleted: bool) -> None:
        """Take in the evidence for a selected key at its flicker's start and at its end."""
        usual = late if self._usual is None else self._usual
        self._usual = _MEMORY * usual + (1 - _MEMORY) * late
        ready = min(max(early / max(self._usual, _LEAST_EVIDENCE), -0.5), 1.5)
        wanted_s = self.seconds + _STEP_S * (_READY - ready) + _SLIP_S * deleted
        if self._adapts:
            self.seconds = round(min(max(wanted_s, MIN_STILL_S), LONGEST_PAUSE_S), 2)
