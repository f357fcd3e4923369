"""One window in, one decision out, with whatever has been learnt from cued trials so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from bci_online.arrays import FloatArray
from bci_online.decoding import alternatives
from bci_online.decoding.background import Background, Block, Channels
from bci_online.decoding.flicker import DEFAULT_DECODER, Decision, Flicker, check_name
from bci_online.decoding.network import Network, softmax
from bci_online.decoding.person import Person, background_of, in_one_unit, phase_is_known
from bci_online.decoding.rest import RestModel
from bci_online.decoding.trials import Trial, Window, harmonics_hz
from bci_online.decoding.views import Expected, Views, views
from bci_online.features.entropy_drop import WhiteWindow
from bci_online.features.whitening import ComplexArray, Whitener

WEIGHTS = Path(__file__).with_name("weights.npz")
_REFIT_GROWTH = 1.6  # everything is refitted when the trials have grown by this factor
_NO_SIGNAL_LOG_ODDS = -30.0


@cache
def shipped_network() -> Network:
    """The network that comes with the package."""
    with np.load(WEIGHTS) as arrays:
        return Network.from_arrays(arrays)


@dataclass(frozen=True)
class Evidence:
    """Log odds: between targets, of a response against none, and of rest by the EEG's state."""

    targets: FloatArray
    response: float
    resting_state: float = 0.0

    def decision(self, window_s: float) -> Decision:
        """The best target, with its probabilities."""
        rest = float(expit(self.resting_state - self.response))
        probabilities = tuple(softmax(self.targets).tolist())
        blind = self.response == _NO_SIGNAL_LOG_ODDS
        return Decision(int(self.targets.argmax()), probabilities, rest, window_s, blind)


def is_rest(decision: Decision, rest_share: float) -> bool:
    """Whether rest is likelier than the best target, if that share of trials is rest."""
    resting = decision.rest_probability * rest_share
    attending = (1 - decision.rest_probability) * (1 - rest_share)
    return resting > attending * max(decision.probabilities)


class Decoder:
    """Any of ``DECODERS``. The classical ones take their rest output from the entropy drop."""

    def __init__(
        self, name: str = DEFAULT_DECODER, *, mains_hz: float | None, network: Network | None = None
    ) -> None:
        self.name, self.mains_hz, self.network = check_name(name), mains_hz, network
        self.trials: list[Trial] = []
        self.person: Person | None = None
        self.background: Background | None = None
        self._rest: RestModel | None = None
        self._means: dict[Flicker, alternatives.MeanTrials] = {}
        self._refitted_at = 0
        self._patterns = lru_cache(maxsize=2)(self._whiten_patterns)
        self._templates = lru_cache(maxsize=8)(self._whiten_templates)

    def fit(self, trials: Sequence[Trial]) -> None:
        """Learn from these trials alone."""
        self.trials = in_one_unit(trials)
        self._means.clear()
        self._refit()
        for flicker in {trial.flicker for trial in self.trials}:
            self._average(flicker)

    def add(self, trial: Trial) -> None:
        """Learn from one more trial."""
        if not trial.window.roughness.any():
            return
        self.trials.append(trial)
        grown = len(self.trials) >= _REFIT_GROWTH * self._refitted_at
        if grown or (self.person and not self.person.can_add(trial)):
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
        """What a window says. Where no channel works, it says rest and favours no target."""
        found = self.views(window, background, flicker, calibrated=calibrated)
        if found is None:
            return Evidence(np.zeros(len(flicker)), _NO_SIGNAL_LOG_ODDS)
        targets, responses = (self.network or shipped_network()).logits(found.features).T
        response = float(np.logaddexp.reduce(responses) - np.log(len(flicker)))
        channels, state = self._channels(window, background, calibrated)[0], 0.0
        if self.name != DEFAULT_DECODER:
            fitted = self._means.get(flicker) if calibrated else None
            targets = alternatives.log_odds(self.name, window, flicker, channels, fitted)
        if calibrated and self._rest and self.background and channels == self._rest.channels:
            state = self._rest.log_odds(window, background.gain_from(self.background.level))
        return Evidence(targets, response, state)

    def evidence_alone(self, window: Window, flicker: Flicker) -> Evidence:
        """What a window says when the EEG before it is not at hand."""
        own = Background([Block(window.samples, window.rate_hz)], window.rate_hz)
        known = self.background
        if (
            known
            and known.gain_from(own.level) == 1
            and known.working(known.useful, window.roughness)
        ):
            return self.evidence(window, known, flicker)
        return self.evidence(window, Background(own.blocks, window.rate_hz, prior=known), flicker)

    def views(
        self, window: Window, background: Background, flicker: Flicker, *, calibrated: bool = True
    ) -> Views | None:
        """The network's input, or None where no channel works."""
        channels, person = self._channels(window, background, calibrated)
        if not channels:
            return None
        whitener = background.whitener(channels)
        white = WhiteWindow.of(whitener(window.padded[:, channels], window.lead), window.rate_hz)
        patterns = person.patterns.predict(flicker) if person else None
        if person is None or patterns is None:
            return views(white, flicker, self.mains_hz, None)
        gain = background.gain_from(person.background.level)
        rows = tuple(person.channels.index(channel) for channel in channels)
        templates, seen_s = None, 0.0
        if person.templates and phase_is_known(window, flicker):
            stop = window.first + len(window)
            whole = self._templates(flicker, whitener, rows, person.templates.span(stop))
            templates = gain * whole[:, window.first : stop]
            seen_s = person.templates.seconds_of(flicker)
        vectors = gain * self._patterns(flicker, whitener, rows)
        expected = Expected(
            vectors, patterns.reliability, patterns.own_share, person.cued_s, templates, seen_s
        )
        return views(white, flicker, self.mains_hz, expected)

    def _channels(
        self, window: Window, background: Background, calibrated: bool
    ) -> tuple[Channels, Person | None]:
        person = self.person if calibrated else None
        if person and (channels := background.working(person.channels, window.roughness)):
            return channels, person
        return background.working(background.useful, window.roughness), None

    def _refit(self) -> None:
        self._refitted_at = len(self.trials)
        self.background = self.person = self._rest = None
        self._forget()
        if not self.trials or not (background := background_of(self.trials)).useful:
            return
        self.background = background
        if self.name == DEFAULT_DECODER:
            self.person = Person(self.trials, background)
            self._rest = RestModel.fit(self.trials, self.person.channels)

    def _average(self, flicker: Flicker) -> None:
        own = alternatives.trials_for(self.name, self.trials, flicker)
        if own and self.background:
            self._means[flicker] = alternatives.MeanTrials(self.name, own, self.background.useful)

    def _forget(self) -> None:
        self._patterns.cache_clear()
        self._templates.cache_clear()

    def _whiten_patterns(
        self, flicker: Flicker, whitener: Whitener, rows: tuple[int, ...]
    ) -> ComplexArray:
        patterns = self.person.patterns.predict(flicker) if self.person else None
        assert patterns
        return whitener.response(harmonics_hz(flicker)) @ patterns.vectors[:, :, rows]

    def _whiten_templates(
        self, flicker: Flicker, whitener: Whitener, rows: tuple[int, ...], span: int
    ) -> FloatArray:
        assert self.person
        assert self.person.templates
        return self.person.templates.predict(flicker, span, whitener, list(rows))
