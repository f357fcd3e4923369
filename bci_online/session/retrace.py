"""Going through a log's steps again on its recorded EEG, as far as that EEG survives."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from bci_online.decoding.model import Model
from bci_online.errors import UserError
from bci_online.session.config.study import Study
from bci_online.session.events import Block, Entry, Part, Rest, Selection, Step, Trial, Use
from bci_online.session.log.folder import DECODER, EARLIER_DECODER, Session
from bci_online.session.protocol.analysis import Analysis
from bci_online.session.protocol.steps import Steps
from bci_online.session.protocol.turn import Turn
from bci_online.session.rigs.base import Break
from bci_online.session.rigs.recorded import MissingEEG, RecordedRig
from bci_online.speller.prediction import Forecast
from bci_online.streams.signal import SignalInfo
from stimuli import Display


def fresh_steps(
    session: Session, study: Study, info: SignalInfo, display: Display, *, saved_decoder: bool
) -> Steps:
    """Steps that have seen no EEG, with the session's saved decoder or any of an earlier day."""
    model = Model.load(session.folder / DECODER) if saved_decoder else None
    if not saved_decoder and session.opened.day > 1:
        with contextlib.suppress(UserError):  # it is lost, or today's cap is another
            earlier = Model.load(session.folder / EARLIER_DECODER)
            earlier.columns_in([info.labels[c] for c in info.eeg], info.rate_hz, info.name)
            model = earlier
    return Steps(study, display, Analysis(study, info, session.state_model, model))


class Retrace:
    """Afterwards ``steps`` has learnt what the session had, and ``missing`` says what was not
    there."""

    def __init__(self, session: Session, study: Study) -> None:
        self._session, self._study, first = session, study, session.parts[0]
        self.steps = fresh_steps(session, study, first.signal, first.display, saved_decoder=False)
        self.missing: list[str] = []
        self._rig: RecordedRig | None = None
        self._trials: list[Trial] = []
        self._turn: Turn | None = None

    def __iter__(self) -> Iterator[tuple[Entry, Step | None]]:
        """Each entry and, for a rest, trial, block or selection with EEG, how it comes out now."""
        for event in self._session.events:
            try:
                computed = self._again(event)
            except MissingEEG as error:
                computed = None
                self._end_part()
                self.missing.append(str(error))
            if self._rig and self._rig.damaged and self._rig.damage not in self.missing:
                self.missing.append(self._rig.damage)
            yield event, computed
        self._end_part()

    def _again(self, event: Entry) -> Step | None:
        if isinstance(event, Part):
            self._begin(event)
        elif isinstance(event, Use):
            self._turn = Turn(self._study, event)
        if not (rig := self._rig):
            return None
        if isinstance(event, Block):
            trials = [trial for trial in self._trials if trial.block == event.block]
            block = self.steps.block(event.block, event.phase, event.arm, event.interface, trials)
            return block.model_copy(update={"discarded": event.discarded})
        if isinstance(event, Rest):
            rig.step = event
            return self.steps.rest(event.purpose, Break("", 0))
        if isinstance(event, Trial):
            rig.step, where = event, (event.block, event.phase, event.arm, event.interface)
            self._trials = [trial for trial in self._trials if trial.block == event.block]
            self._trials.append(
                self.steps.trial(*where, event.planned, event.cue or 0, scene=event.scene)
            )
            return self._trials[-1]
        if isinstance(event, Selection) and self._turn:
            rig.step, turn = event, replace(self._turn, forecast=Forecast(event.words, event.prior))
            if len(event.probabilities) not in (0, len(turn.keys)):
                return None  # the line that paused or woke the speller is lost
            self._turn = turn.after(event.decision)
            turn = turn if event.pause_s else replace(turn, held=None)  # format 1 took any repeat
            # Flicker that timed out lasted as long as was planned.
            timed_out = event.decision is None and event.window_s
            order = turn.order(
                event.cue, event.pause_s or 1.0, timed_out or turn.use.timeout_s, event.block
            )
            selection = self.steps.selection(turn, replace(order, scene=event.scene or order.scene))
            arrival = selection.arrival if event.pause_s else None  # which format 1 lacks
            return selection.model_copy(update={"pause_s": event.pause_s, "arrival": arrival})
        return None

    def _end_part(self) -> None:
        if self._rig:
            self._rig.close()
        self._rig = None

    def _begin(self, part: Part) -> None:
        self._end_part()
        self._turn = None
        if part.saved_decoder:
            first = self._session.parts[0]
            try:
                self.steps = fresh_steps(
                    self._session, self._study, first.signal, first.display, saved_decoder=True
                )
            except UserError:
                raise MissingEEG(
                    f"{self._session.folder / DECODER} is missing or damaged."
                ) from None
        self._rig = RecordedRig(self._session.folder, part, self.steps.analysis.push)
        self.steps.rig, self.steps.band_limited = self._rig, part.format > 1
