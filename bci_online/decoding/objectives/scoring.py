"""Scoring the cued trials of a recording, as a session scores its own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bci_online.decoding.evaluation.offline import Task
from bci_online.decoding.objectives.built_in import objective_named
from bci_online.decoding.objectives.objective import CuedTrial
from bci_online.decoding.online.cues import Notify, cues, flicker_of
from bci_online.errors import UserError
from bci_online.features.electrodes import visual
from bci_online.recordings.reader import read
from bci_online.recordings.targets import TargetsFile
from bci_online.streams.ring import RingBuffer
from bci_online.streams.signal import Chunk, Marker, SignalInfo, Source

BASELINE_S = 2.0  # before each marker, for ERSP
SHORT_WINDOW_S = 0.25
_SLACK_S = 20.0  # of EEG that may come in before a trial is measured


@dataclass(frozen=True)
class ScoredTrial:
    """``score`` is None where the EEG allows none."""

    onset_s: float
    marker: str
    score: float | None


@dataclass(frozen=True)
class _Buffered:
    """A source whose unfiltered EEG is kept on its way."""

    source: Source
    ring: RingBuffer

    @property
    def info(self) -> SignalInfo:
        return self.source.info

    def feed(self) -> Iterator[Chunk | Marker]:
        for item in self.source.feed():
            if isinstance(item, Chunk):
                self.ring.append(item.samples[:, self.info.eeg], item.times_s)
            yield item


def score(
    source: Source, targets: TargetsFile, name: str, notify: Notify = lambda _: None
) -> list[ScoredTrial]:
    """Each target's trials in time order under the objective ``name``. Rest has no score.

    A lab's ``module:name`` is imported from the working folder.
    """
    info, flicker, decoder = source.info, flicker_of(targets), Task(targets).decoder_for(source)
    if name in ("ersp", "snr") and not targets.mains_hz:
        raise UserError(f"The objective {name} needs mains_hz in the targets file. Add it.")
    objective, labels = objective_named(name, Path()), [info.labels[c] for c in info.eeg]
    ring = RingBuffer(len(info.eeg), info.rate_hz, BASELINE_S + abs(targets.stop_s) + _SLACK_S)
    found, trials, gain = [], [], info.microvolts_per_unit or 1.0
    for cue in cues(_Buffered(source, ring), targets, decoder, notify):
        if cue.target is None or (onset := ring.index_at(cue.onset_s)) is None:
            continue
        span_s = targets.start_s, targets.start_s + cue.window_s
        before, start, stop = (
            min(max(onset + round(s * info.rate_hz), 0), ring.count) for s in (-BASELINE_S, *span_s)
        )
        responses = decoder.responses(cue.onset_s, flicker, cue.target, *span_s)
        accuracy = np.nan
        if objective.needs_decisions and responses is not None:
            windows_s = cue.window_s, SHORT_WINDOW_S
            accuracy = decoder.short_window_accuracy(cue.onset_s, flicker, cue.target, *windows_s)
        found.append(cue)
        trials.append(
            CuedTrial(
                *(
                    gain * ring.read(start, stop).T,
                    info.rate_hz,
                    flicker.frequencies_hz,
                    cue.target,
                ),
                interface={},
                labels=labels,
                baseline=gain * ring.read(before, onset).T,
                spoilt=(),
                scored=visual(labels),
                mains_hz=targets.mains_hz or 0,
                responses=np.full(len(flicker), np.nan) if responses is None else responses,
                settle_s=0.0,
                window_s=SHORT_WINDOW_S,
                short_accuracy=accuracy,
            )
        )
    if not found:
        raise UserError(f"{info.name} has rest trials only, and a score needs a cued target.")
    return [
        ScoredTrial(round(cue.onset_s, 4), cue.marker, value if math.isfinite(value) else None)
        for cue, value in zip(found, objective.each(trials).tolist(), strict=True)
    ]


def score_file(path: Path, targets: TargetsFile, name: str) -> tuple[list[ScoredTrial], list[str]]:
    """The same for a file, with any notes on it."""
    recording = read(path, options=targets)
    notes = [f"{path}: {note}" for note in recording.notes]
    return score(recording, targets, name, notes.append), notes
