"""Running the FFmpeg that comes with imageio-ffmpeg on one local file."""

import contextlib
import subprocess
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path

from stimuli.errors import StimulusError

_DESCRIBE_S = 60.0


def description(path: Path) -> str:
    """What FFmpeg prints about a file's streams, or about why it has none."""
    try:
        done = subprocess.run(_command(path, ()), capture_output=True, timeout=_DESCRIBE_S)
    except subprocess.TimeoutExpired:
        raise StimulusError(f"{path} took too long to open. Copy it to a local disk.") from None
    return done.stderr.decode(errors="replace")


def decoded(
    path: Path, start_s: float, seconds: float, output: Sequence[str], piece_bytes: int
) -> Generator[bytes, None, None]:
    """A stretch of a file as the ``output`` options say, in pieces of which the last may be short.

    Closing the generator ends the process.
    """
    seek = ("-v", "error", *(("-ss", f"{start_s:.6f}") if start_s else ()))
    command = [*_command(path, seek), "-t", f"{seconds:.6f}", *output, "-"]
    with (
        tempfile.TemporaryFile() as said,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=said
        ) as process,
    ):
        assert process.stdout
        try:
            while piece := process.stdout.read(piece_bytes):
                yield piece
            failed = process.wait()
        finally:
            with contextlib.suppress(OSError):
                process.kill()
        if failed:
            said.seek(0)
            reason = said.readline().decode(errors="replace").strip()
            raise StimulusError(f"{path} cannot be decoded ({reason}). Use another copy of it.")


def _command(path: Path, options: Sequence[str]) -> list[str]:
    from imageio_ffmpeg import get_ffmpeg_exe

    # A playlist under a clip's name must not make FFmpeg reach for the network.
    source = ("-protocol_whitelist", "file", "-i", f"file:{path.absolute()}")
    return [get_ffmpeg_exe(), "-hide_banner", "-nostdin", *options, *source]
