"""From a session's EEG to measurements. Nothing here knows whether the EEG is live."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from bci_online.arrays import BoolArray, FloatArray
from bci_online.decoding.flicker import Flicker
from bci_online.decoding.model import Model
from bci_online.decoding.objectives.objective import CuedTrial
from bci_online.decoding.online.decoder import OnlineDecoder
from bci_online.features import missing, response
from bci_online.session.config.amplifier import column_of, scored_columns
from bci_online.session.config.study import Study
from bci_online.session.events import Flag, Point, Rested, Shown
from bci_online.session.protocol.photodiode import light_delay_s, light_is_in
from bci_online.states.rest import RestEstimate, RestState
from bci_online.streams import quality
from bci_online.streams.ring import RingBuffer
from bci_online.streams.signal import Chunk, SignalInfo

_JUDGED_S = 8.0  # of a rest, from its end
_SLACK_S = 7.0  # of EEG that may come in after a trial and before it is measured
RESPONSE_FROM_S, RESPONSE_LAG_S = 0.2, 0.15  # the whitened response's window about the flicker
_SIGNAL_S = 2.5  # of EEG that says whether the signal is usable
_MOST_GROWTH = 4.0  # of a channel's usual spread over its least, however long a noise goes on
_FAULTY_SHARE = 0.25  # of the background, above which it is recorded again
_SUSPECT_S = 30.0  # before a fault is found, the EEG may have had it for this long


class Analysis:
    """Holds the latest EEG and the decoder. ``scored`` indexes the EEG channels."""

    def __init__(
        self, study: Study, info: SignalInfo, state_model: Path | None, model: Model | None = None
    ) -> None:
        self._study, self._rate_hz, self._mains_hz = study, info.rate_hz, study.amplifier.mains_hz
        self._eeg, self._unit = info.eeg, info.microvolts_per_unit
        self.labels = [info.labels[column] for column in self._eeg]
        self.scored = [self._eeg.index(column) for column in scored_columns(info, study.amplifier)]
        self.gain = self._unit or 1.0  # from the stream's unit to a trial's
        self.decoder = OnlineDecoder(
            info,
            name=study.decoder.name,
            mains_hz=self._mains_hz,
            start_s=study.decoder.start_s,
            window_s=study.decoder.window_s,
            model=model and replace(model, name=study.decoder.name, code_folder=study.code_folder),
            code_folder=study.code_folder,
        )
        self.faults: dict[str, str] = {}
        protocols = [own.protocol for own in (study, *study.searches.values())]
        trial_s = max(own.baseline_s + own.flicker_s + own.feedback_s for own in protocols)
        kept_s = max(trial_s, _JUDGED_S, study.protocol.background_s) + _SLACK_S
        self._ring = RingBuffer(len(info.labels), info.rate_hz, kept_s)
        self._state = RestState(info, model=state_model, mains_hz=self._mains_hz)
        self._usual_spread = self._least_spread = np.full(len(self._eeg), np.nan)
        name = study.amplifier.photodiode
        self._photodiode = None if name is None else column_of(info, name)

    def push(self, chunk: Chunk) -> None:
        """Take in the next samples."""
        self._ring.append(chunk.samples, chunk.times_s)
        self.decoder.push(chunk)

    def judge_rest(self, rested: Rested) -> RestEstimate | None:
        """Take the electrodes' usual behaviour, and the participant's state, from a rest's end."""
        seconds = min(_JUDGED_S, rested.end_s - rested.start_s - 1.0)  # the response has faded
        if len(samples := self._latest(seconds)) < 2 * self._rate_hz:
            return None
        self._follow_spread(samples[:, self._eeg])
        return self._state.estimate(samples)

    def signal_fault(self) -> str | None:
        """Why the latest EEG is unusable, or None if it is usable."""
        return self._fault_of(self._latest(_SIGNAL_S)[:, self._eeg])

    def background_fault(self) -> str | None:
        """Why the background that has just been recorded is unusable: at its end, or for long."""
        eeg = self._latest(self._study.protocol.background_s)[:, self._eeg]
        pieces = np.array_split(eeg, max(1, len(eeg) // round(_SIGNAL_S * self._rate_hz)))
        faults = [fault for piece in pieces if (fault := self._fault_of(piece))]
        lasting = len(faults) > _FAULTY_SHARE * len(pieces)
        return self.signal_fault() or (faults[0] if lasting else None)

    def await_signal(self) -> str | None:
        """The same in a wait for the signal, whose EEG is kept out of the background model."""
        # With no unit only the past tells noise from EEG, so then the past is not revised.
        if self._unit or not np.isfinite(self._usual_spread[self.scored]).any():
            self._follow_spread(self._latest(_SIGNAL_S)[:, self._eeg])
        self.decoder.disregard(_SUSPECT_S)
        return self.signal_fault()

    def light_onset(self, marker_s: float) -> tuple[float, float | None] | None:
        """When the flicker really began and the display's delay, or None until that is known."""
        if self._photodiode is None:
            return marker_s, None
        if not light_is_in(self._ring, marker_s):
            return None
        delay_s = light_delay_s(self._ring, self._photodiode, marker_s)
        return marker_s + (delay_s or 0.0), delay_s

    def measure(
        self,
        shown: Shown,
        onset_s: float | None,
        flicker: Flicker,
        cue: int,
        interface: Point,
        study: Study,
    ) -> tuple[list[Flag], CuedTrial | None]:
        """What is wrong with a cued trial, and the trial unless its EEG is unusable.

        ``study`` is the arm's, in its search.
        """
        if shown.cut:
            return ["cut"], None
        protocol, rate_hz = study.protocol, self._rate_hz
        flags: list[Flag] = ["dropped frames"] * (
            shown.dropped_frames > protocol.max_dropped_frames
        )
        if onset_s is None or (onset := self._ring.index_at(onset_s)) is None:
            return [*flags, "gap"], None
        start = onset - round(protocol.baseline_s * rate_hz)
        stop = onset + round(protocol.flicker_s * rate_hz)
        if start < 0 or stop > self._ring.count or self._ring.has_gap(start, self._ring.count):
            return [*flags, "gap"], None
        eeg = missing.bridged(self._ring.read(start, stop)[:, self._eeg])
        if (spoilt := self._spoilt(eeg)) is None:
            return [*flags, "artefact"], None
        span_s = RESPONSE_FROM_S, protocol.flicker_s + RESPONSE_LAG_S
        if (responses := self.decoder.responses(onset_s, flicker, cue, *span_s)) is None:
            return [*flags, "artefact"], None
        accuracy, window_s = np.nan, study.search.score_window_s
        if study.objective.needs_decisions:
            windows_s = protocol.flicker_s, window_s
            accuracy = self.decoder.short_window_accuracy(onset_s, flicker, cue, *windows_s)
        baseline, during = np.split(np.nan_to_num(eeg).T * self.gain, [onset - start], axis=1)
        return flags, CuedTrial(
            *(during, rate_hz, flicker.frequencies_hz, cue, dict(interface), self.labels, baseline),
            spoilt=np.flatnonzero(spoilt).tolist(),
            scored=self.scored,
            mains_hz=self._mains_hz,
            responses=responses,
            settle_s=response.SETTLE_S,
            window_s=window_s,
            short_accuracy=accuracy,
        )

    def _latest(self, seconds: float) -> FloatArray:
        length = min(self._ring.count, max(0, round(seconds * self._rate_hz)))
        return self._ring.read(self._ring.count - length, self._ring.count)

    def _fault_of(self, eeg: FloatArray) -> str | None:
        if len(eeg) < self._rate_hz:
            return "no EEG has arrived"
        if self._spoilt(eeg) is not None:
            return None
        judged = self._judged(eeg)
        faults = Counter(judged[c].fault or "far from its usual amplitude" for c in self.scored)
        return f"the EEG is {faults.most_common(1)[0][0].replace('mains', 'swamped by hum')}"

    def _judged(self, eeg: FloatArray) -> list[quality.Electrode]:
        return quality.electrodes(eeg, self._rate_hz, self._mains_hz, self._unit)

    def _follow_spread(self, eeg: FloatArray) -> None:
        judged = self._judged(eeg)
        self.faults = {
            name: e.fault for name, e in zip(self.labels, judged, strict=True) if e.fault
        }
        spread = np.median(quality.spreads(eeg, self._rate_hz), axis=0)
        spread[[not electrode.works for electrode in judged]] = np.nan
        # People move in rests, so a larger spread is believed only a little at a time.
        most = np.fmin(2 * self._usual_spread, _MOST_GROWTH * self._least_spread)
        self._usual_spread = np.where(np.isnan(spread), self._usual_spread, np.fmin(spread, most))
        self._least_spread = np.fmin(self._least_spread, spread)

    def _spoilt(self, eeg: FloatArray) -> BoolArray | None:
        """The channels that are unusable in some EEG, or None if most of the scored ones are."""
        spoilt = quality.spoilt(eeg, self._rate_hz, self._usual_spread)
        spoilt |= [not electrode.works for electrode in self._judged(eeg)]
        working = [c for c in self.scored if np.isfinite(self._usual_spread[c])]
        return spoilt if working and spoilt[working].mean() <= 0.5 else None
