"""What a running decoder learns from rests, cued trials and its own selections."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bci_online.decoding.entropy_drop.delay import Delay
from bci_online.decoding.epochs import LONGEST_TRIAL_S, SHORTEST_WINDOW_S, Epoch, Window
from bci_online.decoding.flicker import DEFAULT_DECODER, Flicker
from bci_online.decoding.model import Model
from bci_online.decoding.online.adaptation import Selections
from bci_online.decoding.online.front_end import FrontEnd

# A response outlasts the command that ends its flicker: whole for the visual delay, then fading.
_WHOLE_FOR_S, _FADED_AFTER_S = 0.12, 0.3
_LINGERING_S = 3.5  # where the flicker goes on, as LEDs do, the gaze may stay for this long


@dataclass(frozen=True)
class Selected:
    """A command, and the window that it was decided on."""

    onset_s: float
    flicker: Flicker
    target: int
    offset_s: float
    window_s: float


class Learner:
    """Holds the fitted ``decoder`` and the ``delay``. ``start_s`` is the visual delay.

    Lessons are taken in order, each once its EEG has arrived, so ``catch_up`` before using those.
    """

    def __init__(self, model: Model, front: FrontEnd, start_s: float) -> None:
        self.decoder, self.delay = model.decoder, Delay()
        self._model, self._front, self._start_s = model, front, start_s
        self._lessons: deque[Callable[[], bool]] = deque()  # each says if its EEG had arrived
        self._selections = Selections()
        self._lingering: tuple[float, Selected] | None = None  # the last command, and its end

    def catch_up(self) -> None:
        """Take every lesson whose EEG has arrived."""
        while self._lessons and self._lessons[0]():
            self._lessons.popleft()

    def rested(self, start_s: float, stop_s: float) -> None:
        """Keep this rest in the background model."""
        self._lessons.append(partial(self._take_rest, start_s, stop_s - start_s))
        self.catch_up()

    def cued(self, onset_s: float, duration_s: float, flicker: Flicker, cued: int | None) -> None:
        """Learn from flicker during which this target, or none, was attended."""
        self._lessons.append(partial(self._take_trial, onset_s, duration_s, flicker, cued))
        self.catch_up()

    def waiting(self, onset_s: float) -> None:
        """A wait for a command begins, so the last command's response has ended."""
        self._lessons.append(partial(self._note_lingering, onset_s))

    def commanded(
        self,
        onset_s: float,
        flicker: Flicker,
        adapt: bool,
        target: int,
        offset_s: float,
        window_s: float,
    ) -> None:
        """The learning is left until the response's end has arrived."""
        selected = Selected(onset_s, flicker, target, offset_s, window_s + _WHOLE_FOR_S)
        self._lessons.append(partial(self._take_selection, selected, adapt))

    def note(self, onset: int, duration_s: float, flicker: Flicker, cued: int | None) -> None:
        """Keep the response to flicker from sample ``onset`` out of the background model."""
        start, stop = (onset + round(s * self._front.rate_hz) for s in (self._start_s, duration_s))
        self._front.note_flicker(start, stop, flicker, cued)

    def trials(
        self, onset_s: float, duration_s: float, flicker: Flicker, cued: int | None
    ) -> list[Epoch] | None:
        """What ``cued`` would learn from, or None until it has arrived."""
        length_s = duration_s - self._start_s
        window = self._front.after(onset_s, self._start_s, 0.0, length_s, flicker.phase_locked)
        if window is None:
            return None
        parts = window.split(LONGEST_TRIAL_S) if window.seconds >= SHORTEST_WINDOW_S else []
        return [Epoch(part, flicker, cued) for part in parts]

    def _take_rest(self, start_s: float, duration_s: float) -> bool:
        start = self._front.index_at(start_s)
        if start is None or (rest := self._front.window(start, 0.0, duration_s)) is None:
            return False
        if rest.seconds >= SHORTEST_WINDOW_S:
            self._front.anchor(rest)
        return True

    def _take_trial(
        self, onset_s: float, duration_s: float, flicker: Flicker, cued: int | None
    ) -> bool:
        onset = self._front.index_at(onset_s)
        if onset is None or (trials := self.trials(onset_s, duration_s, flicker, cued)) is None:
            return False
        if cued is not None:
            if trials and self._model.trials:  # today's trials must line up with an earlier day's
                self._follow(onset, trials[0].window, flicker, cued)
            self.note(onset, duration_s, flicker, cued)
        for trial in trials:
            self._add(trial)
        return True

    def _take_selection(self, selected: Selected, adapt: bool) -> bool:
        onset_s, flicker, start_s = selected.onset_s, selected.flicker, self._start_s
        onset, span_s = self._front.index_at(onset_s), (selected.offset_s, selected.window_s)
        window = self._front.after(onset_s, start_s, *span_s, flicker.phase_locked)
        if onset is None or window is None:
            return False
        if adapt:
            self._follow(onset, window, flicker, None)
        end_s = start_s + selected.offset_s + selected.window_s + _FADED_AFTER_S - _WHOLE_FOR_S
        self.note(onset, end_s, flicker, selected.target)
        self._lingering = end_s, selected
        if adapt and self._model.name == DEFAULT_DECODER:
            self._selections.add(onset_s, Epoch(window, flicker, selected.target, inferred=True))
            for trial in self._selections.trusted() if self.delay.is_settled else ():
                self._add(trial)
        return True

    def _note_lingering(self, next_onset_s: float) -> bool:
        """Keep what may be the rest of the last command's response out of the background."""
        if self._lingering:
            (end_s, selected), self._lingering = self._lingering, None
            until_s = min(next_onset_s - selected.onset_s, end_s + _LINGERING_S)
            start, stop = (round(s * self._front.rate_hz) for s in (end_s, until_s))
            if stop > start + 1 and (onset := self._front.index_at(selected.onset_s)) is not None:
                self._front.note_flicker(
                    onset + start + 1, onset + stop, selected.flicker, selected.target
                )
        return True

    def _follow(self, onset: int, window: Window, flicker: Flicker, cued: int | None) -> None:
        """Revise the delay. Without a cue every target counts, lest a slip confirm itself."""
        if not (self.decoder.trials and flicker.phase_locked):
            return
        background = self._front.background(onset, window, self.decoder.background)
        found = self.decoder.entropy_drop.features(window, background, flicker, delay=self.delay)
        if found and found.by_shift is not None:
            by_shift = found.by_shift if cued is None else found.by_shift[[cued]]
            self.delay = self.delay.after(np.logaddexp.reduce(by_shift) - np.log(len(by_shift)))

    def _add(self, trial: Epoch) -> None:
        """Learn from a trial, as if it had had the calibration's delay."""
        if self.decoder is self._model.decoder:  # which others may be using
            self.decoder = replace(self._model).decoder
        first = trial.window.first - round(self.delay.shift_s * trial.window.rate_hz)
        self.decoder.add(replace(trial, window=replace(trial.window, first=first)))
