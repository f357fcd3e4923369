"""The values that every source of EEG gives, whether it is live, simulated or recorded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from bci_online.arrays import FloatArray
from bci_online.errors import UserError

Kind = Literal["eeg", "eog", "other"]

MAX_CHANNELS = 512
MAX_RATE_HZ = 32_000


@dataclass(frozen=True)
class SignalInfo:
    """What a source's columns are. ``microvolts_per_unit`` is None where no unit is stated."""

    name: str
    rate_hz: float
    labels: tuple[str, ...]
    kinds: tuple[Kind, ...]
    microvolts_per_unit: float | None

    def __post_init__(self) -> None:
        if len(self.labels) > MAX_CHANNELS or self.rate_hz > MAX_RATE_HZ:
            raise UserError(
                f'"{self.name}" has {len(self.labels)} channels at {self.rate_hz:g} Hz; the limits '
                f"are {MAX_CHANNELS} channels and {MAX_RATE_HZ} Hz. Reduce them at the source."
            )

    @property
    def eeg(self) -> list[int]:
        """The columns that hold EEG."""
        return [column for column, kind in enumerate(self.kinds) if kind == "eeg"]


@dataclass(frozen=True)
class Chunk:
    """``samples`` (n, channels) in the source's unit, and their ``times_s`` (n,) as stamped."""

    samples: FloatArray
    times_s: FloatArray


@dataclass(frozen=True)
class Marker:
    """An event on the same clock as the samples."""

    time_s: float
    text: str


class Source(Protocol):
    """A recording or a live stream."""

    @property
    def info(self) -> SignalInfo:
        """What the columns are."""

    def feed(self) -> Iterator[Chunk | Marker]:
        """Chunks of at most five seconds in order, with the markers among them, to the end.

        A marker may come a few seconds before or after the samples that it falls on.
        """
