"""The values that every source of EEG gives, whether it is live, simulated or recorded."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Protocol, Self

from bci_online.arrays import FloatArray
from bci_online.errors import UserError

Kind = Literal["eeg", "eog", "other"]

MAX_CHANNELS = 512
MAX_RATE_HZ = 32_000
MAX_VALUES_PER_S = 5_000_000


def check_size(name: str, channels: int, rate_hz: float) -> None:
    """Refuse EEG that is past the limits."""
    if channels > MAX_CHANNELS or rate_hz > MAX_RATE_HZ or channels * rate_hz > MAX_VALUES_PER_S:
        raise UserError(
            f'"{name}" has {channels} channels at {rate_hz:g} Hz; the limits are {MAX_CHANNELS} '
            f"channels and {MAX_RATE_HZ} Hz, and {MAX_VALUES_PER_S:,} values a second in all. "
            "Reduce them at the source."
        )


@dataclass(frozen=True)
class SignalInfo:
    """What a source's columns are. ``microvolts_per_unit`` is None where the unit is not known.

    A session also settles the ``reference`` columns, whose mean it subtracts from the EEG, and
    those that are ``scored`` unless its study names others. Early sessions did not store these.
    """

    name: str
    rate_hz: float
    labels: tuple[str, ...]
    kinds: tuple[Kind, ...]
    microvolts_per_unit: float | None
    reference: tuple[int, ...] = ()
    scored: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        check_size(self.name, len(self.labels), self.rate_hz)

    @property
    def eeg(self) -> list[int]:
        """The columns that hold EEG."""
        return [column for column, kind in enumerate(self.kinds) if kind == "eeg"]

    def with_eeg(self, eeg: Collection[int]) -> Self:
        """The same source with just these columns as its EEG."""
        kinds: list[Kind] = [
            "eeg" if column in eeg else "other" if kind == "eeg" else kind
            for column, kind in enumerate(self.kinds)
        ]
        return replace(self, kinds=tuple(kinds))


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
