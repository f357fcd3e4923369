"""What a decoder is told and what it answers."""

from dataclasses import dataclass
from typing import Literal

DECODERS = {  # by reference, as a lab's own are, so that naming one imports nothing
    "dbn": "bci_online.decoding.entropy_drop.decoder:EntropyDrop",
    "cca": "bci_online.decoding.classical.decoders:CCA",
    "fbcca": "bci_online.decoding.classical.decoders:FBCCA",
    "etrca": "bci_online.decoding.classical.decoders:EnsembleTRCA",
    "tdca": "bci_online.decoding.classical.decoders:TDCA",
}
DEFAULT_DECODER = "dbn"
UNCALIBRATED = "dbn-uncalibrated"  # in comparisons, the default decoder with no training


@dataclass(frozen=True)
class Flicker:
    """How each target flickers.

    Frame i has luminance ½ + ½ sin(2π f i / refresh + phase); a square wave is on in the first half
    of each such cycle, and a band-limited one, as ``stimuli`` shows it, lacks the harmonics above
    half the refresh rate. ``phase_locked`` says that frame 0 is shown at the trial's onset.
    ``grid`` gives each target's (column, row), so that its neighbours are known.
    """

    frequencies_hz: tuple[float, ...]
    phases_deg: tuple[float, ...]
    waveform: Literal["sine", "square", "band-limited square"] = "sine"
    refresh_hz: float | None = None
    phase_locked: bool = True
    grid: tuple[tuple[int, int], ...] | None = None

    def __post_init__(self) -> None:
        """Lists and arrays become tuples, so that a flicker can be a key."""
        for name in ("frequencies_hz", "phases_deg"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        if self.grid is not None:
            object.__setattr__(self, "grid", tuple((int(x), int(y)) for x, y in self.grid))
        if not self.frequencies_hz or len(self.phases_deg) != len(self.frequencies_hz):
            raise ValueError("a flicker needs a frequency and a phase for each target")

    def __len__(self) -> int:
        return len(self.frequencies_hz)


@dataclass(frozen=True)
class Decision:
    """The chosen target, or None for no target.

    ``probabilities`` are per target given that one is attended, and sum to 1.
    ``rest_probability`` is the probability that none is. ``window_s`` is the time taken.
    ``blind`` says that no channel worked, and then there is no target. ``decoder`` names the
    one that decided.
    """

    target: int | None
    probabilities: tuple[float, ...]
    rest_probability: float
    window_s: float
    blind: bool = False
    decoder: str = DEFAULT_DECODER

    def with_rest(self, rest_share: float) -> tuple[float, ...]:
        """Each target's probability and then rest's, where that share of all trials is rest."""
        resting = self.rest_probability * rest_share
        if resting:
            resting /= resting + (1 - self.rest_probability) * (1 - rest_share)
        return (*(p * (1 - resting) for p in self.probabilities), resting)


@dataclass(frozen=True)
class Verdict:
    """Cross-validated accuracy (0-1), its 95% interval, and whether free use is worth starting."""

    accuracy: float
    low: float
    high: float
    trials: int
    go: bool
