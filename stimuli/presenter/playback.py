"""A media file made ready to show, and decoded ahead on a thread of its own."""

import contextlib
import queue
import threading

from stimuli.errors import StimulusError
from stimuli.media.files import Frame, Media
from stimuli.presenter.speaker import Samples, Speaker

MAX_CLIP_PX = 1280 * 720  # a larger window stretches the frames
_AHEAD = 30  # frames


class Playback:
    """Close it when done. ``window_px`` is the size that the picture will be drawn at."""

    def __init__(self, media: Media, window_px: tuple[int, int], speaker: Speaker | None) -> None:
        shrink = (MAX_CLIP_PX / (window_px[0] * window_px[1])) ** 0.5 if media.fps else 1.0
        width, height = (max(1, round(side * min(1.0, shrink))) for side in window_px)
        self.sound: Samples | None = None
        self._media, self._size_px, self._speaker = media, (width, height), speaker
        self._frames: queue.Queue[Frame] = queue.Queue(_AHEAD)
        self._taken = self._shown = self._due = 0
        self._error: StimulusError | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._decode, daemon=True)
        self._thread.start()

    @property
    def ready(self) -> bool:
        """Whether it can start. Raises what went wrong in decoding, if anything has."""
        ready = self._frames.full() or not self._thread.is_alive()
        if self._error:
            raise self._error
        return ready

    @property
    def dropped_frames(self) -> int:
        """Those that were due so far, and never shown."""
        ended = not self._thread.is_alive() and self._frames.empty()
        return (min(self._due, self._taken) if ended else self._due) - self._shown

    def frame_at(self, since_s: float) -> Frame | None:
        """The frame for this long after the onset, or None to keep the last one."""
        if self._error:
            raise self._error
        self._due, frame = int(since_s * self._media.fps) + 1, None
        while self._taken < self._due and not self._frames.empty():
            frame, self._taken = self._frames.get(), self._taken + 1
        self._shown += frame is not None
        return frame

    def close(self) -> None:
        """Stop decoding, without waiting for it."""
        self._closing.set()

    def _decode(self) -> None:
        try:
            if self._media.audible and (speaker := self._speaker):
                self.sound = self._media.samples(speaker.rate_hz, speaker.channels)
            with contextlib.closing(self._media.frames(self._size_px)) as frames:
                all(map(self._offer, frames))
        except (StimulusError, OSError, MemoryError) as error:
            self._error = StimulusError(str(error) or f"{self._media.path} does not fit in memory.")

    def _offer(self, frame: Frame) -> bool:
        """Wait for room, and say whether more frames are wanted."""
        while not self._closing.is_set():
            with contextlib.suppress(queue.Full):
                self._frames.put(frame, timeout=0.1)
                return True
        return False
