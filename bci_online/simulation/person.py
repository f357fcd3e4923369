"""A virtual participant who watches a presenter's markers and gives off EEG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.features.whitening import ComplexArray
from bci_online.recordings.targets import TargetsFile
from bci_online.simulation.head import HARMONICS, Head, SimulatedHead, cap
from bci_online.simulation.intent import Intent
from bci_online.simulation.participant import NAME, signal_of
from bci_online.simulation.surfaces import Participant, Population, participant

PHOTODIODE = "Photodiode"
_RISE_S = 0.1
_NEIGHBOUR_GAIN = 0.2  # in amplitude, of a target that touches the attended one; assumed
_PHASE_SD = 0.25  # radians of the fundamental, from trial to trial; assumed
_ADAPTING_S = 3.0
_FLICKER_PER_BLOCK_S = 32.0  # a surface's fatigue is per block of this much flicker


@dataclass(frozen=True)
class Traits:
    """How a person's response departs from their surface. Shares are of its power."""

    strength: float = 1.0  # times the head's own; 0 is no response
    spread: float = 0.3  # the standard deviation from trial to trial; fitted to the Kalunga set
    lapse_share: float = 0.04  # of cued trials, in which the person does not look; assumed
    adaptation: float = 0.2  # lost within a long trial; assumed
    after_effect: float = 0.1  # lost just after a trial at full strength; assumed
    carry_over_s: float = 0.4  # the time constant with which a response outlasts it; assumed
    leak: float = 0.0  # light in the electrodes: its whitened response for white 5.5° targets


@dataclass
class _Episode:
    """The response to one stretch of flicker: ``amplitudes`` (sinusoids, channels) in µV."""

    start_s: float
    stop_s: float
    frequencies_hz: FloatArray
    amplitudes: ComplexArray
    adaptation: float
    decay_s: float

    def eeg(self, times_s: FloatArray) -> FloatArray:
        since_s = np.maximum(times_s - self.start_s, 0)
        envelope = np.minimum(since_s / _RISE_S, 1) * np.sqrt(
            1 + self.adaptation * np.expm1(-since_s / _ADAPTING_S)
        )
        envelope *= np.exp(-np.maximum(times_s - self.stop_s, 0) / self.decay_s)
        waves = np.exp(2j * np.pi * np.outer(since_s, self.frequencies_hz))
        return np.asarray((envelope[:, None] * waves @ self.amplitudes).imag)


def true_response(
    surface: Participant, interface: Mapping[str, Any], frequencies_hz: Sequence[float]
) -> float:
    """The rested person's mean response to targets at these frequencies, as a share of the peak."""
    others = [interface[name] for name in ("colour", "size_deg", "spacing_deg")]
    rows = [[hz, *others, interface["shape"] == "circle"] for hz in frequencies_hz]
    return float(surface.response(rows).mean()) / surface.peak * float(interface.get("depth", 1))


