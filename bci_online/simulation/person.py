"""A virtual participant who watches a presenter's markers and gives off EEG."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features.electrodes import occipital
from bci_online.features.response import harmonics_hz
from bci_online.simulation.background import Background, cap
from bci_online.simulation.surfaces import Participant, participant
from bci_online.streams.signal import Kind, SignalInfo
from stimuli.orders import Report

NAME = "Virtual participant"
PHOTODIODE = "Photodiode"
_RISE_S = 0.1
_NEIGHBOUR_GAIN = 0.12  # in amplitude, of a target that touches the attended one
_MOST_WAVERING = 0.9  # the standard deviation of attention from trial to trial, over its mean


@dataclass
class _Episode:
    """The response to one stretch of flicker: a sum of sinusoids."""

    start_s: float
    stop_s: float
    frequencies_hz: FloatArray
    amplitudes: FloatArray
    phases: FloatArray


def true_response(surface: Participant, interface: Mapping[str, Any]) -> float:
    """The rested person's ERSP for an interface, without noise."""
    factors = [interface[name] for name in ("frequency_hz", "colour", "size_deg", "spacing_deg")]
    response = surface.response([*factors, interface["shape"] == "circle"])
    return float(response) * float(interface.get("depth", 1.0))


class VirtualPerson:
    """Looks at the cued target and gives EEG whose ERSP is that of ``participant(seed)``.

    Without a cue the person spells ``intent`` on labelled targets, and after that looks away.
    ``display_delay_s`` is how long light lags its marker, as a photodiode channel would show.
    """

    def __init__(
        self,
        seed: int,
        *,
        channels: int = 8,
        rate_hz: float = 250.0,
        mains_hz: float = 50.0,
        name: str = NAME,
        intent: str = "",
        display_delay_s: float | None = None,
    ) -> None:
        self.surface = participant(seed)
        labels, extra = cap(channels), () if display_delay_s is None else (PHOTODIODE,)
        kinds: list[Kind] = ["other" if label in extra else "eeg" for label in labels + extra]
        self.info = SignalInfo(name, rate_hz, labels + extra, tuple(kinds), 1.0)
        self._background = Background(seed, labels, rate_hz, mains_hz)
        self._scored = occipital(labels)
        self._random = np.random.default_rng([seed, 8])
        self._display_delay_s = display_delay_s or 0.0
        self._delay_s = self._display_delay_s + self._random.uniform(0.11, 0.15)
        self._harmonic_gains = np.array([1, self._random.uniform(0.3, 0.6), 0.12])
        self._harmonic_phases = self._random.uniform(0, 2 * np.pi, 3)
        self._intent = list(intent)
        self._keys: list[str] = []
        self._episodes: list[_Episode] = []
        self._patch = [(-np.inf, 0.0)]

    def see(self, report: Report) -> None:
        """Take in a marker, before the EEG that it affects is drawn."""
        marker, event = report.marker, report.marker.get("event")
        lit = event == "flicker" or (event == "still" and marker["patch"])
        self._patch = [*self._patch[-15:], (report.time_s + self._display_delay_s, float(lit))]
        start_s = report.time_s + self._delay_s
        for episode in self._episodes:
            episode.stop_s = min(episode.stop_s, start_s)
        if event == "flicker":
            self._keys = [label.casefold() for label in marker["labels"]]
            if (target := self._gaze(marker)) is not None:
                self._episodes.append(self._respond(marker, target, start_s))
        elif event == "still" and marker["chosen"] is not None and self._keys:
            self._intent = self._intent[1:]

    def eeg(self, times_s: FloatArray) -> FloatArray:
        """The next samples in µV, which are taken at these times on the markers' clock."""
        eeg = self._background.draw(len(times_s))
        self._episodes = [e for e in self._episodes if e.stop_s + _RISE_S > times_s[0]]
        for episode in self._episodes:
            since_s = times_s - episode.start_s
            envelope = np.minimum(since_s, episode.stop_s + _RISE_S - times_s) / _RISE_S
            waves = np.sin(2 * np.pi * np.outer(since_s, episode.frequencies_hz) + episode.phases)
            response = np.clip(envelope, 0, 1) * (waves * episode.amplitudes).sum(axis=1)
            eeg += np.outer(response, self._background.pattern)
        if PHOTODIODE in self.info.labels:
            changes_s, levels = np.array(self._patch).T
            light = levels[np.maximum(np.searchsorted(changes_s, times_s, "right") - 1, 0)]
            eeg = np.column_stack([eeg, 1000 * light + 0.1 * eeg[:, -1]])
        return eeg.astype(np.float32).astype(np.float64)  # as amplifiers send it

    def _gaze(self, marker: Mapping[str, Any]) -> int | None:
        if marker["cue"] is not None or not self._intent:
            return None if marker["cue"] is None else int(marker["cue"])
        wanted = self._intent[0].casefold().replace(" ", "_")
        return self._keys.index(wanted) if wanted in self._keys else None

    def _respond(self, marker: Mapping[str, Any], target: int, start_s: float) -> _Episode:
        background, interface = self._background, marker["interface"]
        ersp = true_response(self.surface, interface)
        ersp *= (1 - self.surface.fatigue_per_block) ** marker["block"] * self._attention(ersp)
        frequencies_hz = np.array(marker["frequencies_hz"])
        scored_hz = harmonics_hz(frequencies_hz[target], background.rate_hz, background.mains_hz)
        gain = np.mean((background.pattern**2 / background.power(scored_hz))[self._scored])
        amplitude = np.sqrt(2 * ersp / gain / np.sum(self._harmonic_gains[: len(scored_hz)] ** 2))
        seen = [t for t in (target, target - 1, target + 1) if 0 <= t < len(frequencies_hz)]
        aside = _NEIGHBOUR_GAIN * np.exp(-interface["spacing_deg"] / 2)
        harmonics = np.arange(1, 4)
        each_hz = np.outer(frequencies_hz[seen], harmonics)
        amplitudes = np.outer(
            [amplitude] + [amplitude * aside] * (len(seen) - 1), self._harmonic_gains
        )
        phases = np.outer(np.radians(marker["phases_deg"])[seen], harmonics) + self._harmonic_phases
        phases += self._random.normal(0, 0.25) * harmonics
        below = each_hz < background.rate_hz / 2
        stop_s = start_s + marker["planned_s"]
        return _Episode(start_s, stop_s, each_hz[below], amplitudes[below], phases[below])

    def _attention(self, ersp: float) -> float:
        """A trial's gain, which wavers enough to give a block of eight this person's noise."""
        wanted = (self.surface.noise_fraction * self.surface.peak) ** 2
        from_eeg = 0.008 * (1 + ersp) ** 2 + 0.02 * ersp  # the variance that the background adds
        wavering = np.sqrt(8 * max(wanted - from_eeg, 1e-4)) / max(ersp, 1e-9)
        shape = min(wavering, _MOST_WAVERING) ** -2
        return float(self._random.gamma(shape, 1 / shape))
