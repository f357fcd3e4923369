"""Sound that starts at a given time, through PortAudio."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stimuli.errors import StimulusError

Samples = NDArray[np.int16]
_MARGIN_S = 0.1  # beyond the device's latency, for the next block to be asked for
_TONE_HZ, _TONE_S, _TONE_LEVEL = 660.0, 0.4, 0.2


@dataclass
class _Sound:
    samples: Samples
    at_s: float
    position: int | None = None  # of the next block; None until it is set by the clock


class Speaker:
    """An output that stays open and silent between sounds, so that none waits for it to wake.

    Args:
        device: Part of its name, or its number. None is the system's default.
        clock: The one that times are given on.
    """

    def __init__(self, device: str | int | None, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._sound: _Sound | None = None
        self.dropouts = 0
        try:
            import sounddevice
        except OSError:
            raise StimulusError(
                "The PortAudio library is missing. On Debian or Ubuntu, install libportaudio2."
            ) from None
        try:
            found = sounddevice.query_devices(device, "output")
            self.rate_hz = round(found["default_samplerate"])
            self.channels = min(2, found["max_output_channels"])
            self._stream = sounddevice.OutputStream(
                self.rate_hz,
                device=found["index"],
                channels=self.channels,
                dtype="int16",
                callback=self._fill,
            )
            self._latency_s = float(self._stream.latency)
            self._stream.start()
        except (ValueError, sounddevice.PortAudioError) as error:
            outputs = (d for d in sounddevice.query_devices() if d["max_output_channels"])
            listed = "; ".join(f"{own['index']} {own['name']}" for own in outputs) or "none"
            raise StimulusError(
                f"No sound can be played ({str(error).splitlines()[0].rstrip(':')}). Connect an "
                f"output, or give its number as sound_device under [media]. Outputs: {listed}."
            ) from None
        self.description = f"{found['name']}, {self.rate_hz} Hz"

    @property
    def lead_s(self) -> float:
        """How far ahead a sound must be asked for, to be heard from its first sample."""
        return self._latency_s + _MARGIN_S

    @property
    def works(self) -> bool:
        """False once the device has been unplugged."""
        return bool(self._stream.active)

    def play(self, samples: Samples, at_s: float) -> None:
        """Have the first of ``samples`` (n, channels) leave the device at this time."""
        self._sound, self.dropouts = _Sound(samples, at_s), 0

    def stop(self) -> None:
        """Fall silent."""
        self._sound = None

    def beep(self) -> None:
        """A soft tone, as soon as can be."""
        time_s = np.arange(round(_TONE_S * self.rate_hz)) / self.rate_hz
        wave = np.sin(2 * np.pi * _TONE_HZ * time_s) * np.sin(np.pi * time_s / _TONE_S) ** 2
        tone = (_TONE_LEVEL * np.iinfo(np.int16).max * wave).astype(np.int16)
        self.play(np.tile(tone[:, None], self.channels), self._clock() + self.lead_s)

    def close(self) -> None:
        """Let go of the device."""
        self._stream.close()

    def _fill(self, block: Samples, count: int, times: Any, status: Any) -> None:
        """On PortAudio's thread. After a dropout the sound skips, to stay with the picture."""
        block.fill(0)
        if (sound := self._sound) is None:
            return
        if status.output_underflow and 0 < (sound.position or 0) < len(sound.samples):
            self.dropouts += 1
        if sound.position is None or sound.position <= 0 or status.output_underflow:
            ahead_s = times.outputBufferDacTime - times.currentTime
            known = times.currentTime and 0 < ahead_s < 1  # some drivers give no times
            heard_s = self._clock() + (ahead_s if known else self._latency_s)
            sound.position = round((heard_s - sound.at_s) * self.rate_hz)
        first, sound.position = sound.position, sound.position + count
        piece = sound.samples[max(first, 0) : max(sound.position, 0)]
        block[max(-first, 0) :][: len(piece)] = piece
