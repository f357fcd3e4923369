"""One window in, one decision out, with whatever has been learnt from cued trials so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from bci_online.arrays import FloatArray
from bci_online.dbn.network import Network, softmax
from bci_online.decoding.classical import decoders as alternatives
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
from bci_online.decoding.flicker import DEFAULT_DECODER, Decision, Flicker, check_name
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

    ``blind`` says that no channel worked.
    """

    targets: FloatArray
    response: float
    resting_state: float = 0.0
    blind: bool = False

    def decision(self, window_s: float) -> Decision:
        """The best target, or none where no channel worked, with the probabilities."""
        rest = float(expit(self.resting_state - self.response))
        probabilities = tuple(softmax(self.targets).tolist())
        target = None if self.blind else int(self.targets.argmax())
        return Decision(target, probabilities, rest, window_s, self.blind)


def weigh(found: DropFeatures) -> tuple[FloatArray, float]:
    """The log odds between targets, and of a response against none.

    The network has met only synthetic people, so the summed drop keeps a say in both.
    """
    targets, responses = shipped_network().logits(found.features).T
    targets = targets / 2 + _DROP_WEIGHT * compressed(found.drop - found.drop.max())
    network, drop = np.logaddexp.reduce([responses, found.drop], axis=1) - np.log(len(targets))
    return targets, float(network + compressed(drop)) / 2


class Decoder:
    """Any of ``DECODERS``. The classical ones take their rest output from the entropy drop."""

    def __init__(self, name: str = DEFAULT_DECODER, *, mains_hz: float | None) -> None:
        self.name, self.mains_hz = check_name(name), mains_hz
        self.trials: list[Epoch] = []
        self.person: PersonModel | None = None
        self.background: Background | None = None
        self._rest: RestModel | None = None
        self._means: dict[Flicker, alternatives.MeanTrials] = {}
        self._until_refit = 0.0
        self._patterns = lru_cache(maxsize=2)(_whiten_patterns)
        self._templates = lru_cache(maxsize=8)(_whiten_templates)

    def fit(self, trials: Sequence[Epoch]) -> None:
        """Learn from these trials alone."""
        self.trials = in_one_unit(trials)
        self._means.clear()
        self._refit()
        for flicker in {trial.flicker for trial in self.trials}:
            self._average(flicker)

    def add(self, trial: Epoch) -> None:
        """Learn from one more trial. In a very long session it takes the place of the oldest."""
        if not trial.window.difference_power.any():
            return
        if len(self.trials) >= _KEPT_TRIALS:
            oldest = self.trials.pop(0)
            self._means.pop(oldest.flicker, None)
            self._average(oldest.flicker)
        self.trials.append(trial)
        self._until_refit -= 1
        if self._until_refit <= 0 or (self.person and not self.person.can_add(trial)):
            self._refit()
        elif self.person:
            self.person.add(trial)
            self._forget()
            if trial.cued is None:
                self._rest = RestModel.fit(self.trials, self.person.channels)
        self._average(trial.flicker)

    def evidence(
        self, window: Window, background: Background, flicker: Flicker, *, calibrated: bool = True
    ) -> Evidence:
        """What a window says. Where no channel works, it is blind and favours no target."""
        found = self.features(window, background, flicker, calibrated=calibrated)
        if found is None:
            return Evidence(np.zeros(len(flicker)), _NO_SIGNAL_LOG_ODDS, blind=True)
        targets, response = weigh(found)
        channels, state = self._channels(window.difference_power, background, calibrated)[0], 0.0
        if self.name != DEFAULT_DECODER:
            fitted = self._means.get(flicker) if calibrated else None
            targets = alternatives.log_odds(self.name, window, flicker, channels, fitted)
        if calibrated and self._rest and self.background and channels == self._rest.channels:
            state = self._rest.log_odds(window, background.gain_from(self.background.level))
        return Evidence(targets, response, state)

    def evidence_alone(
        self, window: Window, flicker: Flicker, known: Background | None
    ) -> Evidence:
        """What a window says when the EEG before it is not at hand, but other EEG is ``known``."""
        own = Background([Segment(window.samples, window.rate_hz)], window.rate_hz)
        if (
            known
            and known.gain_from(own.level) == 1
            and known.working(known.useful, window.difference_power)
        ):
            return self.evidence(window, known, flicker)
        return self.evidence(window, Background(own.blocks, window.rate_hz, prior=known), flicker)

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
        if self.name == DEFAULT_DECODER:
            self.person = PersonModel(self.trials, background)
            self._rest = RestModel.fit(self.trials, self.person.channels)

    def _average(self, flicker: Flicker) -> None:
        own = alternatives.trials_for(self.name, self.trials, flicker)
        if own and self.background:
            self._means[flicker] = alternatives.MeanTrials(self.name, own, self.background.useful)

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
