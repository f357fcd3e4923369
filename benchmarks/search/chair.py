"""The default session's trials and scores, for any optimiser to search with."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from bci_online.decoding.online.decoder import OnlineDecoder
from bci_online.results.truth import Truth
from bci_online.session.config.study_file import demo_study
from bci_online.session.protocol.analysis import RESPONSE_FROM_S, RESPONSE_LAG_S
from bci_online.session.protocol.trial_decoder import flicker_of
from bci_online.simulation.devices import DISPLAY
from bci_online.simulation.person import VirtualPerson
from bci_online.streams.signal import Chunk
from calibration import Point
from stimuli import Trial
from stimuli.orders import phase_marker

STUDY = demo_study().study
Curve = list[tuple[float, float]]  # minutes of search, and the share of the best by then


class Searcher(Protocol):
    def ask(self) -> Point: ...

    def tell(self, point: Point, score: float, *, trials: list[tuple[float, float]]) -> Any: ...

    def recommend(self) -> Point: ...


class Chair:
    """A person with the session's timing and score, and without its live decisions."""

    def __init__(self, person: VirtualPerson, seed: int) -> None:
        self._person, self._pace, self._count = person, STUDY.pace, 0
        self._decoder = OnlineDecoder(person.info, mains_hz=STUDY.amplifier.mains_hz)
        self._random, self._cues, self._trials = np.random.default_rng([seed, 2]), [], 0
        start_s = self._wait(self._pace.instructions_s)
        self._decoder.learn_background(start_s, self._wait(self._pace.background_s))

    def trial(self, point: Point) -> tuple[float, float]:
        """The cued target's frequency and its score."""
        pace, scene = self._pace, STUDY.scene(point)
        if self._trials and self._trials % pace.stretch_trials == 0:
            self._wait(pace.rest_s)
        self._cues = self._cues or self._random.permutation(len(STUDY.offsets_hz)).tolist()
        cue, onset_s, self._trials = self._cues.pop(), self._wait(pace.cue_s), self._trials + 1
        order = Trial(scene, cue, pace.cue_s, 0, pace.flicker_s)
        self._person.see(onset_s, phase_marker("flicker", order, DISPLAY.refresh_hz))
        self._person.see(self._wait(pace.flicker_s), {"event": "end", "flicker_s": pace.flicker_s})
        self._wait(pace.feedback_s)
        flicker, stop_s = flicker_of(scene, DISPLAY.refresh_hz), pace.flicker_s + RESPONSE_LAG_S
        responses = self._decoder.responses(onset_s, flicker, cue, RESPONSE_FROM_S, stop_s)
        self._decoder.note_flicker(onset_s, pace.flicker_s, flicker, cue)
        return scene.frequencies_hz[cue], float(responses[cue])

    def _wait(self, seconds: float) -> float:
        rate_hz = self._person.rate_hz
        times_s = (self._count + np.arange(round(seconds * rate_hz))) / rate_hz
        self._decoder.push(Chunk(self._person.eeg(times_s), times_s))
        self._count += len(times_s)
        return self._count / rate_hz


def search(
    searcher: Searcher, person: VirtualPerson, seed: int, trials: int, noted: Callable[[int], bool]
) -> Curve:
    """The recommendation's true share after each number of trials that is ``noted``."""
    chair, truth, curve = Chair(person, seed), Truth(person.surface, STUDY, DISPLAY), []
    for done in range(1, trials + 1):
        point = searcher.ask()
        hz, score = chair.trial(point)
        searcher.tell(point, score, trials=[(hz, score)])
        if noted(done):
            curve.append((STUDY.pace.duration_s(done) / 60, truth.share(searcher.recommend())))
    return curve
