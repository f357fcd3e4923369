"""A rig in the present that also shows clips and tasks, and asks how they felt."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, cast

from bci_online.errors import UserError
from bci_online.session.config.pace import TAIL_S
from bci_online.session.events import Facts
from bci_online.session.operator import Control, Scale
from bci_online.session.rigs.present import PresentRig
from bci_online.session.state.entries import Ending, Played
from stimuli import Still, Stimulus

_PATIENCE_S = 90.0  # beyond a stimulus's length, for it to load and for its end to be reported
_BRIEF_SILENCE_S = 10.0  # does not end a stimulus, which would not move anyone twice


class Reply(NamedTuple):
    """An answer on a scale, and who gave it."""

    value: int | None = None
    by: Literal["participant", "operator"] | None = None


class StimulusRig(PresentRig):
    """Rests, pauses and silences are as in any session."""

    _scale: Scale | None = None  # of the question on the screen
    _reply, _confirmed = Reply(), False

    def stimulus(self, order: Stimulus, withdrawn: Callable[[], Ending | None]) -> Played:
        """Show a hint and its stimulus, until the end or until it is ``withdrawn``."""
        self._hold(None)
        self._reports.clear()
        self._devices.show(order)
        start_s, cut = self._now_s, None
        give_up_s = start_s + order.hint_s + order.seconds + _PATIENCE_S
        while "stimulus_end" not in self._reports:
            late = self._now_s > give_up_s
            if not self._advance(math.inf) and late:
                raise UserError("The stimulus window has stopped responding.")
            if not (cut or "stimulus_end" in self._reports) and (cut := self._ending(withdrawn)):
                self._devices.show(Still())
        end_s, end = self._reports["stimulus_end"]
        if end["cut"] == "refused":
            raise UserError(f"{order.name} could not be presented. {end['reason']}")
        self._wait(lambda: self._latest_s >= end_s + TAIL_S or self._devices.silent)
        facts, onset = self._facts(self._now_s), self._reports.get("stimulus")
        if end["cut"]:
            cut = "escape" if end["cut"] == "escape" else cut
        else:  # it ran its course before the interruption reached the window
            cut = "repeat" if withdrawn() == "repeat" else None
        return Played(
            start_s=start_s,
            hint_s=self._time_of("hint"),
            onset_s=self._time_of("stimulus"),
            offset_s=end_s,
            dropped_frames=end["dropped_frames"],
            sound_dropouts=end["sound_dropouts"],
            sound_delay_s=onset.marker.get("sound_delay_s") if onset else None,
            cut=cut,
            **facts,
        )

    def question(
        self,
        text_for: Callable[[int | None], str],
        scale: Scale,
        seconds: float,
        withdrawn: Callable[[], bool],
    ) -> tuple[Reply, Facts]:
        """Wait for a digit and then the space bar. When time is up, the last digit counts."""
        self._hold(None)
        self._reports.clear()
        self._scale, self._reply, self._confirmed = scale, Reply(), False
        start_s, shown = self._now_s, None
        due_s = start_s + seconds
        while not (self._confirmed or withdrawn()) and self._now_s < due_s:
            if shown != (text := text_for(self._reply.value)):
                self._devices.show(Still(shown := text, keys=(*scale.keys, "space")))
            self._advance(due_s)
            if not self._confirmed and self._hold(None):
                shown, due_s = None, self._now_s + seconds
        facts, self._scale = self._facts(self._now_s), None
        return self._reply, Facts(start_s=start_s, **facts)

    def _ending(self, withdrawn: Callable[[], Ending | None]) -> Ending | None:
        reason = self._interruption()
        if reason == "silence" and "stimulus" in self._reports:
            silent_s = self._now_s - (self._silent_since_s or 0.0)
            reason = reason if self._devices.silent and silent_s > _BRIEF_SILENCE_S else None
        return cast(Ending | None, reason) or withdrawn()

    def _hear(self, key: str) -> None:
        if not self._scale:
            if key == "space":
                super()._hear(key)
        elif "still" in self._reports and not self._confirmed:  # else it was for the last question
            if key in self._scale.keys:
                self._reply = Reply(int(key), "participant")
            self._confirmed = key == "space" and self._reply.value is not None

    def _act(self, control: Control) -> None:
        super()._act(control)
        name, _, key = control.text.rpartition(" ")
        if control.action == "rate" and self._scale and name == self._scale.name:
            self._reply, self._confirmed = Reply(int(key), "operator"), True
