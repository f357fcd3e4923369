"""The decoder of a running session: samples go in, decisions come out, cued trials teach it.

Every answer depends only on samples, times and the order of the calls that teach, never on chunk
sizes, on how far past a window the samples have got, or on the wall clock.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.entropy_drop.decoder import Evidence
from bci_online.decoding.entropy_drop.response import ResponseMeter
from bci_online.decoding.epochs import (
    Epoch,
    Window,
    lead_samples,
)
from bci_online.decoding.flicker import DECODERS, DEFAULT_DECODER, Decision, Flicker, Verdict
from bci_online.decoding.model import Model
from bci_online.decoding.online.front_end import FrontEnd, decoded_columns, require_rate
from bci_online.decoding.online.learning import Learner
from bci_online.decoding.online.stopping import (
    CONFIDENCE,
    RESPONSE_LOG_ODDS,
    GrowingWindow,
    SelfPaced,
)
from bci_online.decoding.online.verdict import cross_validate
from bci_online.streams.signal import Chunk, SignalInfo

__all__ = ["DECODERS", "Decision", "Flicker", "Model", "OnlineDecoder", "SelfPaced", "Verdict"]

# During a long flicker the background is renewed this often. A wait for a command is mostly rest,
# whose alpha must be followed. In a cued trial the response would be taken for noise.
_BACKGROUND_AGE_S, _WAITING_BACKGROUND_AGE_S = 30.0, 4.0


class OnlineDecoder:
    """Decodes one source. With a ``model`` it starts from that calibration, and is of its kind.

    Args:
        info: The source's channels and rate.
        name: A built-in decoder, or a lab's ``module:name``.
        mains_hz: The hum to remove. None removes both 50 and 60 Hz.
        start_s: The visual delay, from an onset to the start of its window.
        window_s: The EEG for one decision.
        model: An earlier calibration.
        code_folder: Where a lab's decoder is imported from.
    """

    def __init__(
        self,
        info: SignalInfo,
        *,
        name: str = DEFAULT_DECODER,
        mains_hz: float | None,
        start_s: float = 0.14,
        window_s: float = 1.0,
        model: Model | None = None,
        code_folder: Path | None = Path(),
    ) -> None:
        self.start_s, self.window_s = start_s, window_s
        columns = decoded_columns(info)
        if model is None:
            used = tuple(info.labels[column] for column in columns)
            model = Model(name, used, info.rate_hz, mains_hz, code_folder=code_folder)
        else:
            labels = [info.labels[column] for column in info.eeg]
            columns = [
                info.eeg[i] for i in model.columns_in(labels, info.rate_hz, f'"{info.name}"')
            ]
        self._model = model
        self._front = FrontEnd(replace(info, rate_hz=model.rate_hz), columns, mains_hz)
        self._learner = Learner(model, self._front, start_s)
        self._prepared: tuple[float, Flicker, float] | None = None
        self._meter = ResponseMeter(mains_hz)
        self._growing = lru_cache(maxsize=16)(self._start_growing)

    @property
    def model(self) -> Model:
        """Everything learnt so far."""
        self._learner.catch_up()
        return replace(self._model, trials=tuple(self._learner.decoder.trials))

    @property
    def shift_s(self) -> float:
        """How much later than in its calibration the decoder expects a phase-locked response."""
        self._learner.catch_up()
        return self._learner.delay.shift_s

    def push(self, chunk: Chunk) -> None:
        """Add the next samples, with all of the source's columns."""
        self._front.push(chunk)
        self._learner.catch_up()

    def learn_background(self, start_s: float, stop_s: float) -> None:
        """Keep this rest in the background model, which also follows the last two minutes."""
        self._learner.rested(start_s, stop_s)

    def disregard(self, seconds: float) -> None:
        """Keep the last so many seconds of faulty EEG out of the background model."""
        self._learner.catch_up()
        self._front.disregard(seconds)

    def learn(self, onset_s: float, duration_s: float, flicker: Flicker, cued: int | None) -> None:
        """Learn from flicker during which target ``cued``, or none, was attended.

        If its last samples are still on their way, it is learnt when they are pushed.
        """
        self._learner.cued(onset_s, duration_s, flicker, cued)

    def note_flicker(
        self, onset_s: float, duration_s: float, flicker: Flicker, cued: int | None = None
    ) -> None:
        """Keep a trial's response out of the background model without learning from it."""
        self._learner.catch_up()
        if (onset := self._front.index_at(onset_s)) is not None:
            self._learner.note(onset, duration_s, flicker, cued)

    def require(self, flicker: Flicker) -> None:
        """Refuse flicker that this source is sampled too slowly for."""
        require_rate(flicker, self._model.rate_hz)

    def has_window(self, onset_s: float) -> bool:
        """Whether the usual window after an onset has arrived."""
        onset = self._front.index_at(onset_s)
        return onset is not None and onset + sum(self._span()) <= self._front.count

    def recorded_s(self, onset_s: float) -> float:
        """How much of that window there is before the samples end, or a long gap begins."""
        first, length = self._span()
        found = self._front.recorded(onset_s, max(1, first + length))
        found = min(length, found - first) if found else 0
        return self.window_s if found == length else max(0, found) / self._front.rate_hz

    def prepare(self, onset_s: float, flicker: Flicker, stop_s: float | None = None) -> None:
        """Do ahead of time all that needs no window, for one that ends at ``stop_s``.

        No answer changes. Asking for a decision too early does the same.
        """
        self._learner.catch_up()
        self._front.catch_up()
        stop_s = stop_s or self.start_s + self.window_s
        onset, first = self._front.index_at(onset_s), self._span()[0]
        if onset is None or self._prepared == (wanted := (onset_s, flicker, stop_s)):
            return
        self._prepared, rate_hz = wanted, self._front.rate_hz
        rows = lead_samples(rate_hz) + max(1, round(stop_s * rate_hz) - first)
        if background := self._front.before(
            onset + min(0, first), self._learner.decoder.background
        ):
            empty = Window(np.empty((rows, 0)), rate_hz, first)
            self._learner.decoder.entropy_drop.prepare(empty, background, flicker)

    def trials(
        self, onset_s: float, duration_s: float, flicker: Flicker, cued: int | None
    ) -> list[Epoch] | None:
        """What ``learn`` would learn from, or None until it has arrived."""
        return self._learner.trials(onset_s, duration_s, flicker, cued)

    def decide(
        self,
        onset_s: float,
        flicker: Flicker,
        *,
        window_s: float | None = None,
        offset_s: float = 0.0,
        calibrated: bool = True,
    ) -> Decision | None:
        """The best target in the window from onset + ``start_s`` + ``offset_s``.

        None until the window has arrived. With ``calibrated=False`` no cued trial is used.
        """
        window_s = window_s or self.window_s
        evidence = self._look(onset_s, flicker, offset_s, window_s, calibrated)
        return evidence.decision(window_s) if evidence else None

    def short_window_accuracy(
        self, onset_s: float, flicker: Flicker, cued: int, seconds: float, window_s: float
    ) -> float:
        """The share of the short windows in ``seconds`` that point to the cue, uncalibrated."""
        decisions = [
            self.decide(
                onset_s, flicker, window_s=window_s, offset_s=k * window_s, calibrated=False
            )
            for k in range(int(seconds / window_s + 1e-9))
        ]
        hits = [decision.target == cued for decision in decisions if decision is not None]
        return float(np.mean(hits)) if hits else np.nan

    def responses(
        self, onset_s: float, flicker: Flicker, cued: int, start_s: float, stop_s: float
    ) -> FloatArray | None:
        """Each target's whitened response from ``start_s`` to ``stop_s`` after an onset.

        The cue affects only later trials, by teaching where on the scalp to look. None if the
        window has not arrived or no channel works.
        """
        self._learner.catch_up()
        onset = self._front.index_at(onset_s)
        if onset is None or not (window := self._front.window(onset, start_s, stop_s - start_s)):
            return None
        background = self._front.background(onset + min(0, window.first), window, None)
        return self._meter.measure(window, background, flicker, cued)

    def decide_when_sure(
        self,
        onset_s: float,
        flicker: Flicker,
        *,
        max_window_s: float,
        confidence: float = CONFIDENCE,
    ) -> Decision | None:
        """The first decision whose target has this probability, or the one at ``max_window_s``."""
        return self._growing(onset_s, flicker, max_window_s, confidence).poll()

    def self_paced(
        self,
        onset_s: float,
        flicker: Flicker,
        max_s: float | None = None,
        *,
        threshold: float = RESPONSE_LOG_ODDS,
        prior: Sequence[float] | None = None,
        adapt: bool = True,
        allows: Callable[[int, float], bool] = lambda *_: True,
    ) -> SelfPaced:
        """Wait for one command from flicker that began at ``onset_s``, for at most ``max_s``.

        ``prior`` is how likely each target is beforehand, such as from a language model. With
        ``adapt``, the decoder follows the response's delay and learns from runs of commands.
        ``allows`` is asked about each command: its target, and the seconds since ``start_s`` after
        the onset. One that it refuses is passed over, and the wait goes on.
        """
        self._learner.waiting(onset_s)
        look = partial(self._look, onset_s, flicker, waiting=True)
        return SelfPaced(
            look,
            partial(look, with_phase=False),
            flicker.frequencies_hz,
            start_s=self.start_s,
            max_s=max_s,
            threshold=threshold,
            prior=prior,
            allows=allows,
            on_command=partial(self._learner.commanded, onset_s, flicker, adapt),
        )

    def cross_validate(
        self, flicker: Flicker, *, window_s: float | None = None, last: int | None = None
    ) -> Verdict:
        """Test on the trials learnt with this flicker, or on the ``last`` so many of them."""
        return cross_validate(self.model, flicker, window_s or self.window_s, last)

    def save(self, path: Path | str) -> None:
        """Write the model, for ``Model.load`` or ``decode --model``."""
        self.model.save(path)

    def _span(self) -> tuple[int, int]:
        return round(self.start_s * self._front.rate_hz), round(self.window_s * self._front.rate_hz)

    def _start_growing(
        self, onset_s: float, flicker: Flicker, max_window_s: float, confidence: float
    ) -> GrowingWindow:
        return GrowingWindow(partial(self._look, onset_s, flicker), max_window_s, confidence)

    def _look(
        self,
        onset_s: float,
        flicker: Flicker,
        offset_s: float,
        window_s: float,
        calibrated: bool = True,
        *,
        waiting: bool = False,
        with_phase: bool = True,
    ) -> Evidence | None:
        self._learner.catch_up()
        renewal_s = _WAITING_BACKGROUND_AGE_S if waiting else _BACKGROUND_AGE_S
        calibrated &= bool(self._learner.decoder.trials)
        locked = calibrated and flicker.phase_locked
        window = self._front.after(onset_s, self.start_s, offset_s, window_s, locked)
        onset = self._front.index_at(onset_s)
        if window is None or onset is None:
            if calibrated == bool(self._learner.decoder.trials) and offset_s < renewal_s:
                self.prepare(onset_s, flicker, self.start_s + offset_s + window_s)
            return None
        window = window if with_phase else replace(window, unbroken=False)
        waited_s = offset_s // renewal_s * renewal_s
        # Where only phase tells two targets apart, a jump would explain either.
        wary = waiting and len(set(flicker.frequencies_hz)) == len(flicker)
        delay = self._learner.delay.wary if wary else self._learner.delay
        before = onset + min(round(waited_s * window.rate_hz), window.first)
        prior = self._learner.decoder.background if calibrated else None
        background = self._front.background(before, window, prior)
        return self._learner.decoder.evidence(
            window, background, flicker, calibrated=calibrated, delay=delay
        )
