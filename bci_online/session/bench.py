"""The steps that a session is made of: rests, trials and blocks."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import numpy as np

from bci_online.session.analysis import Analysis
from bci_online.session.events import Block, Phase, Point, Rest, Step, Trial, facts
from bci_online.session.journal import Journal
from bci_online.session.operator import Action, Observer
from bci_online.session.rigs.base import Break, Rig
from bci_online.session.scores import Scored, block_scores
from bci_online.session.search import Search
from bci_online.session.study import Study
from bci_online.session.watch import Watch, flicker_of
from stimuli import Display
from stimuli import Trial as TrialOrder

S = TypeVar("S", bound=Step)
_SHORTEST_REST_S = 2.0  # so that the operator sees what is coming


class Bench:
    """A rig, the analysis of its EEG and the journal, working together."""

    def __init__(
        self,
        study: Study,
        seed: int,
        display: Display,
        rig: Rig,
        analysis: Analysis,
        search: Search,
        journal: Journal,
        observer: Observer,
    ) -> None:
        self.study, self.seed, self.display, self.rig = study, seed, display, rig
        self.analysis, self.search = analysis, search
        self.journal, self.observer = journal, observer
        self.block = 0
        self.exposure_s = 0.0
        self._first_index: float | None = None

    def commit(self, step: S) -> S:
        """Record a step, and return the one to go on from."""
        step = self.journal.commit(step)
        self.search.apply(step)
        if done := facts(step):
            self.exposure_s = done.exposure_s
        return step

    def affords(self, trials: int) -> bool:
        """Whether the limit on flicker leaves room for this many trials."""
        wanted_s = trials * self.study.protocol.flicker_s
        return self.exposure_s + wanted_s <= self.study.limits.max_total_s + 0.02

    def settle(self) -> None:
        """Give the instructions, then learn the background EEG."""
        protocol, text = self.study.protocol, self.study.text
        self.observer.status("Showing the instructions")
        self._rest("instructions", Break(text.instructions, protocol.instructions_s))
        self.observer.status(f"Recording {protocol.background_s:g} s of background EEG")
        rest = self._rest(
            "background", Break(text.background, protocol.background_s, unbroken=True)
        )
        self.analysis.learn_background(rest.rested)

    def rest(self, *offered: Action) -> Rest:
        """The rest before a block, which is longer if the participant seems to need it."""
        study, state = self.study, self.study.state
        rated = study.search.comfort_floor and "comfort" in offered
        self.observer.status("Rest: ask for a comfort rating, from 1 to 7" if rated else "Rest")
        shortest_s = min(_SHORTEST_REST_S, study.protocol.rest_s)
        pause = Break(study.text.rest, shortest_s, study.protocol.rest_s, offered=offered)
        rest = self._rest("rest", pause)
        rise = rest.index / self._first_index if rest.index and self._first_index else 0.0
        labelled = rest.state is not None and rest.state == state.longer_rest_on
        if labelled or rise > (state.longer_rest_above or np.inf):
            self.observer.status("A longer rest: the participant seems tired")
            self._rest("longer", Break(study.text.rest, state.extra_rest_s))
        return rest

    def run_block(
        self,
        phase: Phase,
        interface: Point,
        *,
        arm: Literal["start", "recommended"] | None = None,
        trials: int | None = None,
    ) -> Block:
        """Cued trials on one interface. Flagged ones are shown again, a bounded number of times."""
        study, analysis = self.study, self.analysis
        cues = _cues(self.seed, self.block, study.targets.count, trials or study.protocol.trials)
        waiting, repeats = list(enumerate(cues)), study.protocol.max_repeats
        kept: dict[int, Scored] = {}
        while waiting:
            slot, cue = waiting.pop(0)
            done = f"{len(cues) - len(waiting)} of {len(cues)}"
            self.observer.status(f"Block {self.block + 1} ({phase}), trial {done}")
            trial, scored = self._trial(phase, interface, cue)
            if scored and (slot not in kept or not trial.flags):
                kept[slot] = scored
            if trial.shown.cut == "limit":
                break
            if trial.shown.cut:
                waiting.insert(0, (slot, cue))
            elif trial.flags and repeats:
                waiting.append((slot, cue))
                repeats -= 1
        usable = list(kept.values())
        block = Block(
            block=self.block,
            phase=phase,
            arm=arm,
            interface=interface,
            trials_used=len(usable),
            electrode_faults=analysis.faults,
            **block_scores(usable, study, analysis.labels, analysis.scored),
        )
        self.block += 1
        return self.commit(block)

    def _trial(self, phase: Phase, interface: Point, cue: int) -> tuple[Trial, Scored | None]:
        study, protocol, analysis = self.study, self.study.protocol, self.analysis
        scene = study.scene(interface)
        flicker = flicker_of(scene, self.display.refresh_hz)
        times_s = protocol.cue_s, protocol.baseline_s, protocol.flicker_s
        order = TrialOrder(scene, cue, *times_s, self.block, cue_text=study.text.cue)
        watch = Watch(order, flicker, analysis, study.decoder, self.observer)
        offered: tuple[Action, ...] = ("repeat", "comfort") if phase == "search" else ()
        shown = self.rig.trial(order, watch, protocol.feedback_s, offered)
        flags, powers = analysis.measure(shown, watch.onset_s, flicker, cue)
        trial = self.commit(Trial(phase=phase, flags=flags, **watch.answer(shown)))
        if powers is None or watch.onset_s is None or watch.decision is None:
            return trial, None
        short = np.nan
        if study.search.objective in ("accuracy", "itr"):
            short = analysis.short_window_accuracy(watch.onset_s, flicker, cue)
        analysis.decoder.learn(watch.onset_s, protocol.flicker_s, flicker, cue)
        return trial, Scored(cue, powers, watch.target == cue, watch.decision.window_s, short)

    def _rest(
        self, purpose: Literal["instructions", "background", "rest", "longer"], pause: Break
    ) -> Rest:
        rested = self.rig.rest(pause)
        rest = Rest(purpose=purpose, rested=rested)
        if purpose != "instructions" and (state := self.analysis.judge_rest(rested)):
            known = {
                "index": state.index,
                "state": state.label,
                "state_probabilities": state.probabilities,
            }
            rest = rest.model_copy(update=known)
        rest = self.commit(rest)
        self._first_index = self._first_index or rest.index
        return rest


def _cues(seed: int, block: int, targets: int, trials: int) -> Sequence[int]:
    """Every target equally often, as nearly as can be, in an order that the seed fixes."""
    cycle = np.random.default_rng([seed, 2]).permutation(targets)
    cues = cycle[(block * trials + np.arange(trials)) % targets]
    return [int(cue) for cue in np.random.default_rng([seed, 3, block]).permutation(cues)]
