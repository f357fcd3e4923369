"""Decoding one stretch of flicker as its EEG arrives."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.flicker import Decision, Flicker
from bci_online.session.config.pace import TAIL_S
from bci_online.session.config.sections import DecoderTable
from bci_online.session.events import Shown
from bci_online.session.operator import Observer
from bci_online.session.protocol.analysis import Analysis
from bci_online.session.protocol.turn import Turn
from stimuli import Scene, Still, Trial

# The same target again must wait this long, and its evidence must lead and must not be fading.
_LINGER_S, _LATEST_S, _LEAST_KEPT = 3.0, 0.7, 0.6
_ROUNDING_S = 0.05  # keeps a window clear of samples that may not have arrived
_GLIMPSE_S = 0.4  # of EEG at each end of a flicker, which say whether the eyes were there in time


def flicker_of(scene: Scene, refresh_hz: float, *, band_limited: bool = True) -> Flicker:
    """What the decoder needs to know of a scene. Format 1's square waves were not band-limited."""
    arrangement = scene.arrangement
    plain = scene.interface.pattern == "plain" and scene.interface.duty == 0.5
    waveform = arrangement.waveform if plain else "sine"  # whose harmonics are learnt freely
    limited = band_limited and waveform == "square"
    return Flicker(
        scene.frequencies_hz,
        scene.phases_deg,
        "band-limited square" if limited else waveform,
        refresh_hz,
        True,
        arrangement.grid if arrangement.is_grid else None,
    )


class TrialDecoder:
    """The decoder's answer to one trial. It never sees the cue. Free use has a ``turn``."""

    def __init__(
        self,
        order: Trial,
        flicker: Flicker,
        analysis: Analysis,
        table: DecoderTable,
        observer: Observer,
        turn: Turn | None = None,
    ) -> None:
        self.onset_s: float | None = None
        self.decision: Decision | None = None
        self.after_s = (
            0.0 if order.free or table.dynamic_stopping else table.start_s + table.window_s
        )
        self._order, self.flicker, self._analysis = order, flicker, analysis
        self._table, self._observer, self._turn = table, observer, turn
        self._display_delay_s: float | None = None
        self._decide: Callable[[], Decision | None] | None = None
        observer.scene(order.scene)
        observer.evidence(flicker.frequencies_hz, ())

    @property
    def target(self) -> int | None:
        """The target chosen, if one was."""
        return self.decision.target if self.decision else None

    def poll(self, onset_s: float) -> bool:
        if self._decide is None:
            if (light := self._analysis.light_onset(onset_s)) is None:
                return False
            self.onset_s, self._display_delay_s = light
            self._decide = self._decider(self.onset_s)
        self.decision = self._decide()
        if self.decision:
            self._observer.evidence(self.flicker.frequencies_hz, self.decision.probabilities)
        return self.decision is not None

    def signal_is_lost(self) -> bool:
        return self._analysis.signal_fault() is not None

    def message(self) -> Mapping[str, Any] | None:
        if self.decision is None or (target := self.target) is None:
            return None
        labels = [key.label for key in self._turn.keys] if self._turn else self._order.scene.labels
        return {
            "target": target,
            "label": labels[target] if labels else str(target + 1),
            "frequency_hz": self.flicker.frequencies_hz[target],
            "probability": self.decision.probabilities[target],
            "window_s": self.decision.window_s,
            "text": self._turn.draft_after(target).text if self._turn else "",
        }

    def feedback(self) -> Still:
        if self._turn:
            return self._turn.feedback(self.target)
        return Still(scene=self._order.scene, chosen=self.target, header=self._order.header)

    def arrival(self) -> tuple[float, float] | None:
        """The evidence for the selected target at each end of its flicker."""
        if self.decision is None or self.target is None or self.onset_s is None:
            return None
        last_s = max(0.0, self.decision.window_s - self._table.start_s - _GLIMPSE_S)
        early, late = (self._log_odds(self.onset_s, at_s, _GLIMPSE_S) for at_s in (0.0, last_s))
        return float(early[self.target]), float(late[self.target])

    def answer(self, shown: Shown) -> dict[str, Any]:
        """The fields of an ``Answer`` for the log."""
        return {
            "block": self._order.block,
            "cue": self._order.cue,
            "shown": shown,
            "decoder": self.decision.decoder if self.target is not None and self.decision else None,
            "decision": self.target,
            "probabilities": list(self.decision.probabilities) if self.decision else [],
            "window_s": self.decision.window_s if self.decision else None,
            "display_delay_s": self._display_delay_s,
        }

    def _is_meant(self, onset_s: float, target: int, waited_s: float) -> bool:
        """Whether the eyes are on this target by choice, and are not just slow to leave it."""
        if not self._turn or target != self._turn.held:
            return True
        if waited_s < max(_LATEST_S + _ROUNDING_S, _LINGER_S - self._order.cue_s - TAIL_S):
            return False
        last_s = waited_s - _LATEST_S - _ROUNDING_S
        early, late = (self._log_odds(onset_s, at_s, _LATEST_S) for at_s in (0.0, last_s))
        return bool(late[target] >= max(late.max(), _LEAST_KEPT * early[target]))

    def _log_odds(self, onset_s: float, offset_s: float, window_s: float) -> FloatArray:
        """Of each target against the usual one, in a part of the flicker."""
        glimpse = self._analysis.decoder.decide(
            onset_s, self.flicker, window_s=window_s, offset_s=offset_s
        )
        if glimpse is None:
            return np.zeros(len(self.flicker))
        logs = np.log(np.maximum(glimpse.probabilities, 1e-30))
        return np.asarray(logs - logs.mean())

    def _decider(self, onset_s: float) -> Callable[[], Decision | None]:
        decoder, flicker, longest_s = self._analysis.decoder, self.flicker, self._order.flicker_s
        if self._order.free:
            prior = self._turn.forecast.prior if self._turn else ()
            paced = decoder.self_paced(
                onset_s,
                flicker,
                max_s=longest_s,
                prior=prior or None,
                allows=partial(self._is_meant, onset_s),
            )

            def gather() -> Decision | None:
                decision = paced.poll()
                self._observer.evidence(flicker.frequencies_hz, paced.evidence)
                return decision

            return gather
        if self._table.dynamic_stopping:
            return lambda: decoder.decide_when_sure(onset_s, flicker, max_window_s=longest_s)
        return lambda: decoder.decide(onset_s, flicker)
