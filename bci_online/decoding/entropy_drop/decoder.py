"""One window in, one decision out, with whatever has been learnt from cued trials so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.special import expit

from bci_online.arrays import FloatArray
from bci_online.dbn.network import Network, softmax
from bci_online.decoding.decoder import Decoder
from bci_online.decoding.entropy_drop.background import Background, Channels, Segment
from bci_online.decoding.entropy_drop.delay import CALIBRATED, Delay
from bci_online.decoding.entropy_drop.features import (
    DropFeatures,
    Expected,
    Templates,
    compressed,
    drop_features,
)
from bci_online.decoding.entropy_drop.patterns import Patterns
from bci_online.decoding.entropy_drop.person import (
    PersonModel,
    background_of,
    in_one_unit,
    phase_is_known,
)
from bci_online.decoding.entropy_drop.rest import RestModel
from bci_online.decoding.epochs import Epoch, Window, harmonics_hz
from bci_online.decoding.flicker import DEFAULT_DECODER, Decision, Flicker
from bci_online.features.entropy_drop import WhiteWindow

Known = Literal["nothing", "patterns", "phase"]

WEIGHTS = Path(__file__).with_name("weights.npz")
_REFIT_GROWTH = 1.6  # everything is refitted when the trials have grown by this factor
_KEPT_TRIALS = 320  # more than the default limit on flicker allows
_KEPT_INFERRED = 200  # so that some cued trials outlast any amount of free use
_DROP_WEIGHT, _DROP_KNEE = 0.65, 8.0  # a lead of more nats than the knee counts for less
_NO_SIGNAL_LOG_ODDS = -30.0


@cache
def shipped_network() -> Network:
    """The network that comes with the package."""
    with np.load(WEIGHTS) as arrays:
        return Network.from_arrays(arrays)


@dataclass(frozen=True)
class Evidence:
    """Log odds: between targets, of a response against none, and of rest by the EEG's state.

    ``blind`` says that no channel worked. ``decoder`` gave the odds between targets, and
    ``channels`` are those that worked. ``known`` is how much of a calibration took part.
    """

    targets: FloatArray
    response: float
    resting_state: float = 0.0
    blind: bool = False
    decoder: str = DEFAULT_DECODER
    channels: Channels = ()
    known: Known = "nothing"

    def decision(self, window_s: float) -> Decision:
        """The best target, or none where no channel worked, with the probabilities."""
        rest = float(expit(self.resting_state - self.response))
        probabilities = tuple(softmax(self.targets).tolist())
        target = None if self.blind else int(self.targets.argmax())
        return Decision(target, probabilities, rest, window_s, self.blind, self.decoder)


def plain_log_odds(drop: FloatArray) -> FloatArray:
    """What the network's outputs are added to. Unlike them, it has no ceiling."""
    return _DROP_WEIGHT * compressed(drop - drop.max(), _DROP_KNEE)


def weigh(found: DropFeatures) -> tuple[FloatArray, float]:
    """The log odds between targets, and of a response against none."""
    targets, responses = shipped_network().logits(found.features).T
    response = float(np.logaddexp.reduce(responses)) - math.log(len(targets))
    return targets + plain_log_odds(found.drop), response


def background_for(window: Window, known: Background | None) -> Background:
    """For a window with no EEG before it: ``known`` if that fits, or else the window's own."""
    own = Background([Segment(window.samples, window.rate_hz)], window.rate_hz)
    if (
        known
        and known.gain_from(own.level) == 1
        and known.working(known.useful, window.difference_power)
    ):
        return known
    return Background(own.blocks, window.rate_hz, prior=known)