class VirtualPerson:
    """Looks at the cued target, and responds as a seeded response surface says.

    The surface sets the response's power over the background at the cued target's own frequency.

    Args:
        seed: Picks the person.
        channels: How many electrodes they wear.
        rate_hz: The sampling rate.
        mains_hz: The frequency of their hum.
        name: Their stream's name.
        intent: What they spell on labelled targets without a cue, before they look away.
        display_delay_s: Adds a photodiode channel, whose light lags each marker by this much.
        traits: How strong, steady and attentive they are.
        population: "typical", or "atypical" for someone far from the priors.
        head: Their EEG, in place of a simulated one.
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
        traits: Traits = Traits(),
        population: Population = "typical",
        head: Head | None = None,
    ) -> None:
        self.surface, self.traits = participant(seed, population), traits
        self.head = head or SimulatedHead(seed, cap(channels), rate_hz, mains_hz)
        self.labels = self.head.labels + (() if display_delay_s is None else (PHOTODIODE,))
        self.rate_hz = self.head.rate_hz
        self.info = signal_of(self, name)
        self._random = np.random.default_rng([seed, 8])
        self._display_delay_s = display_delay_s or 0.0
        self._delay_s = self._display_delay_s + self._random.uniform(0.11, 0.15)
        self._leak_pattern = self._random.normal(1, 1, len(self.head.labels))
        self._intent = Intent(intent)
        self._keys: list[str] = []
        self._episodes: list[_Episode] = []
        self._patch = [(-np.inf, 0.0)]
        self._flicker_s, self._last = 0.0, (-np.inf, 0.0)
        self._flickered = False

    @classmethod
    def borrowing(
        cls, recording: Path | str, targets: TargetsFile | Path | str, seed: int = 0, **options: Any
    ) -> Self:
        """Someone with a recording's resting EEG, scalp patterns and strength of response.

        ``targets`` is the recording's targets file. ``seed`` picks the response surface, which no
        recording has, and ``options`` are the constructor's.
        """
        from bci_online.simulation.borrowed import BorrowedHead, Donor

        return cls(seed, head=BorrowedHead(Donor.of(recording, targets), seed), **options)

    def see(self, time_s: float, marker: Mapping[str, Any]) -> None:
        """Take in a marker, before the EEG that it affects is drawn."""
        event = marker.get("event")
        lit = event == "flicker" or (event == "still" and marker["patch"])
        self._patch = [*self._patch[-15:], (time_s + self._display_delay_s, float(lit))]
        for episode in self._episodes:
            episode.stop_s = min(episode.stop_s, time_s + self._delay_s)
        if event == "flicker":
            self._keys, self._flickered = marker["labels"], True
            if self.traits.leak:
                self._episodes.append(self._leak(marker, time_s + self._display_delay_s))
            if (target := self._gaze(marker)) is not None:
                self._episodes.append(self._respond(marker, target, time_s + self._delay_s))
        elif event == "end":
            self._flicker_s += marker.get("flicker_s", 0.0)
            self._last = time_s, self._last[1]
        elif event == "still" and marker["chosen"] is not None and self._keys:
            self._intent.advance(self._keys)

    def eeg(self, times_s: FloatArray) -> FloatArray:
        """The next samples in µV, which are taken at these times on the markers' clock."""
        eeg = self.head.draw(len(times_s), flickered=self._flickered)
        self._episodes = [e for e in self._episodes if e.stop_s + 20 * e.decay_s > times_s[0]]
        for episode in self._episodes:
            eeg += episode.eeg(times_s)
        if PHOTODIODE in self.labels:
            changes_s, levels = np.array(self._patch).T
            light = levels[np.maximum(np.searchsorted(changes_s, times_s, "right") - 1, 0)]
            eeg = np.column_stack([eeg, 1000 * light + 0.1 * eeg[:, -1]])
        return eeg.astype(np.float32).astype(np.float64)  # as amplifiers send it

    def _gaze(self, marker: Mapping[str, Any]) -> int | None:
        return self._intent.target(self._keys) if marker["cue"] is None else int(marker["cue"])

    def _respond(self, marker: Mapping[str, Any], target: int, start_s: float) -> _Episode:
        traits, head, interface = self.traits, self.head, marker["interface"]
        all_hz = np.array(marker["frequencies_hz"])
        share = true_response(self.surface, interface, all_hz[[target]].tolist())
        ended_s, before = self._last
        self._last = ended_s, share
        share *= 1 - traits.after_effect * before * np.exp((ended_s - start_s) / _ADAPTING_S)
        share *= (1 - self.surface.fatigue_per_block) ** (self._flicker_s / _FLICKER_PER_BLOCK_S)
        shape = max(traits.spread, 1e-3) ** -2
        share *= self._random.gamma(shape, 1 / shape) * traits.strength
        share *= self._random.random() >= traits.lapse_share or marker["free"]
        per_uv2 = [*map(self._whitened, all_hz[target] * HARMONICS, head.patterns)]
        gains = np.sqrt(share * head.strengths / per_uv2)
        seen = [t for t in (target, target - 1, target + 1) if 0 <= t < len(all_hz)]
        aside = _NEIGHBOUR_GAIN * np.exp(-interface["spacing_deg"] / 2)
        phases = np.radians(marker["phases_deg"])[seen] + self._random.normal(0, _PHASE_SD)
        each = np.outer([1] + [aside] * (len(seen) - 1), gains)
        amplitudes = (each * np.exp(1j * np.outer(phases, HARMONICS)))[..., None] * head.patterns
        each_hz = np.outer(all_hz[seen], HARMONICS)
        below, stop_s = each_hz < self.rate_hz / 2, start_s + marker["planned_s"]
        decay_s = max(traits.carry_over_s, 0.01)
        return _Episode(
            start_s, stop_s, each_hz[below], amplitudes[below], traits.adaptation, decay_s
        )

    def _leak(self, marker: Mapping[str, Any], start_s: float) -> _Episode:
        """Every target's light at once, in proportion to its luminance and area."""
        interface, pattern = marker["interface"], self._leak_pattern.astype(complex)
        light = (interface["colour"] / 255) ** 2.2 * (interface["size_deg"] / 5.5) ** 2
        gain = light * interface["depth"] * np.sqrt(self.traits.leak / self._whitened(15, pattern))
        amplitudes = gain * np.outer(np.exp(1j * np.radians(marker["phases_deg"])), pattern)
        hz = np.array(marker["frequencies_hz"])
        return _Episode(start_s, start_s + marker["planned_s"], hz, amplitudes, 0.0, 0.01)

    def _whitened(self, frequency_hz: float, pattern: ComplexArray) -> float:
        """The whitened response per second of a sinusoid of amplitude 1 in this pattern."""
        found = pattern.conj() @ np.linalg.solve(self.head.density(frequency_hz), pattern)
        return float(found.real) * self.rate_hz / 4
