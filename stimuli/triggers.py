"""TTL pulses on a serial or a parallel port."""

import contextlib
import threading
import time
from collections.abc import Callable

from stimuli.errors import StimulusError

# pySerial counts any wait for the processor against this, even when the byte has gone out.
_STUCK_S = 1.0


class TriggerPort:
    """Sets the lines to a code at once, and back to 0 after a pulse, without holding up a frame.

    Args:
        serial: A port such as "COM3" or "/dev/ttyUSB0", to which each code goes as one byte.
        parallel: In its place, an address such as "0x378", or a device such as "/dev/parport0".
        baud: The serial port's rate.
        pulse_s: How long a code lasts, unless the next one comes sooner.
    """

    def __init__(
        self, serial: str | None, parallel: str | None, baud: int = 115200, pulse_s: float = 0.01
    ) -> None:
        self._name, self._pulse_s = serial or parallel, pulse_s
        try:
            self._write = _serial(serial, baud) if serial else _parallel(parallel or "")
            self._write(0)
        except Exception as error:  # each platform's driver fails in its own way
            raise StimulusError(
                f"The trigger port {self._name} cannot be opened ({error}). Plug it in, or correct "
                "it under [triggers]."
            ) from error
        self._changed = threading.Condition()
        self._low_at_s: float | None = None
        threading.Thread(target=self._end_pulses, daemon=True).start()

    def send(self, code: int) -> None:
        """Begin a pulse."""
        with self._changed:
            try:
                self._write(code)
            except OSError as error:
                raise StimulusError(
                    f"The trigger port {self._name} has failed ({error}). Reconnect it."
                ) from error
            self._low_at_s = time.perf_counter() + self._pulse_s
            self._changed.notify()

    def _end_pulses(self) -> None:
        with self._changed, contextlib.suppress(OSError):  # the next pulse reports it
            while True:
                if self._low_at_s is None:
                    self._changed.wait()
                elif (left_s := self._low_at_s - time.perf_counter()) > 0:
                    self._changed.wait(left_s)
                else:
                    self._write(0)
                    self._low_at_s = None


def _serial(name: str, baud: int) -> Callable[[int], object]:
    from serial import Serial

    port = Serial(name, baud, write_timeout=_STUCK_S)
    return lambda code: port.write(bytes([code]))


def _parallel(address: str) -> Callable[[int], object]:
    from psychopy import parallel

    if parallel.ParallelPort is None:
        raise OSError("PsychoPy has no driver for one on this computer")
    port = parallel.ParallelPort(int(address, 16) if address.lower().startswith("0x") else address)
    return port.setData
