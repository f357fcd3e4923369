"""One connection to an LSL stream, with pylsl's errors turned into ours."""

import contextlib
from collections.abc import Iterator

import numpy as np

from bci_online.errors import UserError
from bci_online.streams.discovery import Found
from bci_online.streams.network import lsl
from bci_online.streams.signal import Chunk, Marker, check_size

_CONNECT_S = 5.0
_BUFFER_S = 360
_MOST_BUFFERED_VALUES = 60_000_000


class StreamLostError(UserError):
    """The stream's sender has gone, or does not answer."""


class Inlet:
    """Timestamps come as sent. Recovery and dejittering are off, because both hide gaps."""

    def __init__(self, stream: Found) -> None:
        check_size(stream.name, stream.channels, stream.rate_hz)
        self.stream = stream
        self._correction_s = 0.0
        values_per_s = max(stream.rate_hz, 100) * stream.channels
        buffer_s = max(10, min(_BUFFER_S, int(_MOST_BUFFERED_VALUES / values_per_s)))
        self._inlet = lsl().StreamInlet(stream.handle, max_buflen=buffer_s, recover=False)
        with self._reporting_loss():
            self.xml: str = self._inlet.info(_CONNECT_S).as_xml()
            self._correction_s = self._inlet.time_correction(_CONNECT_S)
        if not stream.is_markers:
            rows = max(256, round(stream.rate_hz))
            self._landing = np.empty((rows, stream.channels), self._inlet.np_dtype)

    def subscribe(self) -> None:
        """Have samples sent from now on."""
        with self._reporting_loss():
            self._inlet.open_stream(_CONNECT_S)

    def correction_s(self) -> float:
        """What LSL says to add to the sender's clock; the last figure while it cannot say."""
        with contextlib.suppress(StreamLostError), self._reporting_loss():
            self._correction_s = self._inlet.time_correction(0.0)
        return self._correction_s

    def pull(self, wait_s: float = 0.0) -> Chunk | None:
        """The samples that have arrived, waiting up to ``wait_s`` for the first."""
        with self._reporting_loss():
            samples, stamps_s = self._inlet.pull_chunk(
                wait_s, len(self._landing), self._landing, 1 if wait_s else None, as_numpy=True
            )
        return Chunk(samples.astype(np.float64), stamps_s.copy()) if len(stamps_s) else None

    def pull_markers(self, wait_s: float = 0.0) -> list[Marker]:
        """The markers that have arrived, likewise. Several channels are joined with commas."""
        with self._reporting_loss():
            rows, stamps_s = self._inlet.pull_chunk(wait_s, 256, min_samples=1, as_numpy=True)
        texts = (",".join(map(_text, row)) for row in rows)
        return [Marker(float(time_s), text) for time_s, text in zip(stamps_s, texts, strict=True)]

    def close(self) -> None:
        """Tell the sender that this reader has gone."""
        self._inlet.close_stream()

    @contextlib.contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            yield
        except (lsl().util.LostError, lsl().util.TimeoutError) as error:
            raise StreamLostError(
                f"{self.stream} does not answer. Check that its program is running and that no "
                "firewall blocks ports 16571 to 16604."
            ) from error


def _text(value: bytes | float) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else f"{value:.15g}"
