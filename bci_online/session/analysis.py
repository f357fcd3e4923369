"""From a session's EEG to measurements. Nothing here knows whether the EEG is live."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.decoding.flicker import Flicker
from bci_online.decoding.online import OnlineDecoder
from bci_online.decoding.states.rest import RestEstimate, RestState
from bci_online.features import missing, response
from bci_online.session.amplifier import column_of, scored_columns
from bci_online.session.events import Flag, Rested, Shown
from bci_online.session.light import light_delay_s, light_is_in
from bci_online.session.study import Study
from bci_online.streams import quality
from bci_online.streams.ring import RingBuffer
from bci_online.streams.signal import Chunk, SignalInfo

SPECTRUM_HZ = np.arange(2, 60.1, 0.5)
_JUDGED_S = 8.0  # of a rest, from its end
_SLACK_S = 7.0  # of EEG that may come in after a trial and before it is measured


@dataclass(frozen=True)
class Powers:
    """One trial's powers on every EEG channel, NaN where a channel was spoilt."""

    flicker: FloatArray  # (channels,) at the cued target
    baseline: FloatArray  # (targets, channels)
    signal_and_noise: FloatArray  # (2, channels)
    spectra: FloatArray  # (2, SPECTRUM_HZ): baseline and flicker, over the scored channels


class Analysis:
    """Holds the latest EEG and the decoder. ``scored`` indexes the EEG channels."""

    def __init__(self, study: Study, info: SignalInfo, state_model: Path | None) -> None:
        self._study, self._rate_hz, self._mains_hz = study, info.rate_hz, study.amplifier.mains_hz
        self._eeg = info.eeg
        self.labels = [info.labels[column] for column in self._eeg]
        self.scored = [self._eeg.index(column) for column in scored_columns(info, study.amplifier)]
        self.decoder = OnlineDecoder(
            info,
            name=study.decoder.name,
            mains_hz=self._mains_hz,
            start_s=study.decoder.start_s,
            window_s=study.decoder.window_s,
        )
        self.faults: dict[str, str] = {}
        protocol = study.protocol
        trial_s = protocol.baseline_s + protocol.flicker_s + protocol.feedback_s
        self._ring = RingBuffer(len(info.labels), info.rate_hz, max(trial_s, _JUDGED_S) + _SLACK_S)
        self._state = RestState(info, model=state_model, mains_hz=self._mains_hz)
        self._usual_spread = np.full(len(self._eeg), np.nan)
        name = study.amplifier.photodiode
        self._photodiode = None if name is None else column_of(info, name)

    def push(self, chunk: Chunk) -> None:
        """Take in the next samples."""
        self._ring.append(chunk.samples, chunk.times_s)
        self.decoder.push(chunk)

    def learn_background(self, rested: Rested) -> None:
        """Fit the decoder's model of resting EEG."""
        self.decoder.learn_background(rested.start_s, rested.end_s)

    def judge_rest(self, rested: Rested) -> RestEstimate | None:
        """Take the electrodes' usual behaviour, and the participant's state, from a rest's end."""
        seconds = min(_JUDGED_S, rested.end_s - rested.start_s - 1.0)  # the response has faded
        length = min(self._ring.count, round(seconds * self._rate_hz))
        if length < 2 * self._rate_hz:
            return None
        samples = self._ring.read(self._ring.count - length, self._ring.count)
        eeg = samples[:, self._eeg]
        judged = quality.electrodes(eeg, self._rate_hz, self._mains_hz)
        self.faults = {
            name: e.fault for name, e in zip(self.labels, judged, strict=True) if e.fault
        }
        spread = np.median(quality.spreads(eeg, self._rate_hz), axis=0)
        # People move in rests, so a larger spread is believed only a little at a time.
        spread[[e.fault in ("flat", "saturated") for e in judged]] = np.nan
        self._usual_spread = np.where(
            np.isnan(spread), self._usual_spread, np.fmin(spread, 2 * self._usual_spread)
        )
        return self._state.estimate(samples)

    def light_onset(self, marker_s: float) -> tuple[float, float | None] | None:
        """When the flicker really began and the display's delay, or None until that is known."""
        if self._photodiode is None:
            return marker_s, None
        if not light_is_in(self._ring, marker_s):
            return None
        delay_s = light_delay_s(self._ring, self._photodiode, marker_s)
        return marker_s + (delay_s or 0.0), delay_s

    def measure(
        self, shown: Shown, onset_s: float | None, flicker: Flicker, cue: int
    ) -> tuple[list[Flag], Powers | None]:
        """What is wrong with a cued trial, and its powers unless its EEG is unusable."""
        if shown.cut:
            return ["cut"], None
        protocol, rate_hz = self._study.protocol, self._rate_hz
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
        spoilt = quality.spoilt(eeg, rate_hz, self._usual_spread)
        working = [c for c in self.scored if np.isfinite(self._usual_spread[c])]
        if not working or spoilt[working].mean() > 0.5:
            return [*flags, "artefact"], None
        eeg[:, spoilt] = np.nan
        baseline = eeg[: onset - start]
        driven = eeg[onset - start + round(response.SETTLE_S * rate_hz) :]
        cue_hz, mains_hz = flicker.frequencies_hz[cue], self._mains_hz
        spectra = [
            response.power_at(part[:, self.scored], rate_hz, SPECTRUM_HZ.tolist(), None)
            for part in (baseline, driven)
        ]
        return flags, Powers(
            flicker=response.harmonic_power(driven, rate_hz, [cue_hz], mains_hz)[0],
            baseline=response.harmonic_power(baseline, rate_hz, flicker.frequencies_hz, mains_hz),
            signal_and_noise=response.signal_and_noise(driven, rate_hz, cue_hz, mains_hz),
            spectra=response.finite_mean(np.array(spectra), axis=2),
        )

    def short_window_accuracy(self, onset_s: float, flicker: Flicker, cue: int) -> float:
        """The share of a trial's short windows that point to its cue, without calibration."""
        window_s = self._study.search.score_window_s
        count = int(self._study.protocol.flicker_s / window_s + 1e-9)
        decisions = [
            self.decoder.decide(
                onset_s, flicker, window_s=window_s, offset_s=k * window_s, calibrated=False
            )
            for k in range(count)
        ]
        hits = [decision.target == cue for decision in decisions if decision is not None]
        return float(np.mean(hits)) if hits else np.nan
