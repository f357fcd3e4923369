"""Writes XDF as the data arrive, so that the file is whole whenever the program stops."""

import os
import struct
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import NDArray

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.recordings import xdf
from bci_online.streams.channels import StreamHeader, parse_header, unit_text
from bci_online.streams.signal import SignalInfo

_BOUNDARY_EVERY_BYTES = 1 << 18
_TYPES = {"eeg": "EEG", "eog": "EOG", "other": "Misc"}


def signal_header(info: SignalInfo, channel_format: str = "double64") -> str:
    """A header that ``describe_xml`` reads back as ``info``.

    Args:
        info: The stream's name, rate and channels.
        channel_format: An LSL number format. ``double64`` loses no precision.
    """
    root = _header(info.name, "EEG", len(info.labels), info.rate_hz, channel_format)
    channels = SubElement(SubElement(root, "desc"), "channels")
    for label, kind in zip(info.labels, info.kinds, strict=True):
        unit = unit_text(info.microvolts_per_unit) if kind != "other" else ""
        _fill(SubElement(channels, "channel"), label=label, type=_TYPES[kind], unit=unit)
    return tostring(root, encoding="unicode")


def marker_header(name: str, stream_type: str = "Markers") -> str:
    """A header for a stream of text events.

    Args:
        name: The stream's name.
        stream_type: Its LSL type.
    """
    return tostring(_header(name, stream_type, 1, 0.0, "string"), encoding="unicode")


@dataclass
class _Stream:
    header: StreamHeader
    count: int = 0
    first_s: float = 0.0
    last_s: float = 0.0


class XdfWriter:
    """A new XDF file that any thread may append to.

    Each chunk goes to the operating system in one write. One that fails, as on a full disk, is
    taken back before its ``OSError`` is raised.

    Args:
        path: The file, which must not exist yet.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        try:
            self._file = self.path.open("xb", buffering=0)
        except FileExistsError:
            raise UserError(f"{path} exists and is never overwritten. Give a new name.") from None
        self._lock = threading.RLock()
        self._streams: dict[int, _Stream] = {}
        self._size = self._boundary_at = 0
        version = b'<?xml version="1.0"?><info><version>1.0</version></info>'
        try:
            self._append(xdf.MAGIC + _chunk(xdf.FILE_HEADER, version))
        except OSError:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def add_stream(self, header_xml: str) -> int:
        """Begin a stream, and give its id.

        Args:
            header_xml: From ``signal_header``, ``marker_header`` or LSL.
        """
        header = parse_header(header_xml)
        if header.channel_format not in (*xdf.FORMATS, "string"):
            raise UserError(f'XDF cannot hold the "{header.channel_format}" of "{header.name}".')
        with self._lock:
            stream_id = len(self._streams) + 1
            self._write(xdf.STREAM_HEADER, stream_id, header_xml.encode("utf-8"))
            self._streams[stream_id] = _Stream(header)
        return stream_id

    def write_samples(self, stream_id: int, samples: NDArray[Any], times_s: FloatArray) -> None:
        """Append samples to a stream of numbers.

        Args:
            stream_id: From ``add_stream``.
            samples: (n, channels), stored in the header's format.
            times_s: (n,), each sample's stamp.
        """
        if len(times_s) == 0:
            return
        header = self._streams[stream_id].header
        if np.shape(samples) != (len(times_s), len(header.labels)):
            raise ValueError(f'samples of shape {np.shape(samples)} do not fit "{header.name}"')
        rows = np.empty(len(times_s), xdf.sample_layout(header.channel_format, len(header.labels)))
        rows["stamp_bytes"], rows["time_s"], rows["values"] = 8, times_s, samples
        self._write_rows(stream_id, rows.tobytes(), len(rows), times_s[0], times_s[-1])

    def write_marker(self, stream_id: int, text: str, time_s: float) -> None:
        """Append one event to a text stream. Channels after the first are left empty.

        Args:
            stream_id: From ``add_stream``.
            text: The marker.
            time_s: Its stamp.
        """
        header = self._streams[stream_id].header
        if header.channel_format != "string":
            raise ValueError(f'"{header.name}" is not a text stream')
        encoded = text.encode("utf-8", errors="replace")
        row = struct.pack("<Bd", 8, time_s) + _integer(len(encoded)) + encoded
        self._write_rows(stream_id, row + _integer(0) * (len(header.labels) - 1), 1, time_s, time_s)

    def write_clock_offset(self, stream_id: int, time_s: float, offset_s: float) -> None:
        """Note that at ``time_s`` *on the stream's clock*, adding ``offset_s`` gave ours."""
        self._write(xdf.CLOCK_OFFSET, stream_id, struct.pack("<dd", time_s, offset_s))

    def sync(self) -> None:
        """Wait until all that was written is on the disk. Other threads may write meanwhile."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        """Write the footers and close the file. A second call does nothing."""
        with self._lock:
            if self._file.closed:
                return
            with self._file:
                for stream_id, stream in self._streams.items():
                    footer = _fill(
                        Element("info"),
                        first_timestamp=stream.first_s,
                        last_timestamp=stream.last_s,
                        sample_count=stream.count,
                    )
                    self._write(xdf.STREAM_FOOTER, stream_id, tostring(footer))
                self.sync()

    def _write_rows(
        self, stream_id: int, rows: bytes, count: int, first_s: float, last_s: float
    ) -> None:
        with self._lock:
            self._write(xdf.SAMPLES, stream_id, _integer(count) + rows)
            stream = self._streams[stream_id]
            if not stream.count:
                stream.first_s = float(first_s)
            stream.count += count
            stream.last_s = float(last_s)

    def _write(self, tag: int, stream_id: int, content: bytes) -> None:
        with self._lock:
            if self._size - self._boundary_at > _BOUNDARY_EVERY_BYTES:
                self._append(_chunk(xdf.BOUNDARY, xdf.BOUNDARY_BYTES))
                self._boundary_at = self._size
            self._append(_chunk(tag, struct.pack("<I", stream_id) + content))

    def _append(self, data: bytes) -> None:
        try:
            done = 0
            while done < len(data):  # a short write is followed by the error that explains it
                done += self._file.write(data[done:])
            self._size += done
        except BaseException:
            if not self._file.closed:
                self._file.truncate(self._size)
                self._file.seek(self._size)
            raise


def _header(name: str, kind: str, channels: int, rate_hz: float, channel_format: str) -> Element:
    return _fill(
        Element("info"),
        name=name,
        type=kind,
        channel_count=channels,
        nominal_srate=float(rate_hz),
        channel_format=channel_format,
    )


def _fill(parent: Element, **children: object) -> Element:
    for tag, value in children.items():
        SubElement(parent, tag).text = "".join(c for c in str(value) if c >= " ")
    return parent


def _chunk(tag: int, content: bytes) -> bytes:
    return _integer(len(content) + 2) + struct.pack("<H", tag) + content


def _integer(value: int) -> bytes:
    return struct.pack("<BB", 1, value) if value < 256 else struct.pack("<BI", 4, value)
