"""One step at a time on a rig, from EEG to a log entry. The loop and a replay both take these."""

from collections.abc import Sequence

from bci_online.decoding.objectives.objective import CuedTrial
from bci_online.session.config.pace import TAIL_S
from bci_online.session.config.study import Study
from bci_online.session.events import Arm, Block, Phase, Point, Purpose, Rest, Selection, Trial
from bci_online.session.log.course import counted
from bci_online.session.operator import Observer
from bci_online.session.protocol.analysis import Analysis
from bci_online.session.protocol.scores import block_scores
from bci_online.session.protocol.trial_decoder import TrialDecoder, flicker_of
from bci_online.session.protocol.turn import Turn
from bci_online.session.rigs.base import Break, Rig
from stimuli import Display, Scene
from stimuli import Trial as Order


class Steps:
    """Set ``rig`` before the first step. ``band_limited`` says how square waves are shown on it."""

    rig: Rig
    band_limited = True

    def __init__(self, study: Study, display: Display, analysis: Analysis) -> None:
        self.study, self.display, self.analysis = study, display, analysis
        self.observer = Observer()
        self._block: int | None = None
        self._examined: dict[float, CuedTrial] = {}  # that block's usable trials, by their start

    def rest(self, purpose: Purpose, pause: Break) -> Rest:
        """A stretch without flicker, and what its EEG says."""
        rested, analysis = self.rig.rest(pause), self.analysis
        if purpose == "instructions":
            return Rest(purpose=purpose, rested=rested)
        if purpose == "signal":
            return Rest(purpose=purpose, rested=rested, fault=analysis.await_signal())
        state, fault = analysis.judge_rest(rested), None
        if purpose == "background" and not (fault := analysis.background_fault()):
            analysis.decoder.learn_background(rested.start_s, rested.end_s)
        return Rest(
            purpose=purpose,
            rested=rested,
            fault=fault,
            index=state and state.index,
            state=state and state.label,
            state_probabilities=state.probabilities if state else {},
        )

    def trial(
        self,
        block: int,
        phase: Phase,
        arm: Arm | None,
        interface: Point,
        planned: int,
        cue: int,
        stretch: int = 0,
        scene: Scene | None = None,
    ) -> Trial:
        """A cued trial. The decoder decides on it first, and then learns from it.

        A logged ``scene`` saves running the code of a lab's own factors.
        """
        study, analysis = self._measured_by(phase, arm), self.analysis
        protocol, scene = study.protocol, scene or self.study.arm(arm).scene(interface)
        times_s = protocol.cue_s, protocol.baseline_s
        order = Order(
            scene,
            cue,
            *times_s,
            protocol.flicker_s,
            block,
            cue_text=study.text.cue,
            stretch=stretch,
            fixation=protocol.fixation,
        )
        watch = self._watch(order)
        shown = self.rig.trial(order, watch, protocol.feedback_s)
        flags, examined = analysis.measure(
            shown, watch.onset_s, watch.flicker, cue, interface, study
        )
        if block != self._block:
            self._block, self._examined = block, {}
        if examined and watch.onset_s is not None and watch.target is not None:
            self._examined[shown.start_s] = examined
            take = analysis.decoder.note_flicker if phase == "practice" else analysis.decoder.learn
            take(watch.onset_s, protocol.flicker_s, watch.flicker, cue)
        elif examined:
            flags, examined = [*flags, "artefact"], None
        return Trial(
            phase=phase,
            arm=arm,
            interface=interface,
            planned=planned,
            max_repeats=protocol.max_repeats if self.study.arms else None,
            scene=self._logged(scene),
            cue_hz=scene.frequencies_hz[cue],
            flags=flags,
            usable=examined is not None,
            responses=examined.responses.tolist() if examined else [],
            **watch.answer(shown),
        )

    def block(
        self, block: int, phase: Phase, arm: Arm | None, interface: Point, trials: Sequence[Trial]
    ) -> Block:
        """The scores of the block whose ``trials`` have just been taken."""
        kept = (trials[index] for index in counted(trials, self.study.protocol.max_repeats))
        usable = [(t, own) for t in kept if (own := self._examined.get(t.shown.start_s))]
        return Block(
            block=block,
            phase=phase,
            arm=arm,
            interface=interface,
            trials_used=len(usable),
            electrode_faults=self.analysis.faults,
            **block_scores(usable, self._measured_by(phase, arm).objective, self.analysis.gain),
        )

    def selection(self, turn: Turn, order: Order) -> Selection:
        """One spell of flicker in free use."""
        watch = self._watch(order, turn)
        shown = self.rig.trial(order, watch, TAIL_S)
        return Selection(
            interface=turn.use.interface,
            scene=order.scene if turn.draft.asleep else self._logged(order.scene),
            label=None if watch.target is None else turn.keys[watch.target].label,
            text=turn.draft_after(watch.target).text,
            words=turn.forecast.words,
            prior=turn.forecast.prior,
            arrival=watch.arrival(),
            **watch.answer(shown),
        )

    def _measured_by(self, phase: Phase, arm: Arm | None) -> Study:
        """An arm searches in its own way. Everything else is timed and scored alike."""
        return self.study.arm(arm) if phase == "search" else self.study

    def _logged(self, scene: Scene) -> Scene | None:
        return scene if scene.own_factors or self.study.arms else None

    def _watch(self, order: Order, turn: Turn | None = None) -> TrialDecoder:
        flicker = flicker_of(order.scene, self.display.refresh_hz, band_limited=self.band_limited)
        return TrialDecoder(order, flicker, self.analysis, self.study.decoder, self.observer, turn)
