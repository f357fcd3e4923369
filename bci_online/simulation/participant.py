"""What a rehearsal needs of a participant."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.streams.channels import describe
from bci_online.streams.signal import SignalInfo

NAME = "Virtual participant"


class AnyParticipant(Protocol):
    """Watches markers and gives EEG."""

    @property
    def labels(self) -> Sequence[str]:
        """The channels' names."""

    @property
    def rate_hz(self) -> float:
        """The sampling rate."""

    def see(self, time_s: float, marker: Mapping[str, Any]) -> None:
        """Take in a marker, before the EEG that it affects is asked for."""

    def eeg(self, times_s: FloatArray) -> FloatArray:
        """The next samples (samples, channels) in µV, taken at these times."""


def signal_of(participant: AnyParticipant, name: str = NAME) -> SignalInfo:
    """A participant's stream, with its channels told apart by their labels as an amplifier's
    are."""
    if missing := [m for m in ("labels", "rate_hz", "see", "eeg") if not hasattr(participant, m)]:
        raise UserError(
            "A participant needs labels, rate_hz, see(time_s, marker) and eeg(times_s). "
            f"This one has no {', '.join(missing)}."
        )
    labels = tuple(map(str, participant.labels))
    if not labels or not participant.rate_hz > 0:
        raise UserError("A participant needs at least one label, and a rate_hz above 0.")
    count = len(labels)
    return describe(name, float(participant.rate_hz), labels, ("",) * count, ("uV",) * count)