class EntropyDrop(Decoder):
    """The default decoder. Without ``learns_person``, trials teach it only their background."""

    description = "a deep belief network on differential-entropy features"

    def __init__(self, mains_hz: float | None = None, *, learns_person: bool = True) -> None:
        self.mains_hz, self._learns_person = mains_hz, learns_person
        self.trials: list[Epoch] = []
        self.person: PersonModel | None = None
        self.background: Background | None = None
        self._rest: RestModel | None = None
        self._until_refit = 0.0
        self._patterns = lru_cache(maxsize=2)(_whiten_patterns)
        self._templates = lru_cache(maxsize=8)(_whiten_templates)

    def fit(self, epochs: Sequence[Epoch]) -> None:
        self.trials = in_one_unit(epochs)
        self._refit()

    def probabilities(self, window: Window, flicker: Flicker) -> FloatArray:
        return softmax(
            self.evidence(window, background_for(window, self.background), flicker).targets
        )

    def add(self, trial: Epoch) -> None:
        """Learn from one more trial. In a very long session it takes the place of the oldest."""
        if not trial.window.difference_power.any():
            return
        if len(self.trials) >= _KEPT_TRIALS:
            inferred = [at for at, known in enumerate(self.trials) if known.inferred]
            del self.trials[inferred[0] if len(inferred) >= _KEPT_INFERRED else 0]
        self.trials.append(trial)
        self._until_refit -= 1
        if self._until_refit <= 0 or (self.person and not self.person.can_add(trial)):
            self._refit()
        elif self.person:
            self.person.add(trial)
            self._forget()
            if trial.cued is None:
                self._rest = RestModel.fit(self.trials, self.person.channels)

    def evidence(
        self,
        window: Window,
        background: Background,
        flicker: Flicker,
        *,
        calibrated: bool = True,
        delay: Delay = CALIBRATED,
    ) -> Evidence:
        """What a window says. Where no channel works, it is blind and favours no target."""
        channels, person = self._channels(window, background, calibrated)
        if not channels:
            return Evidence(np.zeros(len(flicker)), _NO_SIGNAL_LOG_ODDS, blind=True)
        found = self._features(window, background, flicker, channels, person, delay)
        (targets, response), state = weigh(found), 0.0
        known: Known = "patterns" if person else "nothing"
        known = known if found.by_shift is None else "phase"
        if calibrated and self._rest and self.background and channels == self._rest.channels:
            state = self._rest.log_odds(window, background.gain_from(self.background.level))
        return Evidence(targets, response, state, channels=channels, known=known)

    def features(
        self,
        window: Window,
        background: Background,
        flicker: Flicker,
        *,
        calibrated: bool = True,
        delay: Delay = CALIBRATED,
    ) -> DropFeatures | None:
        """The network's input, or None where no channel works."""
        channels, person = self._channels(window, background, calibrated)
        if not channels:
            return None
        return self._features(window, background, flicker, channels, person, delay)

    def prepare(self, window: Window, background: Background, flicker: Flicker) -> None:
        """Fill the caches for a window of this place and length, whatever its samples."""
        channels, person = self._channels(background, background, True)
        if channels:
            shipped_network()
            background.whitener(channels)(np.zeros((window.lead + 1, len(channels))), window.lead)
            self._expected(window, background, flicker, channels, person, CALIBRATED)

    def _features(
        self,
        window: Window,
        background: Background,
        flicker: Flicker,
        channels: Channels,
        person: PersonModel | None,
        delay: Delay,
    ) -> DropFeatures:
        whole = len(channels) == window.padded.shape[1]
        padded = window.padded if whole else window.padded[:, channels]
        whitened = background.whitener(channels)(padded, window.lead)
        expected = self._expected(window, background, flicker, channels, person, delay)
        return drop_features(
            WhiteWindow.of(whitened, window.rate_hz), flicker, self.mains_hz, expected
        )

    def _expected(
        self,
        window: Window,
        background: Background,
        flicker: Flicker,
        channels: Channels,
        person: PersonModel | None,
        delay: Delay,
    ) -> Expected:
        templates = None
        if person and person.templates and phase_is_known(window, flicker):
            span = person.templates.span(window.first + len(window))
            templates = self._templates(flicker, background, channels, person, span)
        return Expected(
            background.noise(channels, flicker),
            background.seconds * (len(background.blocks) > 1),
            window.first,
            delay,
            self._patterns(flicker, background, channels, person),
            person.cued_s if person else 0.0,
            templates,
        )

    def _channels(
        self, eeg: Window | Background, background: Background, calibrated: bool
    ) -> tuple[Channels, PersonModel | None]:
        person, difference_power = self.person if calibrated else None, eeg.difference_power
        if person and (channels := background.working(person.channels, difference_power)):
            return channels, person
        return background.working(background.useful, difference_power), None

    def _refit(self) -> None:
        self._until_refit = (_REFIT_GROWTH - 1) * len(self.trials) - 1e-9
        self.background = self.person = self._rest = None
        self._forget()
        if not self.trials or not (background := background_of(self.trials)).useful:
            return
        self.background = background
        if self._learns_person:
            self.person = PersonModel(self.trials, background)
            self._rest = RestModel.fit(self.trials, self.person.channels)

    def _forget(self) -> None:
        self._patterns.cache_clear()
        self._templates.cache_clear()


def _whiten_patterns(
    flicker: Flicker, background: Background, channels: Channels, person: PersonModel | None
) -> Patterns | None:
    whitener, hz = background.whitener(channels), harmonics_hz(flicker)
    if person is None or (learnt := person.patterns.predict(flicker)) is None:
        directions = background.directions(channels)
        return directions.patterns(hz, whitener) if directions else None
    vectors = learnt.vectors[:, :, [person.channels.index(channel) for channel in channels]]
    gain = background.gain_from(person.background.level)
    return replace(learnt, vectors=gain * whitener.response(hz) @ vectors)


def _whiten_templates(
    flicker: Flicker, background: Background, channels: Channels, person: PersonModel, span: int
) -> Templates:
    assert person.templates
    rows = [person.channels.index(channel) for channel in channels]
    spectra = person.templates.predict(flicker, span, background.whitener(channels), rows)
    gain = background.gain_from(person.background.level)
    return Templates.of(gain * spectra, background.rate_hz, person.templates.seconds_of(flicker))
