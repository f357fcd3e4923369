"""Small media files, made with the FFmpeg that the product uses."""

import subprocess

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

FPS = 25


def ffmpeg(*arguments, frames=None):
    command = [get_ffmpeg_exe(), "-v", "error", "-y", *map(str, arguments)]
    subprocess.run(command, input=None if frames is None else frames.tobytes(), check=True)


def write_clip(path, frames, *options, sound=None, fps=FPS):
    """``frames`` are sRGB (count, rows, columns, 3), and ``sound`` is an FFmpeg source."""
    frames = np.asarray(frames, np.uint8)
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    video = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", fps, "-i", "-")
    audio = ("-f", "lavfi", "-i", sound) if sound else ()
    lossless = ("-c:v", "png", "-c:a", "pcm_s16le") if path.suffix == ".mov" else ()
    ffmpeg(*video, *audio, *lossless, *options, path, frames=frames)
    return path


def plain(levels, rows=36, columns=64):
    """A frame of one grey, or one colour, for each level."""
    levels = np.reshape(levels, (len(levels), 1, 1, -1))
    return np.broadcast_to(levels, (len(levels), rows, columns, 3)).astype(np.uint8)


def flashing(hz, seconds=2.0, dark=0, light=255, fps=FPS, **size):
    lit = np.arange(round(seconds * fps)) * 2 * hz // fps % 2 == 1
    return plain([light if on else dark for on in lit], **size)
