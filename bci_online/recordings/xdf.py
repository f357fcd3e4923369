"""The chunks of an XDF file, in file order and in bounded memory.

The format is at https://github.com/sccn/xdf/wiki/Specifications. A chunk is a length, a tag and
content; a sample is an optional timestamp and its values.
"""

import gzip
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np

from bci_online.arrays import FloatArray
from bci_online.errors import UserError
from bci_online.streams.channels import StreamHeader, parse_header

MAGIC = b"XDF:"
FILE_HEADER, STREAM_HEADER, SAMPLES, CLOCK_OFFSET, BOUNDARY, STREAM_FOOTER = range(1, 7)
BOUNDARY_BYTES = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
FORMATS = {"float32": "<f4", "double64": "<f8", "int8": "i1", "int16": "<i2", "int32": "<i4"}
FORMATS |= {"int64": "<i8"}
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Header:
    """A stream begins."""

    stream_id: int
    xml: str
    stream: StreamHeader


@dataclass(frozen=True, slots=True)
class Samples:
    """``values`` is a read-only (n, channels) array in the stream's format, or rows of text."""

    stream_id: int
    values: Any
    times_s: FloatArray


@dataclass(frozen=True, slots=True)
class ClockOffset:
    """At ``time_s`` on the stream's clock, adding ``offset_s`` gave the recorder's clock."""

    stream_id: int
    time_s: float
    offset_s: float


@dataclass(frozen=True)
class Damage:
    """Bytes that could not be read. At a cut, ``lost_bytes`` is what the last chunk lacks."""

    at_byte: int
    lost_bytes: int
    cut: bool
    stream_id: int | None = None
    lost_samples: int = 0


Record = Header | Samples | ClockOffset


@cache
def sample_layout(channel_format: str, channels: int) -> np.dtype[Any]:
    """One stamped numeric sample as it lies in the file."""
    values = ("values", FORMATS[channel_format], (channels,))
    return np.dtype([("stamp_bytes", "u1"), ("time_s", "<f8"), values])


def records(
    path: Path | str,
    *,
    on_damage: Callable[[Damage], None] = lambda damage: None,
    on_footer: Callable[[int], None] = lambda stream_id: None,
) -> Iterator[Record]:
    """Everything whole in the file. Past a broken chunk it resumes at the next boundary."""
    path = Path(path)
    with gzip.open(path) if path.suffix.lower() in (".gz", ".xdfz") else path.open("rb") as file:
        if _read(file, 4) != MAGIC:
            raise UserError(f"{path} does not begin as an XDF file does. Check that it is one.")
        parser = _Parser(on_footer)
        while True:
            start = file.tell()
            width = _read(file, 1)
            if not width:
                return
            length = int.from_bytes(_read(file, width[0]), "little") if width[0] in (1, 4, 8) else 0
            content = _read(file, length)
            whole = len(content) == length
            try:
                record = parser.parse(content, whole)
            except (ValueError, LookupError, struct.error):
                record, whole = None, False
            if not whole:
                at_end = len(content) < length or not _read(file, 1)
                if _seek_boundary(file, start + 1):
                    on_damage(Damage(start, file.tell() - start, cut=False))
                    continue
                missing = length - len(content) if at_end else file.tell() - start
                stream_id = record.stream_id if record else None
                on_damage(Damage(start, missing, at_end, stream_id, parser.lost_samples))
            if record:
                yield record
            if not whole:
                return


def _read(file: BufferedIOBase, size: int) -> bytes:
    """Up to ``size`` bytes, without setting aside memory for a length that is nonsense."""
    blocks = []
    try:
        while size > 0 and (block := file.read1(min(size, _BLOCK_BYTES))):
            blocks.append(block)
            size -= len(block)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        pass  # a compressed file that is cut short ends here
    return b"".join(blocks)


def _seek_boundary(file: BufferedIOBase, start: int) -> bool:
    file.seek(start)
    tail = b""
    while block := _read(file, _BLOCK_BYTES):
        block = tail + block
        if (at := block.find(BOUNDARY_BYTES)) >= 0:
            file.seek(file.tell() - len(block) + at + len(BOUNDARY_BYTES))
            return True
        tail = block[1 - len(BOUNDARY_BYTES) :]
    return False


