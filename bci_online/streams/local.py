"""Events for this machine alone.

liblsl's outlets listen on every interface, whatever its settings. So these events go as lines of
JSON over a socket on 127.0.0.1. An LSL stream without samples says which port, so that they are
found, and come and go, like any other stream.
"""

import contextlib
import json
import socket

from bci_online.streams.discovery import Found
from bci_online.streams.inlet import Inlet, StreamLostError
from bci_online.streams.network import local_clock, lsl
from bci_online.streams.outlets import Outlet
from bci_online.streams.signal import Marker

_TYPE = "LocalPort"
_LOOPBACK = "127.0.0.1"
_CONNECT_S = 5.0


def carries(stream: Found, name: str) -> bool:
    """Whether a stream has the events of this name, on LSL or from a ``LocalOutlet``."""
    return stream.name == (_local_name(name) if stream.type == _TYPE else name)


def open_events(stream: Found) -> "Inlet | LocalInlet":
    """A subscribed inlet for such a stream."""
    if stream.type == _TYPE:
        return LocalInlet(stream)
    inlet = Inlet(stream)
    inlet.subscribe()
    return inlet


class LocalOutlet(Outlet):
    """Like a ``MarkerOutlet``. Sending never waits: a reader that stops reading is dropped."""

    def __init__(self, name: str) -> None:
        self._server = socket.create_server((_LOOPBACK, 0))
        self._server.setblocking(False)
        self._readers: list[socket.socket] = []
        port = str(self._server.getsockname()[1])
        super().__init__(lsl().StreamInfo(_local_name(name), _TYPE, 1, 0.0, "int32", port))

    @property
    def has_reader(self) -> bool:
        """Whether any program has connected."""
        self._admit()
        return bool(self._readers)

    def __call__(self, text: str, time_s: float = 0.0) -> None:
        """Send one event, stamped now unless a time is given."""
        line = json.dumps([time_s or local_clock(), text]).encode() + b"\n"
        self._admit()
        for reader in list(self._readers):
            try:
                reader.sendall(line)
            except OSError:
                self._readers.remove(reader)
                reader.close()

    def close(self, linger_s: float = 0.0) -> None:
        """End the stream. Readers still get all that was sent."""
        super().close(linger_s)
        for connection in (*self._readers, self._server):
            connection.close()

    def _admit(self) -> None:
        with contextlib.suppress(OSError):  # once nobody is waiting
            while True:
                reader, _ = self._server.accept()
                reader.setblocking(False)
                reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._readers.append(reader)


class LocalInlet:
    """Reads a ``LocalOutlet`` the way an ``Inlet`` reads markers."""

    def __init__(self, stream: Found) -> None:
        self._name, self._unread = stream.name, b""
        refusal = StreamLostError(
            f'"{stream.name}" has ended, or is on another machine. To read a speller from there, '
            "set speller_on_lsl = true under [use] in its study file."
        )
        if stream.host.casefold() != socket.gethostname().casefold():
            raise refusal
        try:
            self._socket = socket.create_connection((_LOOPBACK, int(stream.source_id)), _CONNECT_S)
        except (OSError, ValueError) as error:
            raise refusal from error

    def correction_s(self) -> float:
        """Nothing, since the sender shares this machine's clock."""
        return 0.0

    def pull_markers(self, wait_s: float = 0.0) -> list[Marker]:
        """The events that have arrived, waiting up to ``wait_s`` for the first."""
        self._socket.settimeout(wait_s)
        try:
            arrived = self._socket.recv(65536)
        except (TimeoutError, BlockingIOError):
            return []
        except OSError:
            arrived = b""
        if not arrived:
            raise StreamLostError(f'"{self._name}" has ended.')
        *lines, self._unread = (self._unread + arrived).split(b"\n")
        return [Marker(*json.loads(line)) for line in lines]

    def close(self) -> None:
        """Tell the sender that this reader has gone."""
        self._socket.close()


def _local_name(name: str) -> str:
    return f"{name}-local"
