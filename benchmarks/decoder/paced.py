"""Self-paced commands: on the kalunga recordings, and a simulated 40-key speller."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from bci_online.decoding.evaluation.offline import Task
from bci_online.decoding.model import Model
from bci_online.decoding.online.cues import flicker_of
from bci_online.decoding.online.decoder import Decision, OnlineDecoder
from bci_online.session.protocol import trial_decoder
from bci_online.simulation.person import Traits, VirtualPerson
from bci_online.streams.signal import Chunk
from benchmarks.decoder.protocols import Fold, recording
from stimuli import Scene, Trial
from stimuli.interface import Arrangement, Interface
from stimuli.orders import phase_marker

_TIMEOUT_S, _PACKET_S = 15.0, 0.05


@dataclass
class Tally:
    """The first command of each attempt, and the commands given during rest."""

    right_after_s: list[float] = field(default_factory=list)
    wrong: int = 0
    missed: int = 0
    false: int = 0
    rest_s: float = 0.0

    def attempt(self, command: Decision, wanted: int) -> None:
        """Count one attempt at a target."""
        if command.target == wanted:
            self.right_after_s.append(command.window_s)
        else:
            self.wrong += command.target is not None
            self.missed += command.target is None

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Tally(*(own + theirs for own, theirs in pairs))

    @property
    def false_rate(self) -> str:
        """False commands a minute, and their count."""
        return f"{60 * self.false / self.rest_s:.2f} ({self.false} in {self.rest_s / 60:.0f} min)"

    @property
    def cells(self) -> list[str]:
        """The figures, for a table."""
        right = len(self.right_after_s)
        return [
            f"{100 * right / (right + self.wrong + self.missed):.1f}",
            f"{100 * right / max(1, right + self.wrong):.1f}",
            f"{np.median(self.right_after_s):.2f}",
            self.false_rate if self.rest_s else "",
        ]


def kalunga(fold: Fold, per_target: int | None) -> Tally:
    """A wait starts at each target's marker. Consecutive rest trials are one long stretch."""
    source, targets, tally = recording(fold.tested), fold.targets, Tally()
    decoder = Task(targets, model=fold.model(per_target)).decoder_for(source)
    flicker, chunks = flicker_of(targets), (c for c in source.feed() if isinstance(c, Chunk))

    def wait(onset_s: float, max_s: float) -> Decision:
        paced = decoder.self_paced(onset_s, flicker, max_s)
        while not (command := paced.poll()) and (chunk := next(chunks, None)):
            decoder.push(chunk)
        return command or paced.latest

    for resting, group in groupby(source.markers, lambda m: m.text == targets.rest_marker):
        markers = list(group)
        if not resting:
            for marker in markers:
                tally.attempt(
                    wait(marker.time_s, targets.stop_s), targets.markers.index(marker.text)
                )
            continue
        at_s, end_s = markers[0].time_s, markers[-1].time_s + targets.stop_s
        tally.rest_s += end_s - at_s - targets.start_s
        while (command := wait(at_s, end_s - at_s)).target is not None:
            tally.false += 1
            at_s += command.window_s - targets.start_s
    return tally


class Chair:
    """A virtual participant in front of a decoder, on a virtual clock.

    ``delay_s`` is how much later than at first the amplifier stamps its samples.
    """

    def __init__(self, seed: int, **person: Any) -> None:
        self.person = VirtualPerson(seed, **person)
        self._count, self.delay_s = 0, 0.0
        self.restart(None)

    def restart(self, model: Model | None) -> None:
        """Start a new decoder from a calibration or from nothing, and record its background."""
        self.decoder = OnlineDecoder(self.person.info, mains_hz=50.0, model=model)
        self.advance(30)
        self.decoder.learn_background(self.now_s - 30, self.now_s - 1)

    @property
    def now_s(self) -> float:
        """The time of the next sample."""
        return self._count / self.person.info.rate_hz

    def draw(self, seconds: float) -> Chunk:
        """The next samples."""
        rate_hz = self.person.info.rate_hz
        times_s = self.now_s + np.arange(round(seconds * rate_hz)) / rate_hz
        self._count += len(times_s)
        return Chunk(self.person.eeg(times_s), times_s)

    def advance(self, seconds: float) -> None:
        """Pass the next samples to the decoder."""
        self.decoder.push(self.draw(seconds))

    def show(self, scene: Scene, cue: int | None, seconds: float, *, free: bool = False) -> float:
        """Start flicker, at which the person looks if there is a cue. Returns its onset."""
        self.person.see(
            self.now_s, phase_marker("flicker", Trial(scene, cue, 0, 0, seconds, free=free), 60.0)
        )
        return self.now_s - self.delay_s

    def calibrate(self, scene: Scene, trials: int, seconds: float = 4.0) -> None:
        """Cued trials of each target in turn."""
        flicker = trial_decoder.flicker_of(scene, 60.0)
        for cue in np.arange(trials) % len(flicker):
            onset_s = self.show(scene, int(cue), seconds)
            self.advance(seconds + 2)
            self.decoder.learn(onset_s, seconds, flicker, int(cue))

    def select(self, scene: Scene, cue: int | None, pause_s: float = 1.0) -> Decision:
        """Flicker until a command or the timeout, and then a pause."""
        onset_s = self.show(scene, cue, _TIMEOUT_S, free=True)
        paced = self.decoder.self_paced(onset_s, trial_decoder.flicker_of(scene, 60.0), _TIMEOUT_S)
        while not (command := paced.poll()):
            self.advance(_PACKET_S)
        self.person.see(self.now_s, {"event": "end"})
        self.advance(pause_s)
        return command


def calibrated_keys(chair: Chair, trials: int = 24) -> Scene:
    """Calibrate on four targets at the person's best frequency. Returns 40 keys around it."""
    hz, colour, *_ = chair.person.surface.optimum
    chosen = Interface(float(hz), float(colour), 5.0, 5.0)
    chair.calibrate(Scene(chosen), trials)
    keys = replace(chosen, frequency_hz=max(hz, 12.0), size_deg=3.0, spacing_deg=0.9)
    return Scene(keys, Arrangement(40))


def speller(
    seed: int, trials: int = 24, selections: int = 30, timeouts: int = 4, strength: float = 1.0
) -> Tally:
    """Calibrate, spell on 40 keys, and then look away."""
    chair, tally = Chair(seed, traits=Traits(strength)), Tally()
    scene = calibrated_keys(chair, trials)
    for key in np.random.default_rng(seed).integers(40, size=selections).tolist():
        tally.attempt(chair.select(scene, key), key)
    while tally.rest_s < timeouts * _TIMEOUT_S:
        command = chair.select(scene, None)
        tally.false += command.target is not None
        tally.rest_s += command.window_s
    return tally