class _Parser:
    """Remembers each stream's header and last stamp. A broken chunk raises."""

    def __init__(self, on_footer: Callable[[int], None]) -> None:
        self.lost_samples = 0
        self._on_footer = on_footer
        self._streams: dict[int, StreamHeader] = {}
        self._last_s: dict[int, float] = {}

    def parse(self, content: bytes, whole: bool) -> Record | None:
        self.lost_samples = 0
        tag, stream_id = struct.unpack_from("<HI", content)
        if tag == SAMPLES:
            return self._samples(stream_id, content, whole)
        if not whole:
            return None
        if tag == CLOCK_OFFSET:
            return ClockOffset(stream_id, *struct.unpack("<dd", content[6:]))
        if tag == STREAM_HEADER:
            xml = content[6:].decode("utf-8", errors="replace")
            self._streams[stream_id] = parse_header(xml)
            return Header(stream_id, xml, self._streams[stream_id])
        if tag == STREAM_FOOTER:
            self._on_footer(stream_id)
        return None

    def _samples(self, stream_id: int, content: bytes, whole: bool) -> Samples | None:
        stream = self._streams[stream_id]
        count, at = _integer(content, 6)
        channels = len(stream.labels)
        if stream.channel_format != "string":
            layout = sample_layout(stream.channel_format, channels)
            if count and len(content) - at == count * layout.itemsize:
                rows = np.frombuffer(content, layout, count, at)
                if content[at :: layout.itemsize].count(8) == count:
                    times_s = rows["time_s"].copy()
                    self._last_s[stream_id] = float(times_s[-1])
                    return Samples(stream_id, rows["values"], times_s)
        values, stamps, at = self._walk(stream_id, content, at, count)
        if whole and (len(stamps) < count or at < len(content)):
            raise ValueError("a chunk's length and its samples disagree")
        self.lost_samples = count - len(stamps)
        if not stamps:
            return None
        self._last_s[stream_id] = stamps[-1]
        if stream.channel_format != "string":
            flat = np.frombuffer(b"".join(values), FORMATS[stream.channel_format])
            values = flat.reshape(len(stamps), channels)
        return Samples(stream_id, values, np.array(stamps))

    def _walk(
        self, stream_id: int, content: bytes, at: int, count: int
    ) -> tuple[Any, list[float], int]:
        """Samples one by one, for text and for samples whose stamp follows from the rate."""
        stream = self._streams[stream_id]
        channels, text = len(stream.labels), stream.channel_format == "string"
        size = 0 if text else sample_layout(stream.channel_format, channels)["values"].itemsize
        step_s = 1 / stream.rate_hz if stream.rate_hz else 0.0
        time_s = self._last_s.get(stream_id, 0.0)
        values, stamps = [], []
        value: bytes | list[str]
        try:
            for _ in range(count):
                if content[at] == 0:
                    time_s, at = time_s + step_s, at + 1
                elif content[at] == 8:
                    time_s, at = struct.unpack_from("<d", content, at + 1)[0], at + 9
                else:
                    break
                if text:
                    value, at = _texts(content, at, channels)
                else:
                    value, at = content[at : at + size], at + size
                if at > len(content):
                    break
                values.append(value)
                stamps.append(time_s)
        except (ValueError, IndexError, struct.error):
            pass  # the samples before this one are whole
        return values, stamps, at


def _texts(content: bytes, at: int, channels: int) -> tuple[list[str], int]:
    texts = []
    for _ in range(channels):
        length, at = _integer(content, at)
        texts.append(content[at : at + length].decode("utf-8", errors="replace"))
        at += length
    return texts, at


def _integer(content: bytes, at: int) -> tuple[int, int]:
    """A variable-length integer, and where it ends."""
    end = at + 1 + content[at]
    if content[at] not in (1, 4, 8) or end > len(content):
        raise ValueError("not a length")
    return int.from_bytes(content[at + 1 : end], "little"), end
