"""A stretch of a media file, and its frames and samples."""

import contextlib
import re
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from stimuli.errors import StimulusError
from stimuli.images import open_image
from stimuli.media import ffmpeg

Kind = Literal["clip", "sound", "picture"]
Frame = NDArray[np.uint8]
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
MIN_S = 1.0  # so that one stimulus after another cannot flash
MAX_S = 1800.0  # of one stimulus, whose sound is held in memory
MAX_FPS = 60.0
_USUAL_FPS = 30.0
_SLACK_S = 0.1  # FFmpeg rounds a file's length
_MISSING_S = 1.0  # by which one of a file's streams may end before the file does
_LENGTH = re.compile(r"^  Duration: (\d+):(\d\d):([\d.]+)", re.MULTILINE)
_STREAM = re.compile(r"^ {2,4}Stream #\S+ (Video|Audio): (.*)", re.MULTILINE)
_RATE = re.compile(r" ([\d.]+) (?:fps|tbr)")


@dataclass(frozen=True)
class Media:
    """``seconds`` of a file from ``start_s``. A clip is decoded at a constant ``fps``.

    ``stamp`` is the file's size and time of change when it was opened.
    """

    path: Path
    kind: Kind
    start_s: float
    seconds: float
    fps: float
    audible: bool
    stamp: tuple[int, int]

    @classmethod
    def open(
        cls, path: Path, start_s: float = 0.0, seconds: float | None = None, *, muted: bool = False
    ) -> Self:
        """Find out what a file holds. Without ``seconds``, a clip or a sound runs to its end."""
        if not path.is_file():
            raise StimulusError(f"There is no file {path}. Give its path from the study file.")
        if path.suffix.lower() in PICTURES:
            open_image(path)
            if seconds is None or start_s:
                raise StimulusError(f"{path} is a picture. Give it seconds, and no start_s.")
            return cls(path, "picture", 0.0, seconds, 0.0, False, _stamp(path))
        said = ffmpeg.description(path)
        streams = [found for found in _STREAM.findall(said) if "(attached pic)" not in found[1]]
        video = next((details for kind, details in streams if kind == "Video"), None)
        audible = any(kind == "Audio" for kind, _ in streams) and not muted
        if video is None and not audible:
            raise StimulusError(
                f"{path} has no picture{'' if muted else ' and no sound'} that can be played. Give "
                f"a clip such as .mp4, a sound such as .wav, or a picture: {', '.join(PICTURES)}."
            )
        seconds = _length_s(path, said, start_s, seconds)
        if video is None:
            return cls(path, "sound", start_s, seconds, 0.0, True, _stamp(path))
        fps = min(float(rate[1]) if (rate := _RATE.search(video)) else 0, MAX_FPS) or _USUAL_FPS
        return cls(path, "clip", start_s, seconds, fps, audible, _stamp(path))

    @property
    def changed(self) -> bool:
        """Whether the file is no longer the one that was opened, and checked."""
        return not self.path.is_file() or _stamp(self.path) != self.stamp

    def frames(self, size_px: tuple[int, int]) -> Generator[Frame, None, None]:
        """Each frame as sRGB (rows, columns, 3), as large as fits this size, on black."""
        width, height = size_px
        if self.kind == "picture":
            picture = ImageOps.pad(open_image(self.path), size_px, color=(0, 0, 0, 0))
            black = Image.new("RGBA", size_px, "black")
            yield np.asarray(Image.alpha_composite(black, picture).convert("RGB"))
        elif self.kind == "clip":
            filters = (
                f"fps={self.fps}:start_time=0",
                f"scale='max(1,min({width},{height}*dar))':'max(1,min({height},{width}/dar))'"
                ":flags=area",
                "format=rgb24",
                f"pad={width}:{height}:(ow-iw)/2:(oh-ih)/2",
            )
            output = ("-map", "0:V:0", "-vf", ",".join(filters), "-f", "rawvideo")
            size = 3 * width * height
            pieces = ffmpeg.decoded(self.path, self.start_s, self.seconds, output, size)
            with contextlib.closing(pieces):
                for piece in (piece for piece in pieces if len(piece) == size):
                    yield np.frombuffer(piece, np.uint8).reshape(height, width, 3)

    def check_reaches_end(self, decoded_s: float, what: str) -> None:
        """Refuse a file of which only so much could be decoded."""
        if not decoded_s or decoded_s < self.seconds - _MISSING_S:
            raise StimulusError(
                f"The {what} of {self.path} ends after {decoded_s:.1f} of {self.seconds:g} s, so "
                "the file may be cut short. Use another copy, or lower its seconds."
            )

    def samples(self, rate_hz: int, channels: int) -> NDArray[np.int16]:
        """The sound (samples, channels), whose first sample goes with the first frame."""
        output = ("-map", "0:a:0", "-af", f"aresample={rate_hz}:async=1:first_pts=0")
        layout = ("-ac", str(channels), "-f", "s16le")
        sound = bytearray()
        for piece in ffmpeg.decoded(self.path, self.start_s, self.seconds, output + layout, 2**20):
            sound += piece
        return np.frombuffer(sound, "<i2").reshape(-1, channels)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _length_s(path: Path, said: str, start_s: float, seconds: float | None) -> float:
    if found := _LENGTH.search(said):
        whole_s = 3600 * int(found[1]) + 60 * int(found[2]) + float(found[3])
        if start_s >= whole_s or start_s + (seconds or 0) > whole_s + _SLACK_S:
            raise StimulusError(f"{path} lasts only {whole_s:g} s. Lower start_s or seconds.")
        seconds = seconds or round(whole_s - start_s, 3)
    if seconds is None:
        raise StimulusError(f"{path} does not state its length. Give it as seconds.")
    if not MIN_S <= seconds <= MAX_S:
        raise StimulusError(
            f"{path} would play for {seconds:g} s, and the limits are {MIN_S:g} and {MAX_S:g} s. "
            "Change its seconds, or use another file."
        )
    return seconds
