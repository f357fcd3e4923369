"""Simulated cued trials of any size, as a stream or as a recording."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomlkit

from bci_online.recordings.xdf_writer import XdfWriter, marker_header, signal_header
from bci_online.simulation.person import VirtualPerson
from bci_online.streams.signal import Chunk, Marker, SignalInfo
from stimuli import Arrangement, Interface, Scene, Trial
from stimuli.orders import phase_marker

START_S, WINDOW_S, MAINS_HZ = 0.14, 1.0, 50


@dataclass(frozen=True)
class Trials:
    """Each is half a second of rest and then flicker. Its marker is the cued target's number."""

    channels: int
    rate_hz: int
    targets: int
    seconds: int = 2
    seed: int = 0

    @property
    def scene(self) -> Scene:
        return Scene(Interface(14, 255, 4, 2), Arrangement(self.targets))

    @property
    def info(self) -> SignalInfo:
        return self._person().info

    def draw(self, count: int) -> Iterator[tuple[Marker, Chunk]]:
        """Each trial's marker and EEG."""
        person = self._person()
        for number in range(count):
            cue, onset_s = number * 7 % self.targets, number * self.seconds + 0.5
            order = Trial(self.scene, cue, 0, 0, 1.2)
            person.see(onset_s, phase_marker("flicker", order, 60))
            times_s = number * self.seconds + np.arange(self.seconds * self.rate_hz) / self.rate_hz
            yield Marker(onset_s, str(cue)), Chunk(person.eeg(times_s), times_s)

    def write(self, path: Path, count: int) -> Path:
        """An XDF recording of so many trials."""
        with XdfWriter(path) as writer:
            eeg = writer.add_stream(signal_header(self.info, "float32"))
            markers = writer.add_stream(marker_header("markers"))
            for marker, chunk in self.draw(count):
                writer.write_marker(markers, marker.text, marker.time_s)
                writer.write_samples(eeg, chunk.samples, chunk.times_s)
        return path

    def write_targets(self, path: Path) -> Path:
        """The targets file."""
        flickers = enumerate(zip(self.scene.frequencies_hz, self.scene.phases_deg, strict=True))
        targets = [{"marker": n, "frequency_hz": hz, "phase_deg": deg} for n, (hz, deg) in flickers]
        timing = {"start_s": START_S, "stop_s": START_S + WINDOW_S, "mains_hz": MAINS_HZ}
        path.write_text(tomlkit.dumps(timing | {"phase_locked": True, "targets": targets}))
        return path

    def _person(self) -> VirtualPerson:
        return VirtualPerson(self.seed, channels=self.channels, rate_hz=self.rate_hz, name="Trials")
