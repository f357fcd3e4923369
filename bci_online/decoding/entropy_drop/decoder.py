"""One window in, one decision out, with whatever has been learnt from cued trials so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from bci_online.arrays import FloatArray
from bci_online.dbn.network import Network, softmax
from bci_online.decoding.decoder import Decoder
from bci_online.decoding.entropy_drop.background import Background, Channels, Segment
from bci_online.decoding.entropy_drop.features import (
    DropFeatures,
    Expected,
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

WEIGHTS = Path(__file__).with_name("weights.npz")
_REFIT_GROWTH = 1.6  # everything is refitted when the trials have grown by this factor
_KEPT_TRIALS = 320  # more than the default limit on flicker allows
_DROP_WEIGHT = 0.35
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
    ``channels`` are those that worked.
    """

    targets: FloatArray
    response: float
    resting_state: float = 0.0
    blind: bool = False
    decoder: str = DEFAULT_DECODER
    channels: Channels = ()

    def decision(self, window_s: float) -> Decision:
        """The best target, or none where no channel worked, with the probabilities."""
        rest = float(expit(self.resting_state - self.response))
        probabilities = tuple(softmax(self.targets).tolist())
        target = None if self.blind else int(self.targets.argmax())
        return Decision(target, probabilities, rest, window_s, self.blind, self.decoder)


def weigh(found: DropFeatures) -> tuple[FloatArray, float]:
    """The log odds between targets, and of a response against none.

    The network has met only synthetic people, so the summed drop keeps a say in both.
    """
    targets, responses = shipped_network().logits(found.features).T
    targets = targets / 2 + _DROP_WEIGHT * compressed(found.drop - found.drop.max())
    network, drop = np.logaddexp.reduce([responses, found.drop], axis=1) - np.log(len(targets))
    return targets, float(network + compressed(drop)) / 2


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
            del self.trials[0]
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
        self, window: Window, background: Background, flicker: Flicker, *, calibrated: bool = True
    ) -> Evidence:
        """What a window says. Where no channel works, it is blind and favours no target."""
        found = self.features(window, background, flicker, calibrated=calibrated)
        if found is None:
            return Evidence(np.zeros(len(flicker)), _NO_SIGNAL_LOG_ODDS, blind=True)
        targets, response = weigh(found)
        channels, state = self._channels(window.difference_power, background, calibrated)[0], 0.0
        if calibrated and self._rest and self.background and channels == self._rest.channels:
            state = self._rest.log_odds(window, background.gain_from(self.background.level))
        return Evidence(targets, response, state, channels=channels)

    def features(
        self, window: Window, background: Background, flicker: Flicker, *, calibrated: bool = True
    ) -> DropFeatures | None:
        """The network's input, or None where no channel works."""
        channels, person = self._channels(window.difference_power, background, calibrated)
        if not channels:
            return None
        whitened = background.whitener(channels)(window.padded[:, channels], window.lead)
        expected = self._expected(window, background, flicker, channels, person)
        return drop_features(
            WhiteWindow.of(whitened, window.rate_hz), flicker, self.mains_hz, expected
        )

    def prepare(self, window: Window, background: Background, flicker: Flicker) -> None:
        """Fill the caches for a window of this place and length, whatever its samples."""
        channels, person = self._channels(background.difference_power, background, True)
        if channels:
            self._expected(window, background, flicker, channels, person)

    def _expected(
        self,
        window: Window,
        background: Background,
        flicker: Flicker,
        channels: Channels,
        person: PersonModel | None,
    ) -> Expected | None:
        if (patterns := self._patterns(flicker, background, channels, person)) is None:
            return None
        if not person or not person.templates or not phase_is_known(window, flicker):
            return Expected(patterns, person.cued_s if person else 0.0)
        stop = window.first + len(window)
        whole = self._templates(flicker, background, channels, person, person.templates.span(stop))
        seen_s = person.templates.seconds_of(flicker)
        return Expected(patterns, person.cued_s, whole[:, window.first : stop], seen_s)

    def _channels(
        self, difference_power: FloatArray, background: Background, calibrated: bool
    ) -> tuple[Channels, PersonModel | None]:
        person = self.person if calibrated else None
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
) -> FloatArray:
    assert person.templates
    rows = [person.channels.index(channel) for channel in channels]
    templates = person.templates.predict(flicker, span, background.whitener(channels), rows)
    return (background.gain_from(person.background.level) * templates).astype(np.float32)
